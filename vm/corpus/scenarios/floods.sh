# shellcheck shell=bash disable=SC2046,SC2086 # choices expand to several options
# Floods, reflection, and attacks that use up a server's connections.

FLOOD_PACKETS=8000

flood_rate() {
    around 150 40000
}

# A victim whose PORT is open, closed or filtered.
tcp_victim() {
    PORT=$(pick 80 80 443 22 25565)
    case $(pick open open open closed filtered) in
    open) lab_web "$PORT" ;;
    filtered) posture filtered ;;
    esac
    # Attackers often keep their own kernel from resetting half-open connections.
    chance 50 && firewall attacker 'meta l4proto tcp drop'
}

udp_victim() {
    PORT=$(pick 53 80 123 443 27015 "$(between 1024 65535)")
    posture "$(pick closed filtered)"
}

icmp_victim() {
    chance 35 && firewall server "$(by_version 'icmp' 'icmpv6') type echo-request drop"
}

# sources one|few|forged|flow: emit's settings for who sends.
sources() {
    case $1 in
    one) echo "from=$SELF" ;;
    few) echo "from=$(crowd "$(around 3 60)")" ;;
    forged) echo "from=$FORGED+$(pick 500 16000 16000)$(by_version '' /64)" ;;
    flow) echo "from=$SELF sport=$(between 1024 65535) rate=$(around 2500 40000)" ;;
    esac
}

flood() {
    emit count=$FLOOD_PACKETS rate="$(flood_rate)" pace="$(pick even random)" \
        burst="$(pick 1 1 1-30)" port="${PORT:-80}" "${@:2}" $(sources "$1")
}

# tcp_flood SOURCES FLAGS...
tcp_flood() {
    tcp_victim
    flood "$1" protocol=tcp type="$(pick "${@:2}")" size="$(pick 0 0 0 0 120 512 0-1200)"
}

udp_flood() {
    udp_victim
    [[ $1 != flow ]] && chance 30 && PORT=1-65535
    flood "$1" protocol=udp size="$(pick 0 1 18 64 512 1024 1400 20-1400 3000)"
}

echo_flood() {
    icmp_victim
    flood "$1" protocol=icmp type="$(by_version 8 128)" size="$(pick 0 56 56 1000 1400 4000)"
}

# Unreachables, time-exceededs and echo replies that answer nothing.
error_flood() {
    flood "$1" protocol=icmp type="$(by_version "$(pick 3 3 11 0)" "$(pick 1 1 3 129)")" \
        port=1024-65535 size=56
}

gre_flood() {
    flood forged protocol=gre size="$(pick 24 540 1000)"
}

udp_reflection() {
    udp_victim
    flood forged from="$FORGED+$(around 30 4000)" protocol=udp port="$(pick "$PORT" 1024-65535)" \
        $(pick 'sport=53 size=1200-4000' 'sport=123 size=440 tries=6' 'sport=389 size=1400-3000' \
            'sport=1900 size=260-360 tries=4' 'sport=11211 size=1400 tries=10' \
            'sport=19 size=200-1400' 'sport=3702 size=700-1300')
}

# A few open resolvers, which answer one forged port with fragments.
narrow_reflection() {
    udp_victim
    flood forged from="$FORGED+$(around 4 60)" protocol=udp port="$PORT" rate="$(around 100 8000)" \
        sport="$(pick 53 53 123 389 11211)" size="$(pick 1400 3000-4000 440)"
}

synack_reflection() {
    posture "$(pick closed filtered)"
    flood forged protocol=tcp type=18 sport="$(pick 80 443)" port="$(pick 80 1024-65535)"
}

carpet_flood() {
    populate 254 "$(pick 10 80)"
    flood forged to="$DEAD+254" order=random $(pick 'protocol=tcp type=2' 'protocol=udp size=1200')
}

# hping_flood VICTIM OPTION...
hping_flood() {
    "${1}_victim"
    act hping3 -nq -c $FLOOD_PACKETS -i "u$(around 30 4000)" -p "${PORT:-0}" \
        -d "$(pick 0 0 120 1200)" $(pick '' '' "-a 198.18.200.$(between 1 254)") "${@:2}" "$TARGET"
}

nping_flood() {
    "${1}_victim"
    act nping -q -c $FLOOD_PACKETS --rate "$(around 1000 20000)" --no-capture "${@:2}" \
        $([[ $1 == icmp ]] || echo "-p $PORT") "$TARGET"
}

ping_flood() {
    icmp_victim
    act ping -nq -c $FLOOD_PACKETS -s "$(pick 56 56 1400 8000)" \
        $(pick '-f -l 100' '-f -l 40' '-f -l 400') "$TARGET"
}

