"""Combine the frames of one chip, a block at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tilefold.cli import steps, streaming
from tilefold.cli.formats.fits import units
from tilefold.cli.formats.lineage import Lineage
from tilefold.cli.formats.stored import Stored
from tilefold.cli.progress import progress
from tilefold.cli.source import InputFiles
from tilefold.cli.stack import alignment, cards, masters, uncertainty
from tilefold.cli.stack.chips import Chip
from tilefold.cli.stack.combining import Combined, Pixels
from tilefold.cli.stack.corrected import Corrected
from tilefold.cli.stack.levels import levels_of
from tilefold.cli.stack.noise import Noise, noise_of
from tilefold.cli.stack.propagation import propagated_error
from tilefold.cli.stack.recipe import Recipe
from tilefold.core.blocks import Block, blocks
from tilefold.cpu.elementwise.weighing import weigh
from tilefold.dtypes import F64, Array

_RESULT_BYTES = 128  # about what each pixel of a block takes in results and in the steps to its uncertainty


class Stacked(NamedTuple):
    """One block of the result."""

    image: Array
    used: Array
    error: Array


class _Prepared(NamedTuple):
    """The frames, once every one has been measured."""

    frames: list[Corrected]
    undivided: Sequence[Stored]  # the same before `--scale`, where their rounding can still be seen
    divisors: list[float]
    weights: list[float] | None


class Job:
    """Making one checks the frames and their headers, and reads no pixel."""

    def __init__(self, chip: Chip, recipe: Recipe, master_images: Mapping[str, Stored]) -> None:
        self.frames = frames = chip.frames
        self._recipe = recipe
        self._master_images = master_images
        self._source = source = InputFiles(frames, is_stack=True)
        self.shape = source.shape[1:]
        self.dtype = masters.float_type_for(source.dtype)
        self.propagates_errors = all(frame.errors for frame in frames)
        self._corrects = recipe.changes_frames or self.propagates_errors
        # Frames that are only scaled stay in float64, so that their result is rounded just once.
        is_only_scaled = recipe.scale != "none" and not recipe._replace(scale="none").changes_frames
        self._working_type = F64 if is_only_scaled else self.dtype

        dark = master_images.get("dark")
        self._dark_times = [masters.dark_time(dark, frame) if dark else 0.0 for frame in frames]
        self._stated_divisors = [1.0] * len(frames)
        if recipe.scale == "exposure":
            self._stated_divisors = [cards.divisor_of(frame) for frame in frames]
        self._stated_weights = None if recipe.weight in ("none", "noise") else cards.weights_of(frames, recipe.weight)
        is_aligned = recipe.align == "wcs"
        self._shifts = alignment.shifts_of(frames) if is_aligned else [(0,) * len(self.shape)] * len(frames)
        # The coordinates of aligned frames are meant to differ, and only the first one's describe the result.
        headers = source.headers[:1] if is_aligned else source.headers
        self.lineage = Lineage(
            headers, chip.file_axes, keeps_unit=recipe.scale == "none", changes=self._changed_cards()
        )

    def _changed_cards(self) -> dict[str, object]:
        """The result's exposure is the time whose light it holds, so that it can serve as a dark."""
        stated = [frame.header for frame in self.frames if frame.header]
        exposures = [header.exposure for header in stated if header.exposure is not None]
        if self._recipe.scale == "exposure":
            unit = next((header.unit for header in stated if header.unit), None)
            return {"BUNIT": units.per_second(unit), "EXPTIME": float(self._multiplier)}
        if self._recipe.method.is_sum and exposures:
            return {"EXPTIME": math.fsum(exposures) * len(self.frames) / len(exposures)}
        return {}

    @property
    def _multiplier(self) -> int:
        return len(self.frames) if self._recipe.method.is_sum else 1

    def _prepare(self) -> _Prepared:
        recipe = self._recipe
        loaded = masters.load(self._master_images)
        pairs = zip(self.frames, self._dark_times, strict=True)
        calibrated = [Corrected(frame, self._working_type, loaded, dark_time) for frame, dark_time in pairs]
        levels = levels_of(calibrated, recipe)
        skies = [level.median if recipe.zero == "median" else 0.0 for level in levels]
        divisors = [level.median for level in levels] if recipe.scale == "median" else self._stated_divisors
        weights = self._stated_weights
        if recipe.weight == "noise":
            noises = [level.noise / divisor for level, divisor in zip(levels, divisors, strict=True)]
            least = min(noises)
            weights = [(least / noise) ** 2 for noise in noises]
        frames = list(map(Corrected.adjusted, calibrated, skies, divisors, self._shifts))
        undivided = list(map(Corrected.adjusted, calibrated, skies, [1.0] * len(frames), self._shifts))
        return _Prepared(frames, undivided if self._corrects else self.frames, divisors, weights)

    def _pieces(self, has_offsets: bool) -> list[Block]:
        value_bytes = (self._working_type if self._corrects else self._source.dtype).itemsize + 1
        if has_offsets:  # the spread is measured on a copy without them
            value_bytes += self.dtype.itemsize + 1
        pixel_bytes = len(self.frames) * value_bytes + _RESULT_BYTES
        runs = max(steps.BLOCK_BYTES // pixel_bytes // uncertainty.RUN_PIXELS, 1)
        return blocks(self.shape, range(len(self.shape))[::-1], runs * uncertainty.RUN_PIXELS)

    def _blocks(self, prepared: _Prepared, has_offsets: bool = False) -> Iterator[tuple[Block, Pixels]]:
        """The pixels of one block are overwritten by those of the next."""
        pieces = self._pieces(has_offsets)
        count = len(self.frames)
        most_pixels = max(math.prod(steps.sizes(piece)) for piece in pieces) if self._corrects else 0
        room = np.empty((count, most_pixels), self._working_type)
        with progress(len(pieces), "Combining") as advance:
            for piece in pieces:
                if self._corrects:
                    sizes = steps.sizes(piece)
                    values = room[:, : math.prod(sizes)].reshape(count, *sizes)
                    for frame, out in zip(prepared.frames, values, strict=True):
                        frame.read_into(out, piece)
                    yield piece, Pixels(values, None, self.dtype)
                else:
                    block = slice(0, count), *piece
                    yield piece, Pixels(self._source.frames(block), self._source.where(block), self.dtype)
                advance()

    def _combine(
        self, pixels: Pixels, weights: list[float] | None, noise: Noise | None
    ) -> tuple[Combined, Array | float]:
        """Also give the factor by which the weights change the standard error."""
        combined = self._recipe.method.combine(pixels)
        if weights is None:
            return combined, 1.0
        variances = [size**2 for size in noise.relative] if noise and noise.relative else [1.0] * len(weights)
        bounds = (combined.clipped.lower, combined.clipped.upper) if combined.clipped else None
        weighed = weigh(np.asarray(pixels.frames), weights, variances, bounds)
        return combined._replace(image=weighed.mean, used=weighed.used), weighed.error_ratio

    def _multiplied(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return values if self._multiplier == 1 else values * self._multiplier

    def image(self) -> Array:
        prepared = self._prepare()
        image = streaming.new_result(self.shape, self.dtype)
        for piece, pixels in self._blocks(prepared):
            combined, _ = self._combine(pixels, prepared.weights, noise=None)
            image[piece] = self._multiplied(combined.image)
        return image

    def stacked_blocks(self) -> Iterator[Stacked]:
        """Give the result in C order."""
        method = self._recipe.method
        prepared = self._prepare()
        noise = None if self.propagates_errors else noise_of(prepared.undivided, prepared.divisors)
        for piece, pixels in self._blocks(prepared, has_offsets=bool(noise and noise.offsets)):
            combined, error_ratio = self._combine(pixels, prepared.weights, noise)
            if noise is None:
                own_errors = (frame.own_errors(piece) for frame in prepared.frames)
                error = propagated_error(method, pixels, combined, own_errors, prepared.weights)
            else:
                error = uncertainty.standard_error(method, noise, pixels, combined)
                error *= error_ratio
            yield Stacked(self._multiplied(combined.image), combined.used, self._multiplied(error))
