#!/bin/bash
# recipe.sh train: rebuilds models/default from the public captures and the lab corpus.
# recipe.sh check: prints the figures of the model card.
set -euo pipefail
cd "$(dirname "$0")/.."

siamgate=$BUILD/siamgate
public=$DATA/captures/labels.tsv
by_tool=("$CORPUS"/{,second/}labels.tsv)
by_run=("$CORPUS"/{,second/}labels-by-run.tsv)

if [[ ! -r $public ]]; then
    echo "$public is missing; set DATA= to the folder that holds captures/" >&2
    exit 1
fi

# The lab's two scripted generators play over a hundred unrelated scenarios. Leaving one of them out
# leaves out most kinds of benign traffic at once, which the shipped model is never without. For its
# levels, their captures are dealt into four groups by the number of the run.
for i in "${!by_tool[@]}"; do
    awk -F '\t' -v OFS='\t' '$5 == "lab/talk" || $5 == "lab/emit" {
        run = $1; sub(/\.pcap$/, "", run); sub(/.*-/, "", run)
        $5 = "lab/scripted-" (run + length($4)) % 4
    } 1' "${by_tool[i]}" >"${by_run[i]}"
done

# Of the many mistakes, those in public captures are shown, and the benign captures that lose packets.
section() {
    printf '\n== %s\n' "$1"
    shift
    "$siamgate" "$@" | awk '
        NR == FNR { public[$1]; next }
        !mistakes || $1 in public || $2 == "benign" && $NF > 0
        /^Mistakes/ { mistakes = 1 }' "$public" -
}

case ${1:-} in
train)
    "$siamgate" train --captures "$public" "${by_run[@]}" -o models/default
    ;;
check)
    section "Origins and real tools left out" train --captures "$public" "${by_run[@]}" --folds 4
    section "The scripted generators left out whole too" train --captures "$public" "${by_tool[@]}" --folds 4
    section "Kinds of attack left out" train --captures "$public" "${by_run[@]}" --folds 4 --by-kind
    section "The shipped model on all of these captures" eval shipped --captures "$public" "${by_run[@]}"
    "$BUILD/tests/tools/benign_day" - "${DAY_SEED:-7}" 2>/dev/null | section "A benign day" replay -
    ;;
*)
    echo "usage: $0 train|check" >&2
    exit 2
    ;;
esac
