# shellcheck shell=bash

# jq_true JQ_ARGUMENT...: `jq -e`, which in jq 1.6 also succeeds when it is given no input at all.
jq_true() {
    local output status
    output=$(jq -e "$@")
    status=$?
    [[ $output ]] && echo "$output" && return "$status"
}
