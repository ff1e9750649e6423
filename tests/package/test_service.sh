#!/bin/bash
# The packaged service under a real systemd, in the VM so that no machine's own systemd is touched.
[[ ${IN_VM:-} ]] || exec "$(dirname "$0")/../../vm/run.sh" 6.1 "$(realpath "$0")"
# shellcheck source=tests/package/common.sh
. "$(dirname "$0")/common.sh"

export LAB_PATIENCE=90
GUARD_EVE=/var/log/siamgate/eve.json

# inside COMMAND...: beside that systemd.
inside() {
    nsenter --all --target "$systemd" "$@"
}

install_package() {
    dpkg --fsys-tarfile "$DEB" | tar -x --keep-directory-symlink --exclude ./usr/share -C / &&
        systemd-sysusers siamgate.conf &&
        printf '[interfaces]\noutside = outside\n[policy]\nmode = block\n' >>/etc/siamgate/siamgate.conf
}

# It starts the journal, and nothing else of a boot.
start_systemd() {
    mkdir -p /etc/systemd/system/siamgate.service.d
    printf '[Unit]\nDefaultDependencies=no\n' >/etc/systemd/system/siamgate.service.d/alone.conf
    ln -sf /dev/null /etc/systemd/system/network-online.target
    lab_start gateway systemd unshare --pid --fork --mount-proc \
        env container=lab SYSTEMD_GENERATOR_PATH=/none /lib/systemd/systemd --unit=systemd-journald.service
    lab_until found_systemd && lab_until inside systemctl is-active systemd-journald.service
}

found_systemd() {
    systemd=$(pgrep -P "$(pgrep -P "$LAB_PID")")
}

property() {
    inside systemctl show --value --property "$1" siamgate.service
}

starts() {
    inside systemctl start siamgate.service && guard_attached ||
        ! inside journalctl --no-pager -u siamgate.service
}

feeds_the_watchdog() {
    local before
    before=$(property WatchdogTimestampMonotonic)
    lab_until differs "$before" WatchdogTimestampMonotonic && equal 0 "$(property NRestarts)"
}

differs() {
    [[ $(property "$2") != "$1" ]]
}

log_is_reopened() {
    inside siamgate status >/dev/null && inside ls -l /proc/"$(inside pgrep -u siamgate)"/fd |
        grep "$GUARD_EVE\$"
}

rotates() {
    inside logrotate --force /etc/logrotate.d/siamgate && test -s "$GUARD_EVE.1" &&
        lab_until log_is_reopened && equal '640 siamgate' "$(stat -c '%a %G' "$GUARD_EVE")"
}

refuses_a_bad_reload() {
    inside systemctl reload siamgate.service || return
    echo 'nonsense = 1' >>/etc/siamgate/siamgate.conf
    ! inside systemctl reload siamgate.service && equal active "$(property ActiveState)"
}

stops() {
    inside systemctl stop siamgate.service && equal success "$(property Result)" && ! guard_attached
}

lab_up && install_package && start_systemd >"$TMP/start.log" 2>&1 || ! cat "$TMP/start.log" || exit 1
check "the service reports ready once it is attached" starts
check "within its sandbox it blocks a scan" blocks_a_scan
check "it feeds the watchdog" feeds_the_watchdog
check "logrotate makes it reopen its log" rotates
check "a refused reload fails, and the service stays" refuses_a_bad_reload
check "stopping it detaches" stops
