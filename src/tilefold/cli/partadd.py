"""`tilefold partadd`."""

import tilefold
from tilefold.cli import streaming
from tilefold.cli.arguments import File, Output
from tilefold.cli.formats.fits.headers import Lineage
from tilefold.cli.formats.stored import Stored
from tilefold.cli.inputs import FileOptions, with_file_options
from tilefold.cli.results import Result, check_outputs, deliver
from tilefold.core.corners import larger_first
from tilefold.dtypes import Array, supported


def _partial_sum(a: Stored, b: Stored) -> Array:
    """The inputs are unmapped when this returns, so that the result can replace one."""
    first, second = a[()], b[()]
    out = streaming.new_result(larger_first(first, second)[0].shape, supported(first.dtype))
    tilefold.partadd(first, second, out=out)
    return out


@with_file_options
def partadd(options: FileOptions, a: File, b: File, output: Output = None) -> None:
    """Add two matrices where both have an element, and copy the larger elsewhere."""
    check_outputs(output)
    stored = options.read([a, b])
    total = _partial_sum(*stored)
    deliver(Result(total, Lineage([file.header for file in stored], range(total.ndim)), output))
