#!/bin/bash
# A shell in a lab, with a web server, an SSH server and a note on what to try.

ROOT=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
# Run as a program, this file becomes the start-up file of an interactive shell.
[[ ${BASH_SOURCE[0]} != "$0" ]] || exec bash --rcfile "$0" -i

export BUILD=${BUILD:-$ROOT/build}
export SIAMGATE=${SIAMGATE:-$BUILD/siamgate}
# shellcheck source=vm/lab.sh
source "$ROOT/vm/lab.sh"
# shellcheck source=vm/guard.sh
source "$ROOT/vm/guard.sh"

attacker() { lab_run attacker "$@"; }
client() { lab_run client "$@"; }
gateway() { lab_run gateway "$@"; }
server() { lab_run server "$@"; }
siamgate() { guard "$@"; }
alerts() { guard_summary; }

note() {
    cat <<END

Linux $(uname -r). siamgate guards "outside", and blocks. Nothing leads out of this lab.

  attacker $ATTACKER --+
                         +-- outside [gateway] inside -- server $SERVER (web, SSH)
  client   $CLIENT --+

A host's name runs a command there. Try:

  attacker nmap -n -Pn -F --max-retries 0 $SERVER       scan the server
  alerts; siamgate blocks                                   see what was made of it
  siamgate explain $ATTACKER
  attacker curl -m 3 $SERVER; client curl $SERVER   only the attacker is cut off
  siamgate unblock $ATTACKER
  lab_flood count=20000 rate=2000 & siamgate top            watch a forged SYN flood
  lab_ssh client $SERVER                                log in as a user would
  guard_stop; guard_start                                   restart it, to alert only

"note" shows this again, and "exit" ends the lab.

END
}

LAB_LIFETIME=86400
echo "Building the lab..."
if ! lab_available; then
    echo "The lab needs root; 'make vm' runs it in a VM instead." >&2
    exit 1
fi
lab_up && lab_web 80 && lab_sshd 22 && guard_start --block || exit
# The services are no jobs of the user's, and Ctrl-C is for the command at hand.
trap - INT
PS1='lab# '
note
