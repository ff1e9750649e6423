#!/bin/bash
# Large models must verify, agree with XGBoost, and be compiled and loaded within 30 s.
# `check_large.sh prepare` only makes the models, so that an emulated machine need not.
# shellcheck source=tests/compiler/cases.sh
source "$(dirname "$0")/cases.sh"

MAX_SECONDS=30
folder=$BUILD/large-models

# name, trees, depth, and each node's chance of being a split
shapes=("1000x8 1000 8 1" "100x16 100 16 0.85")
# An emulated CPU is ten times slower. There the times are only printed, and TEST_ALL_SHAPES=1 asks
# for these too.
if [[ -z ${IN_VM:-} || -n ${TEST_ALL_SHAPES:-} ]]; then
    shapes+=("10x4 10 4 1" "100x6 100 6 1" "10000x4 10000 4 1" "20x1000 20 1000 0.2")
fi

prepare() {
    local model=$folder/$1.json
    [[ $model.csv -nt $BUILD/tests/tools/xgboost_case ]] && return
    make_case "$model" rounds="$2" max_depth="$3" split_chance="$4" features=40 probes=30
}

loads_in_time() {
    local start=$SECONDS
    agrees "$folder/$1.json" || return
    jq -r --arg seconds $((SECONDS - start)) \
        '"# \(.trees) trees of depth \(.depth): \(.nodes) nodes, \(.encoding), \(.table_bytes) bytes, " +
         "\(.verified_instructions) verifier instructions, \($seconds) s"' \
        "$TMP/scored.json" >"$TMP/figures"
    [[ -n ${IN_VM:-} ]] || ((SECONDS - start <= MAX_SECONDS))
}

mkdir -p "$folder"
for shape in "${shapes[@]}"; do
    read -r name trees depth chance <<<"$shape"
    prepare "$name" "$trees" "$depth" "$chance" || exit 1
    if [[ ${1:-} == prepare ]]; then
        continue
    elif can_load_bpf; then
        : >"$TMP/figures"
        check "$trees trees of depth $depth on Linux $(uname -r)" loads_in_time "$name"
        cat "$TMP/figures"
    else
        skip "$trees trees of depth $depth" "needs root"
    fi
done