dns_flood() {
    serve dns
    dns_questions 20000
    act dnsperf -s "$TARGET" -d questions -n 1 -c "$(pick 1 20 200)" -q 5000 \
        -Q "$(around 5000 30000)"
}

http_flood() {
    local url clients
    serve "$(pick http http https)"
    url=$URL/$(pick '' page login 'page?q=1') clients=$(around 40 400)
    case $TOOL in
    ab) act ab -qr -n 5000 -c "$clients" $(pick '' '' -k) "$url" ;;
    wrk) act wrk -t 1 -d 10 -c "$clients" -H "Connection: $(pick close keep-alive)" "$url" ;;
    hey) act hey -n 5000 -c "$clients" -q "$(pick 5 20 0)" $(pick '' -disable-keepalive) "$url" ;;
    h2load) act h2load -n 20000 -c "$clients" -m "$(pick 1 10)" --h1 "$url" ;;
    esac
}

# Bots that ask for one page again and again, and may not stay for the answer.
botnet_flood() {
    local page
    page=$(around 200 12000)
    talk from="$(pick "$SELF" "$(crowd "$(around 4 40)")")" sessions=4000 ramp=0-500 \
        parallel="$(around 100 400)" "tcp:$(pick 80 443) $(pick ">200-450 <$page" \
            ">200-450 <$page hangup" '>100-400 reset' "( >300-420 <$page )20-100" \
            '( }20-60 w1-20 )50-200 reset' '>517 <3000 reset')"
}

# slow_http MODE
slow_http() {
    serve "$(pick http http http https)"
    act slowhttptest "$1" -c "$(around 100 900)" -r "$(around 10 300)" -i "$(pick 2 5 10)" \
        -x "$(pick 10 24 100)" -l 40 -p 3 -w 10 -y 512 -n 3 -z 32 -k "$(pick 1 3)" \
        -u "$URL/$([[ $1 == -X ]] && echo 10m || echo login)" >/dev/null
}

# hold_connections SCRIPT...
hold_connections() {
    local count
    count=$(around 120 900)
    talk from="$(pick "$SELF" "$SELF" "$(crowd 4)")" sessions=3000 parallel="$count" \
        ramp="0-$(around 300 15000)" "tcp:$(pick 80 80 443 22 25 1883) $(pick "$@")"
}

slow_requests() {
    local gap
    gap=$(pick 1000 5000 10000 15000)
    hold_connections "}20-30 }150-230 ( w$gap }8-14 )40" ">230-330 ( w$gap }1 )40" \
        '>200-260 ( w100-3000 }1 )60'
}

idle_connections() {
    hold_connections w60000 '<21-60 w60000' '>1-40 w60000' 'w8000 hangup'
}

connect_flood() {
    PORT=$(pick 80 22 443)
    lab_web "$PORT"
    act nping -q $SIX --tcp-connect -p "$PORT" -c 3000 --rate "$(around 150 3000)" "$TARGET"
}

# Enough to fill a small device's backlog, and no more.
slow_syn_flood() {
    tcp_victim
    flood "$(pick one one forged)" protocol=tcp type=2 rate="$(around 25 150)"
}

# Requests that cost the server more than the sender: handshakes, publications, invitations.
service_flood() {
    local script
    case $1 in
    tls) script='tcp:443 >200-517 <1500-4000 >100-330 <51 reset' ;;
    mqtt) script="tcp:1883 >20-60 <4 $(pick reset "( }$(around 30 30000) w0-3 )300")" ;;
    sip) script='udp:5060 ( }700-1100 {300-420 w1-10 )200' ;;
    junk) script="tcp:$(pick 80 443 25565) ( }$(pick 12 32 1024) w0-10 )400" ;;
    esac
    talk sessions=3000 parallel="$(around 20 200)" ramp=0-500 "$script"
}

# answering_service PORT SIZE
answering_service() {
    PORT=$1
    lab_serve server answer "$PORT" "$TOOLS/answer" at="$TARGET" port="$PORT" size="$2"
}

# flood_from_thousands SETTING...: forged sources that recur, and whose owners stay silent.
flood_from_thousands() {
    firewall attacker 'meta l4proto { tcp, udp } drop'
    emit from="$(by_version 198.18.128.0 2001:db8:a::7)+$(around 2000 30000)$(by_version '' /64)" \
        port="$PORT" count=$FLOOD_PACKETS pace="$(pick even random)" "$@"
}

