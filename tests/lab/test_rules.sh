#!/bin/bash
# The eight blocking rules of docs/architecture.md, live. Each scene's name starts with its rule.
# shellcheck source=tests/lab/scenes.sh
source "$(dirname "$0")/scenes.sh"

SCANNER=198.18.129.1
OTHER_SCANNER=198.18.130.1
NEWCOMER=198.18.70.1
RESOLVER=198.18.100.53
INSIDER=198.19.70.1

# has_block ADDRESS JQ_CONDITION
has_block() {
    guard blocks --json | jq_true ".blocks[] | select(.source == \"$1\") | select($2)"
}

# packets REASON: how many packets passed or were dropped for that reason.
packets() {
    guard status --json | jq_true ".packets.$1"
}

all_probes_pass() {
    equal "$SCAN_PROBES" "$(probes_passed "$@")"
}

scene_1_alert_first() {
    guard_start || return
    check "it says that it only alerts" grep -i alert "$LAB_DIR/siamgate.log"
    check "a whole scan passes" all_probes_pass "$SCANNER"
    check "blocks shows what would be blocked" lab_until is_blocked "$SCANNER"
    check "the alert says that it was allowed" \
        lab_until guard_alerted ".src_ip == \"$SCANNER\" and .alert.action == \"allowed\""
    check "the scanner can still connect" fetches "$SCANNER"
    check "nothing was dropped" equal 0 "$(guard_status dropped)"
}

insider_probes_passed() {
    arrivals attacker "$(from "$INSIDER") tcp flags syn" lab_emit server "from=$INSIDER" \
        "to=$ATTACKER" protocol=tcp type=2 port=100-10000 "count=$1" rate=300 "seed=$1"
}

insider_reaches_gateway() {
    lab_run server ping -n -c 1 -w "$LAB_PATIENCE" -I "$INSIDER" "$GATEWAY_INSIDE"
}

scene_1_inside_hosts() {
    guard_start -i outside -i inside:inside --block || return
    check "it says that it blocks" grep -i block "$LAB_DIR/siamgate.log"
    check "an inside host's scan passes" equal "$SCAN_PROBES" "$(insider_probes_passed "$SCAN_PROBES")"
    check "and raises an alert" lab_until guard_alerted ".src_ip == \"$INSIDER\" and .in_iface == \"inside\""
    check "nothing was dropped" equal 0 "$(guard_status dropped)"

    guard_stop && guard_start -i outside -i inside:inside --block --set policy.inside_hosts=block || return
    insider_probes_passed "$SCAN_PROBES" >/dev/null
    check "when configured, it is blocked" lab_until is_blocked "$INSIDER"
    check "and its probes are dropped" equal 0 "$(insider_probes_passed "$FEW_PROBES")"
    check "but it keeps its access to the gateway" insider_reaches_gateway
}

scene_2_allowlist() {
    local one_flow=(sport=4000 port=81)
    guard_start --block || return
    few_passed "$SCANNER" "${one_flow[@]}" >/dev/null
    check "a scan is stopped" scan_is_stopped "$SCANNER"
    check "so is an older flow of its source" equal 0 "$(few_passed "$SCANNER" "${one_flow[@]}")"
    guard allow "$SCANNER" >/dev/null || return
    check "an entry beats that flow's verdict at once" \
        equal "$FEW_PROBES" "$(few_passed "$SCANNER" "${one_flow[@]}")"
    check "it beats the block and the trees" all_probes_pass "$SCANNER"
    guard block "${SCANNER%.*}.0/24" >/dev/null || return
    check "it beats a manual block" fetches "$SCANNER"
    check "which holds for the neighbours" equal 0 "$(few_passed "${SCANNER%.*}.2")"
}

knows_neighbour() {
    [[ $(lab_run gateway ip neighbour show "$1") == *lladdr* ]]
}

finds_neighbour() {
    lab_run gateway ip neighbour flush "$1" dev outside
    lab_run gateway ping -n -c 1 -W 0.1 "$1"
    lab_until knows_neighbour "$1"
}

