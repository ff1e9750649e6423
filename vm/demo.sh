#!/bin/bash
# Four attacks on a server behind a gateway, first without siamgate and then with it, while a client
# works. Exits 1 unless each is named rightly and stopped, and the client loses nothing.
set -uo pipefail

ROOT=$(dirname "$(dirname "$(realpath "$0")")")
export BUILD=${BUILD:-$ROOT/build}
export SIAMGATE=${SIAMGATE:-$BUILD/siamgate}
# shellcheck source=vm/lab.sh
source "$ROOT/vm/lab.sh"
# shellcheck source=vm/guard.sh
source "$ROOT/vm/guard.sh"

# Each attack has a source of its own, so that none gains from an earlier one's block. hydra cannot
# choose its source, and takes the attacker's first address.
SCANNER=198.18.129.1
SWEEPER=198.18.130.1
SWEPT=198.19.128.0/23
GUESSES=240
# A capture and an alert take their times from different clocks.
CLOCK_ERROR_MS=10
# hydra would retry a blocked port for minutes.
GUESSING_SECONDS=$((HYDRA_WAIT * 15))

# The flood comes last, because shedding outlasts it by some seconds.
ATTACKS=(portscan pingscan bruteforce dos)
declare -A title=([portscan]='Port scan' [pingscan]='Ping sweep' [dos]='SYN flood'
    [bruteforce]='SSH guessing')
declare -A source=([portscan]=$SCANNER [pingscan]=$SWEEPER [dos]=$FORGED_RANGE
    [bruteforce]=$ATTACKER)
# An attack counts as stopped if at most this percentage of it arrives. Guessing takes some
# connections to recognise, and must also leave the guesser locked out.
declare -A tolerated=([portscan]=10 [pingscan]=10 [dos]=5 [bruteforce]=50)
declare -A reached named delay
faults=()

attack_portscan() {
    lab_run attacker nmap -n -Pn -sS --send-ip -e eth0 -S $SCANNER --max-retries 0 \
        --min-rate 400 --max-rate 400 "$SERVER"
}

attack_pingscan() {
    lab_run attacker fping -q -S $SWEEPER -r 0 -i 10 -t 100 -g $SWEPT
}

attack_dos() {
    lab_flood count=15000 rate=5000
}

attack_bruteforce() {
    { seq -f 'password%g' $((GUESSES - 1)) && echo "$LAB_PASSWORD"; } >"$LAB_DIR/words"
    lab_run attacker env -C "$LAB_DIR" timeout --kill-after 1 "$GUESSING_SECONDS" \
        hydra -I -t 4 -w "$HYDRA_WAIT" -l "$LAB_USER" -P words "ssh://$SERVER"
}

# measure CLASS without|with: runs an attack, and counts what the server sees of it.
measure() {
    local run=$1_$2 capture
    printf '  %s\n' "${title[$1]}" >&2
    lab_counter server "$run" in "ip saddr ${source[$1]}" &&
        lab_capture attacker eth0 "$LAB_DIR/$run.pcap" -c 1 "ip and src net ${source[$1]}" || exit 1
    capture=$LAB_PID
    "attack_$1" >"$LAB_DIR/$run.log" 2>&1
    lab_stop "$capture"
    reached[$run]=$(lab_count server "$run")
    ((${reached[$1_without]})) || faults+=("${title[$1]} did not run: $(tail -n 1 "$LAB_DIR/$run.log")")
}

# alerts_on CLASS: a jq condition for the alerts about that attack, whatever they call it. A flood
# has no one source.
alerts_on() {
    echo "(.alert.metadata.source == [\"${source[$1]/"$FORGED_RANGE"/many}\"])"
}

# read_alerts CLASS: the class that the first alert names, and the time to the first block.
read_alerts() {
    local blocked began stopped milliseconds
    blocked="$(alerts_on "$1") and .alert.action == \"blocked\""
    LAB_PATIENCE=5 lab_until guard_alerted "$blocked" 2>/dev/null
    named[$1]=$(guard_alerts "$(alerts_on "$1")" | jq -rs '.[0].alert.metadata.class[0] // "-"')
    stopped=$(guard_alerts "$blocked" | jq -rs '.[0].timestamp // empty')
    [[ $stopped ]] || return
    began=$(tcpdump -ttnr "$LAB_DIR/$1_with.pcap" 2>/dev/null | cut -d ' ' -f 1)
    milliseconds=$((($(date -d "$stopped" +%s%6N) - ${began/./}) / 1000))
    delay[$1]="$milliseconds ms"
    ((milliseconds >= CLOCK_ERROR_MS)) || delay[$1]="< $CLOCK_ERROR_MS ms"
}

