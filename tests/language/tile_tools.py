"""Small pieces for writing kernels in tests."""

import inspect
import warnings

import numpy as np

import tilefold.language as pl
from tilefold.language.declarations import data_type_of


def ignore_suspicions():
    """A kernel of random steps earns these warnings. pytest restores the filters after each test."""
    for kind in (pl.CoverageWarning, pl.UnusedDataWarning, pl.StaleDataWarning, pl.BroadcastWarning):
        warnings.simplefilter("ignore", kind)


def tile(shape, address, mutex=0, dtype="f4", valid=None):
    kind = pl.TileType(shape=shape, dtype=data_type_of(np.dtype(dtype)), valid_shape=valid)
    return pl.make_tile_group(type=kind, addrs=address, mutex_ids=[mutex]).current()


def launch(body, *arrays, cores=1, **options):
    """Run `body(*tensors)` as a kernel's vector section."""

    def kernel(a=None, b=None, c=None, d=None):
        with pl.section_vector():
            body(*(a, b, c, d)[: len(arrays)])

    pl.jit(**{"auto_mutex": True} | options)(kernel)[cores](*arrays)


def marked_lines(function):
    """The numbers of the lines that end in "# fault" and in "# other", in that order."""
    lines, first = inspect.getsourcelines(function)
    return [
        first + i for mark in ("# fault", "# other") for i, line in enumerate(lines) if line.rstrip().endswith(mark)
    ]
