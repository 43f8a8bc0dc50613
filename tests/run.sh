#!/bin/bash
# Usage: run.sh PROGRAM...
# Runs each test program, and ends with the sum of their closing lines.
set -u -o pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT

closing='^[^ ]+: ([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$'
passed=0 failed=0 skipped=0
for program in "$@"; do
    "$program" | tee "$output"
    status=$?
    failures=0
    if [[ $(tail -n 1 "$output") =~ $closing ]]; then
        failures=${BASH_REMATCH[2]}
        ((passed += BASH_REMATCH[1], skipped += BASH_REMATCH[3]))
    fi
    if ((status != 0 && failures == 0)); then
        echo "$program ended with status $status"
        failures=1
    fi
    ((failed += failures))
done

if ((skipped)); then
    echo "$passed passed, $failed failed, $skipped skipped"
else
    echo "$passed passed, $failed failed"
fi
((failed == 0 && passed > 0))
