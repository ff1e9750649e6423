# shellcheck shell=bash disable=SC2034,SC2154 # the settings are for the scenarios
# What scenarios are written with: seeded choices, the path, the actors and the target's posture.

# The choices come from a stream of digits on this descriptor, so that subshells advance it too.
seed_dice() {
    openssl enc -aes-128-ctr -nosalt -pbkdf2 -iter 1 -k "$1" </dev/zero 2>/dev/null |
        tr -dc 0-9 | head -c 60000 >dice
    exec {DICE}<dice
}

# between LOW HIGH
between() {
    local digits
    read -r -N 6 -u "$DICE" digits
    echo $(($1 + 10#$digits % ($2 - $1 + 1)))
}

# pick CHOICE...
pick() {
    local index
    index=$(between 1 $#)
    printf '%s\n' "${!index}"
}

# around LOW HIGH: as likely in each decade.
around() {
    awk "BEGIN { printf \"%d\\n\", $1 * ($2 / $1) ^ ($(between 0 1000) / 1000) }"
}

# chance PERCENT
chance() {
    (($(between 0 99) < $1))
}

# seconds MILLISECONDS
seconds() {
    printf '%d.%03d\n' $(($1 / 1000)) $(($1 % 1000))
}

# by_version FOR_IPV4 FOR_IPV6
by_version() {
    if ((IP == 4)); then echo "$1"; else echo "$2"; fi
}

# Puts the relay between the bridge and the gateway. A third of the captures are taken on the
# relay's far side, as a gateway would see them if the flows started on its own network.
lay_path() {
    local host
    local path=("delay=$(pick 0 0.3 1 3 6 10 20 35 60 110)" "jitter=$(pick 0 0 1 4)"
        "loss=$(pick 0 0 0 0 0.1 0.5 2)" "mbit=$(pick 10 30 100 300 1000)")
    lab_ip switch <<END || return
link set gateway nomaster
link add relay up type veth peer name relay-port
link set relay-port up master bridge0
END
    for host in attacker:eth0 client:eth0 gateway:outside server:eth0; do
        lab_run "${host%:*}" ethtool -K "${host#*:}" tx off tso off gso off >/dev/null
    done
    VANTAGE=(gateway outside)
    chance 33 && VANTAGE=(switch relay)
    echo "path: ${path[*]}; captured at ${VANTAGE[*]}"
    lab_start switch relay "$TOOLS/relay" near=gateway far=relay "${path[@]}" \
        seed="$(between 1 999999)"
    lab_until grep -qs ready relay.log && lab_until lab_links_ready
}

# set_stage SEED: everything that a scenario takes for granted.
set_stage() {
    local folder
    seed_dice "$1"
    export HOME=$LAB_DIR TMPDIR=$LAB_DIR
    ACTOR=attacker SELF=$(by_version "$ATTACKER" "$ATTACKER6")
    [[ $CLASS == benign ]] && ACTOR=client SELF=$(by_version "$CLIENT" "$CLIENT6")
    TARGET=$(by_version "$SERVER" "$SERVER6")
    URL_HOST=$(by_version "$SERVER" "[$SERVER6]")
    SIX=$(by_version '' -6)
    # The first addresses of the lab's ranges, for pools.
    FORGED=$(by_version 198.18.192.0 2001:db8:b::7)
    LIVE=$(by_version 198.19.64.1 2001:db8:1:1::1)
    DEAD=$(by_version 198.19.128.1 2001:db8:1:2::1)
    # Services write logs and state under these.
    for folder in /var/log /var/cache; do
        lab_run server mount -t tmpfs lab "$folder"
    done
    lab_run "$ACTOR" sysctl -qw net.ipv4.tcp_timestamps="$(pick 1 1 0)"
    lab_run server sysctl -qw net.ipv4.icmp_ratelimit="$(pick 0 1000)" \
        net.ipv6.icmp.ratelimit="$(pick 0 100 1000)"
    lay_path
}

# crowd COUNT: a pool of the actor's own addresses, spread over as many networks as fit.
crowd() {
    local first=198.18.128.9 first6=2001:db8:a::9
    [[ $ACTOR == client ]] && first=198.18.64.9 first6=2001:db8:c::9
    by_version "$first+$1/$(($1 <= 64 ? 24 : $1 <= 1000 ? 28 : 32))" "$first6+$1/64"
}

# act COMMAND...: runs a tool as the attacker, or as the client in a benign scenario.
act() {
    echo "+ $*" >&2
    : >begun
    lab_run "$ACTOR" "$@"
}

# must COMMAND...: a benign client that fails would look like an attack, so it spoils the capture.
must() {
    "$@" || ! [[ -e playing ]] || echo "SPOILT: $*" >&2
}

# repeat COUNT LEAST_GAP_MS MOST_GAP_MS COMMAND...
repeat() {
    local left
    for ((left = $1; left > 0; left--)); do
        [[ -e playing ]] || return 0
        "${@:4}"
        ((left == 1)) || sleep "$(seconds "$(between "$2" "$3")")"
    done
}

# together COUNT COMMAND...
together() {
    (
        for ((copy = 0; copy < $1; copy++)); do "${@:2}" & done
        wait
    )
}

# emit and talk, from the actor to the target unless the arguments say otherwise.
emit() {
    must act "$TOOLS/emit" from="$SELF" to="$TARGET" seed="$(between 1 999999)" "$@"
}

talk() {
    must act prlimit --nofile=8192 "$TOOLS/talk" server="/proc/${lab_holder[server]}/ns/net" \
        from="$SELF" to="$TARGET" dead="$DEAD+4000" seed="$(between 1 999999)" "$@"
}

# firewall HOST RULE: one nftables rule for what reaches a host.
firewall() {
    echo "firewall: $*"
    lab_run "$1" nft "add table inet lab
        add chain inet lab input { type filter hook input priority 0; }
        add rule inet lab input $2"
}

# posture closed|filtered|rejecting [OPEN_PORTS]: how the server treats its other ports.
posture() {
    local others="meta l4proto { tcp, udp } th dport != { ${2:-0} }"
    case $1 in
    filtered) firewall server "$others drop" ;;
    rejecting) firewall server "$others reject with icmpx admin-prohibited" ;;
    esac
}

# populate COUNT PERCENT: writes COUNT addresses of the dead range to the file `targets`, in order
# or shuffled, and brings PERCENT of them to life. Sometimes the gateway reports the others.
populate() {
    awk -v count="$1" -v percent="$2" -v ip="$IP" -v seed="$(between 1 999999)" 'BEGIN {
        srand(seed)
        for (i = 1; i <= count; i++) {
            address = sprintf("2001:db8:1:2::%x", i)
            if (ip == 4)
                address = sprintf("198.19.%d.%d", 128 + int(i / 256), i % 256)
            print address >"targets"
            if (rand() * 100 < percent)
                print "route add local " address " dev lo"
            else
                print "route add unreachable " address >"unreachable"
        }
    }' | lab_ip server
    chance 50 && shuf --random-source=dice -o targets targets
    [[ -f unreachable ]] && chance 20 && lab_ip gateway <unreachable
    echo "targets: $1, of which $2% are alive"
}
