#!/bin/sh
# Usage: run.sh SUITE...
# Runs the suites in a network of their own, so that the docs' commands can use their fixed ports
# whatever else runs on this machine. There, `npm ci` installs from the cache that make filled.
set -eu
cd "$(dirname "$0")"

HOLDFAST_TEST_COMPOSE=$(../../tools/need-compose.sh)
export HOLDFAST_TEST_COMPOSE
export npm_config_offline=true npm_config_audit=false npm_config_fund=false

as_user='--map-current-user --keep-caps'
[ "$(id -u)" != 0 ] || as_user=
# shellcheck disable=SC2046,SC2086 # zero or two options, and one word per suite
exec unshare --net $as_user sh -c 'ip link set lo up && exec "$@"' sh \
    node --test --test-concurrency=1 --test-reporter=spec $(printf '%s.test.js ' "$@")
