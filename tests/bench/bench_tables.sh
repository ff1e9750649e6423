#!/bin/bash
# The whole `predict` process against pandas with XGBoost on the same trees, in wall time and with
# all processors open to both; and the memory that training on a million rows takes.
# shellcheck source=tests/bench/harness.sh
source "$(dirname "$0")/harness.sh"
KDD=$DATA/tables/nsl-kdd

if [[ ! -f $KDD/KDDTrain+.txt.xz ]]; then
    bench_skip "tables" "no $KDD"
    exit
fi
xz -dc "$KDD/KDDTest+.txt.xz" >"$TMP/small.csv"
xz -dc "$KDD/KDDTrain+.txt.xz" >"$TMP/train.csv"
for _ in {1..8}; do cat "$TMP/train.csv"; done >"$TMP/million.csv"

# measured FORMAT OUTPUT COMMAND...: one of GNU time's figures.
measured() {
    /usr/bin/time -f "$1" -o "$TMP/measured" "${@:3}" >"$2" 2>"$TMP/log" || { cat "$TMP/log" >&2 && return 1; }
    cat "$TMP/measured"
}

# The peak comes with the first round, when the rows have been binned.
training_megabytes() {
    local kilobytes
    kilobytes=$(measured %M /dev/null "$SIAMGATE" train "$TMP/million.csv" --method xgboost \
        --set rounds=5 -o "$TMP/large") && echo $((kilobytes / 1000))
}
BENCH_ROUNDS=1 bench_run "train xgboost on a million rows, peak memory" MB lower 2000 training_megabytes

if ! prefix=$("$ROOT/scripts/conda-prefix.sh" pandas 'py-xgboost=3.*=cpu*'); then
    bench_skip "predict" "pandas and XGBoost cannot be installed"
    exit
fi
"$SIAMGATE" train "$TMP/train.csv" --method xgboost -o "$TMP/model" >/dev/null 2>&1 || exit 1

ours() { measured %e "$TMP/ours.csv" "$SIAMGATE" predict "$TMP/model" "$table"; }
peer() {
    measured %e "$TMP/peer.csv" "$prefix/bin/python" "$ROOT/tests/bench/pandas_predict.py" \
        "$TMP/model" "$table"
}
for case in "small:22,544" "million:a million"; do
    table=$TMP/${case%:*}.csv
    bench_run "predict, whole process, ${case#*:} rows" s lower 2 ours "pandas + XGBoost" peer
    cmp <(cut -d, -f1,2 "$TMP/ours.csv") <(cut -d, -f1,2 "$TMP/peer.csv") || exit 1
done
