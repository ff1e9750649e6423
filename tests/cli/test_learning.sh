#!/bin/bash
# Training on captures, eval, features and learn, on generated traffic.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

SCANNER=198.18.0.66
FILTER="src host $SCANNER"
cd "$TMP" || exit
for run in 1 2; do
    "$BUILD/tests/tools/small_scan" "scan$run.pcap" $((run * 1000))
    "$BUILD/tests/tools/benign_day" "site$run.pcap" "$run" 0.05 2>/dev/null
done

# labels FILE ROW...: each row has its cells separated by '|'.
labels() {
    local file=$1
    shift
    printf '%s\n' 'file|class|filter|kind|group' "$@" | tr '|' '\t' >"$file"
}
labels all.tsv "scan1.pcap|portscan|$FILTER|syn|a" "site1.pcap|benign|||a" \
    "scan2.pcap|portscan|$FILTER|syn|b" "site2.pcap|benign|||b"

# first_class MODEL CAPTURE
first_class() {
    "$SIAMGATE" replay --model "$1" "$2" --eve - | jq -rs '.[0].alert.metadata.class[0] // "none"'
}

a_trained_model_names_the_scan() {
    "$SIAMGATE" train --captures all.tsv -o model && equal portscan "$(first_class model scan1.pcap)"
}

the_seed_decides() {
    "$SIAMGATE" train --captures all.tsv -o again && diff -r model again &&
        "$SIAMGATE" train --captures all.tsv -o other --seed 2 && ! diff -rq model other
}

eval_counts_rightly() {
    "$SIAMGATE" eval model --captures all.tsv --json --report eval.html | jq_true '
        (.attacks[0] | .class == "portscan" and .captures == 2 and .named == 2) and
        .benign.captures == 2 and .benign.dropped == 0' && grep -q 'Attack captures' eval.html
}

folds_compare_the_stages() {
    "$SIAMGATE" train --captures all.tsv --folds 2 --json |
        jq_true '[.stages[].detector] | length == 4 and .[3] == "rate thresholds"'
}

a_spreadsheets_list_reads_the_same() {
    printf '\xef\xbb\xbfGroup;Class;File;Filter\r\n\r\na;PortScan;scan1.pcap;"%s"\r\na;Normal;site1.pcap\r\n' \
        "$FILTER" >saved.csv
    "$SIAMGATE" eval shipped --captures saved.csv --json |
        jq_true '.attacks[0].class == "portscan" and .attacks[0].named == 1 and .benign.captures == 1'
}

features_label_only_the_attack() {
    labels scan.tsv "scan1.pcap|portscan|$FILTER|=kind|a"
    "$SIAMGATE" features --captures scan.tsv >rows.csv &&
        equal "a,scan1.pcap,'=kind,portscan" "$(tail -n +2 rows.csv | awk -F, -v OFS=, '{ print $1, $2, $3, $NF }' | sort -u)" &&
        equal 1001 "$("$SIAMGATE" features scan1.pcap | awk -F, -v OFS=, 'NR > 1 { print $3, $4, $6 }' | sort -u | wc -l)"
}

an_attack_does_not_become_normal() {
    "$SIAMGATE" learn site1.pcap scan1.pcap -o site --json |
        jq_true ".not_learned | any(.source == \"$SCANNER\")" &&
        equal portscan "$(first_class site scan2.pcap)"
}

even_if_trusted_the_scan_is_accounted_for() {
    "$SIAMGATE" learn scan1.pcap --normal $SCANNER -o trusting --json | jq -en --arg source $SCANNER 'input |
        .not_learned == [] and (.learned + .not_told_apart | any(.source == $source))'
}

# A model that alerts on the least doubt stands in for one on a site that is foreign to it.
false_alerts_are_learned_away() {
    cp -r "$ROOT/models/default" jumpy && chmod -R go-w jumpy &&
        jq '.info.classes[].levels[].alert = -10' "$ROOT/models/default/manifest.json" >jumpy/manifest.json &&
        "$BUILD/tests/tools/benign_day" busy.pcap 3 1 &&
        "$SIAMGATE" learn busy.pcap --model jumpy -o calm | grep 'now NORMAL' || return
    local before after
    before=$("$SIAMGATE" replay --model jumpy busy.pcap --eve - | wc -l)
    after=$("$SIAMGATE" replay --model calm busy.pcap --eve - | wc -l)
    echo "alerts: $before before, $after after"
    ((2 * after < before)) && equal portscan "$(first_class calm scan1.pcap)"
}

a_class_is_taught_from_one_example() {
    labels new.tsv "scan1.pcap|audit|$FILTER"
    "$SIAMGATE" train --captures new.tsv --model shipped -o taught &&
        "$SIAMGATE" replay --model taught scan2.pcap --eve - | jq -es 'any(.alert.metadata.class == ["audit"])' &&
        equal none "$(first_class taught site2.pcap)"
}

# bad_list PATTERN ROW...
bad_list() {
    labels bad.tsv "${@:2}"
    refuses 1 "$1" "$SIAMGATE" train --captures bad.tsv -o bad && [[ ! -e bad ]]
}

check "a model trained on captures names the scan" a_trained_model_names_the_scan
check "the same seed gives the same model" the_seed_decides
check "eval counts attacks and benign captures" eval_counts_rightly
check "--folds compares the stages with a threshold rule" folds_compare_the_stages
check "a list as a spreadsheet saves it reads the same" a_spreadsheets_list_reads_the_same
check "features labels only the attack's flows" features_label_only_the_attack
check "learn does not make an attack normal" an_attack_does_not_become_normal
check "learn --normal takes it on, and says what came of it" even_if_trusted_the_scan_is_accounted_for
check "learn removes a site's false alerts, and scans are still caught" false_alerts_are_learned_away
check "a new class is taught from one capture" a_class_is_taught_from_one_example
check "a missing capture names its line" bad_list 'line 2.*none.pcap' 'none.pcap|benign'
check "a bad filter names its line" bad_list 'line 3' 'site1.pcap|benign' 'scan1.pcap|dos|src hots 1'
check "a bad class name is refused" bad_list 'cannot name a class' 'scan1.pcap|port scan'
check "benign captures alone are refused" bad_list 'no attack rows' 'site1.pcap|benign'
check "learn names a missing interface" refuses 1 'cannot listen on nosuch0' "$SIAMGATE" learn -i nosuch0 -o bad

if [[ -r $DATA/captures/labels.tsv ]]; then
    check "the shipped model drops nothing in the public benign captures, and names the attacks" \
        jq_true '.benign.blocked_or_dropped == 0 and (.attacks[-1] | .named >= 0.9 * .captures)' \
        <("$SIAMGATE" eval shipped --captures "$DATA/captures/labels.tsv" --json 2>/dev/null)
else
    skip "the shipped model on the public captures" "no data folder"
fi
check "a misspelt filter column is refused" refuses 1 "none named 'filter'" \
    "$SIAMGATE" features --captures <(printf 'file,class,filters\n%s,portscan,tcp\n' "$PWD/scan1.pcap")
