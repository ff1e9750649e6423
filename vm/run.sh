#!/bin/bash
# Runs a command as root on one of Debian's kernels in QEMU, and returns its status.
set -euo pipefail

HERE=$(dirname "$(realpath "$0")")
# The status that timeout(1) and env(1) use for a failure of their own.
NO_STATUS=125
# A kernel fault ends the run. All the other settings only save time in emulation.
KERNEL_SETTINGS=(console=ttyS0 quiet panic=-1 oops=panic
    mitigations=off nokaslr norandmaps init_on_alloc=0 audit=0 lsm=bpf cryptomgr.notests
    no_timer_check i8042.nokbd i8042.noaux rcupdate.rcu_expedited=1)

usage() {
    cat <<'END'
Usage: vm/run.sh [--write DIR] [--nics] [--interactive] KERNEL COMMAND...
Runs COMMAND as root in the current folder, on Debian's Linux KERNEL (6.1 or 6.12). The VM sees this
machine's files, cannot change them, and has no network. Root is not needed.

  --write DIR     let the VM write to DIR
  --nics          add two virtio-net cards, wired only to each other
  --interactive   give COMMAND this terminal

Settings: VM_CPUS (2), VM_MEMORY (2G), VM_TIMEOUT (600 seconds), VM_CACHE (where kernels are kept).
BUILD, DATA, SIAMGATE, TERM and every variable named LAB_* or TEST_* are passed on.
END
}

# QEMU's option lists take a doubled comma for a comma.
escaped() {
    echo "${1//,/,,}"
}

# A guest can have /dev/kvm without the CPU feature behind it. In emulation a plain CPU is the
# fastest, since vector and string instructions cost more there than they save.
choose_cpu() {
    if [[ -r /dev/kvm && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
        qemu+=(-accel kvm -cpu host)
    else
        qemu+=(-accel 'tcg,thread=multi' -cpu 'Nehalem,+rdrand')
    fi
}

# share TAG FOLDER OPTIONS
share() {
    qemu+=(-virtfs "local,mount_tag=$1,path=$(escaped "$2"),security_model=none,multidevs=remap$3")
}

# add_port NAME: what the guest writes to that port arrives in the file $work/NAME.
add_port() {
    qemu+=(-chardev "file,id=$1,path=$(escaped "$work/$1")" -device "virtserialport,chardev=$1,name=$1")
}

add_nics() {
    local card
    for card in 0 1; do
        qemu+=(-netdev "hubport,id=card$card,hubid=0" -device "virtio-net-pci,netdev=card$card,romfile=")
    done
}

describe_job() {
    local name folder=$PWD command=("$@")
    declare -p kernel folder writable terminal_size command
    echo 'export HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin IN_VM=1'
    for name in $(compgen -e | grep -E '^(BUILD|DATA|SIAMGATE|TERM|LAB_.*|TEST_.*)$'); do
        printf 'export %s=%q\n' "$name" "${!name}"
    done
}

make_initramfs() {
    cp -r "$kernel/initramfs" "$work/initramfs"
    cp "$HERE/guest/mount-root.sh" "$work/initramfs/init"
    cp "$HERE/guest/run-job.sh" "$work/initramfs"
    describe_job "$@" >"$work/initramfs/job"
    (cd "$work/initramfs" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs.cpio"
}

boot_piped() {
    mkfifo "$work/stdout" "$work/stderr"
    cat "$work/stdout" &
    cat "$work/stderr" >&2 &
    add_port stdout
    add_port stderr
    # Holding the pipes lets the copiers end even if QEMU never opens them.
    timeout "${VM_TIMEOUT:-600}" "${qemu[@]}" -serial "file:$work/console" </dev/null \
        3>"$work/stdout" 4>"$work/stderr" 2>"$work/qemu.log" &
    machine=$!
    wait
    machine=
}

# shellcheck disable=SC2317 # called by the trap
clean_up() {
    [[ -z $machine ]] || kill "$machine" 2>/dev/null || true
    wait
    rm -rf "$work"
}

writable='' terminal_size='' machine=''
qemu=(qemu-system-x86_64 -nodefaults -display none -no-reboot -machine 'q35,sata=off,smbus=off'
    -smp "${VM_CPUS:-2}" -m "${VM_MEMORY:-2G}" -device virtio-serial-pci)
while [[ ${1:-} == -* ]]; do
    case $1 in
    --write) writable=$(realpath -e "${2:-}") && shift || exit 2 ;;
    --nics) add_nics ;;
    --interactive) terminal_size=$(stty size) || exit 2 ;;
    --help) usage && exit ;;
    *) usage >&2 && exit 2 ;;
    esac
    shift
done
(($# >= 2)) || { usage >&2 && exit 2; }

if [[ $(uname -m) != x86_64 ]]; then
    echo "vm: the VM runs this machine's programs on an x86-64 kernel; use an x86-64 machine" >&2
    exit "$NO_STATUS"
fi
"$HERE/../scripts/need-packages.sh" qemu-system-x86 cpio kmod xz-utils zstd iproute2
kernel=$("$HERE/kernel.sh" "$1")
shift

work=$(mktemp -d)
trap clean_up EXIT
make_initramfs "$@"
choose_cpu
share host / ,readonly=on
[[ -z $writable ]] || share writable "$writable" ''
add_port status
qemu+=(-kernel "$kernel/vmlinux" -initrd "$work/initramfs.cpio" -append "${KERNEL_SETTINGS[*]}")

if [[ $terminal_size ]]; then
    "${qemu[@]}" -chardev stdio,id=terminal,signal=off -serial chardev:terminal || true
else
    boot_piped
fi

if [[ ! -s $work/status ]]; then
    tail -qn 40 "$work/console" "$work/qemu.log" >&2 2>/dev/null || true
    echo "vm: the VM stopped before the command ended; see above, or raise VM_TIMEOUT" >&2
    exit "$NO_STATUS"
fi
exit "$(<"$work/status")"
