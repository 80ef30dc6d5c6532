"""The ways to combine frames, each with a measure of how far the frames scatter."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

import tilefold
from tilefold.backends import array
from tilefold.cli.statistics import parsed_options
from tilefold.core.call import Request, request_for
from tilefold.dtypes import F32, Array, DType
from tilefold.stats import robust

_STD_PER_MAD = 1.4826  # for normal noise
# In clean values, std / MAD varies by about 1 / sqrt(count). A ratio this many such steps too high shows an outlier.
_OUTLIER_MARGIN = 2.5

Offsets: TypeAlias = Sequence[float] | Array  # for each frame, or for each of its pixels


class Pixels(NamedTuple):
    """The same block of every frame."""

    frames: Sequence[Array] | Array
    where: Array | None
    dtype: DType  # of the results


class Combined(NamedTuple):
    image: Array
    valid: Array  # how many values are neither NaN nor masked; one number, which is quicker, if all pixels agree
    used: Array  # how many of those went into the image
    clipped: robust.Clipped[Array] | None = None


def _std_of_used(pixels: Pixels, clipped: robust.Clipped[Array], levelled: Sequence[Array] | Array) -> Array:
    is_used = np.array([(clipped.lower <= frame) & (frame <= clipped.upper) for frame in pixels.frames])
    if pixels.where is not None:
        is_used &= pixels.where
    std: Array = tilefold.std(levelled, 0, where=is_used, dtype=pixels.dtype, fill_value=0)
    return std


class Method(NamedTuple):
    name: str
    clipping: Request | None = None
    is_sum: bool = False  # whether the caller multiplies this mean by the number of frames

    @classmethod
    def parse(cls, name: str, clipping_options: dict[str, str]) -> Self:
        if name == "clipped":
            options = parsed_options(robust.SIGMA_CLIPPED, clipping_options)
            return cls(name, request_for(robust.SIGMA_CLIPPED, 0, **options))
        if name not in ("median", "mean", "sum"):
            raise ValueError(f"--combine takes median, mean, clipped or sum, not {name!r}")
        if clipping_options:
            raise ValueError(f"--{next(iter(clipping_options))} applies only with --combine clipped")
        return cls("mean", is_sum=True) if name == "sum" else cls(name)

    def __str__(self) -> str:
        if self.clipping is None:
            return "sum" if self.is_sum else self.name
        options = self.clipping.options
        return f"clipped, sigma {options['sigma']}, {options['spread']}, maxiters {options['maxiters']}"

    def cannot_reject_among(self, count: int) -> bool:
        """Say whether even a huge outlier hides in the standard deviation that it inflates."""
        if self.clipping is None or self.clipping.options["spread"] != "std" or count < 3:
            return False
        farthest = count / math.sqrt(count - 1)  # from the median, in standard deviations
        return bool(farthest <= min(self.clipping.options["sigma"]) < math.inf)

    def combine(self, pixels: Pixels) -> Combined:
        frames, where, dtype = pixels
        counts = tilefold.count(frames, 0, where=where)
        valid = counts if counts.min() < counts.max() else np.array(counts.flat[0])
        if self.clipping is not None:
            found = robust.Clipped(*array.run(self.clipping._replace(dtype=dtype), frames, where))
            return Combined(found.mean, valid, found.count, found)
        if self.name == "median":
            return Combined(tilefold.nanmedian(frames, 0, where=where, dtype=dtype), valid, counts)
        assert self.name == "mean", self.name
        return Combined(tilefold.mean(frames, 0, where=where, dtype=dtype, skipna=True), valid, counts)

    def spread(self, pixels: Pixels, combined: Combined, step: float, offsets: Offsets = ()) -> Array:
        """Measure each pixel's noise, without the frames' offsets and the outliers that this method resists.

        That is the standard deviation, or the MAD where the two show an outlier. Rounding to `step` can hide a step
        from the MAD. It is NaN where unrounded values are all equal, since that says nothing of their noise.
        """
        frames, where, dtype = pixels
        if len(offsets):
            frames = [np.subtract(frame, offset, dtype=dtype) for frame, offset in zip(frames, offsets, strict=True)]
        std: Array = tilefold.std(frames, 0, where=where, dtype=dtype, skipna=True)
        if not step:
            std[std == 0] = np.nan
        if self.name == "mean":
            return std
        mad: Array = tilefold.mad(frames, 0, scale=_STD_PER_MAD, where=where, dtype=dtype)
        count = combined.valid
        limit = (mad + step) * (1 + _OUTLIER_MARGIN / np.sqrt(count, dtype=F32))
        # An outlier widens the MAD of few values too: of three, it is the whole gap between the other two.
        mad *= np.divide(np.maximum(count - 2, 1), np.maximum(count - 1, 1), dtype=F32)
        spread = np.where(std <= limit, std, mad)
        if not step:
            spread[np.isnan(std) & (mad == 0)] = np.nan
        if clipped := combined.clipped:  # an outlier that escaped the clipping does spoil the mean
            used_std = _std_of_used(pixels, clipped, frames) if len(offsets) else clipped.std
            np.maximum(spread, used_std, out=spread)
        return spread
