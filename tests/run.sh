#!/bin/bash
# Usage: run.sh PROGRAM[@TOPOLOGY]...
# Runs test programs, and ends with the sum of their closing lines. They mostly wait, so TEST_JOBS
# of them (3) run at once. The output of each is shown whole, in the order given.
set -u

outputs=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$outputs"' EXIT

runs=("$@")
pids=()
passed=0 failed=0 skipped=0

start() {
    local run=${runs[$1]} topology=${HOLDFAST_TEST_TOPOLOGY:-single}
    [[ $run != *@* ]] || topology=${run##*@}
    : >"$outputs/$1"
    HOLDFAST_TEST_TOPOLOGY=$topology "${run%@*}" >>"$outputs/$1" 2>&1 &
    pids[$1]=$!
}

report() {
    local closing='^[^ ]+: ([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$' failures=0 status
    echo "== ${runs[$1]}"
    tail -n +1 -f -s 0.1 --pid "${pids[$1]}" "$outputs/$1"
    wait "${pids[$1]}"
    status=$?
    if [[ $(tail -n 1 "$outputs/$1") =~ $closing ]]; then
        failures=${BASH_REMATCH[2]}
        ((passed += BASH_REMATCH[1], skipped += BASH_REMATCH[3]))
    fi
    if ((status != 0 && failures == 0)); then
        echo "FAIL ${runs[$1]} ended with status $status" | tee -a "$outputs/$1"
        failures=1
    fi
    ((failed += failures))
    sed -n "s|^FAIL |FAIL ${runs[$1]##*/} |p" "$outputs/$1" >>"$outputs/failures"
}

for i in "${!runs[@]}"; do
    while ((${#pids[@]} < ${#runs[@]} && ${#pids[@]} < i + ${TEST_JOBS:-3})); do
        start "${#pids[@]}"
    done
    report "$i"
done

cat "$outputs/failures"
if ((skipped)); then
    echo "$passed passed, $failed failed, $skipped skipped"
else
    echo "$passed passed, $failed failed"
fi
((failed == 0 && passed > 0))
