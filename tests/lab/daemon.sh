# shellcheck shell=bash
# What the daemon's lab tests share. It builds the lab, or ends the test as skipped.
# shellcheck source=tests/tap.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
# shellcheck source=vm/lab.sh
source "$ROOT/vm/lab.sh"
# shellcheck source=vm/guard.sh
source "$ROOT/vm/guard.sh"

if ! lab_available; then
    skip "${0##*/}" "needs root"
    exit
fi
lab_up || exit
CONFIG=$LAB_DIR/test.conf
: >"$CONFIG"

# start [RUN_ARGUMENT...]: a blocking daemon with small tables, configured by $CONFIG.
start() {
    guard_start --config "$CONFIG" --set tables.size=small --block "$@"
}

# status_is JQ_CONDITION
status_is() {
    guard status --json | jq_true "$1" >/dev/null
}

# says PATTERN COMMAND...: the siamgate command succeeds, and prints a match.
says() {
    guard "${@:2}" >"$TMP/said" 2>&1 || ! cat "$TMP/said" || return
    grep -E -- "$1" "$TMP/said" || ! cat "$TMP/said"
}

# passes HOST: the host reaches the server.
passes() {
    lab_run "$1" ping -qnc 1 -W "$LAB_PATIENCE" "$SERVER"
}

# is_cut HOST: a connection to a service that it has never used is not even refused.
is_cut() {
    lab_run "$1" curl -s --connect-timeout 0.1 "http://$SERVER:9/"
    equal 28 $?
}

is_refused() {
    ! is_cut "$1"
}

supervisor_pid() {
    pgrep -P "$GUARD_PID"
}

worker_pid() {
    pgrep -P "$(supervisor_pid)"
}

# The ids of the programs on the outside interface, a line each.
programs() {
    lab_run gateway ip link show outside | grep -oP 'prog/xdp id \K\d+'
    lab_run gateway tc filter show dev outside egress | grep -oP ' id \K\d+'
}

# Scans the server from the attacker until it is blocked.
provoke_block() {
    lab_until scan_is_blocked
}

scan_is_blocked() {
    lab_run attacker nmap -n -Pn -sS -T5 --max-retries 0 --min-rate 2000 --max-rtt-timeout 50ms \
        -p 1-200 "$SERVER" >/dev/null
    guard blocks --json | jq_true \
        ".blocks[] | select(.source == \"$ATTACKER\" and .class == \"portscan\")"
}
