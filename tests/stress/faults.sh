#!/bin/bash
# Faults around a running daemon, while one connection stays open through them all. A full disk, a
# removed interface and a second daemon are in tests/lab/.
# shellcheck source=tests/stress/stress.sh
source "$(dirname "$0")/stress.sh"

REBOOTS=${REBOOTS:-20}
CLOCK=$LAB_DIR/clock

has_caught_up() {
    status_is '.events_handled == .counters.events'
}

stopped_daemon_is_survived() {
    local processes=("$(supervisor_pid)" "$(worker_pid)")
    is_caught "$ATTACKER" && kill -STOP "${processes[@]}" || return
    press 400000 100000 && traffic_flows && is_cut attacker
    local result=$?
    kill -CONT "${processes[@]}" && return "$result"
}

full_ring_is_shown() {
    lab_until has_caught_up && guard status && status_is '.counters.events_lost > 0' &&
        is_caught 198.18.128.1
}

interface_flaps() {
    lab_run gateway sysctl -qw net.ipv6.conf.inside.keep_addr_on_down=1 &&
        lab_ip gateway <<<'link set inside down' &&
        lab_until status_is '.interfaces[1].up == false' &&
        lab_ip gateway <<<'link set inside up' &&
        lab_until status_is '.interfaces[1] | .up and .attached' && traffic_flows
}

# Nobody reads the pipe while the forged flows end and their records pile up; then a reader comes.
stalled_reader_loses_whole_lines() {
    local pipe=$LAB_DIR/pipe reader
    mkfifo "$pipe" && guard_crash && printf '[log]\nflow_records = yes\n' >"$CONFIG" &&
        start --eve "$pipe" || return
    LAB_PATIENCE=90 lab_until status_is '.log.lost > 0 and .log.waiting_bytes > 200000' &&
        traffic_flows && is_caught 198.18.128.2 || return
    timeout "$LAB_LIFETIME" cat "$pipe" >"$LAB_DIR/read.json" &
    reader=$!
    : >"$CONFIG"
    guard reload && lab_until status_is '.log.waiting_bytes == 0' && guard_stop && wait "$reader" &&
        log_is_whole "$LAB_DIR/read.json" && grep -q '"src_ip":"198.18.128.2"' "$LAB_DIR/read.json"
}

# Only the daemon's own view of the time of day is changed.
start_with_false_clock() {
    local library=(/usr/lib/*/faketime/libfaketime.so.1)
    echo +0 >"$CLOCK"
    guard detach &>/dev/null
    cat >"$LAB_DIR/false-clock" <<END
#!/bin/sh
export LD_PRELOAD=${library[0]} FAKETIME_TIMESTAMP_FILE=$CLOCK FAKETIME_NO_CACHE=1
export FAKETIME_DONT_FAKE_MONOTONIC=1 FAKETIME_DISABLE_SHM=1
exec "$SIAMGATE" "\$@"
END
    chmod +x "$LAB_DIR/false-clock" && SIAMGATE=$LAB_DIR/false-clock start
}

# clock_steps YEARS SCANNER
clock_steps() {
    local year
    guard block 198.18.129.1 --for 1h && guard block 198.18.129.2 --for 2s || return
    printf '%+dd\n' $(($1 * 366)) >"$CLOCK.new" && mv "$CLOCK.new" "$CLOCK"
    year=$(date -u -d "$(($1 * 366)) days" +%Y)
    is_caught "$2" &&
        lab_until guard_alerted ".src_ip == \"$2\" and ((.timestamp[:4] | tonumber) - $year | fabs) <= 1" &&
        lab_until status_is '.blocks.manual == 1' && lab_until fetches 198.18.129.2 &&
        says '^198.18.129.1 .*(1 h|5[0-9] min)' blocks && traffic_flows
}

# Nothing of the kernel's or of the run folder is left, and the daemon had no time to tidy up.
power_cut() {
    guard_crash && lab_until guard detach && lab_run gateway rm -rf /run/siamgate
}

# Each round cuts the power while a long list is being saved, which must be there whole or not at all.
entries_survive_power_cuts() {
    local round entries
    guard unblock --all && guard allow "$CLIENT6" || return
    for ((round = 1; round <= REBOOTS; round++)); do
        guard block "198.18.130.$round" || return
        # shellcheck disable=SC2046 # one argument for each address
        guard block $(seq -f "2001:db8:a:$round::%g" 5000) &
        sleep "0.0$((RANDOM % 5))$((RANDOM % 10))"
        power_cut && { wait $! || true; } && start || return
        entries=$(guard status --json | jq .blocks.manual)
        equal "$round" $((entries % 5000)) && says "^$CLIENT6" allow && traffic_flows || return
    done
    equal 0 "$(few_passed 198.18.130.1)" && equal "" "$(find "$SIAMGATE_STATE_DIR" -name '*.tmp')"
}

start -i outside -i inside:inside && open_session session "$CLIENT" && traffic_flows || exit
check "an interface goes down and comes back" interface_flaps
check "with the daemon stopped, traffic flows and blocks hold" stopped_daemon_is_survived
check "the full ring buffer's losses are counted, and the daemon catches up" full_ring_is_shown
check "a stalled reader loses whole lines, which are counted" stalled_reader_loses_whole_lines
start_with_false_clock || exit
check "the clock steps ten years ahead: blocks keep their length" clock_steps 10 198.18.128.3
check "and twenty back" clock_steps -10 198.18.128.4
check "manual entries survive $REBOOTS power cuts" entries_survive_power_cuts
check "the daemon ends cleanly" guard_stop
check "no line of the log is torn" log_is_whole
