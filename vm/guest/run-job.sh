#!/bin/bash
# Process 1 of the VM once the root is mounted: runs the command that vm/run.sh described in
# /run/job, passes on its output and status, and powers off.

kernel='' folder='' writable='' terminal_size='' command=()
# shellcheck source=/dev/null
. /run/job

# port NAME: the device of one of the virtio ports that lead to vm/run.sh.
port() {
    local file
    until file=$(grep -lsx "$1" /sys/class/virtio-ports/*/name); do
        sleep 0.05
    done
    file=${file%/name}
    echo "/dev/${file##*/}"
}

prepare() {
    ln -s /proc/self/fd /dev/fd
    ln -s fd/0 /dev/stdin
    ln -s fd/1 /dev/stdout
    ln -s fd/2 /dev/stderr
    mkdir -p /lib/modules
    mount --bind "$kernel/lib/modules" /lib/modules
    if [[ $writable ]]; then
        mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 writable "$writable"
    fi
    echo siamgate-vm >/proc/sys/kernel/hostname
    ip link set lo up
    cd "$folder" || return
}

# A port can be open only once, so the command writes to pipes. A process that it leaves behind
# would hold them open: all but the two copiers are ended first.
run_piped() {
    local status copiers=() process
    mkfifo /run/stdout /run/stderr
    cat /run/stdout >"$(port stdout)" &
    copiers+=($!)
    cat /run/stderr >"$(port stderr)" &
    copiers+=($!)
    "${command[@]}" </dev/null >/run/stdout 2>/run/stderr
    status=$?
    for process in /proc/[0-9]*; do
        process=${process#/proc/}
        [[ " 1 ${copiers[*]} " == *" $process "* ]] || kill -KILL "$process" 2>/dev/null
    done
    wait "${copiers[@]}"
    return "$status"
}

if prepare; then
    if [[ $terminal_size ]]; then
        stty -F /dev/ttyS0 rows "${terminal_size% *}" columns "${terminal_size#* }"
        setsid --ctty --wait "${command[@]}" <>/dev/ttyS0 >&0 2>&0
    else
        run_piped
    fi
    status=$?
    echo "$status" >"$(port status)"
fi
echo o >/proc/sysrq-trigger
sleep infinity
