# shellcheck shell=bash disable=SC2046,SC2086,SC2153 # choices expand to several options
# The benign twins of scans and HTTP floods: many connections, many peers, or many failures.

HELLO='>517-2100 <2500-5500 >64-130'
# What browsers and apps do with a connection. The last is opened ahead of need and never used.
BROWSING=("tcp:443 $HELLO ( >80~1500 w2~300 <200~150000 w5~2500 )1~12 w100~9000"
    "tcp:443 $HELLO >300-900 w5~200 <300~20000 w2000-10000 hangup"
    "tcp:443 $HELLO >600~6000 w10~300 <150-700 w10~3000 reset"
    'tcp:80 ( >300-700 w1~100 <250~60000 w5~900 )1~5 w10~5000'
    "tcp:443 >517-2100 <2500-5500 >64 w4000-12000")
QUIC='udp:443 >1250 {1250 <1250 >80 ( >60~900 ( {1250 {1250 {1250 }35 w1 )1~30 <90 w10~2000 )1~6'
LOOKUP='udp:53 >28-70 w1~60 <60~480'

nat_users() {
    talk to="$(pick "$TARGET" "$LIVE+3")" sessions=1200 parallel="$(around 15 200)" ramp=0-12000 \
        gap=10~4000 "${BROWSING[@]}"
}

office_outbound() {
    talk to="$LIVE+$(around 30 1500)" sessions=1500 parallel="$(around 8 150)" ramp=0-8000 \
        gap=5~3000 "${BROWSING[@]}" "${BROWSING[@]}" "$QUIC" "$QUIC" "$LOOKUP" "$LOOKUP" "$LOOKUP" \
        "$(pick "$LOOKUP" 'tcp:443 dead' 'udp:443 dead ( }1250 w300 )4')"
}

flash_crowd() {
    talk from="$(crowd "$(pick 1000 8000)")" sessions=2500 parallel="$(around 150 900)" \
        ramp="0-$(around 1500 8000)" gap=1~500 \
        "$(pick "${BROWSING[0]}" "tcp:443 $HELLO >400-700 <1500~9000" \
            'tcp:80 >300-600 <900~9000')" "${BROWSING[1]}"
}

# A page opens six connections at once, and a reader clicks on.
page_loads() {
    local script="tcp:443 $HELLO ( >400-800 w1~60 <300~90000 )1~10 w500-5000"
    chance 40 && script='tcp:80 >350-600 w1~60 <200~50000 hangup'
    repeat 6 500 5000 talk sessions="$(around 8 70)" parallel=6 ramp=0-40 "$script"
}

# A CDN or reverse proxy in front of the server.
proxy_to_origin() {
    talk from="$(crowd "$(pick 1 1 4)")" sessions=1500 parallel="$(around 8 80)" ramp=0-3000 \
        gap=1~600 "$(pick 'tcp:80 >400~2500 w2~300 <200~60000 hangup' \
            "tcp:443 $HELLO ( >400~2500 w2~300 <200~60000 w1~900 )3~100")"
}

# WebSockets, push channels and IMAP IDLE: many quiet connections, as in a slow attack.
quiet_connections() {
    talk from="$(pick "$SELF" "$(crowd 300)")" sessions=400 parallel="$(around 20 300)" \
        ramp="0-$(around 4000 30000)" "tcp:$(pick 443 993 5223 8883) $HELLO >200-900 <150~3000
        ( w4000-20000 $(pick '>24-60 <24-60' '<40~900' '>40~300') )20"
}

# After an outage, all of those behind one address come back within seconds.
reconnecting_users() {
    talk sessions=400 parallel="$(around 40 300)" ramp="0-$(around 1000 8000)" \
        "tcp:$(pick 443 993 5223) $HELLO >200-900 <150~3000 ( w4000-20000 >24-300 <24~900 )20"
}

api_client() {
    local size
    size=$(around 100 3000)
    talk sessions=200 parallel="$(pick 1 1 3 8)" ramp=0-1000 \
        gap="$(pick 20~400 1000 2000 200~3000)" \
        "tcp:443 >517 <3900 >80 ( >250~$((size + 400)) w3~150 <$size~$((size * 9)) w1~400 )$(
            pick 1 1 1~6 50)"
}

