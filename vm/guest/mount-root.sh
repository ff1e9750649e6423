#!/busybox sh
# shellcheck shell=dash
# The VM's first process. The root is the host's, read-only, under a layer in memory that takes all
# writes and is lost at power-off.
set -e
/busybox mkdir -p /bin /host /memory /root
/busybox --install -s /bin
export PATH=/bin

for module in /modules/*; do
    insmod "$module"
done

mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose host /host
mount -t tmpfs memory /memory
mkdir /memory/upper /memory/work
mount -t overlay -o lowerdir=/host,upperdir=/memory/upper,workdir=/memory/work root /root

mount -t proc proc /root/proc
mount -t sysfs sysfs /root/sys
mount -t bpf bpf /root/sys/fs/bpf
mount -t devtmpfs devtmpfs /root/dev
mkdir /root/dev/pts /root/dev/shm
mount -t devpts devpts /root/dev/pts
mount -t tmpfs shm /root/dev/shm
mount -t tmpfs -o mode=755 run /root/run

cp /job /run-job.sh /root/run
exec switch_root /root /bin/bash /run/run-job.sh