answered_udp_flood() {
    answering_service $(pick '53 12' '53 45-120' '53 60~480' '123 48' '443 40-130' '27015 90-220')
    flood_from_thousands protocol=udp rate="$(around 4000 40000)" \
        size="$(pick 12 30-70 30-70 48 100 512 1200 20-1400)"
}

answered_syn_flood() {
    PORT=$(pick 80 443 22)
    lab_web "$PORT"
    flood_from_thousands protocol=tcp type=2 rate="$(around 2000 40000)"
}

# The answered start is shorter than a long flow's first checkpoint, so the label holds throughout.
late_flood() {
    local flow
    answering_service "$(pick 53 443 5000 27015)" 60-400
    firewall attacker "meta l4proto udp drop"
    flow=("protocol=$1" "type=$(by_version 8 128)" "port=$PORT" "sport=$(between 1024 65535)")
    emit "${flow[@]}" count="$(between 20 55)" rate="$(around 5 50)" size="$2"
    sleep 0.5
    firewall server "meta l4proto udp drop"
    firewall server "$(by_version icmp icmpv6) type echo-request drop"
    emit "${flow[@]}" count=16000 rate="$(around 4000 30000)" size="$(pick 64 512 1024 1400)"
}

for who in one few forged flow; do
    scenario dos "syn-flood-$who" emit 4 4,6 15 tcp_flood $who 2 2 2 194
    scenario dos "ack-flood-$who" emit 3 4,6 15 tcp_flood $who 16 16 24
    scenario dos "udp-flood-$who" emit 5 4,6 15 udp_flood $who
    scenario dos "icmp-flood-$who" emit 3 4,6 15 echo_flood $who
done
for who in one forged; do
    scenario dos "flag-flood-$who" emit 3 4,6 15 tcp_flood $who 4 20 1 17 41 0
    scenario dos "icmp-error-flood-$who" emit 3 4,6 15 error_flood $who
done
for kind in tls mqtt sip junk; do
    scenario dos $kind-flood talk 3 4,6 10 service_flood $kind
done
scenario dos slow-syn-flood emit 8 4,6 25 slow_syn_flood
scenario dos answered-udp-flood emit 8 4,6 15 answered_udp_flood
scenario dos answered-syn-flood emit 6 4,6 15 answered_syn_flood
scenario dos late-udp-flood emit 3 4,6 25 late_flood udp 60-200
scenario dos late-icmp-flood emit 2 4,6 25 late_flood icmp 56
scenario dos gre-flood emit 2 4,6 15 gre_flood
scenario dos udp-amplification emit 10 4,6 15 udp_reflection
scenario dos synack-reflection emit 6 4,6 15 synack_reflection
scenario dos narrow-reflection emit 6 4,6 15 narrow_reflection
scenario dos carpet-flood emit 4 4,6 15 carpet_flood
scenario dos syn-flood hping3 5 4 15 hping_flood tcp -S
scenario dos ack-flood hping3 2 4 15 hping_flood tcp -A
scenario dos flag-flood hping3 2 4 15 hping_flood tcp -R -F
scenario dos udp-flood hping3 3 4 15 hping_flood udp --udp
scenario dos udp-flood-flow hping3 2 4 15 hping_flood udp --udp --keep -i u100
scenario dos icmp-flood hping3 3 4 15 hping_flood icmp --icmp
scenario dos icmp-error-flood hping3 2 4 15 hping_flood icmp --icmp -C 3 -K 3
scenario dos syn-flood-flow nping 2 4 10 nping_flood tcp --tcp
scenario dos udp-flood-flow nping 2 4 10 nping_flood udp --udp --data-length 600
scenario dos icmp-flood nping 1 4 10 nping_flood icmp --icmp
scenario dos connect-flood nping 3 4,6 12 connect_flood
scenario dos icmp-flood ping 4 4,6 15 ping_flood
scenario dos dns-flood dnsperf 2 4,6 10 dns_flood
scenario dos http-flood ab 5 4 15 http_flood
scenario dos http-flood wrk 4 4,6 15 http_flood
scenario dos http-flood hey 4 4,6 15 http_flood
scenario dos http-flood h2load 2 4,6 15 http_flood
scenario dos http-flood talk 8 4,6 15 botnet_flood
scenario dos slow-headers slowhttptest 4 4 35 slow_http -H
scenario dos slow-body slowhttptest 3 4 35 slow_http -B
scenario dos slow-read slowhttptest 3 4 35 slow_http -X
scenario dos slow-request talk 6 4,6 40 slow_requests
scenario dos connection-exhaustion talk 6 4,6 30 idle_connections
