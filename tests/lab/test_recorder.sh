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

check "it records" record
check "each capture has its row" equal \
    "file class group $BROWSER.pcap benign lab/talk $SWEEP.pcap pingscan lab/emit" \
    "$(cut -f 1,2,5 "$TMP/corpus/labels.tsv" | xargs)"
check "an attack's filter picks its probes and nothing else" filter_picks_the_probes
check "scripted servers answer" test "$(count $BROWSER "udp and dst host $CLIENT")" -gt 0
check "a second run keeps the captures" keeps_what_it_has
