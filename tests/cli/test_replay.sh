#!/bin/bash
# `replay` on a generated scan beside a client's session, and on the public samples of formats.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

SCANNER=198.18.0.66 PACKETS=2018
cd "$TMP" || exit 1
for start in 1000 1004 9000; do
    "$BUILD/tests/tools/small_scan" $start.pcap $start || exit 1
done

# gives JQ_CONDITION ARGUMENT...: the JSON summary meets the condition, whatever the exit status.
gives() {
    "$SIAMGATE" replay --json "${@:2}" | tee /dev/stderr | jq -en "input | $1"
}

packets_in() {
    tcpdump -nr - "${@:2}" <"$1" 2>/dev/null | wc -l
}

outputs_agree() {
    install -m 644 /dev/null dropped.pcap
    "$SIAMGATE" replay 1000.pcap --json --eve eve.json --dropped dropped.pcap >summary.json &&
        equal "$(jq .dropped summary.json)" "$(packets_in dropped.pcap "src $SCANNER")" &&
        equal 0 "$(packets_in dropped.pcap "not src $SCANNER")" &&
        equal "$(jq '.attacks[0].alerts' summary.json)" \
            "$(jq -s 'map(.alert.metadata.count[0] | tonumber) | add' eve.json)" &&
        jq -es 'length < 5 and .[-1].alert.action == "blocked"' eve.json &&
        equal '600 0' "$(stat -c %a dropped.pcap) $(($(stat -c 0%a eve.json) & 7))"
}

reads_well() {
    "$SIAMGATE" replay 1000.pcap >summary.txt && cat summary.txt &&
        grep -q "Port scan from $SCANNER to 198.19.0.10" summary.txt &&
        grep -q 'source blocked for 10 min' summary.txt && grep -q 'of 2,018 packets' summary.txt
}

report_escapes_names() {
    cp 1000.pcap '<script>.pcap'
    "$SIAMGATE" replay '<script>.pcap' --report report.html &&
        grep -c "<td>$SCANNER</td>" report.html && ! grep -E '<script|https?:' report.html
}

pipes_in_and_out() {
    cp eve.json twice.json
    gzip <1000.pcap | "$SIAMGATE" replay - --eve - >>twice.json && cat eve.json eve.json | cmp - twice.json &&
        "$SIAMGATE" replay 1000.pcap --dropped - | tcpdump -nxr - | cmp - <(tcpdump -nxr - <dropped.pcap)
}

# The recorder on the other side of a pipe ends at the same Ctrl-C.
interruption_keeps_the_results() {
    local pid
    mkfifo live
    "$SIAMGATE" replay - --json --eve live.json <live >summary.json &
    pid=$!
    {
        cat 1000.pcap
        until [[ -s live.json ]] || ! kill -0 $pid; do sleep 0.05; done
        kill -INT $pid
    } >live
    wait $pid
    equal 1 $? && jq -en 'input | .attacks != [] and (.captures[0].error | test("interrupted"))' summary.json
}

cut_off_is_reported() {
    head -c -5 1000.pcap >cut.pcap
    refuses 1 "cut.pcap: the capture is cut off after $((PACKETS - 1)) packets" \
        "$SIAMGATE" replay cut.pcap && gives ".packets == $PACKETS - 1 and .dropped > 900" cut.pcap
}

missing_capture_spares_the_outputs() {
    local before
    before=$(cat report.html)
    refuses 1 "cannot read none.pcap" "$SIAMGATE" replay none.pcap --report report.html --eve unborn.json &&
        equal "$before" "$("$SIAMGATE" replay none.pcap 2>/dev/null; cat report.html)" && [[ ! -e unborn.json ]]
}

missing_capture_spares_the_log() {
    cp eve.json kept.json &&
        refuses 1 "cannot read none.pcap" "$SIAMGATE" replay none.pcap --eve eve.json && cmp kept.json eve.json
}

input_is_never_overwritten() {
    ln -s 1000.pcap alias.pcap
    refuses 2 information "$SIAMGATE" replay 1000.pcap --dropped alias.pcap &&
        equal $PACKETS "$(packets_in 1000.pcap)"
}

# As when a pattern follows the option, and the output's name was forgotten.
other_files_are_never_overwritten() {
    local option file
    cp 1004.pcap recorded.pcap && cp eve.json gateway.json && printf '<!DOCTYPE html>\n<p>' >index.html
    for option in --eve --dropped --report; do
        for file in recorded.pcap allow.conf gateway.json index.html; do
            cp $file original &&
                refuses 2 "$file exists" "$SIAMGATE" replay $option $file 1000.pcap && cmp original $file || return
        done
    done
}

