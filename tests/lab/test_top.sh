#!/bin/bash
# `top` in a real terminal, which tmux provides, while the gateway blocks a scan.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"
. "$ROOT/vm/lab.sh"
. "$ROOT/vm/guard.sh"

lab_available || { skip "top" "needs root" && exit; }
lab_up || exit 1

terminal() {
    lab_run gateway env -u TMUX LC_ALL=C.UTF-8 tmux -f /dev/null -S "$LAB_DIR/tmux" "$@"
}

# shows PATTERN: waits until a line of the screen matches.
shows() {
    lab_until has_line "$1" || ! terminal capture-pane -p
}

has_line() {
    terminal capture-pane -p | grep -E -- "$1"
}

survives_a_small_window() {
    terminal resize-window -x 20 -y 5 && shows '^passed' &&
        terminal resize-window -x 80 -y 24 && shows "^$ATTACKER +portscan"
}

prints_off_a_terminal() {
    guard top --delay 0.1 | grep -E "^$ATTACKER +portscan" &&
        guard top --delay 0.1 --json | jq -en 'input | .rates.packets.clean >= 0 and .blocks != []'
}

check "with no daemon it says so" refuses 1 "running" guard top
guard_start --block || exit 1
terminal new-session -d -x 80 -y 24 "'$SIAMGATE' top --delay 0.2; echo status \$?; sleep 60" &>/dev/null
check "it shows the mode" shows 'mode: block'
lab_start attacker scan nmap -n -Pn -sS -p 1-3000 --max-rate 200 --max-retries 0 "$SERVER"
check "it shows the rate of drops and their reason" shows '^drop +[a-z_]+ +[1-9][0-9.k]* +[1-9]'
check "it shows the block" shows "^$ATTACKER +portscan .* min"
lab_stop "$LAB_PID"
check "it follows the window's size" survives_a_small_window
check "off a terminal it prints text or JSON" prints_off_a_terminal
guard_stop
check "it outlasts the daemon" shows 'running'
terminal send-keys q
check "q ends it" shows '^status 0'
