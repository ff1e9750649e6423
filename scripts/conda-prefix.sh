#!/bin/bash
# Usage: conda-prefix.sh SPEC...
# Prints a folder that holds these conda-forge packages, installing them once. They serve as peers
# and references, never in the product. Fails, with the reason, where they cannot be had.
set -euo pipefail

cache=${PEER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/siamgate/peers}
prefix=$cache/$(printf '%s' "$*" | tr -cs 'A-Za-z0-9.' -)

mkdir -p "$cache"
exec 9>"$prefix.lock"
flock 9
if [[ ! -e $prefix/complete ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "$* comes from conda-forge; install micromamba to get it" >&2
        exit 1
    fi
    echo "Installing from conda-forge into $prefix: $*" >&2
    rm -rf "$prefix"
    micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
    touch "$prefix/complete"
fi
echo "$prefix"
