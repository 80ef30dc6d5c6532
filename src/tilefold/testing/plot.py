"""A picture of where the errors are."""

import math
from typing import IO

import numpy as np

from tilefold.dtypes import Array
from tilefold.testing.comparison import Comparison
from tilefold.testing.report import headline

_MOST_CELLS = 128  # a side, so that every cell is several pixels wide
_MOST_GRID_LINES = 64
_COLOURS = {
    "exact": "#ffffff",
    "within tolerance": "#c6dbef",
    "inconclusive": "#ffe94d",
    "up to 10x the tolerance": "#fdae61",
    "up to 1000x": "#d7191c",
    "more": "#4d004b",
    "NaN, infinity, or none allowed": "#000000",
}
_LEVELS = list(_COLOURS)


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

    def _cells_of(self, places: Array) -> tuple[Array, Array]:
        rows, columns = np.divmod(places, self._sizes[1])
        return rows // self._steps[0], columns // self._steps[1]

    def add(self, first: int, excess: Array) -> None:
        places = np.flatnonzero(excess)
        np.maximum.at(self._cells, self._cells_of(first + places), excess[places])

    def _tile_edges(self, result: Comparison) -> tuple[Array, Array]:
        """Where a new tile starts, down and across. Tiles too small to tell apart get a line at every few."""
        if not result.tile or 0 in result.shape:
            return np.empty(0), np.empty(0)
        (rows, columns), (height, width) = (1, *result.shape)[-2:], (1, *result.tile)[-2:]
        in_plane, planes = -(-rows // height), self._sizes[0] // rows
        down, across = (
            np.arange(0, count, -(-count // _MOST_GRID_LINES))[1:]
            for count in (in_plane * planes, -(-columns // width))
        )
        return down // in_plane * rows + down % in_plane * height, across * width

    def _levels(self, result: Comparison) -> Array:
        levels = np.searchsorted([0, 1, 1, 10, 1000, np.finfo(float).max], self._cells)  # leaves a level free
        if result.doubts:
            cells = self._cells_of(np.flatnonzero(result.doubted))
            levels[cells] = np.maximum(levels[cells], _LEVELS.index("inconclusive"))
        return levels

    def save(self, result: Comparison, file: IO[bytes]) -> None:
        from matplotlib.colors import BoundaryNorm, ListedColormap
        from matplotlib.ticker import MaxNLocator

        colours = ListedColormap(list(_COLOURS.values()))
        axes, (height, width) = self._figure.subplots(), np.multiply(self._cells.shape, self._steps)
        image = axes.imshow(
            self._levels(result),
            cmap=colours,
            norm=BoundaryNorm(np.arange(len(_LEVELS) + 1) - 0.5, len(_LEVELS)),
            extent=(-0.5, width - 0.5, height - 0.5, -0.5),
            aspect="auto",
            interpolation="nearest",
        )
        down, across = self._tile_edges(result)
        axes.hlines(down - 0.5, -0.5, self._sizes[1] - 0.5, colors="#707070", linewidths=0.6)
        axes.vlines(across - 0.5, -0.5, self._sizes[0] - 0.5, colors="#707070", linewidths=0.6)
        axes.spines[:].set_position(("outward", 6))  # clear of the outermost cells
        axes.set_title(headline(result), pad=14)
        axes.set(xlabel="last axis", ylabel="other axes, in C order")
        for ruler in (axes.xaxis, axes.yaxis):
            ruler.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        self._figure.colorbar(image, ticks=range(len(_LEVELS))).set_ticklabels(_LEVELS)
        self._figure.savefig(file, format="png", dpi=110)
