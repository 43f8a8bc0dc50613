#!/bin/bash
# Usage: soak.sh PROGRAM SEED FAULTS OPERATIONS TOPOLOGY...
# Runs the history checker on the topologies side by side, each for at least that many faults and
# operations, and sums up.
set -u -o pipefail

program=$1
export HOLDFAST_TEST_SEED=$2 HOLDFAST_TEST_FAULTS=$3 HOLDFAST_TEST_OPERATIONS=$4
export CK_RUN_CASE=a_schedule_of_faults_breaks_no_guarantee
shift 4

outputs=$(mktemp -d)
pids=()
trap 'rm -rf "$outputs"' EXIT
trap 'kill "${pids[@]}"' INT TERM

echo "Checking histories with SEED=$HOLDFAST_TEST_SEED on: $*"
for topology in "$@"; do
    HOLDFAST_TEST_TOPOLOGY=$topology "$program" >"$outputs/$topology" 2>&1 &
    pids+=($!)
done

failed=0
for pid in "${pids[@]}"; do
    wait "$pid" || ((++failed))
done

cat "$outputs"/*
awk -v seconds=$SECONDS '$3 == "operations," { o += $2; f += $4; v += $6 }
    END { printf "In all: %d operations, %d faults, %d violations, %d s\n", o, f, v, seconds }' "$outputs"/*
echo "$(($# - failed)) passed, $failed failed"
((failed == 0))
