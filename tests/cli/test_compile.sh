#!/bin/bash
# `siamgate compile`: the C that it writes, that C in the kernel, and what it refuses.
# shellcheck source=tests/compiler/cases.sh
source "$(dirname "$0")/../compiler/cases.sh"

FIXTURES=$ROOT/tests/compiler/fixtures
MODEL=$FIXTURES/3.4.2-dart.json
cd "$TMP" || exit 1

compile() {
    "$SIAMGATE" compile "$@"
}

# edited FILTER: the path of $MODEL as a jq filter changes it.
edited() {
    jq "$1" "$MODEL" >edited.json && echo edited.json
}

summarises() {
    compile "$MODEL" -o model.c >summary || return
    grep -E '^trees +3,' summary && grep -E '^nodes +[0-9]' summary &&
        grep '^table size' summary && grep '^rounding error' summary
}

builds_without_warnings() {
    compile "$MODEL" -o first.c --name first && compile "$FIXTURES/1.7.6-classes.ubj" -o - >second.c &&
        cat first.c second.c >both.c &&
        clang -target bpf -O2 -g -Wall -Wextra -Werror -nostdinc -c both.c &&
        gcc -O1 -Wall -Wextra -Werror -c both.c
}

names_stay_text() {
    compile "$(edited '.learner.feature_names = ["a b", "a-b", "*/ #error\n", "model_"]')" -o names.c &&
        grep 'model_feature_a_b_1 = 1' names.c && clang -fsyntax-only names.c
}

# refuses_model PATTERN MODEL [OPTION...]
refuses_model() {
    cp model.c kept.c && refuses 1 "$1" compile "${@:2}" -o kept.c && cmp model.c kept.c
}

keeps_rounds() {
    equal 2 "$(compile "$(edited '.learner.attributes.best_iteration = "1"')" --rounds best \
        -o best.c --json | jq .trees)" &&
        compile edited.json -o best.c 2>&1 | grep "using all 3 rounds"
}

