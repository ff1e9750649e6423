#!/bin/bash
# `doctor` on the lab's gateway, with one fault at a time.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"
. "$ROOT/vm/lab.sh"
. "$ROOT/vm/guard.sh"

lab_available || { skip "doctor" "needs root" && exit; }
lab_up || exit 1

# finds INTERFACE CHECK LEVEL PATTERN: the check has that level, and its finding or remedy matches.
finds() {
    guard doctor --json -i "$1" | tee /dev/stderr | jq -en --arg check "$2" --arg level "$3" \
        --arg pattern "$4" 'any(input.findings[]; .check == $check and .level == $level and
            (.level == "ok") != has("remedy") and (.finding + .remedy | test($pattern)))'
}

healthy() {
    guard doctor --json -i outside | tee /dev/stderr | jq -en 'input | .ready and
        ([.findings[] | select(.level == "ok").check] | contains(["kernel", "privileges", "bpf",
            "bpffs", "io_uring", "link", "driver", "mtu", "offloads", "programs"]))'
}

without_privileges() {
    lab_run gateway setpriv --bounding-set=-all --inh-caps=-all "$SIAMGATE" doctor -i outside |
        grep -A 1 'problem *privileges' | grep 'remedy: run.* as root'
}

check "a healthy gateway passes every check" healthy
check "a missing interface fails" refuses 1 "found a problem" guard doctor -i nowhere0
check "missing privileges get a remedy" without_privileges
lab_ip gateway <<END
link add br0 up type bridge
link add jumbo mtu 9000 type veth peer name jumbo-peer
END
check "a bridge points to its ports" finds br0 link warning "its ports"
check "a driver without native XDP is named" finds br0 driver warning "generic mode"
check "a link that is down is named" finds jumbo link warning "ip link set jumbo up"
check "a jumbo MTU is explained" finds jumbo mtu warning "multi-buffer"
lab_run gateway umount /sys/fs/bpf
check "a missing bpffs gets the mount command" finds outside bpffs warning "mount -t bpf"
lab_run gateway ip link set outside xdp object "$BUILD/tests/lab/stranger.bpf.o" section xdp
check "another XDP program is named" finds outside programs problem "'stranger'"
