#!/bin/bash
# The generator of the benign day, on its first minutes, read back by tcpdump.
# shellcheck source=tests/tap.sh
source "$(dirname "$0")/../tap.sh"

generate() {
    "$BUILD/tests/tools/benign_day" "$1" "$2" 0.1 2>"$TMP/summary"
}

read_back() {
    tcpdump -n -tt -r - "$@" <"$TMP/day.pcap" 2>/dev/null
}

is_seeded() {
    generate "$TMP/again.pcap" 1 && cmp "$TMP/day.pcap" "$TMP/again.pcap" &&
        generate "$TMP/other.pcap" 2 && ! cmp -s "$TMP/day.pcap" "$TMP/other.pcap"
}

is_in_order() {
    read_back | cut -d ' ' -f 1 | LC_ALL=C sort -c
}

has_sound_headers() {
    ! read_back -v | grep -E 'bad cksum|bad opt|bad hdr|bad length|truncated-ip'
}

# Each handshake that completes acknowledges the very SYN-ACK that was sent.
has_true_handshakes() {
    read_back -S tcp | awk '
        $7 == "[S.]," { expected[$5 $3 ":"] = ($9 + 1) % 2 ^ 32 }
        $7 == "[.]," && $8 == "ack" {
            key = $3 ":" $5
            if (key in expected) { seen++; wrong += $9 + 0 != expected[key]; delete expected[key] }
        }
        END { print seen " handshakes, " wrong " wrong"; exit !(seen > 500 && !wrong) }'
}

generate "$TMP/day.pcap" 1
packets=$(awk 'END { print $(NF - 1) }' "$TMP/summary")
check "the capture holds the packets that the summary counts" \
    equal "$packets packets" "$(read_back --count)"
check "standard output gets the same packets" \
    equal "$(read_back | cksum)" "$(generate - 1 | tcpdump -n -tt -r - 2>/dev/null | cksum)"
check "a seed gives one day, and another seed another" is_seeded
check "packets are in order of time" is_in_order
check "headers are sound" has_sound_headers
check "handshakes have true sequence numbers" has_true_handshakes
check "more than a day is refused" refuses 2 'from 0 to 24' "$BUILD/tests/tools/benign_day" - 1 25
