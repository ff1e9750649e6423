#!/bin/bash
# FORGED_FLOWS forged flows press on the tables of a running daemon, whose size is TABLES.
# shellcheck source=tests/stress/stress.sh
source "$(dirname "$0")/stress.sh"

FORGED_FLOWS=${FORGED_FLOWS:-10000000}
RATE=200000
WAVE=$((FORGED_FLOWS / 10))
# Forged sources that recur raise alerts, which fill the 2,048 places for folding them.
((MEMORY_SLACK_KB += 2048 * 3))

# The kernel's memory for the maps of the attached program, in bytes.
kernel_memory() {
    local map
    for map in $(bpftool -j prog show id "$(programs | tail -n 1)" | jq '.map_ids[]'); do
        bpftool -j map show id "$map"
    done | jq -s 'map(.bytes_memlock) | add'
}

# under_pressure COMMAND...: presses in waves until the command has ended.
under_pressure() {
    "$@" &
    while kill -0 $! 2>/dev/null; do
        press "$WAVE" "$RATE" || return
        ((PRESSED += WAVE))
    done
    wait $!
}

# Had the idle connection lost its slot, its next packet would begin a flow.
session_kept_its_state() {
    local flows
    flows=$(guard_status flows)
    session_works idle && equal "$flows" "$(guard_status flows)"
}

start --set "tables.size=${TABLES:-default}" && open_session idle 198.18.64.1 &&
    open_session session "$CLIENT" && fetches "$CLIENT" && press "$WAVE" "$RATE" &&
    is_caught 198.18.128.1 >/dev/null &&
    guard status >/dev/null || exit
PRESSED=$WAVE WORKER=$(worker_pid)
WORKER_WARM=$(footprint "$WORKER") KERNEL_WARM=$(kernel_memory)

press $((FORGED_FLOWS - 3 * WAVE)) "$RATE" && ((PRESSED += 7 * WAVE)) || exit
check "under pressure, a real scan is caught" under_pressure is_caught "$ATTACKER"
check "and a known client is served" under_pressure traffic_flows
check "the flow table is shown as full" status_is '.tables.flows | .used > 0.9 * .capacity'
check "an idle connection has kept its state" session_kept_its_state
check "the kernel's memory is the same" equal "$KERNEL_WARM" "$(kernel_memory)"
check "the worker has not grown" lab_until has_not_grown "$WORKER" "$WORKER_WARM"
note "$PRESSED forged flows in $SECONDS s; kernel $KERNEL_WARM bytes;" \
    "worker (kB reserved, kB resident, descriptors) $WORKER_WARM -> $(footprint "$WORKER")"
note "$(guard status --json | jq -c '{counters, blocks, log}')"
check "afterwards a new client is served" fetches 198.18.64.2
check "the daemon ends cleanly" guard_stop
check "no line of the log is torn" log_is_whole
