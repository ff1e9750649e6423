#!/bin/bash
# Usage: run.sh RESULTS_FOLDER [small]
# Runs experiments.sh and prints Markdown tables: our median and range, and the published figure in
# brackets. A result that this build has already produced is not made again.
#   ONLY=REGEX  runs only experiments with such a name; the others show their last result
#   CORPUS=DIR  the lab's captures, from `make corpus`
#   THREADS=N   for training
# "small" is a check that everything runs and learns: one seed, and few rows and folds.
set -euo pipefail
shopt -s inherit_errexit

results=$1 small=${2:-}
SMALL_ROWS=800
LIVE_ROWS_A_CAPTURE=20
# Far below any working method, and above one that has learned nothing.
SMALL_LEAST_AUC=0.6
build=$(sha256sum <"$SIAMGATE")
columns=0 cells=0 files=()

if [[ ! -d $DATA/tables ]]; then
    echo "skipped: there is no $DATA/tables; docs/papers.md says where to get the data"
    exit 0
fi
mkdir -p "$results"

# table_path NAME: the file, compressed or not.
table_path() {
    local path
    for path in "$DATA/tables/$1"{,.xz,.gz,.zip} "$results/$1"; do
        [[ -f $path ]] && echo "$path" && return
    done
    return 1
}

# live_table NAME: exports the live features of the public captures, and of the lab's if they have
# been recorded. A few rows stand for each capture, and numbers are logarithms, as for the daemon's nets.
live_table() {
    local list lists=()
    for list in "$DATA/captures/labels.tsv" "${CORPUS:-}/labels.tsv"; do
        [[ ! -f $list ]] || lists+=("$list")
    done
    [[ ${#lists[@]} != 0 && live =~ ${ONLY:-.} ]] || return 0
    "$SIAMGATE" features --captures "${lists[@]}" | awk -F, -v OFS=, -v most="$LIVE_ROWS_A_CAPTURE" '
        BEGIN { srand(1) }
        NR == 1 { print; next }
        {
            slot = seen[$2]++ < most ? seen[$2] - 1 : int(rand() * seen[$2])
            if (slot >= most) next
            for (i = 4; i < NF; i++) $i = log(1 + $i)
            if (seen[$2] <= most) place[$2, slot] = ++count
            rows[place[$2, slot]] = $0
        }
        END { for (i = 1; i <= count; i++) print rows[i] }' >"$results/$1"
}

end_row() {
    ((cells)) || return 0
    for (( ; cells <= columns; cells++)); do printf ' - |'; done
    echo
    cells=0
}

# section TITLE COLUMN...
section() {
    end_row
    columns=$(($# - 1))
    printf '\n### %s\n\n| |' "$1"
    printf ' %s |' "${@:2}"
    printf '\n|---|'
    printf -- '---|%.0s' "${@:2}"
    echo
}

stem_of() { echo "$results/${1//[ ,]/_}"; }

# again TITLE NAME: starts a row that shows an experiment's results.
again() {
    end_row
    mapfile -t files < <(compgen -G "$(stem_of "$2").[0-9].json")
    printf '| %s |' "$1"
    cells=1
}

# measure TRAIN TEST OPTION...: prints the results as JSON.
measure() {
    local train=$1 test=$2 options=("${@:3}" ${THREADS:+--threads "$THREADS"})
    if [[ -n ${WITHOUT:-} ]]; then
        xz -dcf "$train" | grep -Ev "$WITHOUT" >"$results/filtered.csv"
        train=$results/filtered.csv
    fi
    if [[ $small ]]; then
        options+=(--sample "$SMALL_ROWS")
        [[ $* != *--folds* ]] || options+=(--folds 2)
        [[ ! $* =~ method\ [a-z-]*(ids|dnn|cnn) ]] || options+=(--set epochs=4 --set batch=32)
    fi
    if [[ $test == - ]]; then
        "$SIAMGATE" train "$train" "${options[@]}" --json
    else
        "$SIAMGATE" train "$train" "${options[@]}" -o "$results/model" --json >"$results/training"
        "$SIAMGATE" eval "$results/model" "$test" --json | jq -s add "$results/training" -
    fi
}

# experiment NAME SEEDS TRAIN TEST|- OPTION...: runs it if need be, and starts its row.
# WITHOUT=REGEX leaves matching lines of the table out.
experiment() {
    local name=$1 seeds=$2 train test=- seed file
    [[ ! $small ]] || seeds=1
    if ! train=$(table_path "$3") || { [[ $4 != - ]] && ! test=$(table_path "$4"); }; then
        echo "skipped $name: a table is missing under $DATA/tables ($3, $4)" >&2
        seeds=0
    fi
    [[ $name =~ ${ONLY:-.} ]] || seeds=0
    for ((seed = 1; seed <= seeds; seed++)); do
        file=$(stem_of "$name").$seed.json
        [[ -f $file.made && $(<"$file.made") == "$build $*" ]] && continue
        echo "== $name, seed $seed" >&2
        measure "$train" "$test" "${@:5}" --seed $seed >"$file.part" </dev/null
        if [[ $small ]] && ! jq -en "input | .binary.auc > $SMALL_LEAST_AUC" "$file.part" >/dev/null; then
            echo "$name has learned nothing; see $file.part" >&2
            exit 1
        fi
        mv "$file.part" "$file"
        echo "$build $*" >"$file.made"
    done
    again "$name" "$name"
}

# cell PATH PUBLISHED SCALE DIGITS UNIT
cell() {
    jq -n "inputs | $1 | numbers * $3" "${files[@]}" </dev/null | sort -g |
        awk -v published="$2" -v number="%.$4f" -v unit="$5" '
            { values[NR] = $1 }
            END {
                printf NR ? " " number "%s" : " -", values[int((NR + 1) / 2)], unit
                if (NR > 1) printf " (" number "-" number ")", values[1], values[NR]
                if (published != "-") printf " [%s%s]", published, unit
                printf " |"
            }'
    ((++cells))
}

# percent PATH [PUBLISHED], and the others likewise
percent() { cell "$1" "${2:--}" 100 1 %; }
amount() { cell "$1" "${2:--}" 1 2 ""; }
fraction() { cell "$1" "${2:--}" 1 3 ""; }

# Progress goes to standard error meanwhile, so the tables come in one piece at the end.
tables=$(
    # shellcheck source=tests/papers/experiments.sh
    source "$(dirname "$0")/experiments.sh"
    end_row
)
tee "$results/tables.md" <<<"$tables"
