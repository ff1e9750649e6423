# shellcheck shell=bash
# A fleet in the lab: two more gateways, each with a server behind it, and three NATS servers that
# are set up as in production. Source this after vm/lab.sh, with $ROOT, $BUILD and $SIAMGATE set.
#
#   attacker --+            +-- outside [gateway ] inside -- server
#   client   --+-- switch --+-- outside [gateway2] inside -- server2
#   nats1..3 --+            +-- outside [gateway3] inside -- server3
#
# Gateways and NATS servers go by their numbers, 1 to 3. Gateway N calls itself gwN.

FLEET_NATS=([1]=198.18.0.101 198.18.0.102 198.18.0.103)
FLEET_SERVERS=([1]="$SERVER" 198.19.2.10 198.19.3.10)
FLEET_HOSTS=([1]=gateway gateway2 gateway3)
declare -ga fleet_pids nats_pids

# fleet_plug HOST INTERFACE ADDRESS: a new host on the switch.
fleet_plug() {
    LAB_HOSTS+=("$1")
    lab_add_host "$1" &&
        lab_ip switch <<<"link add $1 up master bridge0 type veth peer name $2 netns $LAB_NAME-$1" &&
        printf '%s\n' 'link set lo up' "link set $2 up" "address add $3/24 dev $2" | lab_ip "$1"
}

# fleet_add_site N: a gateway and its server.
fleet_add_site() {
    local outside=198.18.0.$1 inside=198.19.$1.1 host
    LAB_HOSTS+=("server$1")
    fleet_plug "gateway$1" outside "$outside" && lab_add_host "server$1" || return
    lab_ip "gateway$1" <<END || return
link add inside up type veth peer name eth0 netns $LAB_NAME-server$1
address add $inside/24 dev inside
route add $ATTACKER_RANGE via $ATTACKER
route add $CLIENT_RANGE via $CLIENT
END
    lab_ip "server$1" <<END || return
link set lo up
link set eth0 up
address add ${FLEET_SERVERS[$1]}/24 dev eth0
route add 198.18.0.0/15 via $inside
END
    for host in attacker client; do
        lab_ip $host <<<"route add 198.19.$1.0/24 via $outside" || return
    done
}

# fleet_certify NAME ISSUER [OPENSSL_ARGUMENT...]: NAME.pem and NAME-key.pem; '' signs itself.
fleet_certify() {
    local issuer=()
    [[ -z $2 ]] || issuer=(-CA "$LAB_DIR/$2.pem" -CAkey "$LAB_DIR/$2-key.pem"
        -addext basicConstraints=CA:FALSE)
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$1" \
        -out "$LAB_DIR/$1.pem" -keyout "$LAB_DIR/$1-key.pem" "${issuer[@]}" "${@:3}" 2>/dev/null
}

# The user `admin` may do anything; tests read and forge messages as it.
fleet_write_users() {
    local name
    echo 'users: ['
    for name in gw1 gw2 gw3 admin; do
        (umask 077 && openssl rand -hex 16 >"$LAB_DIR/$name.password")
        if [[ $name == admin ]]; then
            echo "{ user: admin, password: \"$(<"$LAB_DIR/admin.password")\" }"
        else
            sed "s/@NAME@/$name/; s/@PASSWORD@/$(<"$LAB_DIR/$name.password")/" \
                "$ROOT/packaging/nats/user.conf"
        fi
    done
    echo ']'
}

# fleet_add_nats N
fleet_add_nats() {
    local folder=$LAB_DIR/nats$1
    mkdir "$folder" && cp "$ROOT/packaging/nats/server.conf" "$LAB_DIR/users.conf" "$folder" || return
    cat >"$folder/node.conf" <<END
server_name: nats$1
STORE: "$folder/store"
CERT: "$folder.pem"
KEY: "$folder-key.pem"
CA: "$LAB_DIR/ca.pem"
ROUTES: [$(printf '"nats://%s:6222", ' "${FLEET_NATS[@]}")]
END
    fleet_certify "nats$1" ca -addext "subjectAltName=IP:${FLEET_NATS[$1]}" &&
        fleet_plug "nats$1" eth0 "${FLEET_NATS[$1]}"
}

