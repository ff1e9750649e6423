#!/bin/bash
# Three gateways and a three-node NATS cluster. Password guessing at one gateway is blocked at all,
# also after a NATS server is killed. Exits 1 unless every step turns out as it says.
set -uo pipefail

ROOT=$(dirname "$(dirname "$(realpath "$0")")")
export BUILD=${BUILD:-$ROOT/build}
export SIAMGATE=${SIAMGATE:-$BUILD/siamgate}
LAB_PATIENCE=${LAB_PATIENCE:-60}
# shellcheck source=vm/lab.sh
source "$ROOT/vm/lab.sh"
# shellcheck source=vm/fleet.sh
source "$ROOT/vm/fleet.sh"

FIRST_GUESSER=198.18.129.1
SECOND_GUESSER=198.18.130.1

step() {
    printf '\n== %s\n' "$*"
}

give_up() {
    echo "The demo failed: $*" >&2
    tail -n 5 "$LAB_DIR"/gw?.log >&2
    exit 1
}

# show_guessing SOURCE
show_guessing() {
    local n block
    fleet_guess "$1" || give_up "gw1 did not block $1"
    fleet_blocks 1 "$1" | jq -r '"gw1 blocks \(.source) for \(.class): \(.why)"'
    for n in 2 3; do
        block=$(lab_until fleet_blocks $n "$1") || give_up "gw$n did not hear of $1"
        fleet_connects attacker "$1" $n 22 1 && give_up "$1 still gets through gw$n"
        fleet_connects client "$CLIENT" $n 22 "$LAB_PATIENCE" || give_up "gw$n cuts the client off"
        echo "gw$n blocks it $(jq -s '.[0].delay_ms' <<<"$block") ms after the packet that gave it away;" \
            "its SSH times out there, and the client's connects"
    done
}

if ! lab_available; then
    echo "The demo builds network namespaces, so it needs root: sudo make fleet-demo" >&2
    exit 1
fi

step "Three NATS servers, with TLS and a user for each gateway, and three gateways"
{ fleet_up && nats_start 1 2 3 && fleet_sshd && fleet_start 1 && fleet_start 2 && fleet_start 3 &&
    fleet_await .online 1 2 3; } || give_up "the fleet did not come up"

step "hydra guesses SSH passwords from $FIRST_GUESSER, at the server behind gw1"
show_guessing $FIRST_GUESSER

step "At gw3: siamgate unblock --fleet $FIRST_GUESSER"
gw 3 unblock --fleet $FIRST_GUESSER || give_up "unblock was refused"
for n in 1 2 3; do
    fleet_connects attacker $FIRST_GUESSER $n 22 "$LAB_PATIENCE" || give_up "gw$n still blocks it"
    echo "gw$n lets it connect again"
done

step "A NATS server is killed, and hydra comes back from $SECOND_GUESSER"
nats_kill 1
gw 2 block --fleet --for 1m --comment 'has the cluster recovered?' 198.18.131.1 >/dev/null
{ lab_until fleet_blocks 1 198.18.131.1 >/dev/null && fleet_await .online 1 2 3; } ||
    give_up "the fleet did not recover"
show_guessing $SECOND_GUESSER

step "At gw2: siamgate fleet status"
gw 2 fleet status
