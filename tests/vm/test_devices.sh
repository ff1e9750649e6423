#!/bin/bash
# siamgate on each kind of device that gateways have. Most need a full kernel: `make vm-test` runs
# this. The attacker's host is the far end of every link, and has a good address and a bad one.
# shellcheck source=tests/lab/scenes.sh
source "$(dirname "$0")/../lab/scenes.sh"

VISITOR=198.18.140.1
SCANNER=198.18.129.1
WITNESS=198.18.141.1
# The two ends of the link under test.
NEAR=198.18.1.1 FAR=198.18.1.2

# add_cable NEAR_NAME FAR_NAME [SETTING...]: a veth pair from the gateway to the far host.
add_cable() {
    lab_ip gateway <<<"link add $1 ${*:3} up type veth peer name $2 ${*:3} netns $LAB_NAME-attacker" &&
        lab_ip attacker <<<"link set $2 up"
}

# on_both_ends COMMANDS: runs the same `ip` commands on the gateway and on the far host.
on_both_ends() {
    lab_ip gateway <<<"$1" && lab_ip attacker <<<"$1"
}

route_over() {
    lab_ip gateway <<<"route replace $ATTACKER_RANGE via $FAR dev $1" &&
        lab_ip attacker <<<"route replace $INSIDE_RANGE via $NEAR dev $1" && lab_until settle
}

# use_link DEVICE: numbers a device that both ends have, and sends the traffic over it.
use_link() {
    on_both_ends "link set $1 up" &&
        lab_ip gateway <<<"address add $NEAR peer $FAR dev $1" &&
        lab_ip attacker <<<"address add $FAR peer $NEAR dev $1" && route_over "$1"
}

# A handshake counts only if the replies were seen, so this proves the egress program too.
sees_handshakes() {
    local before
    before=$(guard_status handshakes)
    fetches "$VISITOR" && at_least $((before + 1)) "$(guard_status handshakes)"
}

visitor_loses_nothing() {
    local dropped
    dropped=$(guard_status dropped)
    fetches "$VISITOR" && equal "$dropped" "$(guard_status dropped)"
}

