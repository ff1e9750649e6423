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

# sees HOST STATE: from there, a port of the server where nothing listens is closed or filtered.
sees() {
    lab_run "$1" nmap -n -Pn -sS -p 9999 --max-retries 1 --max-rtt-timeout 500ms "$SERVER" |
        grep "^9999/tcp *$2"
}

# With siamgate running and its alerts in $GUARD_EVE.
blocks_a_scan() {
    scan && lab_until guard_alerted ".src_ip == \"$ATTACKER\" and .alert.action == \"blocked\" and
            .alert.metadata.class == [\"portscan\"]" &&
        sees attacker filtered && lab_until sees client closed
}