check "prints trees, nodes, table size and the error bound" summarises
check "two models build together, for BPF and the host, without warnings" builds_without_warnings
check "feature names cannot become code" names_stay_text
check "--rounds best stops where early stopping did" keeps_rounds
check "refuses a linear booster" refuses_model "linear booster" "$FIXTURES"/refused/*-linear.json
check "refuses vector leaves" refuses_model "vector leaves" "$FIXTURES"/refused/*-vector-leaves.ubj
check "refuses too many features" refuses_model "limit of 65536" \
    "$(edited '.learner.learner_model_param.num_feature = "70000" | .learner.feature_names = []')"
check "refuses margins past 64 bits" refuses_model "scale the labels" \
    "$(edited '.learner.gradient_booster.model.weight_drop[0] = 1e30')"
check "refuses a file that is no model" refuses_model "not a valid XGBoost model" "$MODEL.csv"
check "refuses more rounds than there are" refuses_model "only 3 rounds" "$MODEL" --rounds 4
check "will not overwrite the model" refuses 2 "" compile edited.json -o ./edited.json
check "nor another" refuses 2 "edited.json exists" compile -o edited.json "$MODEL"
check "wants something to do" refuses 2 "" compile "$MODEL"

features_of "$MODEL" >plain.csv
printf 'a,b,c\n1,2,3\n' >narrow.csv
printf 'a,b,c,d\n1,2,3,4\n1,2,x,4\n' >text.csv
printf '5,2,3,4\n1,2,3,4\n' >headless.csv
check "names a wrong number of columns" refuses_model "3 columns.*4 features" "$MODEL" --score narrow.csv
check "names a cell that is no number" refuses_model "line 3, column 'c'" "$MODEL" --score text.csv
check "does not take a row for the header" refuses_model "add a header" "$MODEL" --score headless.csv
check "names a missing column" refuses_model "no column 'e'" \
    "$(edited '.learner.feature_names = ["b", "a", "c", "e"]')" --score text.csv
check "names a missing clang" refuses_model "install clang" "$MODEL" --score plain.csv --clang ./none

if ! can_load_bpf; then
    skip "scoring in the kernel" "needs root"
    exit
fi

example_loads() {
    compile "$MODEL" -o model.c || return
    # shellcheck disable=SC2016
    sed -n '/^```c$/,/^```$/{/```/!p}' "$ROOT/docs/compiler.md" >filter.c
    grep '^clang ' "$ROOT/docs/compiler.md" | bash -e || return
    head -c 64 /dev/zero >frame
    mkdir bpffs
    unshare --mount sh -ec 'mount -t bpf bpf bpffs; /usr/sbin/bpftool prog load filter.o bpffs/filter
        /usr/sbin/bpftool prog run pinned bpffs/filter data_in frame' | grep 'Return value: 2'
}

prints_a_line_a_row() {
    local model=$FIXTURES/3.4.2-classes.ubj
    compile "$model" --score <(features_of "$model") >margins || return
    tail -n +2 "$model.csv" | cut -d, -f5-7 | paste -d, - margins |
        awk -F, 'NF != 6 || ($1 - $4) ^ 2 + ($2 - $5) ^ 2 + ($3 - $6) ^ 2 > 1e-10 { exit 1 }'
}

# scores_the_same MODEL ROWS
scores_the_same() {
    [[ -e expected ]] || compile "$MODEL" --score plain.csv >expected
    compile "$1" --score "$2" | diff expected -
}

# As XGBoost 3.4 saves a data frame's categories: three words for f1, three ports for f2.
with_categories() {
    edited '.learner.gradient_booster.model.cats.enc = [{offsets: [], values: []},
        {offsets: [0, 4, 7, 10], values: ("icmptcpudp" | explode)},
        {type: 15, values: [22, 80, 443]}, {offsets: [0, 9], values: [65]}]'
}

categories_have_names() {
    awk -F, -v OFS=, 'BEGIN { split("icmp,tcp,udp", name) }
        $2 ~ /^[012]$/ { $2 = name[$2 + 1] } { print }' plain.csv | tee words.csv | grep udp &&
        scores_the_same "$(with_categories)" words.csv 2>notes && grep "'f2' is read as codes" notes &&
        compile edited.json -o words.c && grep 'model_f1_udp = 2' words.c && grep 'model_f2_80 = 1' words.c
}

scores_without_trees() {
    equal 0 "$(compile "$(edited '.learner.learner_model_param.base_score = "[5E-1]" |
        .learner.gradient_booster.model |= . + {trees: [], tree_info: [], weight_drop: [],
            gbtree_model_param: {num_trees: "0"}}')" --score plain.csv | sort -u)"
}

# wide_model_agrees ENCODING DEPTH CHANCE: more features and trees than one test run takes, and so
# many nodes that they are written as bytes.
wide_model_agrees() {
    make_case wide.json rounds=421 max_depth="$2" split_chance="$3" features=300 probes=5 &&
        agrees wide.json && equal "$1" "$(jq -r .encoding scored.json)" &&
        compile wide.json -o - | grep -F '.bytes ='
}

check "the manual's example builds, loads and passes a frame" example_loads
check "prints each row's margins on a line" prints_a_line_a_row
{ printf '\xef\xbb\xbf' && sed 's/,/;/g; s/\./,/g; s/$/\r/' plain.csv; } >excel.csv
check "reads rows as a European Excel saves them" scores_the_same "$MODEL" excel.csv
awk '{ print (NR > 1 ? NR : "") "," $0 }' plain.csv >pandas.csv
check "reads rows after pandas' index" scores_the_same "$MODEL" pandas.csv
awk -F, -v OFS=, '{ print $4, "label", $2, $3, $1 }' plain.csv >shuffled.csv
check "finds columns by the model's names" scores_the_same \
    "$(edited '.learner.feature_names = ["F0", "f1", "f2", "f3"]')" shuffled.csv
check "categories go by their names, in rows and in C" categories_have_names
check "a model without trees gives its base margin" scores_without_trees
check "a wide, shallow model agrees with XGBoost" wide_model_agrees padded 6 0.9
check "a wide, deep model agrees with XGBoost" wide_model_agrees linked 14 0.6
# The unit tests hold the reader to every fixture. Emulated, clang takes seconds for each.
for model in "$FIXTURES"/*.{json,ubj}; do
    [[ -n ${IN_VM:-} && $model != */3.4.2-[dl]* ]] && continue
    check "$(basename "$model") agrees with XGBoost" agrees "$model"
done