# fleet_write_config NAME: $LAB_DIR/NAME.conf
fleet_write_config() {
    cat >"$LAB_DIR/$1.conf" <<END
[tables]
size = small
[fleet]
servers = ${FLEET_NATS[*]/#/tls://}
name = $1
user = $1
password_file = $1.password
ca_file = ca.pem
END
}

# Builds the lab with its fleet, and starts nothing.
fleet_up() {
    local n
    lab_up && fleet_certify ca '' && fleet_write_users >"$LAB_DIR/users.conf" || return
    for n in 1 2 3; do
        fleet_add_nats $n && fleet_write_config gw$n || return
    done
    fleet_write_config admin && fleet_add_site 2 && fleet_add_site 3 && lab_until lab_links_ready
}

# nats_start N...: each in a session of its own, as a service is; the scheduler shares by those.
nats_start() {
    local n
    for n; do
        lab_serve "nats$n" "nats$n" 4222 setsid nats-server -c "$LAB_DIR/nats$n/server.conf" || return
        nats_pids[n]=$LAB_PID
    done
}

# nats_kill N...: as a crash would.
nats_kill() {
    local n
    for n; do
        kill -KILL "$(pgrep -P "${nats_pids[n]}")"
        wait "${nats_pids[n]}" 2>/dev/null
    done
    return 0
}

# fleet_start N [RUN_ARGUMENT...]: starts siamgate on that gateway, and waits until it is attached.
fleet_start() {
    : >"$LAB_DIR/gw$1.log"
    lab_start "${FLEET_HOSTS[$1]}" "gw$1" env SIAMGATE_STATE_DIR="$LAB_DIR/gw$1.state" "$SIAMGATE" \
        run --config "$LAB_DIR/gw$1.conf" --eve "$LAB_DIR/gw$1.json" -i outside --block "${@:2}"
    fleet_pids[$1]=$LAB_PID
    lab_until grep -q 'siamgate: ready' "$LAB_DIR/gw$1.log" || ! cat "$LAB_DIR/gw$1.log" >&2
}

# fleet_stop N
fleet_stop() {
    lab_stop "${fleet_pids[$1]}"
}

# gw N COMMAND...: a siamgate command on that gateway.
gw() {
    lab_run "${FLEET_HOSTS[$1]}" "$SIAMGATE" "${@:2}"
}

# fleet_is N JQ_CONDITION: about the fleet's part of that gateway's status.
fleet_is() {
    gw "$1" status --json | jq_true ".fleet | $2" >/dev/null
}

# fleet_await JQ_CONDITION N...
fleet_await() {
    local n
    for n in "${@:2}"; do
        lab_until fleet_is "$n" "$1" || ! gw "$n" fleet status >&2 || return
    done
}

# fleet_blocks N ADDRESS: prints that gateway's blocks of the address, and fails if there is none.
fleet_blocks() {
    gw "$1" blocks --json | jq_true -c ".blocks[] | select(.source == \"$2\")"
}

# fleet_cut N, fleet_heal N: the gateway loses all packets to and from NATS, or no longer does.
fleet_cut() {
    lab_run "${FLEET_HOSTS[$1]}" nft -f - <<END
table inet cut {
    chain in { type filter hook input priority 0; tcp sport 4222 drop; }
    chain out { type filter hook output priority 0; tcp dport 4222 drop; }
}
END
}

fleet_heal() {
    lab_run "${FLEET_HOSTS[$1]}" nft delete table inet cut
}

# OpenSSH on ports 22 and 2222 of each server. Only the first server has an account.
fleet_sshd() {
    local n
    lab_sshd 22 -p 2222 || return
    for n in 2 3; do
        lab_run "server$n" mkdir -p /run/sshd
        lab_serve "server$n" "sshd$n" 22 /usr/sbin/sshd -D -e -f /dev/null -p 22 -p 2222 \
            -h "$LAB_DIR/ssh_host_key" -o PidFile=none || return
    done
}

# fleet_connects HOST SOURCE N PORT SECONDS: a TCP connection gets through to that server in time.
fleet_connects() {
    lab_run "$1" socat -u /dev/null "TCP:${FLEET_SERVERS[$3]}:$4,bind=$2,connect-timeout=$5" 2>/dev/null
}

# fleet_guess SOURCE: hydra guesses at the first server, until the first gateway blocks it.
fleet_guess() {
    local hydra status
    seq -f 'password%g' 2000 >"$LAB_DIR/words"
    lab_ip attacker <<<"route replace $SERVER via $GATEWAY src $1" || return
    lab_start attacker hydra env -C "$LAB_DIR" hydra -I -t 4 -w 1 -l "$LAB_USER" -P words "ssh://$SERVER"
    hydra=$LAB_PID
    LAB_PATIENCE=$((LAB_PATIENCE * 2)) lab_until fleet_blocks 1 "$1" >/dev/null
    status=$?
    lab_stop "$hydra"
    return $status
}
