#!/bin/bash
# Records the corpus: record.sh FOLDER [PATTERN]. Each capture gets a lab of its own and a seed made
# from $SEED and its name. Captures that FOLDER already lists are kept. See docs/lab.md.
set -uo pipefail

HERE=$(cd "$(dirname "$0")" && pwd)
TOOLS=${BUILD:-$HERE/../../build}/vm/corpus
SEED=${SEED:-1}
# Most labs are waiting, not computing. Five namespaces each: 32 labs fit Linux's default tables.
LABS=${LABS:-32}
SNAP_BYTES=128
MAX_PACKETS=20000
# Fewer packets than this from the scenario's host mean that its tool did not run.
MIN_PACKETS=14

# shellcheck source=vm/lab.sh
source "$HERE/../lab.sh"
# shellcheck source=vm/corpus/stage.sh
source "$HERE/stage.sh"
# shellcheck source=vm/corpus/services.sh
source "$HERE/services.sh"

declare -A plans

# scenario CLASS KIND TOOL VARIANTS IP_VERSIONS SECONDS FUNCTION [ARGUMENT...]
scenario() {
    local variant version name
    for ((variant = 1; variant <= $4; variant++)); do
        version=4
        [[ $5 == 6 || $5 == 4,6 && $((variant % 3)) == 2 ]] && version=6
        printf -v name '%s/%s-%s-%02d' "$1" "$2" "$3" "$variant"
        plans[$name]="$1 $2 $3 $version ${*:6}"
    done
}

for file in "$HERE"/scenarios/*.sh; do
    # shellcheck source=/dev/null
    source "$file"
done

# Plays one scenario until it ends, its time is up or the capture is full.
capture() {
    local file=$1 seconds=$2 recorder player timer
    LAB_LIFETIME=$((seconds + 2 * LAB_PATIENCE))
    lab_up && cd "$LAB_DIR" && set_stage "$SEED$RETRY ${file#"$FOLDER"}" || return
    lab_capture "${VANTAGE[@]}" "$file" -s $SNAP_BYTES -c $MAX_PACKETS \
        -B 16384 'not arp and not multicast and not (icmp6 and ip6[40] >= 133)' || return
    recorder=$LAB_PID
    touch playing
    ("${@:3}"; sleep 1) &
    player=$!
    # The time counts from the first tool's start, however long the services took.
    lab_until test -e begun
    lab_start switch timer sleep "$seconds"
    timer=$LAB_PID
    wait -n "$recorder" "$player" "$timer"
    rm playing
    kill "$player" 2>/dev/null
    lab_stop "$recorder"
    tail -n 8 "$LAB_DIR"/*.log
    lab_down
}

# record NAME: the capture, its log, and its row of labels.tsv.
record() {
    local name=$1 seconds command filter packets
    read -r CLASS KIND TOOL IP seconds command <<<"${plans[$name]}"
    mkdir -p "$FOLDER/$CLASS" "$FOLDER/logs/$CLASS"
    # shellcheck disable=SC2086 # a function and its arguments
    capture "$FOLDER/$name.pcap" "$seconds" $command &>"$FOLDER/logs/$name.log" </dev/null
    filter="src host $ATTACKER or src net 198.18.128.0/17"
    ((IP == 6)) && filter="src host $ATTACKER6 or src net 2001:db8:a::/47"
    [[ $CLASS == pingscan ]] && filter="($filter) and (icmp or icmp6)"
    [[ $CLASS == benign ]] && filter=
    packets=$(tcpdump -nr "$FOLDER/$name.pcap" --count "$filter" 2>/dev/null)
    if ((${packets%% *} + 0 < MIN_PACKETS)) || grep -q '^SPOILT' "$FOLDER/logs/$name.log"; then
        echo "$name failed; see $FOLDER/logs/$name.log" >&2
        return 1
    fi
    printf '%s\t%s\t%s\t%s\t%s\n' "$name.pcap" "$CLASS" "$filter" "$KIND" "lab/$TOOL" \
        >>"$FOLDER/labels.tsv"
    echo "$name: $packets" >&2
}

# The first variant of every scenario comes first, so that a run cut short is still broad.
missing_names() {
    local name
    for name in "${!plans[@]}"; do
        [[ $name =~ $1 ]] && echo "${name##*-} $name.pcap"
    done | grep -vwFf <(cut -f 1 "$FOLDER/labels.tsv") | sort -s -k 1,1 | sed 's/.* //; s/.pcap$//'
}

if [[ ${1:-} == --one ]]; then
    FOLDER=$2
    trap 'exit 130' INT
    # Some tools stall on some servers' settings; another try draws other settings.
    for RETRY in '' b c; do
        (record "$3") && exit
    done
    exit 1
elif (($# < 1 || $# > 2)); then
    echo "usage: $0 FOLDER [PATTERN]" >&2
    exit 2
elif ! lab_available; then
    echo "$0: cannot make network namespaces; run it as root" >&2
    exit 1
else
    mkdir -p "$1" && FOLDER=$(cd "$1" && pwd) || exit
    [[ -s $FOLDER/labels.tsv ]] || printf 'file\tclass\tfilter\tkind\tgroup\n' >"$FOLDER/labels.tsv"
    missing_names "${2:-.}" | xargs -r -n 1 -P "$LABS" "$0" --one "$FOLDER"
    status=${PIPESTATUS[1]}
    { head -n 1 "$FOLDER/labels.tsv" && tail -n +2 "$FOLDER/labels.tsv" | LC_ALL=C sort; } \
        >"$FOLDER/labels.new" && mv "$FOLDER/labels.new" "$FOLDER/labels.tsv"
    echo "$(($(wc -l <"$FOLDER/labels.tsv") - 1)) captures in $FOLDER/labels.tsv"
    ((status == 0))
fi
