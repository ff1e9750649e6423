#!/bin/bash
# When `run` cannot start, it says why and what to do in one line, and leaves nothing attached.
# shellcheck source=tests/lab/scenes.sh
source "$(dirname "$0")/scenes.sh"

# refuses_cleanly PATTERN COMMAND...
refuses_cleanly() {
    refuses 1 "$1.*; ." lab_run gateway timeout "$LAB_PATIENCE" "${@:2}" &&
        equal 1 "$(wc -l <"$TMP/refusal.log")" &&
        fails guard_attached outside && fails guard_attached inside
}

# damaged_model FILE COMMAND...: a copy of the shipped model, with the command applied to one file.
damaged_model() {
    rm -rf "$LAB_DIR/model"
    cp -r "$ROOT/models/default" "$LAB_DIR/model" && chmod -R go-w "$LAB_DIR/model" &&
        "${@:2}" "$LAB_DIR/model/$1"
}

scene_refusals() {
    local run=("$LAB_DIR/siamgate" run --block --config "$LAB_DIR/empty.conf" --state-dir "$LAB_DIR/state")
    # The checkout may lie where only its owner can go.
    cp "$SIAMGATE" "$LAB_DIR/siamgate" && touch "$LAB_DIR/empty.conf" || return

    check "a missing interface" refuses_cleanly nosuch0 "${run[@]}" -i nosuch0
    check "a missing interface after a good one" refuses_cleanly nosuch0 "${run[@]}" -i outside -i nosuch0
    lab_ip gateway <<<"link add bridge0 type bridge" || return
    check "an interface that fails after another was attached" refuses_cleanly bridge0 \
        "${run[@]}" -i outside -i bridge0 --set interfaces.xdp_mode=native
    check "an ordinary user" refuses_cleanly '(root|CAP_)' \
        setpriv --reuid 4000 --regid 4000 --clear-groups "${run[@]}" -i outside
    check "root without CAP_NET_ADMIN" refuses_cleanly '(root|CAP_)' \
        setpriv --bounding-set -net_admin "${run[@]}" -i outside
    check "root without CAP_BPF and CAP_SYS_ADMIN" refuses_cleanly '(root|CAP_)' \
        setpriv --bounding-set -bpf,-sys_admin "${run[@]}" -i outside
    check "a log that cannot be opened" refuses_cleanly eve.json \
        "${run[@]}" -i outside --eve "$LAB_DIR/empty.conf/eve.json"

    run+=(-i outside --model "$LAB_DIR/model")
    check "a missing model" refuses_cleanly model "${run[@]}"
    damaged_model trees.json truncate -s 1000 || return
    check "a model that is cut off" refuses_cleanly trees.json "${run[@]}"
    damaged_model trees.json sed -i 's/1/2/' || return
    check "a model with a changed digit" refuses_cleanly trees.json "${run[@]}"
    damaged_model manifest.json rm || return
    check "a model without its manifest" refuses_cleanly manifest "${run[@]}"
    check "traffic flows after all that" fetches "$CLIENT"
}

play_scenes "$@"
