#!/bin/bash
# train, eval, predict and compare, on made-up flows.
# shellcheck source=tests/tap.sh
source "$(dirname "$0")/../tap.sh"
cd "$TMP" || exit 1

# flows ROWS SEED KIND...: normal rows have about 100 bytes a packet; "odd" ones break only that.
flows() {
    awk -v rows="$1" -v state="$2" -v kinds="${*:3}" '
        function draw(n) { state = state * 16807 % 2147483647; return int(state / 2147483647 * n) }
        BEGIN {
            count = split(kinds, kind)
            print "id,packets,bytes,seconds,proto,site,label"
            for (row = 0; row < rows; row++) {
                label = kind[row % count + 1]
                packets = label == "scan" ? 1 : label == "flood" ? 500 + draw(500) : 5 + draw(90)
                bytes = (label == "odd" ? 5 + (packets + 40) % 90 : packets) * (95 + draw(10))
                seconds = draw(9) + 12 * (label == "scan")
                printf "%d,%d,%d,%d.%02d,%s,s%d,%s\n", row, packets, bytes, seconds, draw(100),
                    draw(2) ? "tcp" : "udp", draw(6), label
            }
        }'
}
flows 800 1 normal normal scan flood >train.csv
flows 400 2 normal normal scan flood >test.csv

train() { "$SIAMGATE" train --threads 1 "$@"; }
# holds FILTER COMMAND...: the command's JSON satisfies the filter.
holds() { "${@:2}" --json >result.json && { jq_true "$1" result.json || ! cat result.json; }; }
same_predictions() { "$SIAMGATE" predict xgboost "$1" | cmp - expected.csv; }

learns() {
    train train.csv --method "$1" -o "$1" &&
        holds '.multiclass.accuracy > 0.9 and .binary.auc > 0.95' "$SIAMGATE" eval "$1" test.csv
}
for method in siamgate xgboost rf rbf svm bagged-rbf bagged-svm rbf-svm; do
    check "$method learns, and its saved model works" learns $method
done

"$SIAMGATE" predict xgboost test.csv >expected.csv
check "predict gives a header and a line a row" equal "row,class,score 401 400,flood" \
    "$(head -n 1 expected.csv) $(wc -l <expected.csv) $(tail -n 1 expected.csv | cut -d, -f1,2)"
check "predict needs no label, and matches columns by name" same_predictions \
    <(awk -F, -v OFS=, '{ print $6, $5, $4, $3, $2 }' test.csv)
check "a spreadsheet's semicolons, commas, title, case and CRLF change nothing" same_predictions \
    <(printf '\xef\xbb\xbfFlows;;;;;;\r\n\r\n' && tr ',.[:lower:]' ';,[:upper:]' <test.csv | sed 's/$/\r/')
for packer in gzip xz; do
    check "$packer changes nothing" same_predictions <($packer <test.csv)
done
check "an unseen category is no error" holds '.binary.accuracy > 0.95' \
    "$SIAMGATE" eval xgboost <(sed s/udp/sctp/ test.csv)
check "a bad cell names its line and column" refuses 1 "line 7, column 'packets': '1O'" \
    "$SIAMGATE" predict xgboost <(sed -E '7s/,[0-9]+/,1O/' test.csv)
check "a missing column is named" refuses 1 "no column 'bytes'" \
    "$SIAMGATE" predict xgboost <(cut -d, -f1,2,4- test.csv)
check "a cut archive is refused" refuses 1 "complete file" \
    "$SIAMGATE" eval xgboost <(xz <test.csv | head -c 2000)
check "a compressed bomb is refused" refuses 1 "expands more than" \
    "$SIAMGATE" eval xgboost <({ head -n 1 test.csv && yes "$(printf '%9999s' '')" | head -c 20M; } | gzip)
check "an endless line is refused" refuses 1 "longer than" \
    "$SIAMGATE" eval xgboost <(tr '\0' x </dev/zero)
check "UTF-16 is named" refuses 1 "UTF-16" "$SIAMGATE" eval xgboost <(iconv -t UTF-16 test.csv)
check "a table of one class is refused" refuses 1 "both normal rows and attacks" \
    train <(flows 20 1 normal) -o none
check "an unknown method is wrong usage" refuses 2 "choose from siamgate" train train.csv --method x -o none
check "so is a setting out of bounds" refuses 2 "depth takes a whole number" \
    train train.csv --method rf --set depth=99 -o none

records() {
    train train.csv --method rf --set trees=7 --seed 9 -o recorded &&
        holds ".seed == 9 and .settings.trees == 7 and (.data.left_out | has(\"id\")) and
            .data.sha256 == \"$(sha256sum <train.csv | cut -c-64)\"" "$SIAMGATE" eval recorded test.csv
}
check "a model records its data, seed, settings and what was left out" records
check "a second label under any name is left out" holds '.data.left_out | has("verdict")' \
    train <(sed '1s/$/,verdict/; s/normal$/&,fine/; s/scan$/&,recon/; s/flood$/&,dos/' train.csv) \
    --method xgboost -o leak
repeats() { train train.csv -o again && diff -r siamgate again; }
check "one seed gives one model" repeats
check "--test-split holds rows out" holds '.rows == 200 and .data.training_rows == 600' \
    train train.csv --method xgboost --test-split 25%
check "--folds tests each row once" holds '.rows == 800 and (.folds | length) == 3' \
    train train.csv --method xgboost --folds 3 --group site
