#!/bin/bash
# Usage: run.sh FUZZER...
# Runs each on its seeds: one input a line, with printf's backslash escapes. A run is a fixed number
# of inputs from a fixed seed, or with FUZZ_SECONDS, that long from a random one.
set -u

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

limits=(-seed=1 -runs=40000 -max_total_time=5)
[[ -z ${FUZZ_SECONDS:-} ]] || limits=("-max_total_time=$FUZZ_SECONDS")

passed=0 failed=0
for fuzzer in "$@"; do
    name=${fuzzer##*/} count=0
    mkdir "$work/$name"
    while IFS= read -r line; do
        ((++count))
        printf '%b' "$line" >"$work/$name/seed-$count"
    done <"$(dirname "$0")/seeds/$name"

    if "$fuzzer" "${limits[@]}" -max_len=2048 -timeout=30 -artifact_prefix="$fuzzer-" \
        "$work/$name" 2>"$work/log"; then
        echo "ok   $name: $(tail -n 1 "$work/log")"
        ((++passed))
    else
        grep -v '^#[0-9]' "$work/log" | tail -n 60
        echo "FAIL $name: to repeat it, run $fuzzer on the file named above"
        ((++failed))
    fi
done

echo "$passed passed, $failed failed"
((failed == 0))
