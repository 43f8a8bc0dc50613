# shellcheck shell=bash
# What test-package.sh and test-image.sh share.

passed=0 failed=0 server=
work=$(mktemp -d)

# check NAME COMMAND...: the command runs with `set -e`, and is shown only if it fails.
check() {
    local status
    (
        set -ex -o pipefail
        trap '[[ -z $server ]] || stop_server' EXIT
        "${@:2}"
    ) >"$work/output" 2>&1
    status=$?
    if ((status == 0)); then
        echo "ok   $1"
        passed=$((passed + 1))
    else
        tail -n 60 "$work/output"
        echo "FAIL $1"
        failed=$((failed + 1))
    fi
}

conclude() {
    echo "$passed passed, $failed failed"
    ((failed == 0))
}

# start_server COMMAND...: sets `port` from the line that `holdfast serve` logs.
start_server() {
    : >"$work/log"
    "$@" >>"$work/log" 2>&1 &
    server=$!
    for _ in {1..600}; do
        port=$(sed -n 's/.* listening .*address=[^ ]*:\([0-9]*\).*/\1/p' "$work/log")
        if [[ $port ]] && curl -fs --noproxy '*' "http://127.0.0.1:$port/readyz"; then
            return
        fi
        kill -0 "$server" || break
        sleep 0.1
    done
    cat "$work/log"
    return 1
}

stop_server() {
    local pid=$server
    server=
    kill "$pid"
    wait "$pid"
}
