#!/bin/bash
# Good and bad traffic for SOAK_SECONDS, with an operator at work: nothing grows, and nothing good
# is lost.
SOAK_SECONDS=${SOAK_SECONDS:-1200}
LAB_LIFETIME=$((SOAK_SECONDS + 600))
# shellcheck source=tests/stress/stress.sh
source "$(dirname "$0")/stress.sh"

ROUND=0 GOOD=0 LOST=0
RETURNING=(198.18.64.1 2001:db8:c::1)

# good COMMAND...
good() {
    if "$@" >>"$TMP/good.log" 2>&1; then
        ((++GOOD))
    else
        ((++LOST))
        echo "round $ROUND: $*" >>"$TMP/good.log"
    fi
}

# Each round's attack comes from addresses of its own.
attack() {
    local source=198.18.$((129 + ROUND / 250)).$((1 + ROUND % 250))
    case $((ROUND % 6)) in
    0) scan "$source" ;;
    1) lab_flood count=1500 rate=1000 "seed=$ROUND" ;;
    2) scan "2001:db8:a:$ROUND::1" ;;
    3) lab_flood protocol=udp port=53 size=40-3000 count=1000 rate=1000 "seed=$ROUND" ;;
    4) lab_emit attacker "from=$source" "to=${DEAD_RANGE%/*}+1000" protocol=icmp type=8 count=300 rate=300 ;;
    5) scan "$source" type=41 ;;
    esac
}

visit() {
    good fetches "198.18.$((65 + ROUND / 250)).$((1 + ROUND % 250))"
    good fetches "${RETURNING[ROUND % 2]}" "$( ((ROUND % 3)) && echo 100k || echo index.html)"
    good session_works session
}

operate() {
    case $((ROUND % 4)) in
    0) guard blocks && guard status ;;
    1) guard reload ;;
    2) guard block 198.18.191.1 --for 2s && guard explain 198.18.191.1 ;;
    3) lab_run gateway curl -fsS http://127.0.0.1:9464/metrics ;;
    esac >/dev/null || echo "round $ROUND: a command failed" >>"$TMP/operator.log"
}

# play_until SECOND: at least twelve rounds, which is every attack with every command.
play_until() {
    local first=$ROUND attacker
    while ((SECONDS < $1 || ROUND < first + 12)); do
        attack >/dev/null &
        attacker=$!
        visit
        operate
        wait "$attacker"
        ((++ROUND))
    done
}

nothing_was_lost() {
    cat "$TMP/good.log" && equal 0 "$LOST" && kill -0 "$STREAM_PID"
}

attacks_were_stopped() {
    status_is '.alerts.portscan > 0 and .alerts.dos > 0 and .packets.blocked_source > 0'
}

printf '[policy]\nblock_time = 30s\n[log]\nstats_interval = 5s\n' >"$CONFIG"
: >"$TMP/operator.log"
lab_iperf 5201 && start --set metrics.listen=9464 && open_session session "$CLIENT" || exit
lab_start client stream iperf3 --client "$SERVER" --time "$LAB_LIFETIME" --bitrate 2M
STREAM_PID=$LAB_PID SUPERVISOR=$(supervisor_pid) WORKER=$(worker_pid) SECONDS=0

play_until $((SOAK_SECONDS / 10))
SUPERVISOR_WARM=$(footprint "$SUPERVISOR") WORKER_WARM=$(footprint "$WORKER")
play_until "$SOAK_SECONDS"

check "no good connection was lost" nothing_was_lost
check "every command succeeded" equal "" "$(cat "$TMP/operator.log")"
check "attacks were stopped" attacks_were_stopped
check "the supervisor has not grown" lab_until has_not_grown "$SUPERVISOR" "$SUPERVISOR_WARM"
check "the worker has not grown" lab_until has_not_grown "$WORKER" "$WORKER_WARM"
note "$SECONDS s, $ROUND attacks, $GOOD good exchanges, $(guard_status dropped) packets dropped"
note "kB reserved, kB resident, descriptors: supervisor $SUPERVISOR_WARM -> $(footprint "$SUPERVISOR"), worker $WORKER_WARM -> $(footprint "$WORKER")"
check "the daemon ends cleanly" guard_stop
check "no line of the log is torn" log_is_whole
