"""A reduction's wide totals, kept outside it, so that chunks reduced apart can be merged with no loss.

Totals are an array with a row for each of the fold's parts and a column for each result, then `PADDING` more.
"""

import numpy as np

from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.totals import PADDING, finisher, merger
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import call
from tilefold.dtypes import I64, Array, unsigned


def new_totals(recipe: Recipe, results: int) -> Array:
    parts = recipe.fold.total_types
    return np.zeros((len(parts), results + PADDING), unsigned(parts[0].itemsize))


def merge_into(totals: Array, others: Array, recipe: Recipe) -> None:
    call(kernel(merger, recipe.fold), totals, others, 0, totals.shape[1] - PADDING, totals.strides[0])


def padded_counts(counts: Array) -> Array:
    padded = np.ones(counts.size + PADDING, I64)
    padded[: counts.size].reshape(counts.shape)[...] = counts
    return padded


def finish(totals: Array, recipe: Recipe, counts: Array, parameter: int) -> tuple[Array, bool]:
    """`counts` has each result's number of elements. Also tells whether a result is doubtful."""
    values = np.empty(totals.shape[1], recipe.result)
    arguments = totals, totals.strides[0], counts.size, padded_counts(counts), 8, parameter, values
    doubts = call(kernel(finisher, recipe), *arguments)
    return values[: counts.size].reshape(counts.shape), bool(doubts)