api_documents() {
    local number
    mkdir -p www/api
    for ((number = 1; number <= 40; number++)); do
        head -c "$(around 80 50000)" dice >"www/api/$number"
        echo "<a href=\"/api/$number\">$number</a>"
    done >www/site.html
}

api_call() {
    must act curl -fsSk -o /dev/null $(pick '' '' "-d $(head -c "$(around 10 900)" dice)") \
        "$URL/api/$(between 1 40)"
}

web_client() {
    serve "$(pick http https)"
    api_documents
    case $1 in
    calls) repeat 40 0 "$(pick 100 600 2000)" api_call ;;
    poll) must act curl -fsSk --rate "$(pick 30 60 120)/m" "$URL/$(pick health page)?[1-60]" ;;
    batch) must act curl -fsSkZ --parallel-max "$(pick 2 6 16)" "$URL/api/[1-40]?[1-4]" ;;
    crawl) must act wget -qr --no-check-certificate -e robots=off -w "$(pick 0 0.2 1)" \
        $(pick '' --no-http-keep-alive) "$URL/site.html" ;;
    segments) must act aria2c -q --check-certificate=false -x "$(pick 4 8)" -s 8 -k 1M "$URL/10m" ;;
    esac >/dev/null
}

# A real browser on pages with many images from several hosts, and a script that polls.
browser() {
    local number host
    serve "$(pick http https https)"
    api_documents
    for ((number = $(around 10 120); number > 0; number--)); do
        host=$(by_version "198.19.64.$(around 1 12)" "[2001:db8:1:1::$(around 1 12)]")
        echo "<img src=\"//$host:$PORT/api/$(between 1 40)?$number\">"
    done >www/gallery.html
    echo "<script>setInterval(() => fetch('/health?' + Date.now()), $(pick 500 1000 3000));
        setTimeout(() => location.reload(), $(between 4000 12000))</script>" >>www/gallery.html
    # The recorder is root, as which Chromium has no sandbox; it sees only the lab's own pages.
    act chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --ignore-certificate-errors \
        --user-data-dir=browser --remote-debugging-port=0 "$URL/gallery.html"
}

# A swarm in which many peers have left, over TCP, uTP and the DHT.
modelled_swarm() {
    local own ports
    own=$(between 6881 60000) ports=$(pick 1024-65000 6881~60000)
    local dht="udp:$ports:$own >98-110 <280-340" gone="udp:$ports:$own dead }98-110"
    talk to="$LIVE+3000" sessions=900 parallel="$(around 10 90)" ramp=0-5000 gap=10~1500 \
        patience=3000-10000 "$dht" "$dht" "$dht" "$gone" "$gone" \
        "udp:$ports:$own dead ( }20 w3000 )2" "tcp:$ports dead" "tcp:$ports dead" \
        "tcp:$((own + 1)) closed" "tcp:$ports >68 <68~400 w100~3000 hangup" \
        "tcp:$ports >68 <68 >100-500 <100-900 ( >17 <16397 w20~900 )2~40" \
        "udp:$ports:$own >20 <20 >88 <88~500 ( {1420 {1420 }20 w5~200 )3~80"
}

# A node joins a network from a stale list of peers, on one well-known port or on any.
peer_bootstrap() {
    local port peer
    port=$(pick 8333 30303 4001 1024-65000 1024-65000)
    peer="tcp:$port >100-500 <100-500 ( >30~300 <30~9000 w20~2000 )3~40"
    talk to="$LIVE+3000" sessions="$(around 30 300)" parallel="$(around 8 60)" \
        ramp="0-$(around 20 3000)" gap=10~1500 patience=3000-10000 "$peer" "tcp:$port dead" \
        "$(pick "$peer" "tcp:$port closed")" "tcp:$((${port%-*} + 1)) $(pick dead closed)" \
        "$(pick "tcp:$port dead" "udp:$port:30303 >130-170 <150-1200" "tcp:$port >400 hangup")"
}

# An app asks one server for many small things at once, each on a connection of its own.
request_bursts() {
    local script
    script=$(pick 'tcp:443 >200-600 <1400-4000' "tcp:443 $HELLO >400-700 <300~9000" \
        'tcp:443 >230-250 <1400-4000 reset' 'tcp:80 >300-330 <200~20000')
    repeat "$(between 1 4)" 1000 6000 talk sessions="$(around 10 50)" parallel="$(around 4 20)" \
        ramp=0-300 gap=1~200 "$script"
}

