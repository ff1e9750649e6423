#!/bin/bash
# Usage: run.sh FOLDER SECONDS SEED NAME...
# Runs the fuzzers built in FOLDER. What they learn, and any input that breaks one, is kept there.
set -uo pipefail

folder=$1 seconds=$2 seed=$3
shift 3
status=0
TIMEFORMAT='CPU: %0U s user, %0S s system'

for name; do
    log=$folder/$name.log
    inputs=("$folder/corpus/$name")
    mkdir -p "${inputs[0]}"
    [[ -d tests/fuzz/seeds/$name ]] && inputs+=("tests/fuzz/seeds/$name")
    if { time "$folder/fuzz_$name" -seed="$seed" -max_total_time="$seconds" \
        -timeout="${FUZZ_TIMEOUT:-10}" -rss_limit_mb=2048 -malloc_limit_mb=1024 -close_fd_mask=3 \
        -artifact_prefix="$folder/$name-" "${inputs[@]}"; } >"$log" 2>&1; then
        echo "ok   $name ($(sed -n 's/^Done //p' "$log"); $(tail -n 1 "$log"))"
    else
        echo "FAIL $name"
        grep -v '^#[0-9]' "$log" | tail -n 80 | sed 's/^/     /'
        status=1
    fi
done
exit $status
