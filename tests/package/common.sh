# shellcheck shell=bash disable=SC2034 # $DEB is for the tests
# For the tests of `make package-test`: the lab, the package as $DEB, and a scan to block.

# shellcheck source=tests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
. "$ROOT/vm/lab.sh"
. "$ROOT/vm/guard.sh"

DEB=$(find "$BUILD" -maxdepth 1 -name 'siamgate_*.deb')

scan() {
    lab_run attacker nmap -n -Pn -sS -p 1-300 --max-rate 300 --max-retries 0 --host-timeout 20s \
        "$SERVER"
}

# answers HOST: the server answers a ping from there.
answers() {
    lab_run "$1" ping -c 1 -W 1 "$SERVER"
}

is_blocked() {
    ! answers "$1"
}

# With siamgate running and its alerts in $GUARD_EVE.
blocks_a_scan() {
    answers attacker && scan &&
        lab_until guard_alerted ".src_ip == \"$ATTACKER\" and .alert.action == \"blocked\" and
            .alert.metadata.class == [\"portscan\"]" &&
        lab_until is_blocked attacker && answers client
}
