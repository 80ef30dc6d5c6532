"""NumPy's medians and quantiles, and the `nan` forms of its sums, means, spreads and extremes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tilefold.dtypes import Array
from tilefold.hosts.answers import Declined, Warned
from tilefold.hosts.serve import arrays
from tilefold.hosts.serve.arrays import Frames
from tilefold.hosts.serve.numpy_rules import ABSENT, Arguments, NumpyCall

Adapter = Callable[..., Warned]


def _input_to_rank(a: Any, overwrite_input: object) -> Array | Frames:
    # NumPy's medians and quantiles read a pandas Series as an array. Its other functions call the Series' methods.
    is_series = type(a).__name__ == "Series" and type(a).__module__.startswith("pandas")
    x = arrays.plain_or_frames(np.asarray(a) if is_series and isinstance(a.dtype, np.dtype) else a)
    if overwrite_input and isinstance(x, np.ndarray) and not x.flags.writeable:
        raise Declined("read-only input with overwrite_input=")
    return x


def _call(name: str, x: Array | Frames, given: Arguments) -> NumpyCall:
    given["axis"] = arrays.as_axes(given["axis"])
    if given["keepdims"] is not ABSENT:
        arrays.as_flag(given["keepdims"], "keepdims")
    if given["out"] is not None and not (isinstance(given["out"], np.ndarray) and given["out"].flags.writeable):
        raise Declined("out= that cannot be written")
    return NumpyCall(getattr(np, name), x, given)


def _answer(call: NumpyCall, result: Any, has_nan: bool) -> Warned:
    warnings = call.warnings() if has_nan else []
    return Warned(call.delivered(result), warnings)


def _largest(x: Array | Frames) -> float:
    return arrays.largest_of(arrays.dtype_of(x))


def _length(x: Array | Frames, axis: Any) -> int:
    return arrays.slice_length(x.shape if isinstance(x, np.ndarray) else (len(x), *x[0].shape), axis)


def _median(name: str) -> Adapter:
    def adapter(a: object, axis: object, out: object, overwrite_input: object, keepdims: object) -> Warned:
        x = _input_to_rank(a, overwrite_input)
        call = _call(name, x, {"axis": axis, "out": out, "keepdims": keepdims})
        result = call.result()
        return _answer(call, arrays.in_c_order(result), arrays.check_result(result, x, _largest(x) / 2))

    return adapter


def _quantile(name: str) -> Adapter:
    def adapter(
        a: object, q: Any, axis: object, out: object, overwrite_input: object, method: object, keepdims: object
    ) -> Warned:
        x = _input_to_rank(a, overwrite_input)
        call = _call(name, x, {"q": q, "axis": axis, "out": out, "method": method, "keepdims": keepdims})
        if method != "linear" and not arrays.dtype_of(x).isnative:
            raise Declined("swapped bytes with method=")  # NumPy keeps them in an element that it picks.
        # Beside an infinity, NumPy's quantile is NaN even where ours is an ordinary number.
        arrays.check_differences_fit(x)
        result = call.result()
        has_nan = math.isnan(arrays.largest_magnitude(result))
        if out is None and np.isnan(result.flat[0]):
            is_lone = np.ndim(q) == 0 and _length(x, axis) == _length(x, None)  # NumPy then gives the slice's own NaN.
            if arrays.first_slice_sets_the_type() if name.startswith("nan") else is_lone:
                if not arrays.dtype_of(x).isnative and _length(x, axis) == _length(x, None):
                    raise Declined("swapped bytes of only NaN")
                result = result.astype(arrays.dtype_of(x).newbyteorder("="))
        return _answer(call, result, has_nan)

    return adapter


def _sum(name: str) -> Adapter:
    def adapter(a: object, axis: object, dtype: object, out: object, keepdims: object, where: object) -> Warned:
        x = arrays.plain_or_frames(a)
        call = _call(name, x, {"axis": axis, "dtype": dtype, "out": out, "keepdims": keepdims, "where": where})
        result = call.result()
        limit = min(_largest(x), arrays.largest_of(result.dtype)) / (_length(x, axis) if name == "nanmean" else 1)
        return _answer(call, result, arrays.check_result(result, x, limit))

    return adapter


def _spread(name: str) -> Adapter:
    def adapter(
        a: object,
        axis: object,
        dtype: object,
        out: object,
        ddof: object,
        keepdims: object,
        where: object,
        correction: object = ABSENT,
    ) -> Warned:
        x = arrays.plain_or_frames(a)
        given = {"axis": axis, "dtype": dtype, "out": out, "keepdims": keepdims, "where": where}
        call = _call(name, x, given | {"ddof": ddof, "correction": correction})
        result = call.result()
        deviations = result if name == "nanstd" else np.sqrt(result)
        return _answer(call, result, arrays.check_deviations(deviations, x, _length(x, axis)))

    return adapter


def _extreme(name: str) -> Adapter:
    def adapter(a: object, axis: object, out: object, keepdims: object) -> Warned:
        call = _call(name, arrays.plain(a), {"axis": axis, "out": out, "keepdims": keepdims})
        result = call.result()
        return _answer(call, result, math.isnan(arrays.largest_magnitude(result)))

    return adapter


def _position(name: str) -> Adapter:
    def adapter(a: object, axis: object, out: object, keepdims: object) -> Warned:
        if type(a) is np.memmap:
            raise Declined("input of class memmap")  # NumPy's indices then have that class too.
        x = arrays.plain(a)
        call = _call(name, x, {"axis": arrays.as_axes(axis, allows_several=False), "out": out, "keepdims": keepdims})
        if x.dtype.kind == "f":
            arrays.check_within(x, _largest(x))  # NumPy puts an infinity for each NaN, and may then point at that.
        return _answer(call, call.result(), has_nan=False)

    return adapter


median = _median("median")
nanmedian = _median("nanmedian")
quantile = _quantile("quantile")
nanquantile = _quantile("nanquantile")
percentile = _quantile("percentile")
nanpercentile = _quantile("nanpercentile")
nansum = _sum("nansum")
nanmean = _sum("nanmean")
nanvar = _spread("nanvar")
nanstd = _spread("nanstd")
nanmin = _extreme("nanmin")
nanmax = _extreme("nanmax")
nanargmin = _position("nanargmin")
nanargmax = _position("nanargmax")