# Passive FTP and RPC: the server names a new port for each transfer.
data_ports() {
    local ports data
    ports=$(pick 40000-40100 49152-65535 1024-65535)
    data=$(pick '>100~90000' '<100~90000 hangup' '>120 <60 >200~900 <100~4000')
    talk sessions="$(around 15 120)" parallel="$(pick 1 1 3)" gap="$(pick 5~100 20~2000)" \
        "tcp:$ports $data" "tcp:$ports $data" "tcp:$ports $data" \
        "$(pick "tcp:$ports $data" 'tcp:135 >72 <60 >156 <152')"
}

# A program tries the few ports or addresses where its server may be, and then settles.
fallback_ports() {
    repeat "$(between 1 3)" 2000 9000 talk dead="$DEAD+$(pick 1 1 3)" sessions="$(between 3 7)" \
        parallel="$(pick 1 7)" gap=0-300 patience=1000-3000 \
        "tcp:$(pick 8080-8086 5222-5228 80~9000) $(pick closed closed dead)"
    talk sessions=2 "${BROWSING[0]}"
}

# A real client and seeds. The tracker is a file on the lab's web server; it lists many dead peers.
aria_swarm() {
    local quiet=(-q --enable-dht=false --enable-dht6=false --bt-enable-lpd=false)
    local port peers='' count
    lab_web 80
    head -c 8000000 /dev/zero >payload
    mktorrent -a "http://$SERVER/announce" -o payload.torrent payload >/dev/null
    for ((count = $(around 30 200); count > 0; count--)); do
        port=$(between 1024 65000)
        ((count % 12 == 1)) && port=$((6881 + count / 12 % 2))
        printf -v peers '%s\\x%02x' "$peers" 198
        peers+=$(printf '\\x%02x' 19 $((port < 6883 ? 64 : $(pick 65 130 140))) "$count" \
            $((port >> 8)) $((port & 255)))
    done
    printf 'd8:intervali10e5:peers%d:%be' $((${#peers} / 4)) "$peers" >www/announce
    for port in 6881 6882; do
        lab_serve server "seed-$port" $port aria2c "${quiet[@]}" --bt-seed-unverified \
            --bt-exclude-tracker='*' --listen-port $port --seed-ratio 0 \
            --max-upload-limit "$(around 30 400)K" payload.torrent
    done
    act aria2c "${quiet[@]}" -d download --seed-time 0 payload.torrent
}

# A resolver asks many name servers, each from a fresh port; a few do not answer.
resolver_outbound() {
    local lookups=("$LOOKUP" "$LOOKUP" "$LOOKUP" "$LOOKUP" 'udp:53 >40-70 <400-1230')
    talk to="$LIVE+$(pick 2 40 900)" sessions=3000 parallel="$(around 10 250)" ramp=0-2000 \
        gap=1~400 "${lookups[@]}" "${lookups[@]}" "${lookups[@]}" 'udp:53 dead }40-70' \
        'tcp:53 >45-70 <1300-3000'
}

# many_clients SCRIPT...
many_clients() {
    talk from="$(crowd "$(around 100 8000)")" sessions=4000 parallel="$(around 40 700)" \
        ramp=0-2000 gap=1~300 "$(pick "$@")"
}

udp_service() {
    many_clients "$LOOKUP" "$LOOKUP" 'udp:123 >48 <48' "$QUIC" 'udp:3478 ( >20 <32-68 w50 )1-3'
}

busy_resolver() {
    serve dns
    dns_questions 4000
    must act dnsperf -s "$TARGET" -d questions -n 1 -c "$(pick 1 16 250)" -Q "$(around 20 700)"
}

# Monitoring asks the same hosts again and again, and nearly all of them answer.
monitored_hosts() {
    populate "$(around 6 "$1")" "$(pick 100 100 95 88)"
}

fping_monitor() {
    monitored_hosts 80
    act fping -q -c 40 -p "$(pick 1000 3000 5000)" -i "$(pick 10 25 60)" -f targets
}

ping_round() {
    act xargs -a targets -n 1 -P "$1" ping -nq -c "$2" -i "$3" -W 1 >/dev/null
}

ping_monitor() {
    monitored_hosts 30
    repeat 6 1000 4000 ping_round "$(pick 2 4 10)" "$(pick 3 5)" "$(pick 0.2 1)"
}

# A monitor with raw sockets: a round of one echo to each host, again and again.
echo_rounds() {
    local hosts
    monitored_hosts 60
    hosts=$(wc -l <targets)
    repeat 12 1000 5000 emit to="$DEAD+$hosts" count="$hosts" protocol=icmp size="$(pick 32 56)" \
        type="$(by_version 8 128)" sport="$(pick 1 1-65535)" rate="$(around 10 300)"
}

plain_ping() {
    chance 25 && TARGET=$DEAD
    act ping -nq -c 100 -i "$(pick 1 1 0.2)" -s "$(pick 56 32 1400 3000)" "$TARGET"
}

snmp_poller() {
    monitored_hosts 20
    lab_serve server snmp 161 env SNMP_PERSISTENT_DIR=/run/snmp \
        snmpd -f -C --rocommunity=lab udp:161
    repeat 5 2000 4000 act xargs -a targets -P 4 -I @ env MIBS= SNMP_PERSISTENT_DIR=/run/snmp \
        "$(pick snmpwalk snmpbulkwalk)" -v 2c -c lab -r 1 @ 1.3.6.1.2.1.2 >/dev/null
}

service_poller() {
    local size
    size=$(around 300 20000)
    talk to="$LIVE+$(around 8 80)" dead="$DEAD+2" sessions=600 parallel="$(around 3 30)" \
        ramp=0-3000 gap=500-3000 "tcp:9100 >210 w5~90 <$size-$((size * 5 / 4))" \
        'tcp:10050 >20-60 <14-40 hangup' 'tcp:22 <41 >24' 'tcp:443 >517 <4000 >80 >150 <400' \
        'tcp:5432' 'udp:161 ( >45-90 <60~900 )1~9' 'tcp:502 ( >12 <11-60 w100 )4' \
        "$(pick 'udp:123 >48 <48' 'tcp:9100 dead' 'tcp:8080 closed')"
}

# The lab's path has two hops; a real one ends in silence as often as in an answer.
trace() {
    posture "$(pick closed filtered filtered)"
    chance 30 && TARGET=$DEAD
    if [[ $TOOL == mtr ]]; then
        act mtr -nr -c 20 $(pick '' '' -u '-T -P 443') "$TARGET"
    else
        repeat "$(pick 1 2)" 2000 5000 act traceroute -n -w 2 $(pick '' '' '' -I -T) "$TARGET"
    fi
}

# The probes of a long path, which go to one port after another from 33434 on.
long_trace() {
    local burst
    posture "$(pick closed filtered)"
    burst=$(pick 1 3 16 16)
    repeat "$(pick 1 2 3)" 1000 4000 emit protocol=udp port=33434 step=1 size="$(pick 12 24 32)" \
        sport="$(pick 32768-60000 "$(between 32768 60000)")" count="$(between 15 90)" \
        burst="$burst" rate="$((burst * $(around 2 40)))"
}

# A client whose server is down: connections refused, or no answer at all.
retrying_client() {
    local gap
    gap=$(pick 500 1000 2000 4000)
    posture "$(pick closed closed filtered rejecting)"
    together "$(pick 1 1 3)" repeat 40 "$gap" $((gap * 5 / 4)) act curl -s \
        --connect-timeout "$(pick 2 5 10)" "http://$URL_HOST:$(pick 80 443 5432 8883)/"
}

retrying_apps() {
    local fate
    fate=$(pick dead closed)
    talk from="$(pick "$SELF" "$(crowd 25)")" dead="$DEAD+$(pick 1 2 4)" sessions=300 \
        parallel="$(around 1 12)" ramp=0-4000 gap="$(pick 1000 3000 500~8000)" \
        "$(pick "tcp:443 $fate" "tcp:$(between 1024 60000) $fate" "udp:53 $fate ( }40 w2000 )3" \
            "udp:123 $fate }48" "udp:1194 $fate ( }54 w2000 )8" 'tcp:443 >517 <7 hangup')"
}

