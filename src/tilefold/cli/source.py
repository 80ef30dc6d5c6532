"""Opened files as one array: stacked, masked and weighted a block at a time."""

import sys
from collections.abc import Sequence

import numpy as np

from tilefold.cli.formats.fits import headers, units
from tilefold.cli.formats.stored import Stored
from tilefold.core.blocks import Block
from tilefold.core.operands import check_broadcasts
from tilefold.core.weights import Axes, laid_along, laid_shape, weighted_axes
from tilefold.dtypes import Array, supported

_MOST_MAPPED_AT_ONCE = 48  # the system maps up to 4 MiB around each block; with more frames, copying is leaner


def _most_mapped_at_once() -> int:
    """Each mapping holds a descriptor."""
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) > 0:
            return min(_MOST_MAPPED_AT_ONCE, limit // 4)
    return _MOST_MAPPED_AT_ONCE


class Weights:
    """A file of weights, laid along the input's axes as `tilefold.average` lays them."""

    def __init__(self, file: Stored, input_shape: tuple[int, ...], axis: Axes) -> None:
        self._file = file
        rank = len(input_shape)
        along = weighted_axes(file.shape, input_shape, axis)
        check_broadcasts(
            "--weights", file.shape if along is None else laid_shape(file.shape, input_shape, axis), input_shape
        )
        self._axes = range(rank - len(file.shape), rank) if along is None else along

    def __getitem__(self, block: Block) -> Array:
        """The part has all the input's axes, so that the shape of a block cannot change where it lies."""
        sizes = zip(self._axes, self._file.shape, strict=True)
        inside = tuple(block[axis] if size > 1 else slice(0, 1) for axis, size in sizes)
        part = self._file[inside]
        if self._file.mask:  # a weight of 0 hides its element
            part = np.where(self._file.mask.hides(inside), part.dtype.type(0), part)
        return laid_along(part, self._axes, len(block))


class InputFiles:
    """One file, or several stacked along a new first axis."""

    def __init__(
        self, files: Sequence[Stored], weights: Stored | None = None, axis: Axes = None, is_stack: bool = False
    ) -> None:
        """`axis` has the reduced axes, along which the weights may lie."""
        self._files, first = files, files[0]
        for other in files:
            if other.shape != first.shape:
                raise ValueError(f"cannot stack {other.path} of shape {other.shape} with {first.path} of {first.shape}")
        self.is_stack, self.headers = is_stack or len(files) > 1, [file.header for file in files]
        units.check_same(self.headers)
        headers.warn_of_other_chips(self.headers)
        self._copies_frames = len(files) > _most_mapped_at_once()
        self.has_masks = any(file.mask for file in files)
        self.is_plain = first.is_plain and not (self.is_stack or self.has_masks)  # whether a block costs no memory
        self.shape = (len(files), *first.shape) if self.is_stack else first.shape
        self.dtype = np.result_type(*{supported(file.dtype) for file in files})
        self._weights = Weights(weights, self.shape, axis) if weights else None
        inside = first.innermost_first
        self.innermost_first = [*(axis + 1 for axis in inside), 0] if self.is_stack else inside

    def file_axes_after(self, reduced: Sequence[int], keepdims: bool) -> list[int | None]:
        """For each axis that a reduction leaves, the axis of a file that it still is."""
        return [
            None if axis < self.is_stack or (axis in reduced and size != 1) else axis - self.is_stack
            for axis, size in enumerate(self.shape)
            if keepdims or axis not in reduced
        ]

    def frames(self, block: Block) -> list[Array]:
        parts = []
        for file in self._files[block[0]]:
            part = file[block[1:]]
            if supported(part.dtype) != self.dtype or (file.is_plain and self._copies_frames):
                part = part.astype(self.dtype)
            parts.append(part)
        return parts

    def __getitem__(self, block: Block) -> Array:
        return np.stack(self.frames(block)) if self.is_stack else self._files[0][block]

    def where(self, block: Block) -> Array | None:
        """Which elements the files' masks leave."""
        if not self.has_masks:
            return None
        files, inside = (self._files[block[0]], block[1:]) if self.is_stack else (self._files, block)
        visible = np.ones([len(files), *(cut.stop - cut.start for cut in inside)], bool)
        for number, file in enumerate(files):
            if file.mask:
                np.logical_not(file.mask.hides(inside), out=visible[number, ...])
        return visible if self.is_stack else visible[0, ...]

    def weights(self, block: Block) -> Array | None:
        return self._weights[block] if self._weights else None
