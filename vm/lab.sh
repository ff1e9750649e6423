# shellcheck shell=bash disable=SC2034 # the settings are for the scripts that source this file
# The lab: four hosts in network namespaces, with no link to this machine and no route out.
# Source this file (after tests/tap.sh, in a test) and call lab_up. It needs root. See docs/lab.md.
#
#   attacker eth0 --+
#                   +-- switch -- outside [gateway] inside -- eth0 server
#   client   eth0 --+

# shellcheck source=vm/json.sh
source "$(dirname "${BASH_SOURCE[0]}")/json.sh"

LAB_HOSTS=(attacker client gateway server)

ATTACKER=198.18.0.66 ATTACKER6=2001:db8:f::66
CLIENT=198.18.0.10 CLIENT6=2001:db8:f::10
GATEWAY=198.18.0.1 GATEWAY6=2001:db8:f::1
GATEWAY_INSIDE=198.19.0.1 GATEWAY_INSIDE6=2001:db8:1::1
SERVER=198.19.0.10 SERVER6=2001:db8:1::10

# A host owns every address of its range: it can send from each, and it answers on each.
ATTACKER_RANGE=198.18.128.0/18 ATTACKER_RANGE6=2001:db8:a::/48
CLIENT_RANGE=198.18.64.0/18 CLIENT_RANGE6=2001:db8:c::/48
SERVER_RANGE=198.19.64.0/18 SERVER_RANGE6=2001:db8:1:1::/64
# These lead to the attacker and to the server, which discard what arrives: nobody answers there.
FORGED_RANGE=198.18.192.0/18 FORGED_RANGE6=2001:db8:b::/48
DEAD_RANGE=198.19.128.0/18 DEAD_RANGE6=2001:db8:1:2::/64
# Everything behind the gateway.
INSIDE_RANGE=198.19.0.0/16 INSIDE_RANGE6=2001:db8:1::/48

# The account exists only in the server's own view of /etc.
LAB_USER=lab LAB_PASSWORD=correct-horse
LAB_SSH_OPTIONS=(-F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null
    -o LogLevel=ERROR)

# No process started by lab_start lives longer than this, in seconds.
LAB_LIFETIME=${LAB_LIFETIME:-600}
# How long lab_until waits, in seconds: generous, because an emulated machine is slow.
LAB_PATIENCE=${LAB_PATIENCE:-30}

declare -gA lab_holder

# Succeeds if this user may build a lab.
lab_available() {
    ((EUID == 0)) && unshare --net --mount true 2>/dev/null
}

# lab_run HOST COMMAND...: runs a command in a host, in the current folder.
lab_run() {
    nsenter --net="/run/netns/$LAB_NAME-$1" --target "${lab_holder[$1]}" --mount --wd="$PWD" \
        "${@:2}"
}

# lab_start HOST NAME COMMAND...: runs a command in the background, with its output in
# $LAB_DIR/NAME.log. Sets LAB_PID: `wait` gives the command's status, and signals reach it.
lab_start() {
    nsenter --net="/run/netns/$LAB_NAME-$1" --target "${lab_holder[$1]}" --mount --wd="$PWD" \
        timeout --foreground --preserve-status --kill-after 10 "$LAB_LIFETIME" "${@:3}" \
        </dev/null >"$LAB_DIR/$2.log" 2>&1 &
    LAB_PID=$!
}

# lab_stop PID: ends what lab_start started, and gives its status.
lab_stop() {
    kill "$1" 2>/dev/null || true
    wait "$1"
}

# lab_until COMMAND...: waits until the command succeeds.
lab_until() {
    local deadline=$((SECONDS + LAB_PATIENCE))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "lab: still failing after $LAB_PATIENCE s: $*" >&2
            return 1
        fi
        # An emulated machine takes longer than the short pause just to start `sleep`.
        if [[ ${IN_VM:-} ]]; then sleep 0.4; else sleep 0.05; fi
    done
}

# lab_listening HOST PORT: succeeds if a TCP or UDP socket listens there.
lab_listening() {
    [[ $(lab_run "$1" ss -Hlntu "sport = :$2") ]]
}

# lab_serve HOST NAME PORT COMMAND...: lab_start, then waits until the port is open.
lab_serve() {
    lab_start "$1" "$2" "${@:4}"
    lab_until lab_listening "$1" "$3" || ! cat "$LAB_DIR/$2.log" >&2
}

