#!/bin/bash
# Attaching, failing to, and taking over after a crash.
# shellcheck source=tests/lab/daemon.sh
source "$(dirname "$0")/daemon.sh"
export SIAMGATE_STATE_DIR=$LAB_DIR/state
RUN=(run --config "$CONFIG" --set tables.size=small)

# fails_cleanly PATTERN COMMAND...: with one line, and nothing attached.
fails_cleanly() {
    refuses 1 "$1" "${@:2}" && equal 1 "$(wc -l <"$TMP/refusal.log")" && ! guard_attached
}

# A bridge has no native XDP.
guard_unsuited() {
    lab_run gateway ip link add bridge0 type bridge &&
        guard "${RUN[@]}" -i outside -i bridge0 --set interfaces.xdp_mode=native
}

second_failure_undoes_the_first() {
    refuses 1 'bridge0 refuses native XDP.*; .*xdp_mode' guard_unsuited && ! guard_attached &&
        ! guard_attached bridge0
}

install -Dm 644 -t "$LAB_DIR/model" "$ROOT"/models/default/*
truncate -s -1 "$LAB_DIR/model/trees.json"
install -m 755 "$SIAMGATE" "$LAB_DIR/siamgate"

check "a missing interface" fails_cleanly "no interface 'gone'; .ip link" \
    guard "${RUN[@]}" -i outside -i gone
check "missing privileges" fails_cleanly 'privileges.*; run this as root' \
    lab_run gateway setpriv --reuid nobody "$LAB_DIR/siamgate" "${RUN[@]}" -i outside
check "a damaged model" fails_cleanly 'model .*trees.json.*; ' \
    guard "${RUN[@]}" -i outside --model "$LAB_DIR/model"
check "a log that cannot be opened" fails_cleanly 'cannot open the log.*; ' \
    guard "${RUN[@]}" -i outside --eve "$LAB_DIR/none/eve.json"
check "a failure on one interface leaves none attached" second_failure_undoes_the_first

lab_run gateway tc qdisc add dev inside ingress
check "an ingress qdisc, which would misplace the egress program" \
    fails_cleanly 'inside has an .ingress. qdisc.*; use .clsact' guard "${RUN[@]}" -i outside -i inside

check "a metrics address that is not the gateway's" fails_cleanly 'cannot listen for Prometheus' \
    guard "${RUN[@]}" -i outside --set metrics.listen="$CLIENT:9464"

# From here on there is no bpffs, as under a plain `ip netns exec`, except where there is a
# dispatcher to test.
[[ ${IN_VM:-} ]] || lab_run gateway umount /sys/fs/bpf
start && provoke_block >/dev/null || exit
BEFORE=$(programs)

second_daemon_is_refused() {
    refuses 1 "process $(supervisor_pid). already guards outside" \
        guard "${RUN[@]}" -i outside --run-dir "$LAB_DIR/other" && equal "$BEFORE" "$(programs)"
}

other_namespace_shares_run() {
    lab_start gateway neighbour nsenter --net="/proc/${lab_holder[server]}/ns/net" \
        "$SIAMGATE" "${RUN[@]}" -i eth0 --state-dir "$LAB_DIR/neighbour" &&
        lab_until grep -q 'ready: alerting only' "$LAB_DIR/neighbour.log" &&
        lab_run gateway nsenter --net="/proc/${lab_holder[server]}/ns/net" "$SIAMGATE" status |
        grep 'eth0: outside' && status_is '.interfaces[0].name == "outside"' && lab_stop "$LAB_PID"
}

kernel_goes_on_alone() {
    guard block "$CLIENT" --for 1s && guard_crash && is_cut attacker && lab_until is_refused client
}

pause_needs_no_daemon() {
    says 'Paused outside, without a daemon' pause && lab_until is_refused attacker && guard resume &&
        is_cut attacker
}

restart_adopts() {
    start && grep 'took over' "$LAB_DIR/siamgate.log" && equal "$BEFORE" "$(programs)" &&
        is_cut attacker && status_is '.blocks == {automatic: 1, manual: 0} and .lists.block == 0'
}

has_new_worker() {
    status_is '.worker_restarts == 1' 2>/dev/null
}

worker_is_replaced() {
    kill -KILL "$(worker_pid)" && lab_until has_new_worker && is_cut attacker
}

pause_passes_a_stopped_daemon() {
    local worker
    worker=$(worker_pid)
    kill -STOP "$worker" && guard pause && lab_until is_refused attacker
    local result=$?
    kill -CONT "$worker" && guard resume && return "$result"
}

removed_program_returns() {
    lab_run gateway tc qdisc delete dev outside clsact &&
        lab_run gateway ip link set outside alias news && lab_until has_two_programs
}

has_two_programs() {
    (($(programs | wc -l) == 2))
}

interface_comes_back() {
    local make='link add extra up mtu 9000 type veth peer name extra-peer mtu 9000'
    lab_ip gateway <<<"$make" && guard_crash && start -i outside -i extra:inside &&
        lab_run gateway ip link delete extra &&
        lab_until status_is '.interfaces[1].attached == false and (.warnings[0] | test("gone"))' &&
        lab_ip gateway <<<"$make" &&
        lab_until status_is '.interfaces[1] | .attached and .role == "inside"' &&
        guard_attached extra && lab_until has_no_stale_pins
}

has_no_stale_pins() {
    equal "$(guard status --json | jq '[.interfaces[] | select(.dispatcher)] | length')" \
        "$(lab_run gateway find /sys/fs/bpf -name 'dispatch-*' | wc -l)"
}

jumbo_frames_pass() {
    lab_ip switch <<<$'link set client mtu 9000\nlink set gateway mtu 9000' &&
        lab_run client ip link set eth0 mtu 9000 && lab_run gateway ip link set outside mtu 9000 &&
        lab_run client ping -qnc 1 -W "$LAB_PATIENCE" -M "do" -s 8900 "$GATEWAY"
}

strays_are_removed() {
    guard_crash && start && ! guard_attached extra && is_cut attacker
}

detach_needs_no_daemon() {
    guard_crash && says 'Detached from outside, without' detach && ! guard_attached &&
        lab_until is_refused attacker && says 'Nothing was attached' detach
}

# The daemon would otherwise attach again.
detach_ends_a_daemon_that_does_not_answer() {
    start && says 'told the daemon' detach --run-dir "$LAB_DIR/other" && wait "$GUARD_PID" && ! guard_attached
}

other_modes_attach() {
    [[ -c /dev/net/tun ]] || modprobe tun
    lab_run gateway ip tuntap add tunnel mode tun && start -i bridge0 -i tunnel &&
        grep 'bridge0.*generic XDP' "$LAB_DIR/siamgate.log" && guard_attached tunnel &&
        guard_stop && ! guard_attached tunnel && ! guard_attached bridge0
}

check "a second daemon on the interface is refused" second_daemon_is_refused
check "so is one with the same state folder" \
    refuses 1 'keeps its state in' guard "${RUN[@]}" -i bridge0 --run-dir "$LAB_DIR/other"
check "one in another network namespace may share /run" other_namespace_shares_run
check "after SIGKILL the kernel goes on dropping, and blocks expire" kernel_goes_on_alone
check "pause and resume need no daemon" pause_needs_no_daemon
check "a restart takes over the same programs and their state" restart_adopts
check "a killed worker is replaced" worker_is_replaced
check "pause works past a stopped daemon" pause_passes_a_stopped_daemon
check "a program that someone removed returns" removed_program_returns
check "an interface that is removed and made again is guarded again" interface_comes_back
check "jumbo frames pass" jumbo_frames_pass
check "a restart leaves the interfaces that it no longer guards" strays_are_removed
check "detach needs no daemon" detach_needs_no_daemon
check "and ends one that does not answer" detach_ends_a_daemon_that_does_not_answer
check "a bridge gets generic XDP, and a tun device its own framing" other_modes_attach
