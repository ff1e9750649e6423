#!/bin/bash
# `replay` as a whole process against nfpcapd, which only counts flows, on a mix of the public captures.
# shellcheck source=tests/bench/harness.sh
. "$(dirname "$0")/harness.sh"

if [[ ! -d $DATA/captures ]]; then
    bench_skip "replay" "no data folder"
    exit
fi

mapfile -t captures < <(awk -v folder="$DATA/captures" 'NR > 1 { print folder "/" $1 }' \
    "$DATA/captures/labels.tsv")
for packets in 1000 500000 5000000; do
    "$BUILD/tests/bench/make_mix" $packets "$TMP/$packets.pcap" "${captures[@]}" || exit 1
done
sync "$TMP"/*.pcap

# seconds COMMAND...: the time that it takes on the clock.
seconds() {
    local TIMEFORMAT=%3R
    { time "$@" >/dev/null 2>"$TMP/log"; } 2>&1 || ! tail -n 3 "$TMP/log" >&2
}

ours() {
    seconds "$SIAMGATE" replay "$TMP/$packets.pcap" --eve "$TMP/eve.json"
}

peer() {
    rm -rf "$TMP/flows" && mkdir "$TMP/flows"
    seconds nfpcapd -r "$TMP/$packets.pcap" -w "$TMP/flows"
}

peak_memory() {
    /usr/bin/time -f %M "$SIAMGATE" replay "$TMP/$packets.pcap" 2>&1 >/dev/null | tail -n 1
}

# growth FUNCTION: its figure for the large mix over that for a tenth of it.
growth() {
    local small large
    small=$(packets=500000 "$1") && large=$(packets=5000000 "$1") && jq -n "$large / $small"
}

time_growth() { growth ours; }
memory_growth() { growth peak_memory; }

packets=5000000 bench_run "replay, 5 million packets" s lower 2 ours nfpcapd peer
packets=1000 bench_run "replay, 1,000 packets" s lower 2 ours nfpcapd peer
packets=1000 bench_run "replay, 1,000 packets, whole process" s lower 0.1 ours
bench_run "replay, time for ten times the input" x lower 11 time_growth
BENCH_ROUNDS=1 bench_run "replay, memory for ten times the input" x lower 1.1 memory_growth
