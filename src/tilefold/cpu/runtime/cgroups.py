"""The CPU quotas that Linux's control groups, of version 1 or 2, put on this process."""

import os
from collections.abc import Iterator
from pathlib import Path


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """In cores: that of the process's own group, and of each group around it."""
    mounts = root / "sys/fs/cgroup"
    for line in _text(root / "proc/self/cgroup").splitlines() or ["0::/"]:
        _, controllers, group = line.split(":", 2)
        if not controllers:
            yield from _quotas(mounts, group, "cpu.max")
        elif "cpu" in controllers.split(","):
            for name in {"cpu", controllers}:
                yield from _quotas(mounts / name, group, "cpu.cfs_quota_us", "cpu.cfs_period_us")


def _quotas(mount: Path, group: str, *files: str) -> Iterator[float]:
    # A container may see only its own part of the tree, so that the group's leading names are not there.
    names = group.strip("/").split("/")
    while names and not os.path.exists(mount.joinpath(*names)):
        names = names[1:]
    for depth in range(len(names) + 1):
        match " ".join(_text(mount.joinpath(*names[:depth], file)) for file in files).split():
            case [quota, period] if quota.isdecimal():  # no limit is "max", or -1
                yield int(quota) / int(period)


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
