#!/bin/bash
# Runs test programs that print TAP, and ends with the totals. A program that crashes, hangs or
# reports nothing counts as one failure. TEST_WRAPPER is a command to run each under.
set -uo pipefail

export CMOCKA_MESSAGE_OUTPUT=TAP
log=$(mktemp)
trap 'rm -f "$log"' EXIT
read -ra wrapper <<<"${TEST_WRAPPER:-}"
passed=0 failed=0 skipped=0

for program; do
    start=$SECONDS
    timeout -k 10 "${TEST_TIMEOUT:-240}" "${wrapper[@]}" "$program" >"$log" 2>&1 </dev/null
    status=$?
    skips=$(grep -cE '^(not )?ok .*# SKIP' "$log")
    good=$(grep -v '# SKIP' "$log" | grep -c '^ok ')
    bad=$(grep -v '# SKIP' "$log" | grep -c '^not ok ')
    if ((bad == 0 && (status != 0 || good + skips == 0))); then
        bad=1
        echo "not ok - ended with status $status" >>"$log"
    fi
    if ((bad)); then
        echo "FAIL $program"
        sed 's/^/     /' "$log"
    else
        echo "ok   ${program#"${BUILD:-}"/} ($good in $((SECONDS - start)) s)"
        sed -nE 's/^(not )?ok (.*# SKIP.*)/     skipped: \2/p; s/^# note: /     /p' "$log"
    fi
    ((passed += good, failed += bad, skipped += skips))
done

echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0))
