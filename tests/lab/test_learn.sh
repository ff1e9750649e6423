#!/bin/bash
# `learn -i` on the gateway, while a client browses and an attacker scans.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=vm/lab.sh
. "$ROOT/vm/lab.sh"

learns_from_an_interface() {
    lab_up && lab_web 80 || return
    lab_start gateway learn "$SIAMGATE" learn -i outside -o "$TMP/site" --seconds 8
    lab_until grep -q listening "$LAB_DIR/learn.log" &&
        lab_run client curl -fsS -o /dev/null "http://$SERVER/100k" &&
        lab_run attacker nmap -n -Pn -sS -p 1-300 "$SERVER" &&
        lab_until grep -q "portscan from $ATTACKER" "$LAB_DIR/learn.log" &&
        grep 'NOT learned' "$LAB_DIR/learn.log" && [[ -s $TMP/site/manifest.json ]]
}

if lab_available; then
    check "learn listens on an interface, and sets the scan aside" learns_from_an_interface
else
    skip "learn on an interface" "the lab needs root"
fi
