"""Draw each array's range of magnitudes and its kurtosis."""

import warnings
from collections.abc import Sequence
from typing import IO

import numpy as np
from matplotlib.figure import Figure

from tilefold.cli.describe.rows import Row
from tilefold.cli.messages import escaped

_MOST_NAMES = 60  # With more arrays than this, only marked ones are named.
_LONGEST_NAME = 48
_PLAIN, _MARKED = "#0072b2", "#d55e00"


def _label(row: Row) -> str:
    name = escaped(row.name)
    if len(name) > _LONGEST_NAME:
        name = "..." + name[3 - _LONGEST_NAME :]
    return f"{name} ({', '.join(row.marks)})" if row.marks else name


def _named_places(rows: Sequence[Row]) -> list[int]:
    """Choose the rows whose names have room."""
    if len(rows) <= _MOST_NAMES:
        return list(range(len(rows)))
    chosen: list[int] = []
    for place, row in enumerate(rows):
        if row.marks and (not chosen or place - chosen[-1] >= len(rows) / _MOST_NAMES):
            chosen.append(place)
    return chosen


def draw(rows: Sequence[Row], file: IO[bytes]) -> None:
    figure = Figure((11, 1.6 + 0.2 * min(len(rows), _MOST_NAMES)), layout="constrained")
    magnitudes, tails = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    places = np.arange(len(rows))
    colours = [_MARKED if row.marks else _PLAIN for row in rows]
    bulk = [max(abs(row.summary.p01), abs(row.summary.p99)) for row in rows]
    largest = [row.summary.absmax for row in rows]

    magnitudes.hlines(places, bulk, largest, colours, linewidth=1)
    magnitudes.scatter(bulk, places, 30, colours, marker="|")
    magnitudes.scatter(largest, places, 14, colours)
    magnitudes.set(xscale="log", xlabel="magnitude, from the larger of p01 and p99 (bar) to the largest (dot)")
    tails.scatter([row.summary.kurtosis for row in rows], places, 14, colours)
    tails.set(xscale="symlog", xlabel="excess kurtosis (0 if normal)", ylim=(len(rows) - 0.5, -0.5))
    named = _named_places(rows)
    magnitudes.set_yticks(named, [_label(rows[place]) for place in named], fontsize=8, parse_math=False)
    for place, label in zip(named, magnitudes.get_yticklabels(), strict=True):
        label.set_color(_MARKED if rows[place].marks else "black")
    for axes in magnitudes, tails:
        axes.grid(axis="x", alpha=0.3)
    figure.savefig(file, format="png", dpi=100)


def write(rows: Sequence[Row], file: IO[bytes]) -> None:
    # matplotlib would warn of letters that its font lacks, and of arrays that are all 0.
    with warnings.catch_warnings(action="ignore"):
        draw(rows, file)
