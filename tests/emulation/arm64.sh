#!/usr/bin/env bash
# Runs Python for arm64 Linux under qemu, with these arguments. QEMU_CPU names the processor.
set -euo pipefail
source "$(dirname "$0")/common.sh"
home=$EMULATION_DIR/arm64

if [ ! -e "$home/complete" ]; then
    unpack_debs amd64 "$home/qemu" qemu-user-static
    unpack_debs arm64 "$home/system" python3.11 libstdc++6
    install_wheels "$home/wheels" --python-version 3.11 \
        --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux2014_aarch64
    touch "$home/complete"
fi

# The host's own variables stay outside, since some describe its processor. `-L` gives the emulated root folder.
exec env --ignore-environment \
    QEMU_CPU="${QEMU_CPU:-neoverse-n1}" \
    PYTHONHOME="$home/system/usr" \
    PYTHONPATH="$PROJECT/src:$home/wheels" \
    PYTHONPYCACHEPREFIX="$home/bytecode" \
    PYTHONUNBUFFERED=1 \
    TILEFOLD_CACHE_DIR="$home/kernels" \
    "$home/qemu/usr/bin/qemu-aarch64-static" -L "$home/system" "$home/system/usr/bin/python3.11" "$@"
