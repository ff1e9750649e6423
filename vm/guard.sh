# shellcheck shell=bash disable=SC2034 # the settings are for the scripts that source this file
# siamgate on the lab's gateway, and ways to see what it lets through. Source this after vm/lab.sh,
# with $BUILD and $SIAMGATE set.

# guard_start [RUN_ARGUMENT...]: starts `siamgate run` and waits until it is attached. Without an
# -i among the arguments it guards `outside`. Sets GUARD_PID, and GUARD_EVE: the file of alerts.
guard_start() {
    local interface=(-i outside)
    [[ " $* " != *" -i "* ]] || interface=()
    GUARD_EVE=$LAB_DIR/eve.json
    : >"$LAB_DIR/siamgate.log"
    # An emulated machine takes seconds to clear tables of the default size.
    printf '%s\n' ${IN_VM:+'[tables]' 'size = small'} >"$LAB_DIR/siamgate.conf"
    export SIAMGATE_STATE_DIR=$LAB_DIR/state
    lab_start gateway siamgate "$SIAMGATE" run --config "$LAB_DIR/siamgate.conf" \
        --eve "$GUARD_EVE" "${interface[@]}" "$@"
    GUARD_PID=$LAB_PID
    lab_until guard_has_started
    grep -q 'siamgate: ready' "$LAB_DIR/siamgate.log" || ! cat "$LAB_DIR/siamgate.log" >&2
}

# Succeeds once the daemon is ready, or has given up.
guard_has_started() {
    grep -q 'siamgate: ready' "$LAB_DIR/siamgate.log" || ! kill -0 "$GUARD_PID" 2>/dev/null
}

# Ends the daemon as a service manager would, and gives its status.
guard_stop() {
    lab_stop "$GUARD_PID"
}

# Kills the daemon outright, as a crash would.
guard_crash() {
    kill -KILL "$(pgrep -P "$GUARD_PID")"
    wait "$GUARD_PID" 2>/dev/null
    return 0
}

# guard COMMAND...: a siamgate command on the gateway.
guard() {
    lab_run gateway "$SIAMGATE" "$@"
}

# guard_alerts [JQ_CONDITION]: the alerts so far, a line each. A line still being written is left out.
guard_alerts() {
    jq -cR "fromjson? | select(.event_type == \"alert\") | select(${1:-true})" "$GUARD_EVE"
}

# The alerts so far, for people.
guard_summary() {
    guard_alerts | jq -r '[.timestamp[11:23], .alert.action,
        (.alert.metadata | .class, .source, .response, .reason | .[0])] | join("  ")'
}

# guard_alerted JQ_CONDITION: succeeds if there is such an alert.
guard_alerted() {
    [[ $(guard_alerts "$1") ]]
}

# guard_attached [INTERFACE]: succeeds if the gateway has an XDP or a tc program there.
guard_attached() {
    lab_run gateway ip link show "${1:-outside}" | grep xdp ||
        lab_run gateway tc filter show dev "${1:-outside}" egress | grep bpf
}

# guard_holds [INTERFACE]: succeeds if it has both.
guard_holds() {
    lab_run gateway ip link show "${1:-outside}" | grep -q xdp &&
        lab_run gateway tc filter show dev "${1:-outside}" egress | grep -q bpf
}

# guard_status NAME: one of the counters of `siamgate status`.
guard_status() {
    guard status --json | jq_true ".counters.$1"
}

# lab_counter HOST NAME in|out MATCH: counts the packets that arrive at a host, or that it sends,
# and that fit an nftables match.
lab_counter() {
    local hook=prerouting
    [[ $3 == in ]] || hook=postrouting
    lab_run "$1" nft -f - <<END
table inet lab {
    counter $2 {}
    chain $2 { type filter hook $hook priority raw; $4 counter name $2; }
}
END
}

# lab_count HOST NAME: the packets counted so far.
lab_count() {
    lab_run "$1" nft list counter inet lab "$2" | grep -oP 'packets \K\d+'
}

# lab_emit HOST SETTING...: sends raw packets between lab addresses; see vm/corpus/emit.c.
lab_emit() {
    lab_run "$1" "$BUILD/vm/corpus/emit" "${@:2}"
}

# hydra pauses this many seconds after each connection, and gives up on a server that takes longer to
# answer, as an emulated one does.
HYDRA_WAIT=1
[[ -z ${IN_VM:-} ]] || HYDRA_WAIT=6

# The command for a flood on the server from forged sources: SYNs to port 80, unless told otherwise.
LAB_FLOOD=("$BUILD/vm/corpus/emit" "from=${FORGED_RANGE%/*}+$((1 << (32 - ${FORGED_RANGE#*/})))"
    "to=$SERVER" protocol=tcp type=2 port=80)

# lab_flood SETTING...: sends that flood; give at least count= and rate=.
lab_flood() {
    lab_run attacker "${LAB_FLOOD[@]}" "$@"
}
