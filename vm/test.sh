#!/bin/bash
# vm/test.sh 'KERNEL...' TEST...: runs the tests in a VM for each kernel, side by side.
set -uo pipefail

HERE=$(dirname "$0")
read -ra kernels <<<"$1"
shift
export LAB_PATIENCE=${LAB_PATIENCE:-90} TEST_TIMEOUT=${TEST_TIMEOUT:-900} VM_TIMEOUT=${VM_TIMEOUT:-1800}
# CPUs without a core of their own spend most of their time waiting for each other.
share=$(($(nproc) / ${#kernels[@]}))
export VM_CPUS=${VM_CPUS:-$((share < 1 ? 1 : share > 4 ? 4 : share))}

on_kernel() {
    "$HERE/run.sh" --nics "$1" "$HERE/../tests/run.sh" "${@:2}" 2>&1 | sed -u "s/^/$(printf '%-5s' "$1") /"
}

# Installing packages is for one at a time, and the first run may need to.
"$HERE/run.sh" "${kernels[0]}" true || exit
machines=()
for kernel in "${kernels[@]}"; do
    on_kernel "$kernel" "$@" &
    machines+=($!)
done

status=0
for index in "${!kernels[@]}"; do
    wait "${machines[index]}" || { status=1 && failed+=("${kernels[index]}"); }
done
if ((status)); then
    echo "Failed on Linux ${failed[*]}"
else
    echo "Passed on Linux ${kernels[*]} in $SECONDS s"
fi
exit "$status"
