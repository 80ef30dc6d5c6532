"""Combine the frames of one chip, a block at a time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tilefold.cli import steps, streaming
from tilefold.cli.formats.lineage import Lineage
from tilefold.cli.formats.stored import Stored
from tilefold.cli.progress import progress
from tilefold.cli.source import InputFiles
from tilefold.cli.stack import uncertainty
from tilefold.cli.stack.chips import Chip
from tilefold.cli.stack.combining import Method, Pixels
from tilefold.cli.stack.noise import noise_of
from tilefold.cli.stack.sampling import known, sample_of
from tilefold.core.blocks import Block, blocks
from tilefold.core.call import request_for
from tilefold.dtypes import F32, F64, Array
from tilefold.stats import medians

_RESULT_BYTES = 128  # about what each pixel of a block takes in results and in the steps to its uncertainty
_MOST_NEGATIVE_SHARE = 0.1  # of a frame's pixels; with more, its median is within about the noise of 0


class Stacked(NamedTuple):
    """One block of the result."""

    image: Array
    used: Array
    error: Array


def _level_of(frame: Stored) -> float:
    level = float(streaming.compute(InputFiles([frame]), request_for(medians.NANMEDIAN, None, dtype=F64))[0])
    sample = known(sample_of(frame))
    if not 0 < level < math.inf or np.count_nonzero(sample < 0) > _MOST_NEGATIVE_SHARE * len(sample):
        raise ValueError(
            f"--scale median cannot divide {frame.path} by its median, {level:.3g}, which is not clearly above 0."
            " If the sky was subtracted, bring the frames to one exposure first, and give --scale none"
        )
    return level


class Job:
    """Making one checks the frames against each other, and reads no pixel."""

    def __init__(self, chip: Chip, method: Method, is_scaled: bool) -> None:
        self.frames = chip.frames
        self._method = method
        self._is_scaled = is_scaled
        self._source = source = InputFiles(chip.frames, is_stack=True)
        self.shape = source.shape[1:]
        self.dtype = F32 if source.dtype.itemsize <= 2 or source.dtype == F32 else F64
        self.lineage = Lineage(source.headers, chip.file_axes, keeps_unit=not is_scaled)

    def _levels(self) -> list[float]:
        return [_level_of(frame) if self._is_scaled else 1.0 for frame in self.frames]

    def _blocks(self, levels: list[float], has_offsets: bool = False) -> Iterator[tuple[Block, Pixels]]:
        value_bytes = self._source.dtype.itemsize + 1 + (F64.itemsize if self._is_scaled else 0)
        if has_offsets:  # the spread is measured on a copy without them
            value_bytes += self.dtype.itemsize + 1
        pixel_bytes = len(self.frames) * value_bytes + _RESULT_BYTES
        runs = max(steps.BLOCK_BYTES // pixel_bytes // uncertainty.RUN_PIXELS, 1)
        pieces = blocks(self.shape, range(len(self.shape))[::-1], runs * uncertainty.RUN_PIXELS)
        with progress(len(pieces)) as advance:
            for piece in pieces:
                block = slice(0, len(self.frames)), *piece
                frames = self._source.frames(block)
                if self._is_scaled:
                    frames = [np.divide(frame, level, dtype=F64) for frame, level in zip(frames, levels, strict=True)]
                yield piece, Pixels(frames, self._source.where(block), self.dtype)
                advance()

    def image(self) -> Array:
        image = streaming.new_result(self.shape, self.dtype)
        for piece, pixels in self._blocks(self._levels()):
            image[piece] = self._method.combine(pixels).image
        return image

    def stacked_blocks(self) -> Iterator[Stacked]:
        """Give the result in C order."""
        levels = self._levels()
        noise = noise_of(self.frames, levels)
        for _, pixels in self._blocks(levels, has_offsets=bool(noise.offsets)):
            combined = self._method.combine(pixels)
            error = uncertainty.standard_error(self._method, noise, pixels, combined)
            yield Stacked(combined.image, combined.used, error)
