"""Sections, cores and barriers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from tilefold.language.recorder import Core, current_core


@contextmanager
def _section(core: Core) -> Iterator[None]:
    core.sections += 1
    try:
        yield
    finally:
        core.sections -= 1


def section_vector() -> AbstractContextManager[None]:
    """The part of a kernel that runs on a vector core. Loads, stores and arithmetic must be inside."""
    return _section(current_core("section_vector"))


def core_id() -> int:
    """This core's number, from 0."""
    return current_core("core_id").number


def core_count() -> int:
    """The `cores` of `kernel[cores](...)`."""
    return current_core("core_count").launch.trace.cores


def barrier() -> None:
    """Order all of this core's earlier operations before all its later ones."""
    core = current_core("barrier")
    core.barriers += 1
    core.order.barrier()
