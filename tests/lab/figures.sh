#!/bin/bash
# Measures what real users meet during an attack, and compares with fail2ban. The figures depend on
# timing, so run this on a quiet machine. Exits 1 if one misses its target.
# shellcheck source=tests/lab/scenes.sh
source "$(dirname "$0")/scenes.sh"

FIGURES=(syn_flood dns_flood dns_flood_ipv6 dns_flood_new_ports quic_flood quic_flood_ipv6
    shared_address guessing)
FLOOD_PACKETS=100000 FLOOD_RATE=10000
# They start evenly from the flood's first second to its seventh, so that all end within it.
NEW_CLIENTS=200 CLIENT_GAP=0.025
DEADLINE=3
GUESSER=198.18.129.1
GUESSING_RUNS=3
# The lab has so few IPv4 addresses that each forged source recurs within seconds, as in a botnet's
# flood. Over IPv6 none recurs, as in a flood from random sources.
FAMILY=inet NO_DAD='' VICTIM=$SERVER ROUTER=$GATEWAY FORGED=$FORGED_RANGE SOURCES="16,384 forged IPv4 sources"

use_ipv6() {
    FAMILY=inet6 NO_DAD=' nodad' VICTIM=$SERVER6 ROUTER=$GATEWAY6 FORGED=$FORGED_RANGE6 SOURCES="ever new IPv6 sources"
    LAB_FLOOD+=("from=${FORGED%/*}+4000000000/80" "to=$VICTIM")
}

# row WHAT VALUE [TARGET]
row() {
    printf '%-62s %18s  %s\n' "$@"
}

# share WHAT PART WHOLE [LEAST_PERCENT]
share() {
    local verdict=''
    if [[ ${4:-} ]]; then
        verdict="target $4%"
        (($2 * 100 >= $3 * $4)) || verdict+=": MISSED"
    fi
    row "$1" "$(awk "BEGIN { printf \"%.2f%% of %d\", 100 * $2 / $3, $3 }")" "$verdict"
}

client_address() {
    [[ $VICTIM == *:* ]] && echo "2001:db8:c:$1::1" || echo "198.18.80.$1"
}

tcp_client() {
    fetches "$(client_address "$1")" index.html --max-time $DEADLINE
}

# A stub resolver retries from the same port; a recursive one, from a new port.
dns_client() {
    resolves "$(client_address "$1")#${DNS_CLIENT_PORT:-5300}" "$VICTIM" +time=1 +tries=$DEADLINE
}

# gtlsclient cannot choose its address, so each client is a user with a route of its own.
quic_client() {
    lab_run client setpriv --reuid $((5000 + $1)) timeout $DEADLINE gtlsclient --no-quic-dump \
        --exit-on-all-streams-close "$VICTIM" 443 https://lab/index.html 2>&1 | grep ':status: 200'
}

quic_service() {
    local client
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab \
        -keyout "$LAB_DIR/key.pem" -out "$LAB_DIR/cert.pem" 2>/dev/null &&
        lab_serve server quic 443 gtlsserver -q -d "$LAB_DIR/www" "$VICTIM" 443 "$LAB_DIR"/{key,cert}.pem ||
        return
    for ((client = 0; client <= NEW_CLIENTS; client++)); do
        echo "address add $(client_address $client) dev lo$NO_DAD"
        echo "rule add uidrange $((5000 + client))-$((5000 + client)) lookup $((5000 + client))"
        echo "route add $VICTIM via $ROUTER src $(client_address $client) table $((5000 + client))"
    done | lab_run client ip -family "$FAMILY" -batch -
}

# served CLIENT_FUNCTION: prints how many of the new clients succeed.
served() {
    local client
    for ((client = 1; client <= NEW_CLIENTS; client++)); do
        { "$1" $client &>/dev/null && echo; } &
        sleep $CLIENT_GAP
    done | wc -l
}

# under_flood TITLE CLIENT_FUNCTION TARGET EMIT_SETTING...
under_flood() {
    local flood clients successes passed known=0 session=0
    echo_service && guard_start --block && open_session chat "$CLIENT" && "$2" 0 >/dev/null &&
        lab_counter server flood in "$(from "$FORGED")" || return
    lab_start attacker flood "${LAB_FLOOD[@]}" count=$FLOOD_PACKETS rate=$FLOOD_RATE "${@:4}"
    flood=$LAB_PID
    sleep 1
    served "$2" >"$LAB_DIR/served" &
    clients=$!
    for _ in {1..10}; do
        LAB_PATIENCE=1 session_works chat && ((session++))
        "$2" 0 &>/dev/null && ((known++))
        sleep 0.5
    done
    wait "$clients" "$flood"
    successes=$(<"$LAB_DIR/served")
    passed=$(lab_count server flood)
    echo "$1, $FLOOD_RATE packets a second from $SOURCES"
    share "  shed" $((FLOOD_PACKETS - passed)) $FLOOD_PACKETS 99
    row "  packets that reached the server" "$passed" ''
    share "  exchanges on an open connection" $session 10 100
    share "  a known client's requests served" $known 10 100
    share "  clients never seen before, served within $DEADLINE s" "$successes" $NEW_CLIENTS "$3"
}

figure_syn_flood() {
    under_flood "SYN flood on the web server" tcp_client 99
}

figure_dns_flood() {
    dns_service server "$VICTIM" &&
        under_flood "UDP flood on the DNS server${1:-}" dns_client '' protocol=udp port=53 size=30-60
}

