"""See what a caller passes as a NumPy array, and find the masked and foreign arrays in it."""

from collections.abc import Iterator, Sequence

import numpy as np

from tilefold.core.foreign import as_numpy, is_tensor
from tilefold.dtypes import Array

_MAX_DIMENSIONS = 64


def is_masked(x: object) -> bool:
    # Other libraries' masked arrays, such as astropy's, also subclass ndarray and add a `mask`.
    return isinstance(x, np.ndarray) and hasattr(x, "mask")


def foreign_parts(x: object, depth: int = 0) -> Iterator[object]:
    """Yield the arrays that are not plain NumPy ones: `x` itself, or those in it if it is a nested sequence."""
    if not isinstance(x, Sequence) or isinstance(x, str | bytes | bytearray | memoryview | range):
        if type(x) is not np.ndarray and hasattr(x, "__array__"):
            yield x
    elif depth <= _MAX_DIMENSIONS and not all(map(_is_plain, set(map(type, x)))):
        for item in x:
            yield from foreign_parts(item, depth + 1)


def _is_plain(kind: type) -> bool:
    return kind is np.ndarray or issubclass(kind, int | float | np.generic)


def holds_masked(x: object) -> bool:
    """Tell whether `x` is or holds a masked array. NumPy would drop the masks of what it stacks."""
    return any(not is_tensor(part) and is_masked(as_numpy(part)) for part in foreign_parts(x))


def as_array(x: object, name: str = "x") -> Array:
    """Give an ndarray over the same memory. A list is stacked, and a scalar converted."""
    if type(x) is np.ndarray:
        return x
    array_like = x if isinstance(x, Sequence) else as_numpy(x, name)
    if holds_masked(array_like):
        raise TypeError(
            f"{name} is or holds a masked array or NA, which would be lost; use filled(), fillna() or fill_null()"
        )
    return np.asarray(as_numpy(array_like, name))
