# shellcheck shell=bash disable=SC2046,SC2086 # choices expand to several options
# Port scans and ping sweeps.

NMAP=(nmap -n)
COMMON_PORTS=(21 22 23 25 80 443 445 1433 3306 3389 5555 5900 6379 8080)

# A server with a few open ports, or none.
scan_target() {
    local open=0
    if chance 75; then
        open=22,53,80,443,3306,8080
        lab_sshd 22
        lab_web 80 "$(printf 'listen %s; ' {,'[::]:'}{443,3306,8080})"
        serve dns
    fi
    posture "$(pick closed closed closed filtered filtered rejecting)" $open
}

nmap_pace() {
    pick -T3 -T4 -T5 '--min-rate 2000' "--max-rate $(around 5 300)" \
        "--scan-delay $(around 50 1500)ms" -T2 '-T4 --max-retries 0'
}

nmap_ports() {
    pick -F '--top-ports 1000' '--top-ports 1000' '--top-ports 40' '-r -p 1-1024' '-p 1-3000' \
        '-r -p 8000-8300'
}

nmap_scan() {
    scan_target
    act "${NMAP[@]}" $SIX -Pn "$@" $(nmap_pace) $(nmap_ports) "$TARGET"
}

nmap_syn_scan() {
    nmap_scan -sS $(pick '' '' '' '-g 53' '-g 67' "--data-length $(between 5 200)")
}

nmap_slow_scan() {
    scan_target
    act nmap -n $SIX -Pn -sS --max-retries 0 --scan-delay "$(between 2 4)s" "$TARGET"
}

nmap_decoy_scan() {
    local decoys=ME number
    for ((number = $(between 2 8); number > 0; number--)); do
        decoys+=,$(by_version "198.18.$((192 + number)).7" "2001:db8:b:$number::7")
    done
    nmap_scan -sS -D "$decoys"
}

nmap_service_scan() {
    scan_target
    act "${NMAP[@]}" $SIX -Pn -T4 -F $(pick -sV '-sV -O' '-sT -sV') "$TARGET"
}

# nmap_sweep TYPE PORT...
nmap_sweep() {
    populate "$(pick 64 254 254 700)" "$(pick 0 5 20 60 100)"
    chance 60 && lab_web 80 "$(printf 'listen %s; ' {,'[::]:'}{22,443,445,3389})"
    act "${NMAP[@]}" $SIX -Pn "$1" -p "$(pick "${@:2}")" $(nmap_pace) --min-hostgroup 64 -iL targets
}

gateway_mac() {
    lab_run gateway cat /sys/class/net/outside/address
}

masscan_run() {
    act masscan -e eth0 --router-mac "$(gateway_mac)" --adapter-ip "$SELF" --wait 1 \
        --seed "$(between 1 999999)" --rate "$(around 60 8000)" "$@"
}

masscan_scan() {
    scan_target
    masscan_run -p "$(pick 1-400 1-1024 1-2000)" "$TARGET"
}

masscan_sweep() {
    populate "$(pick 254 600)" "$(pick 0 5 30 90)"
    lab_web 80
    masscan_run "$@" -iL targets
}

masscan_port_sweep() {
    masscan_sweep -p "$(pick "${COMMON_PORTS[@]}" 80,443 22,23,80,8080)"
}

zmap_sweep() {
    populate 511 "$(pick 0 10 50 90)"
    lab_web 80
    act zmap -q -C /dev/null -i eth0 -G "$(gateway_mac)" -S "$SELF" -c 1 -o /dev/null \
        -e "$(between 1 999999)" -r "$(around 200 5000)" "$@" 198.19.128.0/23
}

hping_scan() {
    scan_target
    act hping3 -n --scan "1-$(around 100 1500)" "$(pick -S -S -F -A)" -i "u$(around 500 100000)" \
        "$TARGET"
}

nping_scan() {
    scan_target
    act nping -q $(pick --tcp --udp --tcp-connect) -c 1 -p "20-$(around 120 900)" \
        --rate "$(around 4 500)" "$TARGET"
}

netcat_scan() {
    scan_target
    act nc -nz -w 1 $(pick '' '' -r) "$TARGET" "$(pick 1 20 8000 | awk '{ print $1 "-" $1 + 600 }')"
}

# One script in a loop, or a worm: whole connections to one service on host after host.
banner_sweep() {
    local port
    port=$(pick "${COMMON_PORTS[@]}")
    local silent="tcp:$port dead" closed="tcp:$port closed"
    talk to="$LIVE+4000" sessions=1500 parallel="$(around 2 100)" ramp=0-300 \
        patience="$(pick 300 900 2000 3500)" "$silent" "$silent" "$closed" \
        "$(pick "$silent" "$closed")" "tcp:$port $(pick reset '<20-60' '>40-200 <200-900')"
}

# bot_sweep PROTOCOL FLAGS PORT...: a stateless scanner, as in IoT bots.
bot_sweep() {
    populate 2000 "$(pick 0 0 2 10)"
    emit to="$DEAD+2000" order="$(pick random random sequential)" protocol="$1" type="$2" \
        port="$(pick "${@:3}")" sport="$(pick 1024-65535 "$(between 1024 65535)")" \
        size="$([[ $1 == udp ]] && between 8 400 || echo 0)" count=2000 rate="$(around 1 800)" \
        burst="$(pick 1 1 10 160)" tries="$(pick 1 1 1 2)" pace="$(pick even random)"
}

# Several different datagrams to each address, in the hope that one fits its service.
payload_sweep() {
    local probe
    probe="udp:$(pick 53 123 161 500 1900 5060 "$(between 1024 65000)")"
    talk to="$LIVE+4000" dead="$DEAD+254" sessions=254 parallel="$(around 2 60)" ramp=0-300 \
        gap=0-300 "$probe dead ( }10-90 w0-$(pick 0 1000) )$(pick 2 3 4)"
}

