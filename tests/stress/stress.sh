# shellcheck shell=bash
# What the stress tests share: the lab, a web server, and good connections that must never break.
# shellcheck source=tests/lab/daemon.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lab/daemon.sh"
# shellcheck source=tests/lab/traffic.sh
source "$ROOT/tests/lab/traffic.sh"

# Where the heap ends depends on timing: it grows by 128 kB, and a command borrows 256 kB.
MEMORY_SLACK_KB=1024

lab_web 80 && echo_service || exit

# note TEXT: a figure, which tests/run.sh shows.
note() {
    echo "# note: $*"
}

# Old and new connections both work.
traffic_flows() {
    session_works session && fetches "$CLIENT"
}

# footprint PID: its private memory in kB, reserved and resident, and its open descriptors.
footprint() {
    local descriptors=(/proc/"$1"/fd/*)
    awk -v descriptors=${#descriptors[@]} '/^VmData/ { data = $2 } /^RssAnon/ { resident = $2 }
        END { print data, resident, descriptors }' "/proc/$1/status"
}

# has_not_grown PID FOOTPRINT. Fixed tables become resident as they fill, so the reserved size counts.
has_not_grown() {
    local -a before after
    read -ra before <<<"$2"
    read -ra after <<<"$(footprint "$1")"

    ((${#after[@]} == 3 && after[0] <= before[0] + MEMORY_SLACK_KB && after[2] <= before[2]))
}

# log_is_whole [FILE]: it has records, and each line is one.
log_is_whole() {
    local file=${1:-$GUARD_EVE}
    [[ -s $file ]] && equal "$(wc -l <"$file")" "$(jq -cR 'fromjson | objects' "$file" | wc -l)"
}

# press COUNT RATE: that many forged flows go through the attached program, without a wire.
press() {
    "$BUILD/tests/tools/press" "$(programs | head -n 1)" "$@"
}

# is_caught SOURCE: it scans until it is blocked.
is_caught() {
    lab_until scans_and_is_blocked "$1"
}

scans_and_is_blocked() {
    scan "$1" count=100 && guard explain "$1" | grep "^$1: blocked"
}
