"""Pass plans to kernels. A record is a NamedTuple of integers and records, laid out as 64-bit words."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from tilefold.dtypes import Array


def _flatten(values: Iterable[Any]) -> Iterator[int]:
    for value in values:
        if isinstance(value, tuple):
            yield from _flatten(value)
        else:
            yield int(value) % 2**64


class Packed(int):
    """The address of a copy of `values` in memory, valid for as long as this object lives."""

    words: Array
    values: tuple[Any, ...]

    def __new__(cls, values: tuple[object, ...]) -> Self:
        words = np.array(list(_flatten(values)), np.uint64)
        self = super().__new__(cls, words.ctypes.data)
        self.words, self.values = words, values  # `values` may hold further Packed addresses
        return self