# lab_capture HOST INTERFACE FILE [TCPDUMP_ARGUMENT...]: records until `lab_stop $LAB_PID`.
lab_capture() {
    local name=capture-${3##*/}
    : >"$LAB_DIR/$name.log"
    lab_start "$1" "$name" tcpdump -Z root --immediate-mode -nUi "$2" -w "$3" "${@:4}"
    lab_until grep -q 'listening on' "$LAB_DIR/$name.log"
}

# lab_account: gives the server $LAB_USER, once. Only the server sees these files.
lab_account() {
    local etc=$LAB_DIR/etc file
    [[ -d $etc ]] && return
    mkdir -p "$etc" "$LAB_DIR/home"
    chown 4000:4000 "$LAB_DIR/home"
    { cat /etc/passwd && echo "$LAB_USER:x:4000:4000::$LAB_DIR/home:/bin/sh"; } >"$etc/passwd"
    { cat /etc/group && echo "$LAB_USER:x:4000:"; } >"$etc/group"
    echo "$LAB_USER:$(openssl passwd -6 "$LAB_PASSWORD"):19000:0:99999:7:::" >"$etc/shadow"
    for file in passwd group shadow; do
        lab_run server mount --bind "$etc/$file" "/etc/$file" || return
    done
}

# lab_sshd [PORT [SSHD_ARGUMENT...]]: OpenSSH on the server; it logs to $LAB_DIR/sshd-PORT.log.
lab_sshd() {
    local port=${1:-22} key=$LAB_DIR/ssh_host_key
    lab_account || return
    [[ -f $key ]] || ssh-keygen -q -t ed25519 -N '' -f "$key"
    lab_run server mkdir -p /run/sshd
    lab_serve server "sshd-$port" "$port" /usr/sbin/sshd -D -e -f /dev/null -h "$key" -p "$port" \
        "${@:2}" -o PidFile=none -o PermitRootLogin=no -o 'Subsystem=sftp internal-sftp'
}

# lab_ssh HOST SSH_ARGUMENT...: ssh with the right password: `lab_ssh client "$SERVER" uptime`.
lab_ssh() {
    lab_run "$1" sshpass -p "$LAB_PASSWORD" ssh "${LAB_SSH_OPTIONS[@]}" -l "$LAB_USER" "${@:2}"
}

# lab_web [PORT [DIRECTIVES [LISTEN_OPTIONS]]]: nginx on the server. It serves $LAB_DIR/www, which
# starts with index.html and the files 100k, 10m and 1g.
lab_web() {
    local port=${1:-80} size
    local config=$LAB_DIR/nginx-$port.conf
    mkdir -p "$LAB_DIR/www"
    echo '<h1>siamgate lab</h1>' >"$LAB_DIR/www/index.html"
    for size in 100k 10m 1g; do truncate -s "${size^^}" "$LAB_DIR/www/$size"; done
    cat >"$config" <<END
daemon off; master_process off; user root; pid /run/nginx-$port.pid;
events { worker_connections 1000; }
http {
    access_log off; sendfile on;
    client_body_temp_path /run/nginx; proxy_temp_path /run/nginx; fastcgi_temp_path /run/nginx;
    uwsgi_temp_path /run/nginx; scgi_temp_path /run/nginx;
    server { listen $port ${3:-}; listen [::]:$port ${3:-}; root $LAB_DIR/www; ${2:-} }
}
END
    lab_serve server "web-$port" "$port" /usr/sbin/nginx -e stderr -c "$config"
}

# lab_iperf [PORT]: an iperf3 server on the server.
lab_iperf() {
    lab_serve server "iperf-${1:-5201}" "${1:-5201}" iperf3 --server --port "${1:-5201}"
}

# Ends the processes in the lab's own namespaces, and removes those and $LAB_DIR.
lab_down() {
    local host pids
    [[ -d ${LAB_DIR:-} ]] || return 0
    for host in "/run/netns/$LAB_NAME"-*; do
        [[ -e $host ]] || continue
        host=${host#"/run/netns/$LAB_NAME"-}
        while mapfile -t pids < <(ip netns pids "$LAB_NAME-$host") && ((${#pids[@]})); do
            kill -KILL "${pids[@]}" || true
            wait "${pids[@]}" || true
        done
        ip netns delete "$LAB_NAME-$host"
    done 2>/dev/null
    rm -rf "$LAB_DIR"
}

# Runs lab_down before the EXIT trap that is already set. A shell that is killed outright runs no
# trap, so a watcher outside its process group stands by as well.
lab_arrange_cleanup() {
    local -a previous=()
    local owner=$BASHPID
    # A subshell lists its parent's traps, but they are not its own to run.
    ((owner == $$)) && eval "previous=($(trap -p EXIT))"
    lab_previous_trap=${previous[2]:-}
    [[ $lab_previous_trap == lab_down* ]] || eval "trap \"lab_down; \$lab_previous_trap\" EXIT"
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
    # shellcheck disable=SC2016 # expanded by the watcher
    setsid --fork bash -c 'source "$1"; LAB_NAME=$2 LAB_DIR=$3
        while [[ -d $LAB_DIR ]] && kill -0 "$4"; do sleep 1; done; lab_down' \
        lab-watcher "${BASH_SOURCE[0]}" "$LAB_NAME" "$LAB_DIR" "$owner" </dev/null &>/dev/null
}

# A host is a network namespace, and a sleeping process that holds its private /run and bpffs.
lab_add_host() {
    ip netns add "$LAB_NAME-$1" || return
    # shellcheck disable=SC2016 # expanded in the host
    read -r "lab_holder[$1]" < <(ip netns exec "$LAB_NAME-$1" sh -ec '
        mount -t tmpfs -o mode=755 run /run
        mount -t bpf bpf /sys/fs/bpf
        cd /proc/sys/net
        echo 0 >ipv6/conf/default/accept_dad
        echo 0 >ipv4/conf/all/rp_filter
        echo 0 >ipv4/conf/default/rp_filter
        echo 1 >ipv6/ip_nonlocal_bind
        if [ "${1%[0-9]}" = gateway ]; then
            echo 1 >ipv4/ip_forward
            echo 1 >ipv6/conf/all/forwarding
        fi
        echo $$
        exec sleep infinity >/dev/null 2>&1' holder "$1" </dev/null)
}

# lab_ip HOST: runs the `ip` commands on standard input in a host.
lab_ip() {
    ip -netns "$LAB_NAME-$1" -batch -
}

# lab_address_host HOST ADDRESS ADDRESS6 ROUTER ROUTER6 RANGE RANGE6
lab_address_host() {
    lab_ip "$1" <<END
link set lo up
link set eth0 up
address add $2/24 dev eth0
address add $3/64 dev eth0 nodad
route add 198.18.0.0/15 via $4
route add 2001:db8::/32 via $5
route add local $6 dev lo
route add local $7 dev lo
END
}

lab_wire() {
    lab_ip switch <<END || return
link add bridge0 up type bridge mcast_snooping 0
link add attacker up master bridge0 type veth peer name eth0 netns $LAB_NAME-attacker
link add client up master bridge0 type veth peer name eth0 netns $LAB_NAME-client
link add gateway up master bridge0 type veth peer name outside netns $LAB_NAME-gateway
END
    lab_ip gateway <<END || return
link add inside up type veth peer name eth0 netns $LAB_NAME-server
link set lo up
link set outside up
address add $GATEWAY/24 dev outside
address add $GATEWAY6/64 dev outside nodad
address add $GATEWAY_INSIDE/24 dev inside
address add $GATEWAY_INSIDE6/64 dev inside nodad
route add $ATTACKER_RANGE via $ATTACKER
route add $FORGED_RANGE via $ATTACKER
route add $CLIENT_RANGE via $CLIENT
route add $SERVER_RANGE via $SERVER
route add $DEAD_RANGE via $SERVER
route add $ATTACKER_RANGE6 via $ATTACKER6
route add $FORGED_RANGE6 via $ATTACKER6
route add $CLIENT_RANGE6 via $CLIENT6
route add $SERVER_RANGE6 via $SERVER6
route add $DEAD_RANGE6 via $SERVER6
END
    lab_address_host attacker $ATTACKER $ATTACKER6 $GATEWAY $GATEWAY6 \
        $ATTACKER_RANGE $ATTACKER_RANGE6 &&
        lab_address_host client $CLIENT $CLIENT6 $GATEWAY $GATEWAY6 $CLIENT_RANGE $CLIENT_RANGE6 &&
        lab_address_host server $SERVER $SERVER6 $GATEWAY_INSIDE $GATEWAY_INSIDE6 \
            $SERVER_RANGE $SERVER_RANGE6 &&
        printf 'route add blackhole %s\n' $FORGED_RANGE $FORGED_RANGE6 | lab_ip attacker &&
        printf 'route add blackhole %s\n' $DEAD_RANGE $DEAD_RANGE6 | lab_ip server
}

# Succeeds once the kernel has noticed every link's carrier, which can take it a second.
lab_links_ready() {
    local host
    for host in "${LAB_HOSTS[@]}" switch; do
        [[ $(ip -netns "$LAB_NAME-$host" -brief link show type veth) != *DOWN* ]] || return
    done
}

# Builds the lab. Sets LAB_NAME, and LAB_DIR: a scratch folder that every host sees.
lab_up() {
    local host
    # The hosts are closed off, so a proxy would be out of their reach.
    unset {http,https,ftp,all}_proxy {HTTP,HTTPS,FTP,ALL}_PROXY
    PATH=$PATH:/usr/sbin:/sbin
    LAB_DIR=$(mktemp -d -t siamgate-XXXXXX) || return
    LAB_NAME=${LAB_DIR##*/}
    chmod 755 "$LAB_DIR"
    lab_arrange_cleanup
    for host in "${LAB_HOSTS[@]}" switch; do
        lab_add_host "$host" || return
    done
    lab_wire && lab_until lab_links_ready
}
