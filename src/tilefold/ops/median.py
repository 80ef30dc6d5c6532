"""Medians: the lower middle with its index, as in PyTorch, and the mean of both middles, as in NumPy."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tilefold.cpu.layout import Result, allocate
from tilefold.cpu.median import Selection, plan_median
from tilefold.dtypes import I64, Array, DType, is_float
from tilefold.modes import ReduceMode, default_result_type
from tilefold.ops import arguments
from tilefold.ops.arguments import Axis


class MedianResult(NamedTuple):
    """Each slice's lower median, and where it lies in the slice."""

    values: Any
    indices: Any


class _Call:
    """All that follows from a call's arguments, short of the arrays' contents."""

    _selection: Selection | None = None

    def __init__(
        self,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        stored: DType,
        axis: int | tuple[int, ...] | None,
        keepdims: bool,
        dtype: DType | None,
        out_strides: tuple[tuple[int, ...] | None, ...],
        skipna: bool,
    ) -> None:
        """There is an entry in `out_strides` for each result: the values, then the indices if they are wanted."""
        self._layout = layout = arguments.layout_of(shape, strides, stored)
        with_indices = len(out_strides) == 2
        if with_indices and not shape and axis in (0, -1):
            axis = None
        self._axes = arguments.reduced_axes(axis, len(shape))
        if with_indices and axis is not None and any(shape[axis] == 0 for axis in self._axes):
            raise ValueError(f"dim {axis} of shape {shape} has length 0; a median's index needs at least one element")
        self._result = Result.of(layout, self._axes, keepdims)
        self._skipna, self._is_empty = skipna, 0 in shape
        self.shape = self._result.shape
        averaged = default_result_type(ReduceMode.MEAN, layout.dtype) if dtype is None else dtype
        self.dtypes = (layout.dtype, I64) if with_indices else (averaged,)
        self._strides = tuple(
            self._result.natural_strides(kind) if given is None else given
            for kind, given in zip(self.dtypes, out_strides, strict=True)
        )

    def new_results(self) -> list[Array]:
        return [allocate(self.shape, kind, strides) for kind, strides in zip(self.dtypes, self._strides, strict=True)]

    def selection(self) -> Selection | None:
        """Planned on first use, so that a call with a bad `out` fails before anything is compiled."""
        if self._selection is None and not self._is_empty:
            self._selection = plan_median(
                self._layout, self._axes, self._skipna, self._result, self.dtypes[0], self._strides
            )
        return self._selection

    def run(self, x: Array, *results: Array) -> None:
        if selection := self.selection():
            selection.run(x, results[0], results[-1])
        else:
            results[0][...] = math.nan if is_float(self.dtypes[0]) else 0


_planned = lru_cache(arguments.PLANS_KEPT)(_Call)


def _select(
    x: ArrayLike, axis: Any, keepdims: bool, dtype: DType | None, outs: dict[str, Any], skipna: bool
) -> list[Any]:
    """`outs` has the caller's array, or None, under the name of each result."""
    array = arguments.as_array(x)
    out_strides = tuple(arguments.strides_of(out, name) for name, out in outs.items())
    call = _planned(array.shape, array.strides, array.dtype, axis, bool(keepdims), dtype, out_strides, skipna)
    if out_strides[0] is None:
        results = call.new_results()
        call.run(array, *results)
        return results if call.shape else [result[()] for result in results]
    for (name, out), kind in zip(outs.items(), call.dtypes, strict=True):
        arguments.check_out(out, call.shape, kind, name)
    results = list(outs.values())
    if len(results) == 2 and np.shares_memory(results[0], results[1]):
        raise ValueError("out's values and indices share memory; each needs its own")
    if any(arguments.overlaps(array, out) for out in results):
        for out, result in zip(
            results, _select(array, axis, keepdims, dtype, dict.fromkeys(outs), skipna), strict=True
        ):
            out[...] = result
    else:
        call.run(array, *results)
    return results


def _lower_middle(x: ArrayLike, dim: int, keepdim: bool, out: object, skipna: bool) -> MedianResult:
    if out is None:
        out = None, None
    elif not isinstance(out, tuple | list) or len(out) != 2 or any(part is None for part in out):
        found = [type(part).__name__ for part in out] if isinstance(out, tuple | list) else type(out).__name__
        raise TypeError(f"out must be a pair of arrays, (values, indices), not {found}")
    outs = {"out[0]": out[0], "out[1]": out[1]}
    return MedianResult(*_select(x, arguments.as_index(dim, "dim"), keepdim, None, outs, skipna))


def prepare_lower_middle(
    x: Array, dim: int | None, keepdim: bool, outs: list[Array], skipna: bool
) -> Callable[[], object]:
    """Compile now what a `_dim` call will need, and return the call. A `dim` of None takes all elements."""
    for out_strides in {
        tuple(out.strides for out in outs),
        *((None, None) for out in outs if arguments.overlaps(x, out)),
    }:
        _planned(x.shape, x.strides, x.dtype, dim, keepdim, None, out_strides, skipna).selection()
    return partial(_select, x, dim, keepdim, None, {"values": outs[0], "indices": outs[1]}, skipna)


def _both_middles(x: ArrayLike, axis: Axis, keepdims: bool, dtype: Any, out: Array | None, skipna: bool) -> Any:
    return _select(x, arguments.hashable_axis(axis), keepdims, arguments.as_result_type(dtype), {"out": out}, skipna)[0]


def nanmedian_dim(
    x: ArrayLike, dim: int = -1, keepdim: bool = False, *, out: tuple[Array, Array] | None = None
) -> MedianResult:
    """The lower median along `dim` and its index, ignoring NaN. Among ties, the index is that of a stable sort.

    A slice of only NaN gives NaN and index 0.
    """
    return _lower_middle(x, dim, keepdim, out, skipna=True)


def median_dim(
    x: ArrayLike, dim: int = -1, keepdim: bool = False, *, out: tuple[Array, Array] | None = None
) -> MedianResult:
    """Like `nanmedian_dim`, but a slice with a NaN gives its first NaN and that index."""
    return _lower_middle(x, dim, keepdim, out, skipna=False)


def nanmedian(
    x: ArrayLike, axis: Axis = None, *, keepdims: bool = False, dtype: DTypeLike | None = None, out: Array | None = None
) -> Any:
    """The median over `axis`, ignoring NaN. Of an even count, it is the mean of the two middles."""
    return _both_middles(x, axis, keepdims, dtype, out, skipna=True)


def median(
    x: ArrayLike, axis: Axis = None, *, keepdims: bool = False, dtype: DTypeLike | None = None, out: Array | None = None
) -> Any:
    """Like `nanmedian`, but a slice with a NaN gives NaN."""
    return _both_middles(x, axis, keepdims, dtype, out, skipna=False)
