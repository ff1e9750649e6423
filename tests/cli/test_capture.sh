#!/bin/bash
# The capture reader against libpcap on the public captures, and on compressed and hostile input.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

COPY=$BUILD/tests/tools/capture_copy
SEED=$ROOT/tests/fuzz/seeds/capture/sll.pcap

dump() {
    tcpdump --nano -ttnqxxr - "${@:2}" <"$1" 2>/dev/null
}

every_packet_is_mapped() {
    local file packets ethernet ip
    while IFS=$'\t' read -r file _ _ _ _ _ packets _; do
        read -r ethernet ip _ < <("$COPY" "$DATA/captures/$file" /dev/null)
        equal "$file $packets" "$file $((ethernet + ip))" || return
    done < <(tail -n +2 "$DATA/captures/SOURCES.tsv")
}

filtered_copies_equal_libpcaps() {
    local file
    for file in "$DATA"/captures/formats/*.pcap "$DATA"/captures/formats/*multi*.pcapng; do
        "$COPY" "$file" "$TMP/copy.pcap" 'not tcp' &&
            diff <(dump "$file" 'not tcp') <(dump "$TMP/copy.pcap") || return
    done
}

reads_from_a_pipe() {
    "$1" <"$SEED" | "$COPY" - "$TMP/copy.pcap" && cmp "$SEED" "$TMP/copy.pcap"
}

# endless FILE HEADER RECORD: about 50 MB of one record, compressed.
endless() {
    local copies
    cp "$3" "$TMP/records"
    for ((copies = 1; copies < 2 ** 20; copies *= 2)); do
        cat "$TMP/records" "$TMP/records" >"$TMP/twice" && mv "$TMP/twice" "$TMP/records"
    done
    cat "$2" "$TMP/records" | xz -0 >"$1"
}

if [[ -d $DATA/captures ]]; then
    check "every packet of the public captures is read and mapped" every_packet_is_mapped
    check "filtered copies equal libpcap's, in time and bytes" filtered_copies_equal_libpcaps
else
    skip "the public captures" "no data folder"
fi
for packer in cat gzip xz; do
    check "a capture piped through $packer is read" reads_from_a_pipe $packer
done
endless "$TMP/bomb.xz" <(head -c 24 "$SEED") <(tail -c +25 "$SEED")
check "a compressed bomb is refused" refuses 1 "expands more than" "$COPY" "$TMP/bomb.xz" /dev/null
check "cut-off compressed data is named" refuses 1 "cut off" \
    "$COPY" <(head -c 2000 "$TMP/bomb.xz") /dev/null
check "text is no capture" refuses 1 "not a pcap or pcapng" "$COPY" "$0" /dev/null
check "endless zeros are no capture" refuses 1 "not a pcap or pcapng" "$COPY" /dev/zero /dev/null
check "an empty file is named" refuses 1 "is empty" "$COPY" /dev/null /dev/null
check "a folder is named" refuses 1 "Is a directory" "$COPY" "$TMP" /dev/null
check "a full disk is reported" refuses 1 "No space" "$COPY" "$SEED" /dev/full
