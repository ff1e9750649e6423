#!/bin/bash
# The lab itself: its hosts reach each other and nothing else, and it leaves nothing behind.
# shellcheck source=tests/tap.sh
source "$(dirname "$0")/../tap.sh"
# shellcheck source=vm/lab.sh
source "$ROOT/vm/lab.sh"

if ! lab_available; then
    skip "the lab's rig" "needs root"
    exit
fi
lab_up && lab_web 80 && lab_sshd 22 || exit

fetches() {
    lab_run "$1" curl -fsS --max-time 20 --interface "$2" "http://$3/" | grep 'siamgate lab'
}

has_no_route_out() {
    local host
    for host in "${LAB_HOSTS[@]}"; do
        lab_run "$host" ip route show table all | grep '^default' && return 1
    done
    return 0
}

account_is_private() {
    equal "$LAB_USER" "$(lab_ssh client "$SERVER" id -un)" && ! grep "$LAB_DIR" /etc/passwd
}

mounts_are_private() {
    lab_run gateway mkdir "/sys/fs/bpf/$LAB_NAME" "/run/$LAB_NAME" &&
        lab_run gateway test -d "/sys/fs/bpf/$LAB_NAME" -a -d "/run/$LAB_NAME" &&
        [[ ! -e /sys/fs/bpf/$LAB_NAME && ! -e /run/$LAB_NAME ]]
}

is_gone() {
    [[ ! -e $1 && $(ip netns list) != *"${1##*/}"* && $(ps -o state= -p "$2") != [RSD] ]]
}

# Builds a second lab in a script that sends itself the signal.
cleans_up_after() {
    local folder pid
    # shellcheck disable=SC2016 # expanded by the inner shell
    read -r folder pid < <(bash -ec 'source "$1"; trap "touch $2" EXIT; lab_up
        lab_start client idle sleep 100; echo "$LAB_DIR $LAB_PID"; kill "-$3" $$' \
        inner "$ROOT/vm/lab.sh" "$TMP/trap-$1" "$1")
    [[ $pid ]] && lab_until is_gone "$folder" "$pid" &&
        { [[ $1 == KILL ]] || lab_until test -e "$TMP/trap-$1"; }
}

check "the client reaches the server" fetches client "$CLIENT" "$SERVER"
check "the attacker reaches it over IPv6" fetches attacker "$ATTACKER6" "[$SERVER6]"
check "hosts own their ranges" fetches client 198.18.70.7 198.19.70.7
check "hosts own their IPv6 ranges" fetches attacker 2001:db8:a:5::7 '[2001:db8:1:1::7]'
check "no host has a route out" has_no_route_out
check "the SSH account exists only in the lab" account_is_private
check "the gateway keeps a private bpffs and /run" mounts_are_private
check "an interrupted lab cleans up, and runs the earlier trap" cleans_up_after TERM
check "a killed lab cleans up" cleans_up_after KILL
