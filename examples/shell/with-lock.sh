#!/bin/sh
# Usage: with-lock.sh NAME COMMAND...
# Runs COMMAND while holding the lock NAME. WAIT (default forever) bounds the wait for it, and TTL
# (default 5m) must be longer than COMMAND takes. Exits 75 if the lock was not acquired.
set -eu

hex() { od -An -v -tx1 "$@" | tr -d ' \n'; }

[ $# -ge 2 ] || { echo "usage: $0 NAME COMMAND..." >&2 && exit 64; }
name=$(printf %s "$1" | hex | sed 's/../%&/g')
shift

# The id is ours from the start, so one DELETE is right whether we are queued or holding.
lease="${HOLDFAST_URL:-http://localhost:7200}/v1/locks/$name/leases/$(hex -N16 /dev/urandom)"

# Becomes curl, so that it can be killed by its process id: call it in a subshell.
# The key goes by standard input, where `ps` does not show it.
request() {
    exec curl -sS --fail-with-body -H @- -X "$@" <<END
X-Api-Key: ${HOLDFAST_API_KEY:-}
END
}

waiter=
held=
release() {
    [ -z "$waiter" ] || kill "$waiter" 2>/dev/null || true
    if ! (request DELETE "$lease" --max-time 10) >/dev/null 2>&1 && [ -n "$held" ]; then
        echo "$0: could not release: the lease had ended, or holdfast is unreachable" >&2
    fi
    rm -f "$reply"
}
reply=$(mktemp)
trap release EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

# A shell puts off its traps until a foreground command ends, but a signal does interrupt `wait`.
request PUT "$lease?wait=${WAIT:-forever}&ttl=${TTL:-5m}" >"$reply" &
waiter=$!
wait "$waiter" || { waiter= && cat "$reply" >&2 && exit 75; }
waiter=
held=yes

# In the foreground on purpose: the lock must not be released while the command still runs.
"$@"
