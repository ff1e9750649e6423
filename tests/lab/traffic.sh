# shellcheck shell=bash
# Good and bad traffic for the scenes, and what becomes of it. An address picks its own host.

# It only ever pings the server, to learn that everything sent before has arrived.
WITNESS=198.18.127.254
SCAN_PROBES=300
FEW_PROBES=5
# Where traffic for the server is sent. Behind NAT, a scene makes it the gateway's address.
TARGET=$SERVER

# host_of ADDRESS
host_of() {
    case $1 in
    198.19.* | 2001:db8:1:*) echo server ;;
    "$CLIENT" | "$CLIENT6" | 198.18.[6-9]?.* | 198.18.1[01]?.* | 198.18.12[0-7].* | 2001:db8:c:*) echo client ;;
    *) echo attacker ;;
    esac
}

# target_for ADDRESS: the server's address of the same IP version.
target_for() {
    [[ $1 == *:* ]] && echo "$SERVER6" || echo "$TARGET"
}

# from ADDRESS: the nftables match for that source or range.
from() {
    [[ $1 == *:* ]] && echo "ip6 saddr $1" || echo "ip saddr $1"
}

# fetches ADDRESS [FILE [CURL_ARGUMENT...]]: a new connection from there gets a file from the server.
fetches() {
    local target
    target=$(target_for "$1")
    [[ $target != *:* ]] || target="[$target]"
    lab_run "$(host_of "$1")" curl -fsS -o /dev/null --max-time "$LAB_PATIENCE" --interface "$1" \
        "${@:3}" "http://$target/${2:-100k}"
}

# is_cut_off ADDRESS: a new connection from there times out, with one retransmission.
is_cut_off() {
    fetches "$1" 100k --connect-timeout 1.5
    equal 28 $?
}

settle() {
    lab_run "$(host_of "$WITNESS")" ping -qn -c 1 -w "$LAB_PATIENCE" -I "$WITNESS" "$TARGET" >/dev/null
}

# arrivals HOST MATCH COMMAND...: prints how many packets that fit MATCH reach HOST during COMMAND.
arrivals() {
    local counter=arrivals_$SRANDOM
    lab_counter "$1" "$counter" in "$2" && "${@:3}" >&2 && settle && lab_count "$1" "$counter"
}

# scan SOURCE [EMIT_SETTING...]: a SYN scan of the server. The attacker sends it, whoever it names.
scan() {
    lab_emit attacker "from=$1" "to=$(target_for "$1")" protocol=tcp type=2 port=100-10000 \
        count=$SCAN_PROBES rate=300 "seed=$BASHPID" "${@:2}"
}

# probes_passed SOURCE [EMIT_SETTING...]: prints how many probes of a scan reach the server.
probes_passed() {
    arrivals server "$(from "$1") tcp flags syn" scan "$@"
}

# few_passed SOURCE [EMIT_SETTING...]: the same for a handful of probes.
few_passed() {
    probes_passed "$1" count=$FEW_PROBES "${@:2}"
}

# is_blocked ADDRESS: `siamgate blocks` lists it.
is_blocked() {
    guard blocks --json | jq_true "any(.. | strings; . == \"$1\")" >/dev/null
}

# scan_is_stopped SOURCE [EMIT_SETTING...]: a scan is named and blocked, and no later probe passes.
# How soon depends on the machine's load, and is for `make lab-figures` to say.
scan_is_stopped() {
    at_least 1 "$(probes_passed "$@")" &&
        lab_until is_blocked "$1" &&
        lab_until guard_alerted ".src_ip == \"$1\" and .alert.metadata.class == [\"portscan\"]" &&
        equal 0 "$(few_passed "$@")"
}

# guess SOURCE CONNECTIONS: hydra tries six wrong passwords on each connection, four at a time.
guess() {
    seq -f 'password%g' $(($2 * 6)) >"$LAB_DIR/words"
    lab_ip attacker <<<"route replace $SERVER via $GATEWAY src $1" || return
    lab_start attacker hydra env -C "$LAB_DIR" hydra -I -t 4 -w "$HYDRA_WAIT" -l "$LAB_USER" \
        -P words "ssh://$SERVER"
}

# echo_service: a TCP echo server on port 7.
echo_service() {
    lab_serve server echo 7 socat TCP6-LISTEN:7,fork,reuseaddr PIPE
}

# open_session NAME ADDRESS: a connection to the echo service that stays open.
open_session() {
    mkfifo "$LAB_DIR/$1.in"
    # It holds the pipe's writing end too, so it never reads an end of file.
    lab_start "$(host_of "$2")" "$1" sh -c "exec socat - TCP:$TARGET:7,bind=$2 <>'$LAB_DIR/$1.in'"
    session_works "$1"
}

# session_works NAME: a line comes back through that connection.
session_works() {
    local line=line-$SRANDOM
    echo "$line" | timeout "$LAB_PATIENCE" dd status=none of="$LAB_DIR/$1.in"
    lab_until grep -q "$line" "$LAB_DIR/$1.log"
}

# dns_service HOST ADDRESS: dnsmasq, which knows only the names under .test.
dns_service() {
    lab_serve "$1" dns 53 dnsmasq --keep-in-foreground --conf-file=/dev/null --pid-file --no-resolv \
        --no-hosts --log-facility=- --bind-interfaces --listen-address="$2" --address="/test/$SERVER"
}

# resolves SOURCE RESOLVER [DIG_ARGUMENT...]: by default, at the first try.
resolves() {
    equal "$SERVER" "$(lab_run "$(host_of "$1")" dig -r -b "$1" "@$2" +short +tries=1 \
        "+time=$LAB_PATIENCE" "${@:3}" "name$RANDOM.test" | tail -n 1)"
}

# logs_in ADDRESS: an SSH login with the right password.
logs_in() {
    equal "$LAB_USER" "$(lab_ssh "$(host_of "$1")" -b "$1" -o "ConnectTimeout=$LAB_PATIENCE" "$SERVER" id -un)"
}