# check_link [WHEN]: the checks that every device must pass.
check_link() {
    check "good traffic flows, and both directions are seen${1:+ $1}" sees_handshakes
    check "a scan is stopped${1:+ $1}" scan_is_stopped "$SCANNER"
    check "good traffic is not dropped${1:+ $1}" visitor_loses_nothing
    SCANNER=${SCANNER%.*}.$((${SCANNER##*.} + 1))
}

# guard_link DEVICE: the whole life of a daemon on that device.
guard_link() {
    guard_start -i "$1" --block || return
    check_link
    check_stop "$1"
}

check_stop() {
    guard_stop
    check "it ends cleanly" equal 0 $?
    check "nothing stays attached" fails guard_attached "$1"
}

xdp_filter_drops() {
    equal 0 "$(few_passed "$1" port=81)"
}

load_xdp_filter() {
    lab_run gateway xdp-filter load --features tcp outside && lab_run gateway xdp-filter port 81
}

scene_dispatcher() {
    load_xdp_filter && guard_start --block || return
    check_link "beside xdp-filter"
    check "xdp-filter still drops" xdp_filter_drops 198.18.142.1
    guard_stop
    check "xdp-filter stays when siamgate leaves" xdp_filter_drops 198.18.142.2
    check "siamgate's block leaves with it" equal $FEW_PROBES "$(few_passed 198.18.129.1)"

    lab_run gateway xdp-filter unload outside && guard_start --block || return
    check "xdp-filter can come second" load_xdp_filter
    check "and drops then too" xdp_filter_drops 198.18.142.3
    lab_run gateway xdp-filter unload outside || return
    check_link "after xdp-filter has left"
    check_stop outside
}

add_vlan() {
    add_cable wan wan && on_both_ends "link add wan.7 link wan type vlan id 7" && use_link wan.7
}

# A card may carry the tag beside the frame or inside it.
scene_vlan_parent() {
    add_vlan && guard_start -i wan --block || return
    check_link "with tags offloaded"
    lab_run attacker ethtool -K wan txvlan off && lab_run gateway ethtool -K wan txvlan off rxvlan off ||
        return
    check_link "with tags in the frame"
    check_stop wan
}

scene_vlan_device() {
    add_vlan && guard_link wan.7
}

scene_stacked_vlans() {
    add_cable wan wan && on_both_ends "link add wan.7 link wan up type vlan protocol 802.1ad id 7
        link add wan.7.9 link wan.7 type vlan id 9" && use_link wan.7.9 && guard_link wan
}

scene_bond() {
    add_cable wan0 wan0 && add_cable wan1 wan1 &&
        on_both_ends "link add wan type bond mode active-backup miimon 100
            link set wan0 down
            link set wan1 down
            link set wan0 master wan
            link set wan1 master wan" && use_link wan && guard_start -i wan --block || return
    check_link
    lab_ip gateway <<<"link set wan0 down" && lab_until settle || return
    check_link "after a failover"
    check_stop wan
}

# vm/run.sh --nics gives the VM two cards that are wired only to each other.
scene_virtio_net() {
    [[ ${IN_VM:-} ]] && modprobe virtio_net &&
        ip link set eth0 netns "$LAB_NAME-gateway" name wan &&
        ip link set eth1 name wan && ip link set wan netns "$LAB_NAME-attacker" &&
        use_link wan && guard_start -i wan --block || return
    check "the driver runs the program itself" grep -w xdp <(lab_run gateway ip link show wan)
    check_link
    check_stop wan
}

# The gateway routes nothing here: it is a bump in the wire.
scene_bridge() {
    lab_ip gateway <<END || return
link add bridge0 up type bridge
link set outside master bridge0
link set inside master bridge0
END
    lab_ip attacker <<<"route add $INSIDE_RANGE via $SERVER dev eth0 onlink" &&
        lab_ip server <<<"route add $ATTACKER_RANGE via $ATTACKER dev eth0 onlink" &&
        lab_until settle && guard_link outside
}

scene_nat() {
    lab_run gateway nft -f - <<END || return
table ip nat {
    chain in { type nat hook prerouting priority dstnat; iif outside ip daddr $GATEWAY dnat to $SERVER; }
    chain out { type nat hook postrouting priority srcnat; oif outside masquerade; }
}
END
    TARGET=$GATEWAY
    local blocked=$SCANNER
    lab_serve attacker greeter 7 socat TCP-LISTEN:7,fork 'SYSTEM:printenv SOCAT_PEERADDR' &&
        guard_start --block || return
    check_link
    check "an inside host, translated, gets replies from the blocked address" \
        equal "$GATEWAY" "$(lab_run server socat -u "TCP:$blocked:7,connect-timeout=$LAB_PATIENCE" -)"
    check_stop outside
}

scene_jumbo_frames() {
    add_cable wan wan mtu 9000 && use_link wan && guard_start -i wan --block || return
    check "a frame of 9000 bytes passes both ways" \
        lab_run attacker ping -n -c 1 -w "$LAB_PATIENCE" -M 'do' -s 8972 "$NEAR"
    check_link
    guard block "$FAR" --force >/dev/null || return
    check "and is dropped from a blocked source" \
        fails lab_run attacker ping -n -c 1 -w 1 -M 'do' -s 8972 "$NEAR"
    check_stop wan
}

has_device() {
    lab_run gateway ip link show "$1" &>/dev/null && lab_run attacker ip link show "$1" &>/dev/null
}

scene_tun() {
    local tun=TUN,tun-name=wan,iff-no-pi,iff-up
    [[ -c /dev/net/tun ]] || modprobe tun || return
    lab_start gateway near socat "UDP-DATAGRAM:$ATTACKER:4000,bind=$GATEWAY:4000" $tun
    lab_start attacker far socat "UDP-DATAGRAM:$GATEWAY:4000,bind=$ATTACKER:4000" $tun
    lab_until has_device wan && use_link wan && guard_link wan
}

# wireguard_end HOST PEER_HOST PEER_ADDRESS
wireguard_end() {
    lab_run "$1" wg set wan listen-port 51820 private-key "$LAB_DIR/$1.key" \
        peer "$(wg pubkey <"$LAB_DIR/$2.key")" endpoint "$3:51820" allowed-ips 198.18.0.0/15
}

scene_wireguard() {
    (umask 077 && wg genkey >"$LAB_DIR/gateway.key" && wg genkey >"$LAB_DIR/attacker.key") &&
        on_both_ends "link add wan type wireguard" &&
        wireguard_end gateway attacker "$ATTACKER" && wireguard_end attacker gateway "$GATEWAY" &&
        use_link wan && guard_link wan
}

ppp_is_up() {
    [[ $(lab_run gateway ip -4 address show up) == *"peer $FAR"* &&
    $(lab_run attacker ip -4 address show up) == *"peer $NEAR"* ]]
}

dial() {
    lab_start gateway pppd pppd plugin pppoe.so nic-wan nodetach noauth noipdefault noipv6 logfd 2
    dialler=$LAB_PID
    lab_until ppp_is_up && route_over ppp0
}

start_provider() {
    printf '%s\n' noauth noipv6 >"$LAB_DIR/ppp-options"
    modprobe -a pppoe ppp_async && add_cable wan wan || return
    lab_start attacker provider pppoe-server -F -I wan -L $FAR -R $NEAR -N 1 -O "$LAB_DIR/ppp-options"
    provider=$LAB_PID
}

no_session_is_left() {
    ! pgrep -P "$(pgrep -P "$provider")" >/dev/null
}

# The new session has a new ppp0, which has only its name in common with the old one.
reconnect() {
    lab_stop "$dialler"
    lab_until no_session_is_left && dial
}

# guard_pppoe DEVICE
guard_pppoe() {
    local blocked=$SCANNER
    start_provider && dial && guard_start -i "$1" --block || return
    check_link
    check "the line comes up again" reconnect
    check "siamgate is attached again" lab_until guard_holds "$1"
    check "the block outlasts the reconnect" equal 0 "$(few_passed "$blocked")"
    VISITOR=198.18.140.2
    check_link "after the reconnect"
    check_stop "$1"
}

scene_pppoe_device() {
    guard_pppoe ppp0
}

scene_pppoe_parent() {
    guard_pppoe wan
}

if [[ ${IN_VM:-} || $# != 0 ]]; then
    play_scenes "$@"
else
    skip "devices" "needs the VM; run 'make vm-test'"
fi
