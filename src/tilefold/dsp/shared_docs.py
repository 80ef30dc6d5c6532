"""The docstring of the twelve functions, which differ only in their types and their kind of memory."""

from tilefold.dsp.rules import TYPES

_TEMPLATE = """\
Reduce {source} data as the DSP does in {memory} memory.

An array stands for a pointer: it is read in C order, and may be longer than needed.
See :doc:`/docs/dsp` for the rules, and for the errors and warnings.

Parameters
----------
src_data : ndarray of {source}
    The input.
dst_data : ndarray of {results}
    Receives the result. It must be contiguous.
{temporaries}param : ReduceParameter
    The sizes and the mode, as `tilefold.dsp.pack_parameter` makes them.
core_mask : int
    {cores}
platform : str, optional
    "FT78NE" or "MT7004". Without it, every type and eight cores are allowed.

Raises
------
DspError
    If a device would refuse the call, or the call would corrupt its memory.

Examples
--------
>>> import numpy as np
>>> from tilefold import dsp
>>> x = np.array([[1, 2, 3], [4, 5, 6]], np.{source})
>>> out = np.empty(2, np.{result})
>>> param = dsp.pack_parameter(x.shape, axes=1, mode="sum")
>>> dsp.{call}
>>> out.tolist()
{output}"""

_TEMPORARIES = """\
tmp_src_data : ndarray
    Working memory of any type, with as many bytes as the input.
tmp_dst_data : ndarray
    Working memory of any type, with as many bytes as the result.
"""


def shared_docstring(prefix: str) -> str:
    """Describe the `_s` function of one type."""
    return _TEMPLATE.format(
        memory="shared",
        temporaries="",
        cores="The cores that share the work; bit n is core n. This one call does all of it.",
        call=f"{prefix}_reduce_s(x, out, param, core_mask=0b1111)",
        **_types_of(prefix),
    )


def private_docstring(prefix: str) -> str:
    """Describe the `_p` function of one type."""
    return _TEMPLATE.format(
        memory="one core's private",
        temporaries=_TEMPORARIES,
        cores="The one core that does the work; bit n is core n.",
        call=f"{prefix}_reduce_p(x, out, x.copy(), out.copy(), param, core_mask=0b1)",
        **_types_of(prefix),
    )


def _types_of(prefix: str) -> dict[str, str]:
    """Give the parts of the template that depend on the function's types."""
    source, result = TYPES[prefix]
    results = f"{result}" if result == source else f"{result} or {source}"
    sums = [6.0, 15.0] if result.kind == "f" else [6, 15]
    return {"source": f"{source}", "result": f"{result}", "results": results, "output": f"{sums}"}
