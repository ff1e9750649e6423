#!/bin/bash
# Prints the folder of one of Debian's kernels, after downloading and unpacking it if need be.
# Nothing is installed, and root is not needed. The folder holds:
#   vmlinux       the kernel, uncompressed, because an emulated CPU takes seconds to unpack it
#   lib/modules   the modules for networking and for QEMU's devices
#   initramfs     busybox, and the modules that are needed to mount the root, in loading order
set -euo pipefail
PATH+=:/usr/sbin:/sbin

CACHE=${VM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/siamgate/kernels}
BOOT_MODULES=(virtio_pci virtio_console 9pnet_virtio 9p overlay)
KEPT_MODULES=(net lib crypto arch/x86/crypto fs/{9p,netfs,overlayfs} 'drivers/net/*.ko*'
    drivers/net/{bonding,ppp,slip,wireguard} drivers/virtio fs/fscache 'drivers/char/virtio_console*')

fail() {
    echo "vm: $*" >&2
    exit 1
}

# package_of SERIES: the newest image package of that series that apt knows.
package_of() {
    local package
    package=$(apt-cache depends linux-image-amd64 "linux-image-$1-amd64" 2>/dev/null |
        grep -oP "Depends: \Klinux-image-\Q$1\E\..*" | head -n 1) ||
        fail "apt knows no Linux $1 for amd64; run 'apt-get update' (Debian 12 has 6.1 and 6.12)"
    echo "$package"
}

# header_field IMAGE OFFSET BYTES: a number from the header of a bzImage.
header_field() {
    od -An -j "$2" -N "$3" -t "u$3" "$1"
}

# The offsets are those of the x86 boot protocol. The payload ends with its unpacked size.
unpack_image() {
    local sectors offset length
    sectors=$(header_field "$1" 497 1)
    offset=$(header_field "$1" 584 4)
    length=$(header_field "$1" 588 4)
    dd if="$1" iflag=skip_bytes,count_bytes skip=$(((sectors + 1) * 512 + offset)) \
        count=$((length - 4)) bs=1M status=none | zstd -dcq
}

keep_modules() {
    local release=$1 pattern
    mkdir -p "lib/modules/$release/kernel"
    cp "package/lib/modules/$release"/modules.* "lib/modules/$release"
    local target=$PWD/lib/modules/$release/kernel
    (
        cd "package/lib/modules/$release/kernel"
        # What one series has as a module, another may have built in.
        for pattern in "${KEPT_MODULES[@]}"; do
            compgen -G "$pattern" || true
        done | xargs cp -rl --parents -t "$target"
    )
    find lib -name '*.ko.xz' -exec xz -df {} +
    depmod -b . "$release"
}

fill_initramfs() {
    local release=$1 module order=10
    mkdir -p initramfs/modules
    cp package/bin/busybox initramfs
    modprobe -d . -S "$release" -C /dev/null --show-depends -a "${BOOT_MODULES[@]}" |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
        while read -r module; do
            cp "$module" "initramfs/modules/$((order++))-${module##*/}"
        done
}

fetch() {
    local package release archive
    package=$(package_of "$1")
    release=${package#linux-image-}
    echo "Downloading $package into $CACHE (it is not installed)" >&2
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package" busybox-static >&2 ||
        fail "cannot download $package; check the network and run 'apt-get update'"
    for archive in *.deb; do
        dpkg-deb -x "$archive" package
    done
    unpack_image "package/boot/vmlinuz-$release" >vmlinux
    keep_modules "$release"
    fill_initramfs "$release"
    rm -r package ./*.deb
}

if [[ $# != 1 || ! $1 =~ ^[0-9]+\.[0-9]+$ ]]; then
    echo "Usage: vm/kernel.sh SERIES, such as 6.1 or 6.12" >&2
    exit 2
fi

mkdir -p "$CACHE"
CACHE=$(realpath "$CACHE")
exec 9>"$CACHE/$1.lock"
flock 9
if [[ ! -d $CACHE/$1 ]]; then
    partial=$(mktemp -d "$CACHE/partial.XXXXXX")
    trap 'rm -rf "$partial"' EXIT
    cd "$partial"
    fetch "$1"
    chmod 755 .
    mv "$partial" "$CACHE/$1"
fi
echo "$CACHE/$1"
