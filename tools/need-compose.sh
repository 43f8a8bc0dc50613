#!/bin/sh
# Prints the path of Docker Compose 2 or later, installing conda-forge's if there is none.
# `docker-compose config` validates a file without a Docker engine.
set -eu

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/holdfast/compose
for program in "$prefix/bin/docker-compose" /usr/libexec/docker/cli-plugins/docker-compose; do
    if [ -x "$program" ]; then
        echo "$program"
        exit 0
    fi
done

if ! command -v micromamba >/dev/null; then
    echo "Install Docker's Compose plugin, or micromamba, which can fetch it." >&2
    exit 1
fi
echo "Installing docker-compose in $prefix" >&2
micromamba create -q -y -p "$prefix" -c conda-forge docker-compose >&2
echo "$prefix/bin/docker-compose"
