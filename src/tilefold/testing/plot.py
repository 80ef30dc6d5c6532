"""A picture of where the errors are."""

import math
from typing import IO

import numpy as np

from tilefold.dtypes import Array
from tilefold.testing.comparison import Comparison

_MOST_CELLS = 128  # a side, so that every cell is several pixels wide


class ErrorMap:
    """The last axis runs across and all others down. A cell shows its worst element, so one fault never vanishes."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        try:
            from matplotlib.figure import Figure
        except ImportError as error:
            raise OSError(
                "--plot needs matplotlib; install tilefold's `plot` extra, or pip install matplotlib"
            ) from error
        self._figure = Figure(figsize=(9, 7), layout="constrained")
        self._sizes = max(1, math.prod(shape[:-1])), max(1, math.prod(shape[-1:]))
        self._steps = [-(-size // _MOST_CELLS) for size in self._sizes]
        self._cells = np.zeros([-(-size // step) for size, step in zip(self._sizes, self._steps, strict=True)])

    def add(self, first: int, excess: Array) -> None:
        places = np.flatnonzero(excess)
        rows, columns = np.divmod(first + places, self._sizes[1])
        np.maximum.at(self._cells, (rows // self._steps[0], columns // self._steps[1]), excess[places])

    def save(self, result: Comparison, file: IO[bytes]) -> None:
        from matplotlib.colors import BoundaryNorm, ListedColormap
        from matplotlib.ticker import MaxNLocator

        levels = [
            "exact",
            "within tolerance",
            "up to 10x the tolerance",
            "up to 1000x",
            "more",
            "NaN, infinity, or none allowed",
        ]
        colours = ListedColormap(["#ffffff", "#c6dbef", "#fdae61", "#d7191c", "#4d004b", "#000000"])
        axes, (height, width) = self._figure.subplots(), np.multiply(self._cells.shape, self._steps)
        image = axes.imshow(
            np.searchsorted([0, 1, 10, 1000, np.finfo(float).max], self._cells),
            cmap=colours,
            norm=BoundaryNorm(np.arange(7) - 0.5, 6),
            extent=(-0.5, width - 0.5, height - 0.5, -0.5),
            aspect="auto",
            interpolation="nearest",
        )
        axes.spines[:].set_position(("outward", 6))  # clear of the outermost cells
        axes.set_title(f"{result.different} of {math.prod(result.shape)} elements differ, shape {result.shape}")
        axes.set(xlabel="last axis", ylabel="other axes, in C order")
        for ruler in (axes.xaxis, axes.yaxis):
            ruler.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        self._figure.colorbar(image, ticks=range(6)).set_ticklabels(levels)
        self._figure.savefig(file, format="png", dpi=110)
