#!/bin/sh
# Usage: need-packages.sh GROUP...
# Installs the missing Debian packages of each group, listed in tools/packages/GROUP.
# On other systems it names them, and leaves the build to say if one is really missing.
set -eu

lists=$(dirname "$0")/packages
wanted=$(for group in "$@"; do sed 's/#.*//' "$lists/$group"; done | xargs)

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages: $wanted" >&2
    exit 0
fi

missing=
for package in $wanted; do
    if ! dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed'; then
        missing="$missing $package"
    fi
done
[ -n "$missing" ] || exit 0

echo "Installing missing packages:$missing" >&2
as_root='env'
[ "$(id -u)" = 0 ] || as_root=sudo
$as_root apt-get update -qq
# shellcheck disable=SC2086 # one word per package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