# A call tries every pair of candidate addresses, and then uses one.
ice_call() {
    talk dead="$DEAD+6" sessions="$(between 8 24)" parallel=24 ramp=0-600 \
        'udp:40000-65000 dead ( }96-112 w100~1500 )5-9' 'udp:3478 ( >20-120 <60-130 w500 )3' &
    talk sessions=2 parallel=2 'udp:40000-65000 >100 <64 ( }70-180 {70-180 w20 )1000'
}

# A mail server sends a newsletter: one port on hundreds of hosts, and most of them answer.
newsletter() {
    local mail
    mail=$(successful_login smtp)
    talk to="$LIVE+900" sessions=400 parallel="$(around 5 50)" ramp=0-2000 gap=1~500 \
        "$mail" "$mail" "$mail" "$mail" "$mail" "$mail" "$mail" "${mail%% *} $(pick dead closed)"
}

# A VPN client or a game pings its few servers to find the nearest, and then uses one.
nearest_server() {
    populate "$(between 4 14)" 95
    act fping -q -c "$(pick 3 5)" -p 300 -f targets
    talk sessions=1 'udp:51820 >148 <92 ( >96~1400 <96~1400 w1~300 )200'
}

# Devices answer a search that was sent to a group, so each answer starts a flow of its own.
discovery_answers() {
    posture filtered
    repeat 4 3000 6000 emit from="$(crowd "$(between 3 30)")" protocol=udp size=250-420 \
        sport="$(pick 1900 3702 5353)" port="$(between 32768 60000)" count="$(between 10 60)" \
        rate=40 pace=random
}

