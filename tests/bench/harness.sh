# shellcheck shell=bash
# harness.h for shell benchmarks. Also provides $ROOT, $BUILD, $DATA, $SIAMGATE and $TMP.

# shellcheck source=tests/tap.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

# bench_run WORK UNIT higher|lower TARGET OURS [PEER_NAME PEER]
# OURS and PEER are functions that print one round's figure. TARGET is as in harness.h.
bench_run() {
    local ours='' peers='' round
    for ((round = 0; round < ${BENCH_ROUNDS:-5}; round++)); do
        "$5" >"$TMP/figure" || exit 1
        ours+=" $(<"$TMP/figure")"
        (($# > 5)) || continue
        "$7" >"$TMP/figure" || exit 1
        peers+=" $(<"$TMP/figure")"
    done
    bench_report "${@:1:4}" "$ours" ${6:+"$6" "$peers"}
}

# bench_report WORK UNIT higher|lower TARGET "FIGURE..." [PEER_NAME "FIGURE..."]
bench_report() {
    "$BUILD/tests/bench/report_row" "$@" || exit 1
}

# bench_skip WORK REASON
bench_skip() {
    bench_report "$1" "$2"
}
