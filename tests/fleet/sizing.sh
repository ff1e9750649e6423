#!/bin/bash
# sizing.sh GATEWAYS: what a fleet of that size costs a three-node cluster, with TLS. The gateways
# are simulated in one process, on the same CPUs as the servers.
set -uo pipefail

ROOT=$(realpath "$(dirname "$0")/../..")
BUILD=${BUILD:-$ROOT/build}
LAB_LIFETIME=1800
# shellcheck source=vm/lab.sh
source "$ROOT/vm/lab.sh"
# shellcheck source=vm/fleet.sh
source "$ROOT/vm/fleet.sh"

gateways=$1
# Blocks a second in the whole fleet: a usual load, and a storm.
USUAL=1 STORM=5
# What the bucket holds after an hour of the storm.
BACKLOG=$((STORM * 3600))
alive=(1 2 3)

# Prints the servers' CPU milliseconds together, and the largest one's memory in MB.
usage() {
    local n pid
    for n in "${alive[@]}"; do
        pid=$(pgrep -P "${nats_pids[n]}")
        awk -v hz="$(getconf CLK_TCK)" '{ print ($14 + $15) * 1000 / hz, $24 / 256 }' "/proc/$pid/stat"
    done | awk '{ cpu += $1; if ($2 > most) most = $2 } END { printf "%d %d\n", cpu, most }'
}

# phase TITLE JQ_CONDITION COMMAND...: one command of fleet_crowd, which must meet the condition.
phase() {
    local before after memory result
    read -r before _ < <(usage)
    echo "${*:3}" >&"${crowd[1]}"
    read -r result <&"${crowd[0]}" || exit 1
    read -r after memory < <(usage)
    jq_true "$2" <<<"$result" >/dev/null || { echo "Missed: $2 in $result" >&2 && exit 1; }
    [[ $1 ]] || return 0
    jq -r --arg title "$1" --argjson cpu $((after - before)) --argjson memory "$memory" '
        [$title, (.ms / 100 | round / 10), $cpu / 1000, $memory, .records, .faults] +
        (if .deliveries > 0 then [.median_ms, .p99_ms, .max_ms] else ["", "", ""] end) |
        "| \(map(tostring) | join(" | ")) |"' <<<"$result"
}

# sharing TITLE PER_SECOND SECONDS
sharing() {
    phase "$1" ".deliveries == $gateways * $2 * $3" share $(($2 * $3)) "$2"
}

lab_available || { echo "The lab needs root" >&2 && exit 1; }
ulimit -n $((gateways * 8 + 1024)) && fleet_up && nats_start 1 2 3 || exit 1
coproc crowd { lab_run client "$BUILD/tests/tools/fleet_crowd" "$LAB_DIR/admin.conf"; }
crowd_pid=$!

echo "| | Seconds | Servers' CPU, s | Largest server, MB | Records received | Retries | Delay, ms: median | 99% | Longest |"
echo "|---|---|---|---|---|---|---|---|---|"
phase '' '.online == 1' join 1
phase "$gateways gateways connect" ".online == $gateways" join $((gateways - 1))
sharing "Blocks a second: $USUAL" $USUAL 20
sharing "Blocks a second: $STORM" $STORM 20
phase '' true leave
phase '' '.online == 1' join 1
phase '' true fill $BACKLOG
phase "One more catches up on $BACKLOG blocks" ".online == 2 and .records >= $BACKLOG" join 1
echo "Each server's disk: $(du -sm "$LAB_DIR/nats1/store" | cut -f 1) MB" >"$LAB_DIR/disk"

phase '' true leave
nats_kill 1 2 3 && rm -r "$LAB_DIR"/nats?/store && nats_start 1 2 3
phase '' '.online == 1' join 1
phase '' ".online == $gateways" join $((gateways - 1))
nats_kill 1
alive=(2 3)
sharing "$USUAL a second, from the moment a server is killed" $USUAL 20
sharing "$USUAL a second, on the other two" $USUAL 20
echo && cat "$LAB_DIR/disk"
commands=${crowd[1]}
exec {commands}>&-
wait "$crowd_pid"
