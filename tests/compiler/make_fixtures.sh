#!/bin/bash
# Makes tests/compiler/fixtures again, with each version of XGBoost. Run by `make compiler-fixtures`.
set -euo pipefail
# shellcheck source=tests/compiler/cases.sh
source "$(dirname "$0")/cases.sh"
cd "$ROOT/tests/compiler/fixtures"

seed=0
fixture() {
    make_case "$version-$1" seed=$((++seed)) features=4 samples=200 probes=24 "${@:2}"
}

for version in "${XGBOOST_VERSIONS[@]}"; do
    use_xgboost "$version"
    fixture dart.json objective=binary:logistic booster=dart rate_drop=0.5 one_drop=1 \
        tree_method=hist categorical=3 max_depth=2
    fixture classes.ubj objective=multi:softprob num_class=3 rounds=1 num_parallel_tree=2 \
        subsample=0.7 max_depth=2
    fixture pruned.json objective=reg:tweedie scale=40 tree_method=exact gamma=3 max_depth=4 rounds=2
    fixture lopsided.ubj scale=1e7 tree_method=hist grow_policy=lossguide max_depth=0 \
        max_leaves=24 rounds=2
done
fixture expectiles.json objective=reg:expectileerror 'expectile_alpha=[0.2,0.5,0.8]' max_depth=1 rounds=1
fixture extreme-base.json objective=binary:logistic base_score=1e-9 max_depth=1 rounds=1

mkdir -p refused
version=refused/$version
fixture linear.json booster=gblinear probes=0
fixture vector-leaves.ubj targets=2 multi_strategy=multi_output_tree max_depth=1 rounds=1 probes=0