scenario benign peer-bootstrap talk 10 4,6 30 peer_bootstrap
scenario benign request-bursts talk 10 4,6 25 request_bursts
scenario benign fallback-ports talk 10 4,6 30 fallback_ports
scenario benign ping-monitor emit 6 4,6 40 echo_rounds
scenario benign reconnecting-users talk 8 4,6 30 reconnecting_users
scenario benign traceroute emit 8 4,6 30 long_trace
scenario benign data-ports talk 8 4,6 25 data_ports
scenario benign newsletter talk 3 4,6 20 newsletter
scenario benign nearest-server fping 3 4,6 15 nearest_server
scenario benign discovery-answers emit 3 4,6 20 discovery_answers
scenario benign nat-users talk 6 4,6 30 nat_users
scenario benign office-outbound talk 6 4,6 30 office_outbound
scenario benign flash-crowd talk 8 4,6 20 flash_crowd
scenario benign page-loads talk 5 4,6 30 page_loads
scenario benign browser chromium 6 4,6 25 browser
scenario benign proxy-to-origin talk 8 4,6 20 proxy_to_origin
scenario benign quiet-connections talk 10 4,6 45 quiet_connections
scenario benign api-client talk 8 4,6 30 api_client
scenario benign api-calls curl 5 4,6 30 web_client calls
scenario benign api-poller curl 4 4,6 35 web_client poll
scenario benign api-batch curl 3 4,6 20 web_client batch
scenario benign crawler wget 4 4,6 25 web_client crawl
scenario benign segmented-download aria2 2 4,6 15 web_client segments
scenario benign bittorrent aria2 4 4 40 aria_swarm
scenario benign bittorrent talk 6 4,6 35 modelled_swarm
scenario benign resolver-outbound talk 5 4,6 20 resolver_outbound
scenario benign udp-service talk 10 4,6 15 udp_service
scenario benign busy-resolver dnsperf 5 4,6 20 busy_resolver
scenario benign ping-monitor fping 7 4,6 40 fping_monitor
scenario benign ping-monitor ping 4 4,6 40 ping_monitor
scenario benign ping ping 4 4,6 30 plain_ping
scenario benign snmp-poller snmp 2 4 25 snmp_poller
scenario benign service-poller talk 5 4,6 35 service_poller
scenario benign traceroute traceroute 7 4,6 30 trace
scenario benign traceroute mtr 4 4,6 30 trace
scenario benign retrying-client curl 6 4,6 35 retrying_client
scenario benign retrying-client talk 7 4,6 35 retrying_apps
scenario benign ice-call talk 3 4,6 20 ice_call