check "more folds than groups are refused" refuses 1 "too few different rows or groups" \
    train train.csv --method xgboost --folds 7 --group site
check "a dozen rows are enough for the default" holds '.binary.accuracy > 0.7' \
    train <(flows 12 1 normal flood) --folds 3

finds_new_attacks() {
    train <(flows 4000 3 normal normal normal flood) --false-alarms 3% -o budget &&
        holds '.binary.recall > 0.8 and .binary.false_alarm_rate < 0.05' \
            "$SIAMGATE" eval budget <(flows 4000 4 normal odd)
}
check "siamgate finds an unseen kind of attack within its budget" finds_new_attacks
check "which xgboost misses" holds '.binary.recall < 0.1' "$SIAMGATE" eval xgboost <(flows 400 4 normal odd)

stays_text() {
    sed 's/scan/=<b>x/' train.csv >hostile.csv
    train hostile.csv --method xgboost --test-split 0.2 -o hostile --report page.html &&
        ! grep '<b>x' page.html && grep -q '&#60;b&#62;x' page.html &&
        grep -q 'ROC' page.html && grep -q 'Training loss' page.html &&
        "$SIAMGATE" predict hostile test.csv >hostile.out && grep -q "^3,'=<b>x," hostile.out
}
check "the report has its charts, and labels stay text there and in CSV" stays_text
check "compare ranks a crippled method last" holds '.methods[1].name == "rbf" and .quade.p < 0.05' \
    "$SIAMGATE" compare train.csv --threads 1 --methods rbf,xgboost --set centres=2
check "compare ranks given scores" holds '[.methods[].name] == ["b", "c", "a"]' \
    "$SIAMGATE" compare --scores <(printf 'set,a,b,c\nx,1,3,2\ny,1,5,2\nz,2,4,1\n')

scores_refused() { refuses 1 "$1" "$SIAMGATE" compare --scores <(printf '%b' "$2"); }
check "scores without a header are refused" scores_refused "names the methods" 'x,.9,.8\ny,.9,.7\nz,.8,.6\n'
check "and without names of data sets" scores_refused "names the data sets" 'a,b,c\n.9,.8,.7\n.9,.7,.6\n'

spares() {
    cp "$1" original && refuses 2 "$1 exists" "$SIAMGATE" "${@:2}" --report "$1" && cmp original "$1"
}
check "a report does not overwrite the table of train" spares train.csv train train.csv -o none
check "nor that of eval" spares test.csv eval xgboost test.csv
check "nor the model" spares xgboost/manifest.json eval xgboost test.csv
check "nor the one that is being made" refuses 2 information train train.csv -o new --report new/trees.json
install -Dm 644 -t live "$ROOT"/models/default/*
check "a table's model does not replace a gateway's" refuses 1 "holds a live model" train train.csv -o live

# relabel NORMAL ATTACK FILE
relabel() { sed -E "2,\$ { s/normal$/$1/; t; s/[a-z]+$/$2/ }" "$3"; }
# tests_well NORMAL ATTACK [EVAL_ARGUMENT...]
tests_well() {
    holds '.binary.accuracy > 0.95 and .binary.tp > 150 and .binary.tn > 150' \
        "$SIAMGATE" eval relabelled <(relabel "$1" "$2" test.csv) "${@:3}"
}
train <(relabel 1.0 0.0 train.csv) --normal 1.0 --binary --method xgboost -o relabelled 2>/dev/null >&2
check "eval remembers which label is normal" tests_well 1 0
check "and still knows the usual words" tests_well benign 0
train <(relabel 0 1 train.csv) --method xgboost -o relabelled 2>/dev/null >&2
check "eval --normal overrules the model's classes" tests_well 1 0 --normal 1
check "a missing label is refused in any spelling" refuses 1 "label is empty" \
    train <(relabel normal NaN train.csv) -o none
check "unless it is named as normal" holds '.binary.accuracy > 0.95' \
    train <(relabel NaN attack train.csv) --normal NaN --method xgboost --test-split 0.2
long=$(printf 'Атака%.0s' {1..40})
check "labels keep their letters, ignore case, and stay apart however long" \
    holds '.multiclass.classes | length == 3 and has("Bénin") and (keys[1] | startswith("Атака"))' \
    train <(sed "2s/normal/Bénin/; s/normal/BÉNIN/; s/scan/${long}1/; s/flood/${long}2/; 3,9s/BÉNIN/Bénin/" train.csv) \
    --normal bénin --method xgboost --test-split 0.2
one_missing_category() {
    train <(sed '2s/..p,/NaN,/; 3s/..p,/?,/; 4s/..p,/,/' train.csv) --method xgboost -o gaps 2>&1 |
        grep "'proto' as 3 categories"
}
check "cells without a value form one category" one_missing_category

published() { holds "$2" train "$DATA/tables/$1" --method xgboost --set rounds=2 --test-split 0.2; }
if [[ -d $DATA/tables ]]; then
    check "NSL-KDD as ARFF" published nsl-kdd/KDDTest+.arff.xz '.data.layout == "NSL-KDD" and .rows == 4509'
    check "CICIDS2017" published cicids2017/multiclass_sample.csv.xz '.multiclass.classes["Web Attack - XSS"].rows == 20'
    check "CIDDS-001" published cidds-001/external_week1_sample_4500.csv.xz '.data.left_out | has("Src_IP_Addr")'
else
    skip "the published tables" "no data folder"
fi
