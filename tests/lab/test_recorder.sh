#!/bin/bash
# The corpus recorder, on two short scenarios that need none of its extra packages.
# shellcheck source=tests/tap.sh
source "$(dirname "$0")/../tap.sh"
# shellcheck source=vm/lab.sh
source "$ROOT/vm/lab.sh"

if ! lab_available; then
    skip "the corpus recorder" "needs root"
    exit
fi

SWEEP=pingscan/icmp-sweep-emit-01 BROWSER=benign/game-server-browser-talk-01

record() {
    BUILD=$BUILD "$ROOT/vm/corpus/record.sh" "$TMP/corpus" "$SWEEP|$BROWSER"
}

count() {
    tcpdump -nr "$TMP/corpus/$1.pcap" --count "$2" 2>/dev/null | cut -d ' ' -f 1
}

filter_picks_the_probes() {
    local filter probes
    filter=$(grep "^$SWEEP" "$TMP/corpus/labels.tsv" | cut -f 3)
    probes=$(count $SWEEP 'icmp[icmptype] = icmp-echo')
    ((probes > 0)) && equal "$probes" "$(count $SWEEP "$filter")"
}

keeps_what_it_has() {
    local before
    before=$(cksum "$TMP"/corpus/*/*.pcap "$TMP/corpus/labels.tsv")
    record && equal "$before" "$(cksum "$TMP"/corpus/*/*.pcap "$TMP/corpus/labels.tsv")"
}

# The first datagram is lost, so the answer to it must not be sent.
client_speaks_first() {
    lab_up || return
    lab_run server nft 'add table ip lab
        add chain ip lab input { type filter hook input priority 0; }
        add rule ip lab input udp length 18 drop'
    lab_capture gateway outside "$TMP/first.pcap" -c 1 src host "$SERVER" and udp
    lab_run client "$BUILD/vm/corpus/talk" server="/proc/${lab_holder[server]}/ns/net" \
        from="$CLIENT" to="$SERVER" sessions=1 'udp:5060 }10 {11 >20 <21' && wait "$LAB_PID" &&
        tcpdump -nr "$TMP/first.pcap" 'udp[4:2] = 29' | grep .
}

check "it records" record
check "each capture has its row" equal \
    "file class group $BROWSER.pcap benign lab/talk $SWEEP.pcap pingscan lab/emit" \
    "$(cut -f 1,2,5 "$TMP/corpus/labels.tsv" | xargs)"
check "an attack's filter picks its probes and nothing else" filter_picks_the_probes
check "scripted servers answer" test "$(count $BROWSER "udp and dst host $CLIENT")" -gt 0
check "a scripted server never starts a flow" client_speaks_first
check "a second run keeps the captures" keeps_what_it_has
