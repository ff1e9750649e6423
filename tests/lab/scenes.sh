# shellcheck shell=bash
# For tests made of scenes: functions named scene_NAME, each of which gets a lab of its own.

# shellcheck source=tests/tap.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
# shellcheck source=vm/lab.sh
source "$ROOT/vm/lab.sh"
# shellcheck source=vm/guard.sh
source "$ROOT/vm/guard.sh"
# shellcheck source=tests/lab/traffic.sh
source "$ROOT/tests/lab/traffic.sh"

# Scenes mostly wait, so several share a core; an emulated core has no time to spare.
SCENES_AT_ONCE=${TEST_SCENES_AT_ONCE:-$(($(nproc) * 2))}
[[ -z ${IN_VM:-} ]] || SCENES_AT_ONCE=${TEST_SCENES_AT_ONCE:-$(nproc)}

# With TEST_CAPTURES=DIR, the outer link of each scene is recorded there, for `siamgate replay`.
record_scene() {
    [[ -z ${TEST_CAPTURES:-} ]] || lab_capture switch gateway "$TEST_CAPTURES/$1.pcap" -s 128
}

# A scene that returns early could not set its stage, which is a failure of its own.
play_scene() {
    TMP=$TMP/$1
    mkdir "$TMP"
    { lab_up && lab_web 80 && record_scene "$1" && "scene_$1"; } >"$TMP/tap" 2>&1 ||
        echo "not ok 0 - the scene runs to its end" >>"$TMP/tap"
    if [[ ${GUARD_EVE:-} ]] && grep -q '^not ok' "$TMP/tap"; then
        { cat "$LAB_DIR/siamgate.log" && guard_summary; } 2>&1 | tail -n 20 | sed 's/^/# /' >>"$TMP/tap"
    fi
    lab_down
    sed -E "s/^(not )?ok [0-9]+ - /\1ok - ${1//_/ }: /" "$TMP/tap" >"$TMP/report"
    flock "$TMP/.." cat "$TMP/report"
}

# play_scenes [NAME...]: plays those scenes, or all, and prints each one's checks as it ends.
play_scenes() {
    local names=("$@") name running=0
    (($#)) || mapfile -t names < <(compgen -A function scene_ | sed 's/^scene_//')
    if ! lab_available; then
        skip "${0##*/}" "needs root"
        return
    fi
    for name in "${names[@]}"; do
        ((running++ < SCENES_AT_ONCE)) || wait -n
        play_scene "$name" &
    done
    wait
    ! grep -q '^not ok' "$TMP"/*/tap
}

# at_most LIMIT NUMBER
at_most() {
    [[ $2 ]] && (($2 <= $1)) || ! echo "expected at most $1, got '$2'"
}

# at_least LIMIT NUMBER
at_least() {
    [[ $2 ]] && (($2 >= $1)) || ! echo "expected at least $1, got '$2'"
}

# fails COMMAND...
fails() {
    ! "$@"
}
