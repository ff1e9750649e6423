#!/bin/bash
# Trains seeded random models with each version of XGBoost, and scores them in the kernel.
# Settings: MODELS (200) and FIRST_SEED (1).
# shellcheck source=tests/compiler/cases.sh
source "$(dirname "$0")/cases.sh"

# pick SETTING VALUE...: adds the setting with one of the values, which is left in $picked.
pick() {
    state=$(((state * 1103515245 + 12345) % 2147483648))
    picked=${*:2+(state >> 12) % ($# - 1):1}
    recipe+=("$1=$picked")
}

pick_objective() {
    local objectives=(binary:logistic binary:logistic binary:logitraw binary:hinge multi:softprob
        multi:softprob multi:softmax reg:squarederror reg:squarederror reg:squaredlogerror
        reg:logistic reg:pseudohubererror reg:absoluteerror reg:gamma reg:tweedie count:poisson
        survival:cox survival:aft rank:pairwise rank:ndcg rank:map)
    [[ $1 == 1.* ]] || objectives+=(reg:quantileerror)
    [[ $1 == @([12].*|3.[0-3].*) ]] || objectives+=(reg:expectileerror)
    pick objective "${objectives[@]}"
    case $picked in
    multi:*) pick num_class 2 3 7 ;;
    reg:squarederror) pick scale 1e-6 1 50 1e6 1e12 && pick targets 1 1 3 ;;
    reg:quantileerror) pick quantile_alpha 0.3 '[0.1,0.9]' ;;
    reg:expectileerror) pick expectile_alpha 0.3 '[0.1,0.5,0.9]' ;;
    binary:logistic) pick targets 1 1 2 && ((state & 4096)) && pick base_score 0.001 0.3 0.9999 ;;
    reg:gamma | reg:tweedie | count:poisson) pick scale 1 30 ;;
    esac
}

pick_recipe() {
    state=$(($2 * 7919)) recipe=("seed=$2")
    pick_objective "$1"
    pick features 1 3 8 8 20
    pick rounds 1 2 5 9 20
    pick min_child_weight 0 1
    pick booster gbtree gbtree dart
    [[ $picked == dart ]] && pick rate_drop 0.2 0.7 && pick normalize_type tree forest
    # These objectives set their leaves afterwards, and XGBoost does not do that for forests.
    [[ ${recipe[1]} =~ absolute|quantile ]] || pick num_parallel_tree 1 1 1 3
    pick tree_method hist hist approx exact
    if [[ $picked == exact ]]; then
        pick gamma 0 0.1 1 && pick max_depth 1 3 6 12
        return
    fi
    pick categorical 0 0 1 3
    pick grow_policy depthwise lossguide
    if [[ $picked == lossguide ]]; then
        pick max_depth 0 && pick max_leaves 5 100
    else
        pick max_depth 1 3 6 12
    fi
}

random_model_agrees() {
    local formats=(json ubj)
    local model=$TMP/model.${formats[seed % 2]}
    make_case "$model" "${recipe[@]}" probes=120 && agrees "$model"
}

if ! can_load_bpf; then
    skip "random models" "needs root"
    exit
fi
first=${FIRST_SEED:-1}
for index in "${!XGBOOST_VERSIONS[@]}"; do
    version=${XGBOOST_VERSIONS[index]}
    if ! use_xgboost "$version"; then
        skip "XGBoost $version" "not available; Debian's library takes its models"
        XGBOOST_PATH='' version=1.7
    fi
    for ((seed = first + index; seed < first + ${MODELS:-200}; seed += ${#XGBOOST_VERSIONS[@]})); do
        pick_recipe "$version" "$seed"
        check "XGBoost $version: ${recipe[*]}" random_model_agrees
    done
done
echo "# the greatest difference, large regression values apart: $(sort -g "$TMP/differences" | tail -n 1)"
