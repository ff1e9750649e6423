# shellcheck shell=bash
# For the fleet's tests: the lab, and messages as a faulty peer might write them.

# shellcheck source=tests/lab/scenes.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lab/scenes.sh"
# shellcheck source=vm/fleet.sh
source "$ROOT/vm/fleet.sh"

if ! lab_available; then
    skip "${0##*/}" "needs root"
    exit 0
fi

# peer STORE [KEY VALUE]...: reads or writes a store as `admin`, from $PEER_HOST.
peer() {
    lab_run "${PEER_HOST:-client}" "$BUILD/tests/tools/fleet_peer" "$LAB_DIR/${PEER:-admin}.conf" "$@"
}

# record ORIGIN KIND SOURCE [SECONDS]: prints a key and its value, a line each.
record() {
    local now=$((${EPOCHREALTIME/./} / 1000))
    echo "$1.$2.${3//./-}"
    printf '{"format":1,"origin":"%s","kind":"%s","source":"%s","class":"bruteforce",' "$1" "$2" "$3"
    printf '"why":"a test","since_ms":%d,"expires_ms":%d}\n' $now $((now + ${4:-600} * 1000))
}

# publish STORE: the keys and values on standard input.
publish() {
    local words
    mapfile -t words
    peer "$1" "${words[@]}"
}

# lacks N ADDRESS
lacks() {
    gw "$1" blocks --json | jq_true "all(.blocks[]; .source != \"$2\")" >/dev/null
}

# soon FUNCTION ARGUMENT N...: `FUNCTION N ARGUMENT` comes true at each of those gateways.
soon() {
    local n
    for n in "${@:3}"; do
        lab_until "$1" "$n" "$2" || ! gw "$n" fleet status || return
    done
}

# worker N: its process id.
worker() {
    pgrep -P "$(pgrep -P "${fleet_pids[$1]}")"
}

# worker_figure N FIELD: a number from its /proc status.
worker_figure() {
    awk -v field="$2:" '$1 == field { print $2 }' "/proc/$(worker "$1")/status"
}