judge() {
    local with=${reached[$1_with]} without=${reached[$1_without]}
    [[ ${named[$1]} == "$1" ]] || faults+=("${title[$1]} was not named $1")
    [[ ${delay[$1]:-} ]] && ((with * 100 <= without * ${tolerated[$1]})) ||
        faults+=("${title[$1]} was not stopped")
}

guesser_is_locked_out() {
    ! grep -q "password: $LAB_PASSWORD" "$LAB_DIR/bruteforce_with.log" &&
        ! lab_ssh attacker -o ConnectTimeout=2 "$SERVER" true 2>/dev/null
}

client_is_wanted() {
    [[ -d $LAB_DIR && ! -e $LAB_DIR/enough ]]
}

download_repeatedly() {
    while client_is_wanted; do
        if lab_run client curl -fsS --max-time 20 "http://$SERVER/file" | cmp -s - "$LAB_DIR/www/file"; then
            echo intact
        else
            echo broken
        fi
        sleep 0.5
    done
}

type_lines() {
    local line=0
    while client_is_wanted; do
        echo $((++line))
        sleep 0.2
    done
}

start_client() {
    head -c 1M /dev/urandom >"$LAB_DIR/www/file"
    lab_counter client sent out "ip daddr $SERVER" &&
        lab_counter server arrived in "ip saddr $CLIENT" || return
    download_repeatedly >"$LAB_DIR/downloads" &
    downloader=$!
    type_lines | tee "$LAB_DIR/typed" | lab_ssh client "$SERVER" cat >"$LAB_DIR/echoed" &
    session=$!
    lab_until test -s "$LAB_DIR/echoed"
}

report_client() {
    local intact broken sent lost
    touch "$LAB_DIR/enough"
    wait "$downloader"
    wait "$session" && cmp -s "$LAB_DIR/typed" "$LAB_DIR/echoed" || faults+=("The SSH session broke")
    intact=$(grep -c intact "$LAB_DIR/downloads")
    broken=$(grep -c broken "$LAB_DIR/downloads")
    sent=$(lab_count client sent)
    lost=$((sent - $(lab_count server arrived)))
    ((intact > 0 && broken == 0)) || faults+=("A download failed")
    ((lost <= 0)) || faults+=("The client lost packets")
    echo "Client: $intact of $((intact + broken)) downloads intact," \
        "$(wc -l <"$LAB_DIR/echoed") of $(wc -l <"$LAB_DIR/typed") SSH lines echoed," \
        "$lost of $sent packets lost."
}

report_attacks() {
    local class format='%-14s %-12s %13s %18s %15s\n'
    # shellcheck disable=SC2059 # one format for every row
    {
        printf "\n%75s\n" 'Packets that reached the server'
        printf "$format" Attack 'Class named' 'Time to block' 'without siamgate' 'with siamgate'
        for class in "${ATTACKS[@]}"; do
            printf "$format" "${title[$class]}" "${named[$class]}" "${delay[$class]:--}" \
                "${reached[${class}_without]}" "${reached[${class}_with]}"
        done
    }
    echo
}

if ! lab_available; then
    [[ ${IN_VM:-} ]] && exit 1
    echo "The lab needs root, so the demo runs in a VM." >&2
    LAB_PATIENCE=120 exec "$ROOT/vm/run.sh" 6.1 "$ROOT/vm/demo.sh"
fi

lab_up && lab_web 80 && lab_sshd 22 && start_client || exit 1
echo "A client is downloading, and typing over SSH. Attacks without siamgate:" >&2
for class in "${ATTACKS[@]}"; do
    measure "$class" without
done

guard_start --block || exit 1
echo "The same attacks with 'siamgate run -i outside --block':" >&2
for class in "${ATTACKS[@]}"; do
    measure "$class" with
    read_alerts "$class"
    judge "$class"
done
guesser_is_locked_out || faults+=("The guesser can still log in")

report_attacks
report_client
guard_stop || faults+=("siamgate did not end cleanly")
if ((${#faults[@]})); then
    printf 'FAILED: %s\n' "${faults[@]}"
    cat "$LAB_DIR/siamgate.log" >&2
    guard_summary >&2
    exit 1
fi
echo "All four attacks were named and stopped, and the client lost nothing."
