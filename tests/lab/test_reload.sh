#!/bin/bash
# Reloads and crashes under good and bad traffic, and a log that cannot be written.
# RELOADS and CRASHES set how many.
# shellcheck source=tests/lab/daemon.sh
source "$(dirname "$0")/daemon.sh"

RELOADS=${RELOADS:-100}
CRASHES=${CRASHES:-3}
LISTED=198.18.128.1
PROBE_PIDS=()

# Two configurations that differ in lists, policy and where the model comes from. Both block $LISTED.
configure() {
    local models=("" "$LAB_DIR/model") networks=("$LISTED" 198.18.128.0/24)
    printf '[policy]\nmodel = %s\nblock_time = %dm\n[lists]\nblock = %s\nallow = 198.18.64.%d\n' \
        "${models[$1 % 2]}" $(($1 + 10)) "${networks[$1 % 2]}" $(($1 % 200)) >"$CONFIG.new"
    mv "$CONFIG.new" "$CONFIG"
}

# probe SOURCE: a scan that lasts as long as the test.
probe() {
    lab_start attacker "probe-$1" "$BUILD/vm/corpus/emit" "from=$1" "to=$SERVER" protocol=tcp \
        type=2 port=1000-5000 count=300000 rate=500
    PROBE_PIDS+=("$LAB_PID")
}

install -Dm 644 -t "$LAB_DIR/model" "$ROOT"/models/default/*
configure 0
lab_iperf 5201 && start && provoke_block >/dev/null && passes client >/dev/null || exit
# Segments are counted on both sides, so the client sends them one by one.
lab_run client ip link set eth0 gso_max_segs 1
lab_counter server bad in "ip saddr { $ATTACKER, $LISTED }"
lab_counter client good out "ip daddr $SERVER"
lab_counter server good in "ip saddr $CLIENT"
probe "$ATTACKER"
probe "$LISTED"
lab_start client iperf iperf3 --client "$SERVER" --time "$LAB_LIFETIME" --bitrate 20M --window 32K
IPERF_PID=$LAB_PID

is_busy() {
    (($(lab_count server good) > 100)) &&
        status_is '.packets.blocked_source > 200 and .packets.manual_block > 0'
}

reloads_succeed() {
    local round flows
    flows=$(guard_status flows)
    for ((round = 1; round <= RELOADS; round++)); do
        configure "$round" && guard reload || return
    done
    status_is ".reloads == {done: $RELOADS, refused: 0} and .counters.flows >= $flows"
}

# Each round kills one daemon during a reload, and the next during its start.
crashes_are_survived() {
    local round before
    before=$(programs)
    for ((round = 0; round < CRASHES; round++)); do
        configure "$round" && kill -HUP "$(supervisor_pid)" && sleep "0.0$((RANDOM % 3))$((RANDOM % 10))"
        guard_crash
        lab_start gateway doomed "$SIAMGATE" run -i outside --block --config "$CONFIG" \
            --set tables.size=small --eve "$GUARD_EVE"
        GUARD_PID=$LAB_PID
        lab_until supervisor_pid && sleep "0.0$((RANDOM % 5))$((RANDOM % 10))"
        guard_crash
        start && equal "$before" "$(programs)" || return
    done
}

counts_agree() {
    equal "$(lab_count client good)" "$(lab_count server good)"
}

no_good_packet_was_lost() {
    kill -0 "$IPERF_PID" || return
    lab_stop "$IPERF_PID"
    lab_until counts_agree && lab_count server good
}

full_disk_is_survived() {
    local disk=$LAB_DIR/disk
    printf '[log]\nstats_interval = 1s\n' >"$CONFIG"
    mkdir "$disk" && lab_run gateway mount -t tmpfs -o size=64k disk "$disk" || return
    lab_run gateway dd if=/dev/zero of="$disk/filler"
    guard_stop && start --eve "$disk/eve.json" --state-dir "$disk" &&
        says 'not yet saved' block "$CLIENT" && is_cut client &&
        lab_until status_is '.warnings | length == 2' && lab_run gateway rm "$disk/filler" &&
        lab_until status_is '.warnings == [] and .log.written > 0' &&
        lab_run gateway grep "$CLIENT" "$disk/blocked" && guard_stop &&
        lab_run gateway jq -en 'input, inputs | .event_type' "$disk/eve.json"
}

# Alerts and notes go into one pipe, which nobody reads.
stalled_reader_is_survived() {
    local pipe
    mkfifo "$LAB_DIR/stalled.log" && exec {pipe}<>"$LAB_DIR/stalled.log" || return
    lab_start gateway stalled "$SIAMGATE" run -i outside --block --config "$CONFIG" \
        --set tables.size=small
    lab_until status_is true || return
    dd if=/dev/zero of="$LAB_DIR/stalled.log" bs=1 oflag=nonblock
    provoke_block && guard reload && status_is '.log.waiting_bytes > 0' && lab_stop "$LAB_PID" &&
        ! guard_attached outside && exec {pipe}>&-
}

lab_until is_busy || exit
check "$RELOADS reloads of lists, policy and model succeed" reloads_succeed
check "$((2 * CRASHES)) kills during reloads and starts leave the same programs" crashes_are_survived
check "meanwhile no packet of iperf3 was lost" no_good_packet_was_lost
check "and no packet of a blocked source passed" equal 0 "$(lab_count server bad)"
kill "${PROBE_PIDS[@]}"
check "a full disk is shown, and the log and state recover" full_disk_is_survived
check "a stalled reader stops neither blocking, reloading nor stopping" stalled_reader_is_survived