# send_to_gateway BYTES SOCAT_ADDRESS [START]: zeros, after a start that may have escapes.
send_to_gateway() {
    printf '%b' "${3:-}" >"$LAB_DIR/datagram" && truncate -s "$1" "$LAB_DIR/datagram" &&
        lab_run attacker socat -u "FILE:$LAB_DIR/datagram" "$2"
}

# reaches_gateway COUNT BYTES SOCAT_ADDRESS [START]: that many arrive, of one from the attacker.
reaches_gateway() {
    equal "$1" "$(arrivals gateway "$(from "$ATTACKER") ip protocol != icmp" send_to_gateway "${@:2}")"
}

hears_port_unreachable() {
    lab_run server dig -r "@$ATTACKER" +tries=1 "+time=$LAB_PATIENCE" name.test | grep 'connection refused'
}

odd_frame_is_counted() {
    local before
    before=$(packets unparsed)
    # To everyone, from a made-up card, with the EtherType that is set aside for experiments.
    printf '\xff\xff\xff\xff\xff\xff\x02\0\0\0\0\1\x88\xb5%46s' '' >"$LAB_DIR/frame"
    lab_run attacker socat -u "FILE:$LAB_DIR/frame" INTERFACE:eth0 && settle &&
        equal $((before + 1)) "$(packets unparsed)"
}

scene_3_control_traffic() {
    guard_start --block || return
    check "a scan from port 67 is not DHCP" scan_is_stopped "$SCANNER" sport=67
    # From a low port to high ones, it could as well be reflection, and be shed as a flood.
    lab_emit attacker "from=$OTHER_SCANNER" "to=$SERVER" protocol=udp sport=67 port=100-1000 \
        "count=$SCAN_PROBES" rate=300
    check "nor is a UDP scan from it" lab_until is_blocked "$OTHER_SCANNER"
    check "what cannot be parsed passes, and is counted" odd_frame_is_counted

    guard block "$ATTACKER" "$ATTACKER6" --force >/dev/null || return
    check "a blocked neighbour's datagram is dropped" reaches_gateway 0 300 "UDP-SENDTO:$GATEWAY:9"
    check "its ARP passes" finds_neighbour "$ATTACKER"
    check "its neighbour discovery passes" finds_neighbour "$ATTACKER6"
    check "its DHCP passes" reaches_gateway 1 300 "UDP-SENDTO:$GATEWAY:68,bind=:67" '\x02\x01\x06'
    check "but not zeros on those ports" reaches_gateway 0 300 "UDP-SENDTO:$GATEWAY:68,bind=:67"
    check "its VRRP passes" reaches_gateway 1 20 "IP4-SENDTO:$GATEWAY:112,ttl=255"
    check "its OSPF passes" reaches_gateway 1 44 "IP4-SENDTO:$GATEWAY:89,ttl=1"
    check "its BFD passes" reaches_gateway 1 24 "UDP-SENDTO:$GATEWAY:3784,ttl=255"
    check "but not VRRP that a router forwarded" reaches_gateway 0 20 "IP4-SENDTO:$GATEWAY:112,ttl=60"
    check "nor such BFD" reaches_gateway 0 24 "UDP-SENDTO:$GATEWAY:3784,ttl=60"
    check "its ICMP error about a known flow passes" hears_port_unreachable
    check "but not one about an unknown flow" equal 0 "$(arrivals server "$(from "$ATTACKER")" \
        lab_emit attacker "from=$ATTACKER" "to=$SERVER" protocol=icmp type=3 count=5 rate=100)"
    check "nor a TCP header that is cut short" reaches_gateway 0 4 "IP4-SENDTO:$GATEWAY:6"
}

