#!/bin/bash
# Three gateways on a healthy cluster, with TLS and the permissions of packaging/nats.

LAB_PATIENCE=${LAB_PATIENCE:-60}
# shellcheck source=tests/fleet/common.sh
source "$(dirname "$0")/common.sh"

GUESSER=198.18.129.1 SCANNER=198.18.130.1 FRIEND=198.18.131.1

passes() {
    fleet_connects attacker "$2" "$1" "${3:-22}" "$LAB_PATIENCE"
}

is_dropped() {
    ! fleet_connects attacker "$2" "$1" 22 1
}

is_allowed() {
    gw "$1" allow | grep "^$2 "
}

guessing_is_blocked_everywhere() {
    fleet_guess $GUESSER && soon fleet_blocks $GUESSER 2 3 || return
    fleet_blocks 2 $GUESSER | jq_true '.origin == "gw1" and .class == "bruteforce" and .port == 22' &&
        is_dropped 2 $GUESSER && is_dropped 3 $GUESSER && passes 2 $GUESSER 2222 &&
        fleet_connects client "$CLIENT" 3 22 "$LAB_PATIENCE"
}

scan_only_raises_suspicion() {
    scan $SCANNER && soon fleet_blocks $SCANNER 1 && fleet_await '.held.suspects > 0' 2 3 &&
        lacks 2 $SCANNER && passes 2 $SCANNER
}

stream_has_the_guesser() {
    peer alerts | sed -n 's/^gw1 //p' | jq -se --arg source $GUESSER \
        'all(.event_type == "alert") and any(.src_ip == $source)'
}

# A reading of a cluster may time out, and is then tried again, as a gateway would.
alerts_reach_the_stream() {
    fleet_await '.alerts.published > 0' 1 && lab_until stream_has_the_guesser
}

unblock_reaches_the_origin() {
    gw 3 unblock --fleet $GUESSER && soon lacks $GUESSER 1 2 3 && passes 1 $GUESSER &&
        passes 2 $GUESSER
}

local_allowlist_wins() {
    gw 2 allow $FRIEND && gw 1 block --fleet --comment 'a, b' ${FRIEND%.*}.0/24 &&
        soon fleet_blocks ${FRIEND%.*}.0/24 1 2 3 && is_dropped 3 $FRIEND && passes 2 $FRIEND
}

allow_is_shared_and_taken_back() {
    gw 1 allow --fleet $FRIEND && soon is_allowed $FRIEND 3 && passes 3 $FRIEND &&
        gw 3 allow --fleet --remove $FRIEND && fleet_await '.held.allowed == 0' 1 2 &&
        soon is_dropped $FRIEND 1 && passes 2 $FRIEND
}

long_list_arrives() {
    printf '198.18.%s\n' {160..162}.{1..250} >"$LAB_DIR/list"
    gw 2 block --fleet --file "$LAB_DIR/list" && fleet_await '.held.blocks == 751' 1 3 &&
        soon fleet_blocks 198.18.162.250 1 3 && gw 1 unblock --fleet --all &&
        soon lacks 198.18.162.250 2 3 && fleet_await '.held.blocks == 0' 1 2 3
}

lists_each_gateway() {
    local model
    model=$(gw 1 status --json | jq .model.digest)
    gw 2 fleet status --json | jq_true "[.gateways[] | select(.model == $model and .health == \"ok\").name]
        | sort == [\"gw1\", \"gw2\", \"gw3\"]" && gw 2 fleet status | grep -E '^gw3 +ok +block'
}

cannot_speak_for_another() {
    local words
    mapfile -t words < <(record gw1 deny 198.18.170.1)
    PEER=gw2 refuses 1 'Permissions Violation' peer lists "${words[@]}"
}

warns() {
    gw 3 status --json | jq_true "any(.warnings[]; test(\"$1\"))"
}

# refuses_server PATTERN SETTING: gw3, started with that, stays out and says why.
refuses_server() {
    fleet_stop 3
    fleet_start 3 --set "fleet.$2" && lab_until warns "$1" &&
        grep 'fleet: .*local protection goes on' "$LAB_DIR/gw3.log" && fleet_is 3 '.connections == 0'
}

# Even if the system trusts it.
refuses_another_authority() {
    SSL_CERT_FILE=$LAB_DIR/ca.pem refuses_server SSL "ca_file=$LAB_DIR/stranger.pem"
}

# The certificate of nats1 does not name its second address.
refuses_another_name() {
    lab_ip nats1 <<<'address add 198.18.0.111/24 dev eth0' &&
        sed -i 's|^servers = .*|servers = tls://198.18.0.111|' "$LAB_DIR/gw3.conf" &&
        refuses_server 'mismatch' name=gw3
}

# On a server of its own, which knows its clients by their certificates.
certificate_is_a_credential() {
    fleet_certify local ca -addext subjectAltName=DNS:localhost && fleet_certify gw3 ca &&
        lab_serve gateway3 local 4222 nats-server -a 127.0.0.1 -js -sd "$LAB_DIR/local" --tlsverify \
            --tlscert "$LAB_DIR/local.pem" --tlskey "$LAB_DIR/local-key.pem" --tlscacert "$LAB_DIR/ca.pem" || return
    printf '%s\n' '[tables]' 'size = small' '[fleet]' 'servers = tls://localhost' 'ca_file = ca.pem' \
        'cert_file = gw3.pem' 'key_file = gw3-key.pem' >"$LAB_DIR/gw3.conf"
    gw 3 reload && fleet_await .online 3
}

fleet_up && nats_start 1 2 3 && fleet_sshd && fleet_start 1 --set fleet.publish_alerts=yes &&
    fleet_start 2 && fleet_start 3 && fleet_await .online 1 2 3 && fleet_certify stranger '' || exit 1

check "password guessing at one gateway is blocked at the others" guessing_is_blocked_everywhere
check "a SYN scan, which can be forged, only raises suspicion there" scan_only_raises_suspicion
check "alerts reach the stream" alerts_reach_the_stream
check "unblock --fleet lifts a block at its origin too" unblock_reaches_the_origin
check "the local allowlist beats block --fleet" local_allowlist_wins
check "the NATS servers cannot be blocked" refuses 1 protected gw 1 block --fleet "${FLEET_NATS[1]}"
check "allow --fleet is shared, and its removal spares a local entry" allow_is_shared_and_taken_back
check "a list of 750 arrives, and unblock --all --fleet lifts it" long_list_arrives
check "fleet status lists each gateway's model and health" lab_until lists_each_gateway
check "a gateway cannot publish under another's name" cannot_speak_for_another
check "a wrong password is refused" refuses_server 'Authorization' "password_file=$LAB_DIR/gw2.password"
check "...and counted" fleet_is 3 '.refused.credentials > 0'
check "a server of another authority is refused" refuses_another_authority
check "a server with another's certificate is refused" refuses_another_name
check "a client certificate serves as credentials" certificate_is_a_credential
