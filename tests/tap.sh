# shellcheck shell=bash
# For shell tests: prints TAP, and provides $ROOT, $BUILD, $DATA, $SIAMGATE and a scratch folder $TMP.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=${BUILD:-$ROOT/build}
DATA=${DATA:-$ROOT/../shared/data}
SIAMGATE=${SIAMGATE:-$BUILD/siamgate}
TMP=$(mktemp -d)
tap_count=0
trap 'rm -rf "$TMP"' EXIT
# shellcheck source=vm/json.sh
source "$ROOT/vm/json.sh"

# check DESCRIPTION COMMAND...: passes if the command does. Its output is shown only on failure.
check() {
    local description=$1
    shift
    if "$@" >"$TMP/check.log" 2>&1; then
        echo "ok $((++tap_count)) - $description"
    else
        echo "not ok $((++tap_count)) - $description"
        sed 's/^/# /' "$TMP/check.log"
    fi
}

# skip DESCRIPTION REASON
skip() {
    echo "ok $((++tap_count)) - $1 # SKIP $2"
}

# equal EXPECTED ACTUAL
equal() {
    [[ $1 == "$2" ]] || ! echo "expected '$1', got '$2'"
}

# refuses STATUS PATTERN COMMAND...: the command exits with STATUS, and its last line on standard
# error matches PATTERN.
refuses() {
    local status=$1 pattern=$2
    shift 2
    "$@" 2>"$TMP/refusal.log"
    local actual=$?
    cat "$TMP/refusal.log"
    equal "$status" "$actual" && tail -n 1 "$TMP/refusal.log" | grep -qE -- "$pattern"
}