every_format_is_read() {
    local file packets
    while IFS=$'\t' read -r file _ _ _ _ _ packets _; do
        "$SIAMGATE" replay --json "$DATA/captures/$file" >summary.json &&
            equal "$file $packets" "$file $(jq .packets summary.json)" || return
    done < <(grep ^formats/ "$DATA/captures/SOURCES.tsv")
}

check "a scan is named and stopped" gives ".packets == $PACKETS and .dropped > 900 and
    (.attacks | map([.class, .source])) == [[\"portscan\", \"$SCANNER\"]] and
    ([.passed_by_reason[], .dropped_by_reason[]] | add) == .packets" 1000.pcap
check "the summary, the log and the dropped packets agree, and are private" outputs_agree
check "the summary says who, why and what" reads_well
check "the report is self-contained and escapes names" report_escapes_names
check "a compressed pipe gives the same alerts and packets" pipes_in_and_out
check "--home judges what arrives" gives '.dropped > 900' 1000.pcap --home 198.19.0.0/16,2001:db8::/32
check "--home does not judge what leaves" gives '.dropped == 0' 1000.pcap --home $SCANNER
printf '[lists]\r\nallow = %s\r\n' $SCANNER >allow.conf
check "--config brings the allowlist" gives '.dropped == 0 and .passed_by_reason.allowlist == 1000' \
    1000.pcap --config allow.conf
check "flow records can be turned on" jq -es 'any(.dest_port == 443 and .flow.pkts_toclient == 9)' \
    <("$SIAMGATE" replay 1000.pcap --set log.flow_records=yes --eve - 2>/dev/null)
check "a block carries over into the next file" gives '.captures[1].dropped == 1000' 1000.pcap 1004.pcap
check "a block expires in the capture's time" gives '.captures[1].dropped < 1000' 1000.pcap 9000.pcap
check "an earlier file starts afresh" gives '.captures[0].dropped == .captures[1].dropped and
    (.attacks | length) == 2' 1004.pcap 1000.pcap
check "time that jumps back is played on, and noted" \
    gives '(.warnings[0] | test("back in time")) and .seconds > 7 and .seconds < 8' \
    <(cat 9000.pcap && tail -c +25 1000.pcap)
check "a capture without packets is fine" gives '.packets == 0' <(head -c 24 1000.pcap) --report empty.html
check "a cut-off capture is reported up to the cut" cut_off_is_reported
check "an interrupted replay keeps its results" interruption_keeps_the_results
check "a missing capture is one line, and spares the outputs" missing_capture_spares_the_outputs
check "one bad capture does not stop the next" gives ".packets == $PACKETS" none.pcap 1000.pcap
check "an unknown link type is no clean result" refuses 1 "link type 220" "$SIAMGATE" replay \
    <(head -c 20 1000.pcap && printf '\334\0\0\0' && tail -c +25 1000.pcap)
check "a capture is never overwritten" input_is_never_overwritten
check "nor is any other file" other_files_are_never_overwritten
check "but an earlier report is" gives '.dropped > 900' 1000.pcap --report report.html
if setfattr -n user.trial original; then
    check "and the other outputs" gives '.dropped > 900' 1000.pcap --eve eve.json --dropped dropped.pcap
    check "a missing capture spares an earlier log" missing_capture_spares_the_log
else
    skip "earlier logs and captures are replaced" "no extended attributes here"
fi
check "two outputs cannot share a new file" refuses 2 information "$SIAMGATE" replay 1000.pcap --eve new --report ./new
check "a class that the model lacks is refused" refuses 1 "no class 'worm'" \
    "$SIAMGATE" replay 1000.pcap --set 'class worm.action=alert'
check "a bad network is wrong usage" refuses 2 information "$SIAMGATE" replay 1000.pcap --home 10.0.0.0/33
check "a missing model is named" refuses 1 nowhere "$SIAMGATE" replay 1000.pcap --model nowhere
check "a full disk is reported" refuses 1 "No space" "$SIAMGATE" replay 1000.pcap --eve /dev/full
if [[ -d $DATA/captures ]]; then
    check "every sample of a format is read" every_format_is_read
else
    skip "every sample of a format is read" "no data folder"
fi
