#!/bin/bash
# Three gateways, while NATS servers die and a gateway is cut off.

LAB_PATIENCE=${LAB_PATIENCE:-60}
# shellcheck source=tests/fleet/common.sh
source "$(dirname "$0")/common.sh"

GUESSER=198.18.129.1 SCANNER=198.18.130.1
LIFTED=198.18.140.1 BRIEF=198.18.140.2 MISSED=198.18.140.3 QUEUED=198.18.140.4 KEPT=198.18.140.5
# Room for the policy's own tables, whose pages are taken as they are used.
GROWTH_KB=4096
# Ours, libnats's and io_uring's. Attempts to connect must leave none behind.
THREADS=12

# What a gateway blocks by a handshake or an operator's word.
blocked_at() {
    gw "$1" blocks --json | jq -c '[.blocks[] | select(.verified != false).source] | unique'
}

# blocks_exactly N JSON
blocks_exactly() {
    [[ $(blocked_at "$1") == "$2" ]]
}

# all_agree ADDRESS...
all_agree() {
    fleet_await '.online and .sent.waiting == 0' 1 2 3 &&
        soon blocks_exactly "$(jq -cn '$ARGS.positional | sort' --args "$@")" 1 2 3
}

# The server that gw1 uses; it also leads each stream one time in three.
sharing_outlasts_a_server() {
    VICTIM=$(gw 1 status --json | jq -r '.fleet.server[-1:]')
    nats_kill "$VICTIM"
    gw 1 block --fleet $KEPT && gw 2 block --fleet $LIFTED && all_agree $KEPT $LIFTED
}

late_gateway_catches_up() {
    fleet_stop 3 && rm -r "$LAB_DIR/gw3.state" && fleet_start 3 && all_agree $KEPT $LIFTED
}

# While gw1 is cut off it blocks a guesser, whom the fleet then pardons without knowing.
cut_off_gateway_protects() {
    fleet_cut 1 && gw 1 block --fleet --for 1s $BRIEF && gw 1 block --fleet $QUEUED &&
        fleet_guess $GUESSER && ! fleet_connects attacker $GUESSER 1 22 1 && fetches "$CLIENT" &&
        fleet_await '(.online | not) and .sent.waiting > 0' 1
}

healed_gateway_agrees() {
    gw 2 unblock --fleet $LIFTED $GUESSER && gw 3 block --fleet $MISSED &&
        soon lacks $LIFTED 3 && fleet_blocks 1 $LIFTED && soon lacks $BRIEF 1 &&
        fleet_heal 1 && all_agree $KEPT $MISSED $QUEUED && fleet_connects attacker $GUESSER 1 22 "$LAB_PATIENCE"
}

protection_outlasts_all_servers() {
    nats_kill 1 2 3
    fleet_await '.online | not' 1 2 3 && scan $SCANNER && soon fleet_blocks $SCANNER 1 &&
        equal 0 "$(few_passed $SCANNER)" && equal 0 "$(few_passed $KEPT)" && fetches "$CLIENT"
}

# press NETWORK: attacks and an operator's entries, none of which can leave.
press() {
    printf "198.18.$1.%s\n" {1..100} >"$LAB_DIR/list"
    scan "198.18.$1.101+100" count=3000 rate=10000 && gw 1 block --fleet --for 1s --file "$LAB_DIR/list"
}

# The limits themselves are reached in tests/unit/test_fleet.c.
memory_is_bounded() {
    local before network
    press 150 || return
    before=$(worker_figure 1 RssAnon)
    for network in {151..156}; do press "$network" || return; done
    printf '198.18.%s\n' {160..164}.{1..250} >"$LAB_DIR/list"
    refuses 1 'takes only' gw 1 block --fleet --file "$LAB_DIR/list" &&
        soon lacks 198.18.156.1 1 &&
        at_most $((before + GROWTH_KB)) "$(worker_figure 1 RssAnon)" &&
        at_most $THREADS "$(worker_figure 1 Threads)" &&
        echo "# the worker's memory: $before kB, then $(worker_figure 1 RssAnon) kB" >&3
}

lists_outlast_a_restart() {
    fleet_stop 3 && fleet_start 3 && fleet_blocks 3 $KEPT
}

# Only gw2 knows of the lift, and it is restarted before it can tell anyone.
restarted_cluster_agrees() {
    gw 2 unblock --fleet $MISSED && lab_until grep -q "^$MISSED .* lift " "$LAB_DIR/gw2.state/fleet-unsent" &&
        fleet_stop 2 && fleet_start 2 && nats_start 1 2 3 && all_agree $KEPT $QUEUED
}

bucket_is_whole() {
    peer lists >"$TMP/lists" && grep gw1.deny.${KEPT//./-} "$TMP/lists" &&
        grep gw2.lift.${MISSED//./-} "$TMP/lists"
}

emptied_cluster_is_refilled() {
    nats_kill 1 2 3
    rm -r "$LAB_DIR"/nats?/store && nats_start 1 2 3 && lab_until bucket_is_whole &&
        all_agree $KEPT $QUEUED
}

exec 3>&1
fleet_up && nats_start 1 2 3 && lab_web 80 && fleet_sshd &&
    fleet_start 1 --set fleet.publish_alerts=yes && fleet_start 2 && fleet_start 3 &&
    fleet_await .online 1 2 3 || exit 1

check "with one server killed, sharing goes on" sharing_outlasts_a_server
check "...and a gateway that joins late catches up" late_gateway_catches_up
nats_start "$VICTIM"
check "a gateway that is cut off still stops guessing" cut_off_gateway_protects
check "after healing all agree, and no lifted or expired block returns" healed_gateway_agrees
check "with all servers gone, local protection goes on" protection_outlasts_all_servers
check "...memory stays bounded" memory_is_bounded
check "...and the fleet's lists outlast a restart" lists_outlast_a_restart
check "once they are back, all agree" restarted_cluster_agrees
check "a cluster that lost its disks is filled again" emptied_cluster_is_refilled
