"""Bring the members of groups together, so that groups of one size become the slices of an array."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tilefold.backends.array.repeats import distinct_part
from tilefold.core.blocks import Block, blocks
from tilefold.core.scopes import Groups
from tilefold.cpu.access.layout import Walk
from tilefold.cpu.group.dealing import Dealing, SizeClass
from tilefold.cpu.group.taking import take
from tilefold.dtypes import Array
from tilefold.forking import cached_property

_BLOCK_BYTES = 4 << 20  # A piece may always be this large,
_MOST_PIECES = 32  # and a large input is cut into about this many.


class Piece(NamedTuple):
    """Some groups of one size, within a block of the other axes."""

    groups: slice  # among those of that size
    block: Block
    arrays: list[Array]  # the data, its masks and any weights, each by group, then member, then the other axes


def with_axes_first(arrays: list[Array], axes: tuple[int, ...]) -> tuple[list[Array], int]:
    """View the arrays with these axes first, merged into one if that needs no copy. Also give their number then."""
    moved = [np.moveaxis(array, axes, range(len(axes))) for array in arrays]
    walks = [
        Walk.through(zip(array.shape[: len(axes)][::-1], array.strides[: len(axes)][::-1], strict=True))
        for array in moved
    ]
    if len(axes) == 1 or any(walk.run < walk.size for walk in walks):
        return moved, len(axes)
    shape = (math.prod(moved[0].shape[: len(axes)]), *moved[0].shape[len(axes) :])
    return [array.reshape(shape) for array in moved], 1


def _steps(positions: Array) -> tuple[int, int]:
    """Give the distances from the first member of the first group to the next group's, and to its own next member."""
    groups, size = positions.shape
    first = positions[0, 0]
    return int(positions[min(1, groups - 1), 0] - first), int(positions[0, min(1, size - 1)] - first)


def _are_evenly_spaced(positions: Array) -> bool:
    """Tell whether groups are as regular as the days of a week, or the weeks. They then need no copy."""
    return all((np.diff(positions, axis=axis) == step).all() for axis, step in enumerate(_steps(positions)))


def _view_of(array: Array, positions: Array) -> Array:
    """View `array[positions]`, for positions that are evenly spaced."""
    own_strides = tuple(step * array.strides[0] for step in _steps(positions))
    shape = positions.shape + array.shape[1:]
    # NumPy's interface for views has no name for bfloat16.
    first_on = array[positions[0, 0] :].view(f"u{array.itemsize}")
    return as_strided(first_on, shape, own_strides + array.strides[1:], writeable=False).view(array.dtype)


class Members:
    """Copies the members of groups out of some arrays, whose `leading` axes are the grouped ones."""

    def __init__(self, groups: Groups, arrays: list[Array], leading: int) -> None:
        assert groups.labels is not None
        self.dealing = Dealing(groups.labels, groups.number)
        self._listed = groups.members
        self._arrays = arrays
        self._leading = leading

    @cached_property
    def positions(self) -> Array:
        """The positions along the grouped axes, group after group."""
        return self.dealing.positions() if self._listed is None else self.dealing.dealt(self._listed)

    @cached_property
    def _dealt_series(self) -> list[Array]:
        return [self.dealing.dealt(series) for series in self._arrays]

    def pieces(self, alike: SizeClass) -> Iterator[Piece]:
        members = slice(alike.start, alike.start + len(alike.groups) * alike.size)
        if self._arrays[0].ndim == 1 and self._listed is None:
            # One series is dealt into its groups once, and each class of sizes is then a view.
            yield Piece(slice(None), (), [series[members].reshape(-1, alike.size) for series in self._dealt_series])
            return
        positions = self.positions[members].reshape(-1, alike.size)
        if self._leading == 1 and _are_evenly_spaced(positions):
            everything = (slice(None),) * (self._arrays[0].ndim - 1)
            yield Piece(slice(None), everything, [_view_of(array, positions) for array in self._arrays])
        else:
            yield from self._copied_pieces(positions)

    def _copied_pieces(self, positions: Array) -> Iterator[Piece]:
        group_count, size = positions.shape
        data = self._arrays[0]
        other_shape = data.shape[self._leading :]
        own_step = min(map(abs, data.strides[: self._leading]))
        other_steps = list(map(abs, data.strides[self._leading :]))
        inner_first = sorted(range(len(other_shape)), key=other_steps.__getitem__)
        is_innermost = all(own_step < step or one == 1 for one, step in zip(other_shape, other_steps, strict=True))
        most_elements = max(_BLOCK_BYTES, data.nbytes // _MOST_PIECES) // data.itemsize
        groups_at_once = max(1, most_elements // (size * math.prod(other_shape)))

        for block in blocks(other_shape, inner_first, most_elements // size):
            parts = [array[(slice(None),) * self._leading + block] for array in self._arrays]
            for first in range(0, group_count, groups_at_once):
                groups = slice(first, first + groups_at_once)
                yield Piece(groups, block, [self._copy(part, positions[groups], is_innermost) for part in parts])

    def _copy(self, array: Array, positions: Array, is_innermost: bool) -> Array:
        """A mask or a weight that is the same along the other axes is copied only once."""
        own_shape, other_shape = array.shape[: self._leading], array.shape[self._leading :]
        distinct = distinct_part(array)
        distinct = np.broadcast_to(distinct, own_shape + distinct.shape[self._leading :])
        copy = take(distinct, positions.ravel(), is_innermost, self._leading)
        return np.broadcast_to(copy.reshape(positions.shape + copy.shape[1:]), positions.shape + other_shape)

    def count_along_axis(self, indices: Array, alike: SizeClass, piece: Piece) -> None:
        """Turn a piece's indices among its groups' members into indices along the axis, in place. -1 stays."""
        numbers = np.arange(len(alike.groups))[piece.groups]
        starts = (alike.start + alike.size * numbers).reshape(-1, *[1] * len(piece.block))
        indices[...] = np.where(indices < 0, -1, self.positions[starts + indices])
