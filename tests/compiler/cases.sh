# shellcheck shell=bash
# Making models with XGBoost, and holding `siamgate compile` to its answers.

# shellcheck source=tests/tap.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

# Each of these changed the file format or its meaning, or is the newest.
# shellcheck disable=SC2034
XGBOOST_VERSIONS=(1.7.6 2.0.3 2.1.4 3.0.5 3.1.3 3.2.0 3.4.2)
export OMP_NUM_THREADS=1

# use_xgboost VERSION: make_case now runs conda-forge's build of it instead of Debian's library.
use_xgboost() {
    local prefix
    prefix=$("$ROOT/scripts/conda-prefix.sh" "libxgboost=$1=cpu*") || return
    mkdir -p "$TMP/$1"
    ln -sf "$prefix/lib/libxgboost.so" "$TMP/$1/libxgboost.so.0"
    XGBOOST_PATH=$TMP/$1:$prefix/lib
}

# make_case MODEL SETTING=VALUE...: also writes MODEL.csv. See tests/tools/xgboost_case.c.
make_case() {
    LD_LIBRARY_PATH=${XGBOOST_PATH:-} "$BUILD/tests/tools/xgboost_case" "$1" "$1.csv" "${@:2}"
}

# features_of MODEL: the columns of MODEL.csv that are the model's input.
features_of() {
    cut -d, -f "1-$(head -n 1 "$1.csv" | tr , '\n' | grep -c '^f')" "$1.csv"
}

# agrees MODEL: the kernel reaches XGBoost's leaves on each row of MODEL.csv, and its margins are
# within 0.001. Only margins over 1,000 may add the printed float32 bound. Leaves $TMP/scored.json,
# and appends the greatest difference to $TMP/differences, unless it is of such large margins.
agrees() {
    features_of "$1" | sed 's/^$/""/' >"$TMP/rows.csv"
    "$SIAMGATE" compile "$1" --score "$TMP/rows.csv" --leaves --json >"$TMP/scored.json" &&
        jq -r --rawfile csv "$1.csv" -f "$ROOT/tests/compiler/agrees.jq" "$TMP/scored.json" \
            >>"$TMP/differences"
}

can_load_bpf() {
    ((EUID == 0))
}
