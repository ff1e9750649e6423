#!/bin/bash
# Real traffic through the lab's gateway, on veth. The hosts share the gateway's CPUs.
# shellcheck source=tests/bench/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=vm/lab.sh
source "$ROOT/vm/lab.sh"
# shellcheck source=vm/guard.sh
source "$ROOT/vm/guard.sh"

LOAD_SECONDS=2
BLOCKED_PACKETS=100000

if ! lab_available; then
    bench_skip "Traffic through the gateway" "needs root"
    exit
fi
lab_up && lab_iperf 5201 && lab_web 80 || exit
# Or the client runs out of ports.
lab_run client sysctl -qw net.ipv4.tcp_max_tw_buckets=0
lab_run server sysctl -qw net.ipv4.tcp_max_tw_buckets=0

# Both sides of a row run the function that $load names.
with_empty_programs() {
    local object=$BUILD/tests/bench/empty.bpf.o
    lab_run gateway ip link set outside xdpdrv object "$object" section xdp.frags &&
        lab_run gateway tc qdisc replace dev outside clsact &&
        lab_run gateway tc filter add dev outside egress bpf direct-action object-file "$object" \
            section tc && "$load" &&
        lab_run gateway ip link set outside xdpdrv off &&
        lab_run gateway tc qdisc delete dev outside clsact
}

# One client at full speed is an HTTP flood. It is judged in full, but must not be stopped.
with_siamgate() {
    guard_start --block --set policy.action=alert && "$load" && guard_stop
}

throughput() {
    lab_run client iperf3 --client "$SERVER" --time $LOAD_SECONDS --json "${direction[@]}" |
        jq_true '.end.sum_received.bits_per_second / 1e9'
}

connections() {
    lab_run client wrk --threads 1 --connections 16 --duration $LOAD_SECONDS \
        --header 'Connection: close' "http://$SERVER/" | grep -oP 'Requests/sec: *\K\S+'
}

# On veth the gateway's work is done in the sender's time, so the figure holds both.
blocked_cost() {
    local TIMEFORMAT='(%3U + %3S)' spent before
    before=$(lab_count server attack)
    spent=$({ time lab_emit attacker from="$ATTACKER" to="$SERVER" protocol=tcp type=2 \
        count=$BLOCKED_PACKETS rate=1e9 burst=1000; } 2>&1) &&
        equal "$before" "$(lab_count server attack)" >&2 &&
        jq -n "$spent * 1e9 / $BLOCKED_PACKETS"
}

blocked_by_siamgate() {
    guard_start --block && guard block "$ATTACKER" >/dev/null && blocked_cost &&
        guard unblock "$ATTACKER" >/dev/null && guard_stop
}

blocked_by_nftables() {
    lab_run gateway nft -f - <<END && blocked_cost && lab_run gateway nft delete table inet peer
table inet peer {
    set blocked { type ipv4_addr; elements = { $ATTACKER }; }
    chain forward {
        type filter hook forward priority filter
        ct state established,related accept
        ip saddr @blocked drop
    }
}
END
}

EMPTY=("empty XDP and tc programs" with_empty_programs)
load=throughput direction=()
bench_run "TCP through the gateway, inbound (iperf3)" Gbit/s higher 0.95 with_siamgate "${EMPTY[@]}"
direction=(--reverse)
bench_run "TCP through the gateway, outbound (iperf3)" Gbit/s higher 0.95 with_siamgate "${EMPTY[@]}"
load=connections
bench_run "New connections through the gateway" /s higher 0.9 with_siamgate "${EMPTY[@]}"
lab_counter server attack in "ip saddr $ATTACKER"
bench_run "CPU for a blocked source's packet on veth, its sender's included" ns lower 0 \
    blocked_by_siamgate "nftables with connection tracking" blocked_by_nftables
