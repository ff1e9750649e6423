#!/bin/bash
# The package and `make install`. Both go into layers that only the lab's gateway sees.
# shellcheck source=tests/package/common.sh
. "$(dirname "$0")/common.sh"

LAYERED=(usr etc var)

build_depends_is_complete() {
    local package
    # shellcheck disable=SC2016 # expanded by make
    for package in $(make -sC "$ROOT" --eval 'list: ; @echo $(filter %-dev,$(BUILD_PACKAGES))' list); do
        [[ $package == *libc*-dev && $package != libcap-dev ]] ||
            grep -qw -- "$package" "$ROOT/debian/control" ||
            ! echo "debian/control lacks $package" || return
    done
}

staged_install_is_undone() {
    make -C "$ROOT" install DESTDIR="$TMP/stage" PREFIX=/opt/gate &&
        grep '^ExecStart=/opt/gate/bin/siamgate .* /opt/gate/etc/' \
            "$TMP/stage/opt/gate/lib/systemd/system/siamgate.service" &&
        echo '# mine' >"$TMP/stage/opt/gate/etc/siamgate/siamgate.conf" &&
        make -C "$ROOT" install uninstall DESTDIR="$TMP/stage" PREFIX=/opt/gate &&
        equal '# mine' "$(<"$TMP/stage/opt/gate/etc/siamgate/siamgate.conf")" &&
        equal '' "$(find "$TMP/stage" -type f -not -path '*/etc/*')"
}

check "Build-Depends names every library" build_depends_is_complete
check "lintian finds no error" lintian --fail-on error "$DEB"
check "PREFIX and DESTDIR work, and the administrator's file is kept" staged_install_is_undone

lab_available || { skip "installing in the lab" "needs root" && exit; }
lab_up || exit 1
cd /

# Covers the gateway's system folders with fresh layers in its memory.
add_layers() {
    local folder layer
    for folder in "${LAYERED[@]}"; do
        layer=/run/layers/$1/$folder
        lab_run gateway mkdir -p "$layer/upper" "$layer/work" &&
            lab_run gateway mount -t overlay overlay "/$folder" \
                -o "lowerdir=/$folder,upperdir=$layer/upper,workdir=$layer/work" || return
    done
}

remove_layers() {
    lab_run gateway umount --lazy "${LAYERED[@]/#//}"
}

# installed_blocks_a_scan PROGRAM
installed_blocks_a_scan() {
    local status
    rm -rf "$LAB_DIR/state" "$LAB_DIR/eve.json"
    lab_run gateway mount -t tmpfs hidden "$ROOT" || return
    SIAMGATE=$1 guard_start --block && blocks_a_scan
    status=$?
    guard_stop
    lab_run gateway umount "$ROOT"
    return $status
}

is_silent() {
    equal '' "$("$@" 2>&1)"
}

every_command_has_a_man_page() {
    local page
    for page in siamgate siamgate.conf $("$SIAMGATE" --help | awk '/^  [a-z]/ { print "siamgate-" $1 }'); do
        lab_run gateway env MANWIDTH=110 man --warnings -M /usr/share/man "$page" 2>"$TMP/warnings" |
            grep -c "^ *$page - " && is_silent cat "$TMP/warnings" || return
    done
}

# completes EXPECTED WORD...
completes() {
    # shellcheck disable=SC2016 # expanded on the gateway
    equal "$1" "$(lab_run gateway bash -c '. /usr/share/bash-completion/completions/siamgate
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _siamgate "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"' complete /usr/bin/siamgate "${@:2}")"
}

completion_works() {
    completes replay rep && completes --dropped replay --dr && completes outside run -i ou
}

purge_leaves_nothing() {
    lab_run gateway dpkg --no-triggers --purge siamgate &&
        is_silent lab_run gateway find /usr/bin /etc /var/lib /var/log -maxdepth 2 -name 'siamgate*'
}

install_from_a_clone() {
    git clone "file://$ROOT" "$LAB_DIR/clone" &&
        lab_run gateway env -i PATH="$PATH" make -C "$LAB_DIR/clone" install && rm -rf "$LAB_DIR/clone"
}

add_layers deb || exit 1
# Slim images tell dpkg to leave out the manual.
check "the package installs" lab_run gateway dpkg --no-triggers --path-include='*' --install "$DEB"
check "systemd-analyze verify has no complaint" \
    is_silent lab_run gateway systemd-analyze verify siamgate.service
check "systemd rates the unit's exposure as OK" \
    lab_run gateway systemd-analyze security --offline=true --threshold=45 siamgate.service
check "logrotate accepts its file" lab_run gateway logrotate --debug /etc/logrotate.d/siamgate
check "the installed configuration is valid" lab_run gateway /usr/bin/siamgate run --check -i outside
check "every command has a man page" every_command_has_a_man_page
check "bash completes commands, options and interfaces" completion_works
check "from the package, it blocks a scan" installed_blocks_a_scan /usr/bin/siamgate
check "purging leaves nothing" purge_leaves_nothing
remove_layers

add_layers clone || exit 1
check "make install works in a fresh clone" install_from_a_clone
check "with the clone deleted, it blocks a scan" installed_blocks_a_scan /usr/local/bin/siamgate
