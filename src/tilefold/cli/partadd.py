"""`tilefold partadd`."""

import numpy as np

import tilefold
from tilefold.cli import streaming
from tilefold.cli.arguments import File, Output
from tilefold.cli.formats.fits import units
from tilefold.cli.formats.lineage import Lineage
from tilefold.cli.formats.stored import Stored
from tilefold.cli.inputs import FileOptions, with_file_options
from tilefold.cli.results import Result, check_nothing_is_lost, check_outputs, deliver
from tilefold.core.corners import larger_first
from tilefold.dtypes import Array, is_float, supported


def visible_values(stored: Stored) -> Array:
    """A masked element becomes NaN, and so does any sum with it."""
    values, hidden = stored[()], stored.hidden()
    if hidden is None:
        return values
    if not is_float(supported(values.dtype)):
        raise ValueError(
            f"{stored.path} has masked pixels, and a sum of integers has no NaN to mark them;"
            " convert the images to floats, or give --mask-hdu none"
        )
    return np.where(hidden, np.nan, values)


def _partial_sum(a: Stored, b: Stored) -> Array:
    """The inputs are unmapped when this returns, so that the result can replace one."""
    first, second = visible_values(a), visible_values(b)
    out = streaming.new_result(larger_first(first, second)[0].shape, supported(first.dtype))
    tilefold.partadd(first, second, out=out)
    return out


@with_file_options
def partadd(options: FileOptions, a: File, b: File, output: Output = None) -> None:
    """Add two matrices where both have an element, and copy the larger elsewhere."""
    check_outputs(output)
    stored = options.read([a, b])
    check_nothing_is_lost([output], stored)
    units.check_same(file.header for file in stored)
    total = _partial_sum(*stored)
    deliver(Result(total, Lineage([file.header for file in stored], range(total.ndim)), output))
