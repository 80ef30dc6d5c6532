"""Sections, cores and barriers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from tilefold.language.recorder import Core, current_core
from tilefold.language.shared_docs import documented


@contextmanager
def _section(core: Core) -> Iterator[None]:
    core.sections += 1
    try:
        yield
    finally:
        core.sections -= 1


@documented
def section_vector() -> AbstractContextManager[None]:
    """Mark the part of a kernel that runs on a vector core.

    Returns
    -------
    context manager
        Loads, stores and arithmetic must be inside its `with` block.

    Examples
    --------
    {kernel}
    ...         pl.store(y, a, [0, 0])
    {run}
    [[1.0, 4.0], [16.0, 9.0]]
    """
    return _section(current_core("section_vector"))


@documented
def core_id() -> int:
    """Tell which core the kernel is running on.

    Returns
    -------
    int
        This core's number, from 0.

    Examples
    --------
    {several_cores}
    """
    return current_core("core_id").number


@documented
def core_count() -> int:
    """Tell how many cores the kernel was launched on.

    Returns
    -------
    int
        The `cores` of `kernel[cores](...)`, or 1 for a plain call.

    Examples
    --------
    {several_cores}
    """
    return current_core("core_count").launch.trace.cores


def barrier() -> None:
    """Order all of this core's earlier operations before all its later ones.

    Examples
    --------
    Without `auto_mutex`, only the barrier makes the store wait for the load:

    >>> import numpy as np, tilefold.language as pl
    >>> Row = pl.Tensor[[2], pl.DT_FP32]
    >>> @pl.jit
    ... def kernel(x: Row, y: Row):
    ...     a = pl.make_tile_group(pl.TileType([1, 2], pl.DT_FP32), addrs=0).current()
    ...     with pl.section_vector():
    ...         pl.load(a, x, [0])
    ...         pl.barrier()
    ...         pl.store(y, a, [0])
    >>> y = np.zeros(2, np.float32)
    >>> kernel(np.float32([1, 4]), y)
    >>> y.tolist()
    [1.0, 4.0]
    """
    core = current_core("barrier")
    core.barriers += 1
    core.order.barrier()
