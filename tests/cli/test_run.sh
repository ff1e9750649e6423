#!/bin/bash
# `run --check`, and the commands' usage. Nothing here attaches, or needs root.
# shellcheck source=tests/tap.sh
source "$(dirname "$0")/../tap.sh"
export SIAMGATE_RUN_DIR=$TMP/run

checked() {
    printf '%b' "$1" >"$TMP/test.conf"
    "$SIAMGATE" run --check --config "$TMP/test.conf" "${@:2}"
}

flags_and_lists_count() {
    printf '192.0.2.1\r\n192.0.2.0/24\r\n' | gzip >"$TMP/list.gz"
    checked '[lists]\nblock_file = list.gz\n[interfaces]\noutside = a' --block -i b c:inside |
        grep 'mode block, interfaces 2, allowed 0, blocked 2'
}

check "the example is valid" "$SIAMGATE" run --check --config "$ROOT/etc/siamgate.conf"
check "flags override the file, and list files lie beside it" flags_and_lists_count
check "a mistake names its line and the fix" \
    refuses 1 "test.conf line 2: .*did you mean 'cascade'" checked '[policy]\ncascde = paper'
check "a class that the model lacks is refused" \
    refuses 1 "no class 'portscn'" checked '[class portscn]\naction = alert'
check "a missing model is refused" refuses 1 'cannot open the model' checked '' --model "$TMP/none"
check "a bad role is wrong usage" refuses 2 . checked '' -i a:left
check "a bad address is wrong usage" refuses 2 . "$SIAMGATE" block 192.0.2.300
check "so is a bad time" refuses 2 . "$SIAMGATE" block 192.0.2.1 --for soon
check "without a daemon, status says how to start one" refuses 1 'siamgate run' "$SIAMGATE" status
