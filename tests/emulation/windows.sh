#!/usr/bin/env bash
# Runs Python for x86-64 Windows under wine, with these arguments. Its first run needs micromamba.
set -euo pipefail
source "$(dirname "$0")/common.sh"
home=$EMULATION_DIR/windows
libraries=$home/wine/usr/lib/x86_64-linux-gnu
programs=$home/wine/usr/lib/wine

if [ ! -e "$home/complete" ]; then
    unpack_debs amd64 "$home/wine" wine64 libwine libz-mingw-w64
    # Unpacking runs no installation script, and Debian's `wineserver` is a wrapper that expects to be installed.
    cp "$home/wine/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$libraries/wine/x86_64-windows"
    ln --symbolic --force wineserver64 "$programs/wineserver"

    micromamba create --quiet --yes --root-prefix "$home/mamba" --prefix "$home/python" \
        --platform win-64 --channel conda-forge python=3.12
    # Wine 8 aborts in this module, which the standard library can do without.
    rm "$home/python/DLLs/_wmi.pyd"
    # pip judges dependencies by the host, so it misses pytest's need of colorama on Windows.
    install_wheels "$home/python/Lib/site-packages" --python-version 3.12 --platform win_amd64 colorama
    touch "$home/complete"
fi

export LD_LIBRARY_PATH=$libraries
export WINESERVER=$programs/wineserver64
export WINEPREFIX=$home/prefix
export WINEDEBUG=-all
# No dialogue may wait for a click. NumPy needs Python's copy of the C runtime, since wine's lacks complex functions.
export WINEDLLOVERRIDES="mscoree=;mshtml=;winedbg.exe=;ucrtbase=native,builtin"
# Wine shows the host's root folder as drive Z.
export WINEPATH=Z:$home/python/Library/bin
export PYTHONPATH=Z:$PROJECT/src
export PYTHONPYCACHEPREFIX=Z:$home/bytecode
export PYTHONUNBUFFERED=1
export TILEFOLD_CACHE_DIR=Z:$home/kernels
unset PYTHONDONTWRITEBYTECODE

# Python starts under wine 8 only if all three of its streams are pipes.
{ : | "$programs/wine64" "$home/python/python.exe" "$@" 2>&1 >&3 | cat >&2; } 3>&1 | cat
