#!/bin/bash
# The command line's frame: help, version and exit statuses.
# shellcheck source=tests/tap.sh
. "$(dirname "$0")/../tap.sh"

every_command_has_help() {
    local command
    for command in $("$SIAMGATE" --help | awk '/^  [a-z]/ { print $1 }'); do
        "$SIAMGATE" "$command" --help | grep "^Usage: siamgate $command" || return
        refuses 2 "--help|information" "$SIAMGATE" "$command" --no-such-option || return
    done
}

check "--version names the program" grep -E '^siamgate [0-9]+\.' <("$SIAMGATE" --version)
check "no command is wrong usage" refuses 2 "--help" "$SIAMGATE"
check "an unknown command is wrong usage" refuses 2 "no command 'frob'" "$SIAMGATE" frob
check "every command has help, and refuses an unknown option" every_command_has_help