# A home-made scanner: one host's ports, in order or not.
plain_scan() {
    scan_target
    emit $(pick 'protocol=tcp type=2' 'protocol=tcp type=2' "protocol=tcp type=$(pick 0 1 16 41)" \
        "protocol=udp size=$(pick 0 0 8 1-60)") count=800 rate="$(around 3 3000)" \
        $(pick 'port=1 step=1' "port=$(around 20 20000) step=1" port=1-1024 port=1-10000 port=1-65535) \
        sport="$(pick 1024-65535 "$(between 1024 65535)")" burst="$(pick 1 1 10)"
}

rotating_scan() {
    scan_target
    emit from=2001:db8:a:7::1+60000 protocol=tcp type=2 port=1-9000 count=1500 \
        rate="$(around 5 2000)"
}

ping_targets() {
    populate "$(pick 60 126 254 254 254 1022)" "$(pick 0 3 10 25 50 80 100)"
}

nmap_ping() {
    ping_targets
    act "${NMAP[@]}" $SIX -sn $(pick -PE -PE '' "$(by_version -PP -PE)" '-PE --data-length 32') \
        $(nmap_pace) -iL targets
}

fping_sweep() {
    ping_targets
    act fping -qa -r "$(pick 0 0 1 3)" -i "$(pick 1 10 10 25 100 400)" -b "$(pick 56 56 12 32)" \
        -f targets
}

nping_sweep() {
    ping_targets
    act nping -q --icmp -c 1 --rate "$(around 2 400)" $(<targets)
}

ping_loop() {
    ping_targets
    act xargs -a targets -n 1 -P "$(pick 2 4 16 64)" ping -nq -i 0.3 -c "$(pick 1 1 2 3)" \
        -W "$(pick 0.2 1)" -s "$(pick 56 56 32)" >/dev/null
}

masscan_ping() {
    masscan_sweep --ping
}

# Windows tools and worms keep one echo identifier, and some send each probe twice.
emit_ping() {
    ping_targets
    emit to="$DEAD+$(wc -l <targets)" count="$(wc -l <targets)" protocol=icmp \
        type="$(by_version 8 128)" sport="$(pick 1 512 1-65535)" size="$(pick 0 18 32 64)" \
        order="$(pick random sequential)" rate="$(around 1 2000)" tries="$(pick 1 1 2)" \
        burst="$(pick 1 1 16)"
}

scenario portscan syn-scan nmap 10 4,6 25 nmap_syn_scan
scenario portscan connect-scan nmap 6 4,6 25 nmap_scan -sT
scenario portscan fin-scan nmap 3 4,6 20 nmap_scan -sF
scenario portscan null-scan nmap 3 4,6 20 nmap_scan -sN
scenario portscan xmas-scan nmap 3 4,6 20 nmap_scan -sX
scenario portscan ack-scan nmap 4 4,6 20 nmap_scan -sA
scenario portscan maimon-scan nmap 2 4,6 20 nmap_scan -sM
scenario portscan udp-scan nmap 6 4,6 30 nmap_scan -sU
scenario portscan fragmented-scan nmap 2 4 20 nmap_scan -sS -f
scenario portscan decoy-scan nmap 4 4,6 20 nmap_decoy_scan
scenario portscan service-scan nmap 3 4,6 25 nmap_service_scan
scenario portscan slow-scan nmap 2 4,6 90 nmap_slow_scan
scenario portscan horizontal-syn-sweep nmap 5 4,6 25 nmap_sweep -sS 22 80 445 23 22,80,443,3389
scenario portscan horizontal-connect-sweep nmap 3 4,6 25 nmap_sweep -sT 22 445 5900 80,443,8080
scenario portscan horizontal-ack-sweep nmap 2 4,6 20 nmap_sweep -sA 80 443
scenario portscan horizontal-udp-sweep nmap 3 4,6 25 nmap_sweep -sU 53 123 137 161 1900 5060
scenario portscan syn-scan masscan 3 4 12 masscan_scan
scenario portscan horizontal-syn-sweep masscan 3 4 12 masscan_port_sweep
scenario portscan horizontal-syn-sweep zmap 2 4 10 zmap_sweep -p 80
scenario portscan horizontal-udp-sweep zmap 1 4 10 zmap_sweep -M udp -p 1900 --probe-args=text:probe
scenario portscan raw-scan hping3 4 4 20 hping_scan
scenario portscan mixed-scan nping 4 4 20 nping_scan
scenario portscan connect-scan netcat 4 4,6 30 netcat_scan
scenario portscan banner-sweep talk 6 4,6 20 banner_sweep
scenario portscan bot-syn-sweep emit 6 4,6 30 bot_sweep tcp 2 "${COMMON_PORTS[@]}"
scenario portscan bot-udp-sweep emit 4 4,6 30 bot_sweep udp 0 53 123 161 1434 1900 5060
scenario portscan payload-sweep talk 4 4,6 25 payload_sweep
scenario portscan plain-scan emit 12 4,6 25 plain_scan
scenario portscan rotating-source-scan emit 3 6 20 rotating_scan

scenario pingscan icmp-sweep nmap 12 4,6 25 nmap_ping
scenario pingscan icmp-sweep fping 10 4,6 25 fping_sweep
scenario pingscan icmp-sweep nping 4 4 25 nping_sweep
scenario pingscan icmp-sweep ping 7 4,6 25 ping_loop
scenario pingscan icmp-sweep masscan 3 4 12 masscan_ping
scenario pingscan icmp-sweep zmap 2 4 10 zmap_sweep -M icmp_echoscan
scenario pingscan icmp-sweep emit 8 4,6 30 emit_ping
