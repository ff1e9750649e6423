#!/bin/bash
# One gateway and one NATS server on its loopback. The cluster's tests are `make fleet-test`.

# shellcheck source=tests/fleet/common.sh
source "$(dirname "$0")/../fleet/common.sh"

PEER_HOST=gateway
GUESSER=198.18.129.1

# bad_setting PATTERN SETTING...
bad_setting() {
    local settings=("${@:2}")
    refuses 1 "$1" gw 1 run --check --config /dev/null -i outside "${settings[@]/#/--set=fleet.}"
}

# join PASSWORD
join() {
    printf '\xef\xbb\xbf%s\r\n' "$1" >"$LAB_DIR/password"
    printf '%s\n' '[tables]' 'size = small' '[fleet]' 'servers = nats://127.0.0.1' 'name = gw1' \
        'user = lab' 'password_file = password' | tee "$LAB_DIR/admin.conf" >"$LAB_DIR/gw1.conf"
    gw 1 reload
}

leave() {
    printf '[tables]\nsize = small\n' >"$LAB_DIR/gw1.conf"
}

pays_nothing() {
    equal 1 "$(worker_figure 1 Threads)" && ! grep -E 'libnats|libssl' "/proc/$(worker 1)/maps"
}

wrong_password_is_counted() {
    join wrong && fleet_await '.refused.credentials > 0 and (.online | not)' 1 &&
        gw 1 status 2>&1 | grep -i 'out of reach.*authoriz' &&
        refuses 1 'not yet reached the fleet' gw 1 block --fleet $GUESSER
}

bad_messages_are_counted() {
    peer blocks gw9.block.198-18-129-1 '{"format":1,' &&
        { record gw9 deny 0.0.0.0/0 && record gw9 allow 0.0.0.0/0; } | publish lists &&
        { record gw9 block 0.0.0.0/0 && record gw9 block 10.1.2.3; } | publish blocks &&
        fleet_await '.refused | .malformed >= 1 and .too_wide >= 3 and .private >= 1' 1 &&
        fleet_is 1 '.held == {blocks: 0, suspects: 0, allowed: 0}' && fetches "$CLIENT"
}

block_is_adopted() {
    record gw9 block $GUESSER | publish blocks && soon fleet_blocks $GUESSER 1 &&
        gw 1 blocks | grep 'from gw9: a test' && is_cut_off $GUESSER
}

protected_is_spared() {
    { record gw9 deny "$GATEWAY" && record gw9 deny 198.18.140.0/24; } | publish lists &&
        soon fleet_blocks 198.18.140.0/24 1 && lacks 1 "$GATEWAY"
}

local_unblock_outlasts_a_restart() {
    gw 1 unblock $GUESSER 2>&1 | grep 'add --fleet' && fetches $GUESSER &&
        fleet_await '.sent.waiting == 0' 1 && fleet_stop 1 && fleet_start 1 &&
        fleet_await .online 1 && lacks 1 $GUESSER && fleet_blocks 1 198.18.140.0/24
}

rate_is_capped() {
    local host words=()
    mapfile -t words < <(for host in {1..130}; do record gw8 block "198.18.150.$host"; done)
    peer blocks "${words[@]}" && fleet_await '.refused.over_rate >= 10' 1
}

leaving_lifts_all() {
    leave && gw 1 reload && equal 0 "$(gw 1 blocks --json | jq .total)" &&
        fetches 198.18.140.1
}

lab_up && lab_web 80 && leave && fleet_start 1 &&
    lab_serve gateway nats 4222 nats-server -a 127.0.0.1 -js -sd "$LAB_DIR/store" --user lab --pass right ||
    exit 1

check "off loopback, TLS is required" bad_setting 'needs TLS' servers=nats://198.18.0.101
check "off loopback, credentials are required" \
    bad_setting 'needs credentials' servers=tls://198.18.0.101 ca_file=ca.pem
check "TLS needs an authority" bad_setting 'set .ca_file' servers=tls://localhost
check "a password in the address is refused" bad_setting 'no credentials' servers=nats://a:b@localhost
check "a name must fit a subject" bad_setting 'cannot be a name' servers=nats://localhost 'name=a.>'
check "without a fleet there is no thread and no library" pays_nothing
check "without a fleet, --fleet is refused" refuses 1 'in no fleet' gw 1 allow --fleet $GUESSER
check "wrong credentials are refused and counted" wrong_password_is_counted
check "a reload takes the right ones" eval 'join right && fleet_await .online 1'
check "a malformed message, 0.0.0.0/0 and a private address are refused and counted" \
    bad_messages_are_counted
check "the operator is told of the same limits" \
    refuses 1 'too wide' gw 1 block --fleet --force 0.0.0.0/0
check "a peer's block drops packets, and names its origin" block_is_adopted
check "no peer blocks a protected address" protected_is_spared
check "a local unblock outlasts a restart" local_unblock_outlasts_a_restart
check "a peer's rate is capped" rate_is_capped
check "leaving the fleet lifts its blocks" leaving_lifts_all