# The resolver is in no list: the gateway's own resolv.conf does not name it.
scene_4_forged_sources() {
    echo_service && dns_service client "$RESOLVER" && guard_start --block &&
        resolves "$SERVER" "$RESOLVER" && fetches "$CLIENT" && open_session chat "$CLIENT" || return

    check "a scan in the resolver's name is stopped" scan_is_stopped "$RESOLVER"
    check "the server still gets the resolver's answers" resolves "$SERVER" "$RESOLVER"
    check "also over TCP" resolves "$SERVER" "$RESOLVER" +tcp

    check "a scan in a known client's name is stopped" scan_is_stopped "$CLIENT"
    check "its block is marked as unverified" has_block "$CLIENT" '.verified | not'
    check "the client's open session goes on" session_works chat
    local dropped
    dropped=$(guard_status dropped)
    check "its next connection succeeds" fetches "$CLIENT"
    check "without losing a packet" equal "$dropped" "$(guard_status dropped)"

    local handshakes blind=("from=198.18.200.1" "to=$SERVER" protocol=tcp sport=4000 port=80 count=1 rate=1)
    handshakes=$(guard_status handshakes)
    lab_emit attacker "${blind[@]}" type=2 && settle && lab_emit attacker "${blind[@]}" type=16 && settle
    check "an ACK that guesses the sequence number is no handshake" \
        equal "$handshakes" "$(guard_status handshakes)"
}

# Guesses until the policy responds.
guesser_is_caught() {
    guess "$1" 100 && LAB_PATIENCE=$((LAB_PATIENCE * 4)) lab_until is_blocked "$1"
    local status=$?
    lab_stop "$LAB_PID"
    return "$status"
}

scene_4_password_guessing() {
    lab_sshd 22 && echo_service && guard_start --block && open_session chat "$SCANNER" || return
    check "a guesser is caught" guesser_is_caught "$SCANNER"
    check "and blocked for that service, as verified" \
        has_block "$SCANNER" '.class == "bruteforce" and .kind == "service" and .port == 22 and .verified'
    check "its connections to it are dropped" equal 0 "$(few_passed "$SCANNER" port=22)"
    check "it still reaches the web server" fetches "$SCANNER"
    check "its open session goes on" session_works chat
    check "others log in" logs_in "$CLIENT"
}

scene_4_shared_address() {
    lab_sshd 22 && guard_start --block --set "lists.shared=$SCANNER" || return
    check "a guesser behind it is caught" guesser_is_caught "$SCANNER"
    check "the address is only rate-limited" has_block "$SCANNER" '.kind == "limit"'
    check "the limit holds" at_most $((SCAN_PROBES / 3)) "$(probes_passed "$SCANNER" port=22 rate=3000)"
    check "another user there logs in" logs_in "$SCANNER"
    check "and reaches the web server" fetches "$SCANNER"
}

rotating_probes_passed() {
    arrivals server "$(from "$1::/64") tcp flags syn" scan "$1::1:0+65536" "${@:2}"
}

scene_4_ipv6_rotation() {
    local remote=2001:db8:a:5 on_link=${ATTACKER6%::*}
    guard_start --block && fetches "$CLIENT6" || return
    check "one IPv6 scanner is stopped" scan_is_stopped 2001:db8:a:4::1
    check "its neighbour is not" fetches 2001:db8:a:4::2

    rotating_probes_passed $remote >/dev/null
    check "a scanner that rotates within a /64 is caught" lab_until is_blocked $remote::/64
    check "and its new addresses are dropped" equal 0 "$(rotating_probes_passed $remote "count=$FEW_PROBES")"
    check "the next /64 is not" fetches 2001:db8:a:6::1

    # The attacker owns these addresses too, so the gateway need not look for them on the link.
    lab_ip attacker <<<"route add local $on_link::1:0/112 dev lo" &&
        lab_ip gateway <<<"route add $on_link::1:0/112 via $ATTACKER6" || return
    rotating_probes_passed "$on_link" >/dev/null
    check "rotation on the link raises an alert" lab_until guard_alerted ".src_ip | startswith(\"$on_link:\")"
    check "but the link's /64 is at most rate-limited" fails has_block "$on_link::/64" '.kind != "limit"'
    local dropped
    dropped=$(guard_status dropped)
    check "a known client on the link connects" fetches "$CLIENT6"
    check "without losing a packet" equal "$dropped" "$(guard_status dropped)"
    check "and so does a new one" fetches "$ATTACKER6"
}

