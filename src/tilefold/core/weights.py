"""Decide which axes of the input a call's weights lie along."""

from collections.abc import Sequence
from typing import Any, TypeVar

from tilefold.core.arguments import reduced_axes

Weights = TypeVar("Weights")  # a NumPy array, a Dask array or a tensor
Axes = int | tuple[int, ...] | None


def weighted_axes(weights_shape: Sequence[int], input_shape: Sequence[int], axis: Axes) -> tuple[int, ...] | None:
    """Give the input's axis for each axis of the weights, or None if the weights simply broadcast.

    As in NumPy, weights that have the shape of the reduced axes lie along those, in the order that `axis` names them.
    """
    named = (axis,) if isinstance(axis, int) else axis
    if named is None or len(named) != len(weights_shape):
        return None
    rank = len(input_shape)
    reduced_axes(named, rank)
    axes = tuple(one % rank for one in named)
    # These cases come first because a compiled graph may not know its sizes, and here it need not ask for them.
    if axes == tuple(range(rank - len(axes), rank)):
        return None
    if len(axes) == rank and tuple(weights_shape) == tuple(input_shape):
        return None
    return axes if tuple(weights_shape) == tuple(input_shape[one] for one in axes) else None


def laid_shape(weights_shape: Sequence[int], input_shape: Sequence[int], axis: Axes) -> tuple[int, ...]:
    """Give the weights' size along each axis of the input. It is 1 along those that they lack."""
    axes = weighted_axes(weights_shape, input_shape, axis)
    if axes is None:
        return (1,) * (len(input_shape) - len(weights_shape)) + tuple(weights_shape)
    return tuple(size if one in axes else 1 for one, size in enumerate(input_shape))


def laid_along(weights: Weights, axes: Sequence[int], rank: int) -> Weights:
    """Make a view with `rank` axes, in which the weights' own axes have become `axes`."""
    view: Any = weights
    order = sorted(range(len(axes)), key=axes.__getitem__)
    view = view.permute(order) if hasattr(view, "permute") else view.transpose(order)
    laid: Weights = view[tuple(slice(None) if one in axes else None for one in range(rank))]
    return laid


def laid(weights: Weights, input_shape: Sequence[int], axis: Axes) -> Weights:
    """Make a view of the weights that broadcasts to the input as the caller meant."""
    axes = weighted_axes(weights.shape, input_shape, axis)  # type: ignore[attr-defined]
    return weights if axes is None else laid_along(weights, axes, len(input_shape))
