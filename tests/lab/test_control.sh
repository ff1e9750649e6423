#!/bin/bash
# The commands, against a running daemon.
# shellcheck source=tests/lab/daemon.sh
source "$(dirname "$0")/daemon.sh"

GROUP=$(id -gn daemon)
start --set daemon.group="$GROUP" || exit

worker_has_no_rights() {
    local task
    for task in /proc/"$(worker_pid)"/task/*/status; do
        grep -E '^(Cap|Uid|Gid|NoNewPrivs)' "$task"
        equal 5 "$(grep -cE '^Cap...:\s0+$' "$task")" && grep -q 'NoNewPrivs:\s1' "$task" &&
            ! grep -E '^[UG]id:.*\s0\b' "$task" || return
    done
}

# as USER COMMAND...: with a copy of the program that others may run.
as() {
    install -m 755 "$SIAMGATE" "$LAB_DIR/siamgate"
    lab_run gateway setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups \
        "$LAB_DIR/siamgate" "${@:2}"
}

evictions_are_shown() {
    says '^Evicted +0 blocks, 0 hosts' status &&
        status_is '.blocks_evicted == 0 and .evidence_evicted == 0 and .counters.records_evicted == 0'
}

manual_block_drops() {
    passes attacker && says "^Blocked $ATTACKER for 10 min" block "$ATTACKER" --for 10m \
        --comment 'a test' && is_cut attacker && passes client &&
        says "^$ATTACKER +everything +manual +(10|9) min.* [1-9]  a test" blocks &&
        status_is '.counters.dropped == .packets.manual_block and .blocks.manual == 1'
}

allowlist_wins() {
    guard allow 198.18.0.64/28 && passes attacker && says ': allowed' explain "$ATTACKER" &&
        says '^198.18.0.64/28' allow && guard allow --remove 198.18.0.64/28 && is_cut attacker
}

pause_stops_drops() {
    guard pause && passes attacker && says 'Mode +paused' status && guard resume && is_cut attacker
}

unblock_names_what_remains() {
    guard block 198.18.0.64/30 && says '198.18.0.64/30 is still blocked' unblock "$ATTACKER" &&
        is_cut attacker && says 'Lifted 1 block,' unblock --all && passes attacker
}

scan_is_explained_and_pardoned() {
    provoke_block && is_cut attacker && says "^$ATTACKER: blocked" explain "$ATTACKER" &&
        grep 'Evidence of portscan' "$TMP/said" &&
        lab_until guard_alerted '.in_iface == "outside" and .alert.action == "blocked"' &&
        says 'Lifted [1-9]' unblock "$ATTACKER" && lab_until is_refused attacker &&
        says ': not blocked' explain "$ATTACKER"
}

short_entry_spares_a_lasting_one() {
    guard allow "$CLIENT" --comment office && says 'longer entry' allow "$CLIENT" --for 1s &&
        says "^$CLIENT +# office" allow && guard allow --remove "$CLIENT"
}

network_is_partly_blocked() {
    guard block "$ATTACKER" && says ': partly blocked' explain 198.18.0.0/24 && guard unblock --all
}

# configure TEXT
configure() {
    printf '%b' "$1" >"$CONFIG" && guard reload
}

blocks_follow_a_reload() {
    provoke_block && is_cut attacker && configure "[lists]\nshared = $ATTACKER\n" &&
        says "^$ATTACKER +rate limit" blocks && lab_until is_refused attacker &&
        configure '[policy]\naction = alert\n' && status_is '.blocks.automatic == 0' &&
        guard unblock --all && configure ''
}

only_force_beats_later_protection() {
    guard block "$CLIENT" && is_cut client && configure "[lists]\nprotect = $CLIENT\n" && passes client &&
        says 'not in force' blocks && refuses 1 'unblock it first' guard block "$CLIENT" --force --for 1h &&
        guard block "$CLIENT" --force && is_cut client &&
        guard_stop && start --set daemon.group="$GROUP" && is_cut client && guard unblock --all && configure ''
}

# is_protected ADDRESS
is_protected() {
    guard explain --json "$1" | jq_true .lists.protected
}

is_not_protected() {
    ! is_protected "$1"
}

protection_follows_the_network() {
    echo "nameserver 198.18.0.53" >"$LAB_DIR/resolv.conf"
    is_protected "$GATEWAY6" && is_not_protected "$CLIENT" &&
        lab_run gateway mkdir /run/dnsmasq &&
        lab_run gateway cp "$LAB_DIR/resolv.conf" /run/dnsmasq &&
        lab_ip gateway <<<"address add 198.18.0.2/24 dev outside
route add default via $CLIENT table 9
route add default table 9 nexthop via $CLIENT6 nexthop via $ATTACKER6" &&
        lab_until is_protected "$ATTACKER6" && lab_until is_protected "$CLIENT" &&
        lab_until is_protected 198.18.0.2 && lab_until is_protected 198.18.0.53 &&
        refuses 1 'protected.*--force' guard block "$CLIENT" &&
        says "$CLIENT is protected" block 198.18.0.8/29 && passes client &&
        lab_ip gateway <<<"route del default via $CLIENT table 9" &&
        lab_until is_not_protected "$CLIENT" && is_cut client && guard unblock --all
}

reload_applies_lists() {
    printf '%s\n' 198.18.0.0/24 "$CLIENT" >"$LAB_DIR/block.list"
    printf '[lists]\nblock_file = block.list\nprotect = 198.18.0.8/29\n[tables]\nflows = 4k\n' >"$CONFIG"
    printf '[interfaces]\nxdp_mode = generic\n' >>"$CONFIG"
    says 'tables., xdp_mode takes effect only with a restart' reload && is_cut attacker && passes client
}

bad_config_is_refused() {
    printf '[policy]\nmod = alert\n' >"$CONFIG"
    refuses 1 "old settings stay: .*line 2.*did you mean 'mode'" guard reload && is_cut attacker &&
        status_is '.reloads.refused == 1 and (.warnings[0] | contains("line 2"))'
}

bad_model_is_refused() {
    local digest
    digest=$(guard status --json | jq .model.digest)
    install -Dm 644 -t "$LAB_DIR/model" "$ROOT"/models/default/*
    echo damage >>"$LAB_DIR/model/trees.json"
    printf '[policy]\nmodel = model\n' >"$CONFIG"
    refuses 1 'old settings stay: model' guard reload && is_cut attacker &&
        status_is ".model.digest == $digest" &&
        cp "$ROOT/models/default/trees.json" "$LAB_DIR/model" && chmod 700 "$LAB_DIR/model" &&
        guard reload && status_is '.model.name | endswith("/model")' && passes attacker
}

hangup_reopens_the_log() {
    printf '[log]\nstats_interval = 1s\n' >"$CONFIG"
    mv "$GUARD_EVE" "$GUARD_EVE.1" && kill -HUP "$(supervisor_pid)" &&
        lab_until grep -qs '"stats"' "$GUARD_EVE" && equal 640 "$(stat -c %a "$GUARD_EVE")"
}

entries_survive_a_restart() {
    guard block 198.18.0.64/27 --for 1h --comment 'kept  as typed' && guard allow "$CLIENT6" &&
        guard_stop && ! guard_attached outside && passes attacker && start && is_cut attacker &&
        says '(1 h|59 min).*kept  as typed' blocks && says "^$CLIENT6" allow &&
        equal 600 "$(stat -c %a "$SIAMGATE_STATE_DIR/blocked")" && guard unblock --all
}

long_unblock_lifts_automatic_blocks() {
    { seq -f '198.18.200.%g' 199 && echo 255.255.255.0 && echo "$ATTACKER"; } >"$LAB_DIR/pardon.list"
    provoke_block && says 'Blocked 201 entries' block --file "$LAB_DIR/pardon.list" &&
        says 'Lifted 202 blocks' unblock --file "$LAB_DIR/pardon.list" && lab_until is_refused attacker
}

large_list_loads() {
    awk 'BEGIN { printf "\357\273\277# title\r\n"
        for (i = 0; i < 499999; i++) printf "2001:db8:d:%x::%x ; note\r\n", i / 999, i % 999 }' \
        >"$LAB_DIR/block.list"
    echo "$ATTACKER" >>"$LAB_DIR/block.list"
    printf '[lists]\nblock_file = block.list\n' >"$CONFIG"
    guard reload && status_is '.lists.block == 500000' && is_cut attacker && passes client &&
        says ': blocked' explain 2001:db8:d:1f3::3e6 && says 'not blocked' explain 2001:db8:d::3e7
}

detach_ends_the_daemon() {
    says Detached detach && wait "$GUARD_PID" && ! guard_attached outside && passes attacker &&
        refuses 1 'no daemon is running' guard status
}

check "status names the mode of XDP" says 'outside: outside, native XDP' status
check "status shows what the tables have evicted" evictions_are_shown
check "a manual block drops, counts and is listed" manual_block_drops
check "the allowlist beats a block" allowlist_wins
check "pause and resume" pause_stops_drops
check "unblock names a network that still blocks" unblock_names_what_remains
check "a scan is blocked, logged, explained and pardoned" scan_is_explained_and_pardoned
check "a short entry does not replace a lasting one" short_entry_spares_a_lasting_one
check "explain tells a network with one block from a blocked one" network_is_partly_blocked
check "an empty argument is wrong usage" refuses 2 information guard block ''
check "automatic blocks follow a reload" blocks_follow_a_reload
check "a manual block gives way to later protection, unless forced" only_force_beats_later_protection
check "no thread of the worker has any right" worker_has_no_rights
check "the control group may use the socket" as daemon status
check "other users may not" refuses 1 'may not use the control socket' as nobody pause
check "the operator's own login is not blocked" \
    refuses 1 'lock you out' lab_run gateway env SSH_CONNECTION="$CLIENT 1 $GATEWAY 22" \
    "$SIAMGATE" block 198.18.0.8/29
check "protection follows addresses, routes and resolvers" protection_follows_the_network
check "reload applies lists, which spare what is protected" reload_applies_lists
check "a bad configuration is refused, and the old one stays" bad_config_is_refused
check "so is a bad model, and one that only root can read is taken" bad_model_is_refused
check "SIGHUP reopens the log" hangup_reopens_the_log
check "manual entries survive a restart" entries_survive_a_restart
check "unblocking a long list lifts both kinds of block" long_unblock_lifts_automatic_blocks
check "a list of 500,000 entries with comments, CRLF and a byte-order mark" large_list_loads
check "detach ends the daemon" detach_ends_the_daemon
