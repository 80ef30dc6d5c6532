"""`tilefold info`."""

import os

import tilefold
from tilefold.cpu.runtime import cache, target


def _describe_cache() -> str:
    folder = cache.usable_folder()
    if folder is None:
        return f"memory only ({cache.folder()} cannot be made, or other users control it)"
    kernels = len(list(folder.glob("*.kernel")))
    return f"{folder} ({kernels} kernels{'' if os.access(folder, os.W_OK) else ', read-only'})"


def info() -> None:
    """Show the version, instruction set, threads and kernel cache."""
    processor = target.current()
    facts = {
        "version": tilefold.__version__,
        "instruction set": f"{target.instruction_set(processor)} ({processor.cpu})",
        "threads": tilefold.get_num_threads(),
        "cache": _describe_cache(),
    }
    for name, value in facts.items():
        print(f"{name + ':':17}{value}")
