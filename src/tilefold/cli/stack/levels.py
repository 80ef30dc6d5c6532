"""Measure each calibrated frame as a whole: its median, and its noise."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tilefold.backends import array
from tilefold.cli import steps, streaming
from tilefold.cli.progress import progress
from tilefold.cli.source import InputFiles
from tilefold.cli.stack.corrected import Corrected
from tilefold.cli.stack.recipe import Recipe
from tilefold.cli.stack.sampling import known, sample_of
from tilefold.core.call import Request, request_for
from tilefold.dtypes import F64, Array
from tilefold.stats import medians, robust

_MOST_NEGATIVE_SHARE = 0.1  # of a frame's pixels; with more, its median is within about the noise of 0


class Level(NamedTuple):
    """Each is NaN unless the recipe needs it."""

    median: float = math.nan
    noise: float = math.nan  # the clipped standard deviation


def _calculators(frames: Sequence[Corrected]) -> Iterator[Callable[[Request], list[Array]]]:
    """A frame that fits in two blocks is calibrated once for all its statistics. A larger one is streamed for each."""
    first = frames[0]
    whole = np.empty(first.shape, first.dtype) if first.size <= 2 * steps.BLOCK_BYTES else None
    for frame in frames:
        if whole is None:
            yield partial(streaming.compute, InputFiles([frame]))
        else:
            frame.read_into(whole, tuple(slice(0, size) for size in frame.shape))
            yield partial(array.run, x=whole)


def _check_can_divide(frame: Corrected, median: float) -> None:
    sample = known(sample_of(frame))
    if not 0 < median < math.inf or np.count_nonzero(sample < 0) > _MOST_NEGATIVE_SHARE * len(sample):
        raise ValueError(
            f"--scale median cannot divide {frame.path} by its median, {median:.3g}, which is not clearly above 0."
            " If the sky was subtracted, give --scale exposure, or --scale none"
        )


def _level_of(frame: Corrected, compute: Callable[[Request], list[Array]], recipe: Recipe) -> Level:
    median = noise = math.nan
    if "median" in (recipe.zero, recipe.scale):
        median = float(compute(request_for(medians.NANMEDIAN, None, dtype=F64))[0])
    if recipe.scale == "median":
        _check_can_divide(frame, median)
    if recipe.weight == "noise":
        noise = float(robust.Clipped(*compute(request_for(robust.SIGMA_CLIPPED, None))).std)
        if not 0 < noise < math.inf:
            raise ValueError(
                f"--weight noise cannot weight {frame.path}, whose clipped standard deviation is {noise:g}"
            )
    return Level(median, noise)


def levels_of(frames: Sequence[Corrected], recipe: Recipe) -> list[Level]:
    if "median" not in (recipe.zero, recipe.scale) and recipe.weight != "noise":
        return [Level()] * len(frames)
    levels = []
    with progress(len(frames), "Measuring") as advance:
        for frame, compute in zip(frames, _calculators(frames), strict=True):
            levels.append(_level_of(frame, compute, recipe))
            advance()
    return levels
