# shellcheck shell=bash disable=SC2046,SC2086 # choices expand to several options
# The benign twins of single-flow floods: speed tests, tunnels, media and games.

# load ADDRESS OPTION...
load() {
    lab_iperf 5201
    must act iperf3 -c "$1" -t 8 "${@:2}" >/dev/null
}

tcp_speed_test() {
    load "$TARGET" -P "$(pick 1 4 8 16)" $(pick '' -R --bidir)
}

udp_speed_test() {
    load "$TARGET" -u -b "$(around 2 60)M" -l "$(pick 200 1200 1400)" $(pick '' '' -R)
}

# The tunnel's two ends take addresses from their hosts' own ranges.
TUNNEL_CLIENT=198.18.127.1 TUNNEL_SERVER=198.19.127.1

load_tunnel() {
    lab_run client ip address add $TUNNEL_CLIENT peer $TUNNEL_SERVER dev tunnel
    lab_run server ip address add $TUNNEL_SERVER peer $TUNNEL_CLIENT dev tunnel
    lab_run client ip link set tunnel up mtu 1380
    lab_run server ip link set tunnel up mtu 1380
    lab_until act ping -nqc 1 -W 1 $TUNNEL_SERVER
    load $TUNNEL_SERVER $(pick '' '' -R '-P 4' '-b 3M' '-u -b 20M')
}

has_tunnel() {
    lab_run "$1" test -e "/sys/class/net/tunnel"
}

wireguard_tunnel() {
    local host
    for host in client server; do
        (umask 077 && wg genkey >$host.key)
        lab_start $host "wireguard-$host" wireguard-go -f tunnel
        lab_until lab_run $host test -S /run/wireguard/tunnel.sock
    done
    lab_run server wg set tunnel private-key server.key listen-port 51820 \
        peer "$(wg pubkey <client.key)" allowed-ips $TUNNEL_CLIENT
    lab_run client wg set tunnel private-key client.key \
        peer "$(wg pubkey <server.key)" allowed-ips $TUNNEL_SERVER endpoint "$URL_HOST:51820"
    load_tunnel
}

openvpn_tunnel() {
    local options=(--dev tunnel --dev-type tun --secret tunnel.key --cipher AES-128-CBC)
    openvpn --genkey secret tunnel.key
    lab_serve server openvpn-server 1194 openvpn "${options[@]}" --proto "udp$IP"
    lab_start client openvpn-client openvpn "${options[@]}" --nobind --remote "$TARGET"
    lab_until has_tunnel client
    load_tunnel
}

# Tunnels that need kernel modules: data one way, and the inner acknowledgements the other.
raw_tunnel() {
    local rate share
    rate=$(around 200 20000) share=$(pick 2 2 3 8)
    (sleep 0.05 && ACTOR=server emit from="$TARGET" to="$SELF" protocol="$1" size=72-110 \
        count=$((12000 / share)) rate=$((rate / share)) burst=1-4 pace=random) &
    # Both ends have the protocol, so neither reports it as unknown.
    firewall client "meta l4proto $1 drop"
    firewall server "meta l4proto $1 drop"
    emit protocol="$1" size="$(pick 1400 1400 90~1400)" count=12000 rate="$rate" burst=1-10 \
        pace=random
}

ipsec_behind_nat() {
    talk sessions=1 'udp:500:500 >330-620 <330-480'
    talk sessions=1 "udp:4500:4500 >300-1200 <300-1200 ( $(pick '}1400 }1400 {104' \
        '{1400 {1400 }104' '}104~1400 {104~1400') w0-$(pick 1 4 30) )6000"
}

quic_transfer() {
    certificate
    mkdir www && truncate -s "$(around 2000 15000)K" www/file
    lab_serve server quic 443 gtlsserver -q -d www "$TARGET" 443 key.pem cert.pem
    repeat "$(pick 1 3)" 100 2000 must act gtlsclient -q --exit-on-all-streams-close \
        $(pick '' '' '-m POST -d www/file') "$TARGET" 443 https://lab/file
}

# A stream that draws no answer: voice, video frames, a TV feed, logs or flow records.
one_way() {
    PORT=$(between 5000 40000)
    posture filtered
    together "$(pick 1 1 2 6)" one_way_stream $(pick "$@")
}

one_way_stream() {
    emit protocol=udp sport="$(between 10000 60000)" port=$((PORT + 2 * $(between 0 40))) \
        count=6000 "$@"
}

one_way_rtp() {
    one_way 'size=172 rate=50' 'size=32 rate=50' 'size=60-160 rate=50' \
        "size=900-1200 burst=2~25 rate=$(around 100 700)" "size=1328 rate=$(around 200 900)"
}

one_way_telemetry() {
    one_way "size=80~600 pace=random burst=1~8 rate=$(around 2 150)" \
        "size=1300-1464 burst=1~20 rate=$(around 5 100)"
}

sip_calls() {
    lab_serve server sip 5060 sipp -sn uas -i "$TARGET" -p 5060 -nostdin
    act sipp -sn uac -i "$SELF" -r "$(around 1 25)" -m 200 -d "$(around 500 8000)" -nostdin \
        "$URL_HOST:5060" >/dev/null
}

calls() {
    talk from="$(pick "$SELF" "$(crowd 20)")" sessions=20 parallel="$(around 1 20)" ramp=0-6000 \
        "udp:10000-20000 $(pick '( }172 {172 w20 )1500' \
            '>100 <64 ( ( }900-1200 )1~8 }60-160 ( {900-1200 )1~8 {60-160 w33 )900')"
}

game() {
    talk from="$(pick "$SELF" "$(crowd 40)")" sessions=40 parallel="$(around 1 40)" ramp=0-5000 \
        "$(pick "udp:27015 >30-60 <20-50 ( }40-120 {80~900 w$(pick 8 16 33 50) )3000" \
            'tcp:25565 >20-60 <200~90000 ( }10-40 {20~1500 w50 )600')"
}

# A game lists its servers by asking each for its state.
server_browser() {
    local ask='udp:27015-27030 >25 <90-220'
    talk to="$LIVE+2000" sessions="$(around 60 500)" parallel="$(around 20 80)" ramp=0-700 \
        "$ask" "$ask" "$ask" "$ask" "$ask" "$ask" 'udp:27015-27030 dead }25'
}

video() {
    talk sessions=2 parallel=2 "tcp:443 $HELLO ( >500-900 <60000~900000 w1000-4000 )12"
}

scenario benign speed-test iperf3 6 4,6 15 tcp_speed_test
scenario benign udp-speed-test iperf3 4 4,6 15 udp_speed_test
scenario benign wireguard wireguard 5 4,6 20 wireguard_tunnel
scenario benign openvpn openvpn 3 4,6 20 openvpn_tunnel
scenario benign ipsec emit 3 4,6 15 raw_tunnel esp
scenario benign gre emit 3 4,6 15 raw_tunnel gre
scenario benign ipsec-behind-nat talk 3 4,6 15 ipsec_behind_nat
scenario benign quic ngtcp2 5 4,6 20 quic_transfer
scenario benign one-way-rtp emit 8 4,6 25 one_way_rtp
scenario benign one-way-telemetry emit 4 4,6 25 one_way_telemetry
scenario benign sip-calls sipp 3 4 20 sip_calls
scenario benign call talk 4 4,6 20 calls
scenario benign game talk 4 4,6 20 game
scenario benign game-server-browser talk 4 4,6 15 server_browser
scenario benign video talk 2 4,6 25 video
