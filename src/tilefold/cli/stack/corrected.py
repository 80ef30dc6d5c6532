"""A frame as it is once calibrated, levelled and shifted. Only the block that is asked for ever exists."""

import copy
from typing import Self

import numpy as np

from tilefold.cli.formats.stored import Stored
from tilefold.cli.stack.alignment import Shift
from tilefold.cli.stack.masters import Masters
from tilefold.core.blocks import Block
from tilefold.cpu.elementwise.calibrating import Numbers, calibrate
from tilefold.dtypes import Array, DType
from tilefold.sizes import ceil_div


def _overlap(cut: slice, shift: int, size: int) -> tuple[slice, slice]:
    """Along one axis, give the part of a block that the shifted frame covers, and where the frame has it."""
    wanted = range(*cut.indices(size))
    first = max(ceil_div(shift - wanted.start, wanted.step), 0)
    end = max(min(ceil_div(size + shift - wanted.start, wanted.step), len(wanted)), first)
    start = wanted.start + first * wanted.step - shift
    return slice(first, end), slice(start, start + (end - first) * wanted.step, wanted.step)


class Corrected(Stored):
    """It has no mask: a pixel that is bad, or that the frame does not cover, is NaN."""

    def __init__(self, raw: Stored, dtype: DType, masters: Masters, dark_time: float) -> None:
        super().__init__(raw.path, raw.shape, dtype)
        self.header = raw.header
        if all(image is None for image in masters.images):
            self.step = raw.step
        self._raw = raw
        self._masters = masters
        self._numbers = Numbers(time=dark_time, gain=masters.flat_mean)
        self._shift: Shift = (0,) * len(raw.shape)

    def adjusted(self, sky: float, divisor: float, shift: Shift) -> Self:
        adjusted = copy.copy(self)
        adjusted._numbers = self._numbers._replace(sky=sky, divisor=divisor)
        adjusted._shift = shift
        return adjusted

    @property
    def is_plain(self) -> bool:
        return False

    def _new_block(self, block: Block) -> Array:
        return np.empty([len(range(size)[cut]) for cut, size in zip(block, self.shape, strict=True)], self.dtype)

    def _covered_part(self, block: Block, out: Array) -> tuple[Array, Block]:
        """Blank the rest of `out`. Give the part that is left to fill, and the block of the raw frame for it."""
        covered, source = zip(*map(_overlap, block, self._shift, self.shape), strict=True)
        for axis, cut in enumerate(covered):
            lines = np.moveaxis(out, axis, 0)
            lines[: cut.start] = np.nan
            lines[cut.stop :] = np.nan
        return out[covered], source

    def read_into(self, out: Array, block: Block) -> None:
        part, source = self._covered_part(block, out)
        if not part.size:
            return
        raw, offset = self._raw.before_offset(source)
        masters = tuple(None if image is None else image[source] for image in self._masters.images)
        calibrate(part, raw, masters, self._numbers._replace(offset=offset))
        if self._raw.mask:
            np.copyto(part, np.nan, where=self._raw.mask.hides(source))

    def __getitem__(self, block: Block) -> Array:
        values = self._new_block(block)
        self.read_into(values, block)
        return values

    def own_errors(self, block: Block) -> Array:
        """Give the standard deviations that the frame's file states, divided and shifted as its values are."""
        assert self._raw.errors
        errors = self._new_block(block)
        part, source = self._covered_part(block, errors)
        if part.size:
            _, _, flat = self._masters.images
            divisors = None, None, None if flat is None else flat[source]
            calibrate(part, self._raw.errors.deviations(source), divisors, self._numbers._replace(sky=0.0))
        return np.abs(errors, out=errors)