flood_is_shed() {
    (($(packets flood) > 0))
}

# start_flood EMIT_SETTING...: a flood that lasts to the end of the scene, or at most 100 s.
start_flood() {
    lab_start attacker flood "${LAB_FLOOD[@]}" count=100000 rate=1000 "$@"
    lab_until flood_is_shed
}

# Prints the percentage of the next thousand packets of the flood that reach the server.
flood_share_passed() {
    local goal passed
    lab_counter attacker sent out "$(from "$FORGED_RANGE")" &&
        lab_counter server passed in "$(from "$FORGED_RANGE")" || return
    goal=$(($(packets flood) + 1000))
    lab_until flood_has_reached $goal
    passed=$(lab_count server passed)
    echo $((100 * passed / $(lab_count attacker sent)))
}

flood_has_reached() {
    (($(packets flood) >= $1))
}

scene_5_syn_flood() {
    echo_service && guard_start --block && fetches "$CLIENT" && open_session chat "$CLIENT" || return
    check "a flood is declared" start_flood
    check "and named" lab_until guard_alerted '.alert.metadata.class == ["dos"]'
    check "an open session goes on" session_works chat
    check "a known client connects" fetches "$CLIENT"
    check "at its first SYN" at_least 1 "$(packets known_client)"
    check "a new client connects" fetches "$NEWCOMER"
    check "at its retransmission" at_least 1 "$(packets retry)"
    check "the flood is shed" at_most 1 "$(flood_share_passed)"
    check "no address is blocked, least of all the victim" equal 0 "$(guard blocks --json | jq .total)"
}

# At this rate, a flood that the server answered would be a busy resolver's traffic.
ignore_empty_queries() {
    lab_run server nft -f - <<END
table inet junk {
    chain input { type filter hook input priority filter; udp dport 53 @th,96,16 0 drop; }
}
END
}

scene_5_udp_flood() {
    dns_service server "$SERVER" && ignore_empty_queries && guard_start --block &&
        resolves "$CLIENT" "$SERVER" || return
    # At this rate, datagrams of a query's size could be a busy server's, its replies out of sight.
    check "a flood is declared" start_flood protocol=udp port=53 size=500-1200
    check "a known client is answered at its first try" resolves "$CLIENT" "$SERVER"
    check "a new client is answered" resolves "$NEWCOMER#5300" "$SERVER" +time=1 "+tries=$LAB_PATIENCE"
    check "replies to the server's own flows pass" \
        lab_run server ping -n -c 1 -w "$LAB_PATIENCE" "$CLIENT"
    check "the flood is shed" at_most 2 "$(flood_share_passed)"
    check "no address is blocked" equal 0 "$(guard blocks --json | jq .total)"
}

# A retry of one and the same SYN, as a real client would send.
retry_passes() {
    (($(few_passed "$1" count=1 sport=4000 port=80)))
}

scene_6_blocks_expire() {
    guard_start --block --set policy.block_time=3s || return
    scan "$SCANNER" && lab_until guard_alerted ".src_ip == \"$SCANNER\" and .alert.action == \"blocked\""
    check "a block ends although its source keeps retrying" lab_until retry_passes "$SCANNER"

    scan "$OTHER_SCANNER" &&
        lab_until guard_alerted ".src_ip == \"$OTHER_SCANNER\" and .alert.action == \"blocked\"" || return
    guard_crash
    check "a dead daemon's programs stay" guard_holds
    check "and its block ends without it" lab_until retry_passes "$OTHER_SCANNER"
}

