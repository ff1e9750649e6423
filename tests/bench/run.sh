#!/bin/bash
# Usage: run.sh OUT.json PROGRAM...
# Runs benchmarks and gathers their rows. A missed target is a result; a broken benchmark fails.
set -uo pipefail

out=$1
shift
BENCH_JSON=$(mktemp)
export BENCH_JSON
trap 'rm -f "$BENCH_JSON"' EXIT
cpu=$(LC_ALL=C lscpu | sed -n 's/^Model name: *//p' | head -n 1)
status=0

echo "$cpu, $(nproc) CPUs, Linux $(uname -r). Medians, with the range of the rounds."
for program; do
    echo
    "$program" </dev/null || { status=1 && echo "FAIL $program"; }
done

jq -s --arg cpu "$cpu" --arg kernel "$(uname -r)" --argjson cpus "$(nproc)" \
    '{$cpu, $cpus, $kernel, rows: .}' "$BENCH_JSON" >"$out"
echo
jq -r '[.rows | group_by(.status)[] | "\(length) \(.[0].status)"] | join(", ")' "$out"
echo "The same as JSON: $out"
exit $status