figure_quic_flood() {
    quic_service && under_flood "UDP flood on the QUIC server" quic_client '' protocol=udp port=443 size=1200
}

figure_dns_flood_ipv6() {
    use_ipv6 && figure_dns_flood
}

figure_dns_flood_new_ports() {
    use_ipv6 && DNS_CLIENT_PORT=0 figure_dns_flood " (clients retry from new ports)"
}

figure_quic_flood_ipv6() {
    use_ipv6 && figure_quic_flood
}

figure_shared_address() {
    local logins=0 pages=0
    lab_sshd 22 && guard_start --block --set "lists.shared=$GUESSER" && guess $GUESSER 1000 &&
        lab_until is_blocked $GUESSER || return
    for _ in {1..20}; do
        LAB_PATIENCE=10 logs_in $GUESSER &>/dev/null && ((logins++))
        fetches $GUESSER index.html --max-time $DEADLINE && ((pages++))
    done
    echo "Other users of a shared address, while hydra guesses from it"
    share "  SSH logins" $logins 20 100
    share "  web pages" $pages 20 100
}

# The server gets its own /dev/log, /var/log and fail2ban database, so that sshd, syslogd and
# fail2ban all run with Debian's settings. Only the ban action differs: nftables, not iptables.
start_logged_sshd() {
    lab_sshd 2222 && lab_stop "$LAB_PID"
    # shellcheck disable=SC2016 # expanded on the server
    lab_run server bash -ec 'for folder in /mnt /var/log /var/lib/fail2ban /etc/fail2ban/fail2ban.d; do
            mount -t tmpfs private "$folder"
        done
        cp -a /dev/{null,zero,random,urandom} /mnt
        mount --move /mnt /dev
        mkdir -p /run/fail2ban
        touch /var/log/auth.log' || return
    lab_start server syslog busybox syslogd -n -S -O /var/log/auth.log
    lab_until lab_run server test -S /dev/log &&
        lab_serve server sshd 22 /usr/sbin/sshd -D -f /dev/null -h "$LAB_DIR/ssh_host_key" -o PidFile=none
}

fail2ban_is_ready() {
    lab_run server grep -qs "Jail 'sshd' started" /var/log/fail2ban.log
}

start_fail2ban() {
    cp -r /etc/fail2ban "$LAB_DIR/fail2ban"
    printf '[DEFAULT]\nbanaction = nftables\n' >"$LAB_DIR/fail2ban/jail.local"
    lab_start server fail2ban fail2ban-server -f -c "$LAB_DIR/fail2ban" start
    lab_until fail2ban_is_ready
}

start_siamgate() {
    guard_start --block
}

fail2ban_has_blocked() {
    lab_run server nft list ruleset | grep -qw "$1"
}

siamgate_has_blocked() {
    is_blocked "$1"
}

# guess_by_hydra SOURCE DEFENDER
guess_by_hydra() {
    guess "$1" 60 && LAB_PATIENCE=15 lab_until "$2_has_blocked" "$1"
    # What is under way may still get through.
    sleep 1
    lab_stop "$LAB_PID"
}

# guess_by_ssh SOURCE DEFENDER: a password a connection, and two connections a second.
guess_by_ssh() {
    for _ in {1..30}; do
        LAB_PASSWORD=wrong lab_ssh attacker -b "$1" -o NumberOfPasswordPrompts=1 -o ConnectTimeout=2 \
            -o ServerAliveInterval=1 "$SERVER" true 2>&1 | grep -q 'Permission denied' || return 0
        sleep 0.5
    done
}

median() {
    sort -n | sed -n "$(((GUESSING_RUNS + 1) / 2))p"
}

# guessing_against DEFENDER TOOL: what sshd logged of each run, as the medians.
guessing_against() {
    local run source failures connections verdict=''
    for ((run = 1; run <= GUESSING_RUNS; run++)); do
        source=198.18.$((128 + ++sources)).1
        "guess_by_$2" "$source" "$1" 2>/dev/null
        failures=$(lab_run server grep -oP "Failed password .* from $source port \K\d+" /var/log/auth.log)
        echo "$(sort -u <<<"$failures" | wc -l) $(wc -l <<<"$failures")"
    done >"$LAB_DIR/runs"
    connections=$(cut -d ' ' -f 1 "$LAB_DIR/runs" | median)
    if [[ $1 == siamgate ]]; then
        verdict="target 10 connections"
        ((connections <= 10)) || verdict+=": MISSED"
    fi
    row "  $1, against $2" "$connections / $(cut -d ' ' -f 2 "$LAB_DIR/runs" | median)" "$verdict"
}

defend_with() {
    start_logged_sshd && "start_$1" && guessing_against "$1" hydra && guessing_against "$1" ssh
}

figure_guessing() {
    echo "SSH guessing: connections / passwords tried before the block, median of $GUESSING_RUNS runs"
    defend_with siamgate && lab_down && lab_up && defend_with fail2ban
}

if ! lab_available; then
    echo "The lab needs root; run this with sudo." >&2
    exit 1
fi
(($# == 0)) || FIGURES=("$@")
for figure in "${FIGURES[@]}"; do
    (lab_up && lab_web 80 && record_scene "$figure" && "figure_$figure") ||
        echo "$figure could not be measured: MISSED"
done | tee "$TMP/figures"
! grep -q MISSED "$TMP/figures"