scene_6_unblock_and_pause() {
    guard_start --block || return
    check "a scan is stopped" scan_is_stopped "$SCANNER"
    check "for ten minutes" has_block "$SCANNER" '.seconds_left + .age_seconds | . >= 598 and . <= 602'
    guard unblock "$SCANNER" >/dev/null || return
    # With the connection below, one flow fewer than any model needs for a new block.
    check "after unblock, a few more probes are no scan" equal "$FEW_PROBES" "$(few_passed "$SCANNER")"
    check "and the source connects" fetches "$SCANNER"
    check "and stays unblocked" fails is_blocked "$SCANNER"

    check "another scan is stopped" scan_is_stopped "$OTHER_SCANNER"
    guard_crash
    check "the kernel drops without the daemon" equal 0 "$(few_passed "$OTHER_SCANNER")"
    check "pause works without it" guard pause
    check "and stops every drop at once" all_probes_pass "$OTHER_SCANNER"
    check "resume works without it" guard resume
    check "and drops again" equal 0 "$(few_passed "$OTHER_SCANNER")"
}

every_session_works() {
    local session
    for session; do
        session_works "$session" || return
    done
}

scene_7_attach_under_traffic() {
    local sessions=(chat{1..12}) session
    echo_service || return
    for session in "${sessions[@]}"; do
        open_session "$session" "$CLIENT" || return
    done
    guard_start --block || return
    check "open connections go on" every_session_works "${sessions[@]}"
    check "nothing was dropped" equal 0 "$(guard_status dropped)"
    check "nothing was reported" fails guard_alerted true
    check "a scan in their source's name is stopped" scan_is_stopped "$CLIENT"
    check "and they go on, as established flows" every_session_works "${sessions[@]}"
}

# Replies to the outside leave by a second uplink.
add_return_path() {
    lab_ip switch <<<"link add second up master bridge0 type veth peer name uplink netns $LAB_NAME-gateway" &&
        lab_run gateway sysctl -qw net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2 &&
        lab_ip gateway <<END && lab_until settle
link set uplink up
address add 198.18.0.2/24 dev uplink noprefixroute
route replace $CLIENT_RANGE via $CLIENT dev uplink onlink
END
}

# One client makes many visits, to many of the server's addresses.
browses() {
    lab_run client curl -fsS --interface "$NEWCOMER" --max-time "$LAB_PATIENCE" -o /dev/null \
        "http://198.19.70.[1-40]/{index.html,100k}"
}

replies_are_missing() {
    guard status --json | jq_true .replies_missing >/dev/null
}

scene_7_one_way() {
    add_return_path && guard_start --block || return
    check "a busy client whose replies take another path is served" browses
    check "nothing was dropped" equal 0 "$(guard_status dropped)"
    check "nothing was reported" fails guard_alerted true
    check "status says that replies are missing" lab_until replies_are_missing
    check "a scan is still stopped" scan_is_stopped "$SCANNER"
}

scene_7_grouped_uplinks() {
    add_return_path && guard_start -i outside -i uplink --block --set 'interfaces.group=outside uplink' ||
        return
    check "the client is served" browses
    check "its handshakes are seen across both uplinks" at_least 40 "$(guard_status handshakes)"
    check "so no replies are missing" fails replies_are_missing
    check "nothing was dropped" equal 0 "$(guard_status dropped)"
}

drops_with_a_reason() {
    guard status --json | jq '.packets | .manual_block + .blocked_source + .rate_limit + .flood +
        .attack_flow + .trees'
}

scene_8_explanations() {
    local passed sent=$((SCAN_PROBES + FEW_PROBES))
    guard_start --block && guard block "$OTHER_SCANNER" >/dev/null || return
    passed=$(($(probes_passed "$SCANNER") + $(few_passed "$OTHER_SCANNER")))
    check "every missing packet is counted as dropped" equal $((sent - passed)) "$(guard_status dropped)"
    check "under a named reason" equal $((sent - passed)) "$(drops_with_a_reason)"
    check "the manual block's are told apart" equal "$FEW_PROBES" "$(packets manual_block)"
    check "the block's alert says why, and that the source is unverified" lab_until guard_alerted \
        ".src_ip == \"$SCANNER\" and .alert.action == \"blocked\" and (.alert.metadata |
        .response == [\"block_source\"] and .source_verified == [\"false\"] and (.reason[0] | test(\"port\")))"
    check "blocks says why" has_block "$SCANNER" '.why | test("port")'
    check "explain says why" grep -i portscan <(guard explain "$SCANNER")
}

play_scenes "$@"
