"""Work out which positions each window covers, when it runs along times or within labels."""

from typing import Any

import numpy as np

from tilefold.core.scopes import Spans, Window
from tilefold.core.times import key_array, ticks_and_span
from tilefold.cpu.group.dealing import Dealing
from tilefold.cpu.window.reaches import backs_within
from tilefold.dtypes import I32, I64, Array


def _numbered(labels: Array) -> Array:
    """Number labels of any type from 0. A missing one becomes -1."""
    if labels.dtype.kind == "i" and labels.min(initial=0) < -1:
        raise ValueError(f"within has {labels.min()}; a label may not be negative, except -1 for a position with none")
    if labels.dtype.kind in "iu" and labels.max(initial=0) < len(labels):
        return np.ascontiguousarray(labels, I64)
    if labels.dtype == object:  # Hashing needs no order among the labels.
        numbers: dict[Any, int] = {}
        own = (-1 if _is_missing(label) else numbers.setdefault(label, len(numbers)) for label in labels.tolist())
        return np.fromiter(own, I64, len(labels))
    has_label = labels != -1 if labels.dtype.kind == "i" else labels == labels
    return np.where(has_label, np.unique(labels, return_inverse=True)[1], -1)


def _is_missing(label: object) -> bool:
    """pandas's NA is neither equal nor unequal to itself."""
    return label is None or str(label == label) != "True"


def _by_label(within: object, length: int) -> tuple[Dealing, Array]:
    """Sort the positions that have a label, keeping each label's in order. Also give the labels, as numbers."""
    given, is_masked = key_array(within, "within", length)
    if is_masked.any():
        labels = np.full(length, -1, I64)
        labels[~is_masked] = _numbered(given[~is_masked])
    else:
        labels = _numbered(given)
    return Dealing(labels, int(labels.max(initial=-1)) + 1), labels


def by_time(length: int, window: object, along: object, within: object) -> Spans:
    """Each window covers a span that ends at its own position."""
    ticks, span = ticks_and_span(along, window, length)
    order = labels = None
    if within is not None:
        dealing, numbers = _by_label(within, length)
        order, labels, ticks = dealing.positions(), dealing.dealt(numbers), dealing.dealt(ticks)
    backs = backs_within(ticks, span, labels)
    if backs is None:
        descends = ticks[1:] < ticks[:-1]
        if order is None or labels is None:
            raise ValueError(f"along goes backwards at position {descends.argmax() + 1}; sort the input by it first")
        position = order[1:][descends & (labels[1:] == labels[:-1])].min()
        raise ValueError(f"along goes backwards within a label, at position {position}; sort the input by it first")
    return Spans(backs, np.broadcast_to(np.int32(0), backs.shape), order)


def by_count(length: int, size: int, is_centred: bool, within: object) -> Spans:
    """Each window covers `size` positions of its own label, or as many as there are."""
    dealing, _ = _by_label(within, length)
    order = dealing.positions()
    before = size // 2 if is_centred else size - 1
    backs = np.empty(len(order), I32)
    aheads = np.empty(len(order), I32)
    for alike in dealing.classes:
        places = slice(alike.start, alike.start + len(alike.groups) * alike.size)
        earlier = np.arange(alike.size)
        shape = len(alike.groups), alike.size
        backs[places].reshape(shape)[...] = np.minimum(earlier, min(before, length))
        aheads[places].reshape(shape)[...] = np.minimum(earlier[::-1], min(size - 1 - before, length))
    return Spans(backs, aheads, order)


def window_over(spans: Spans, axis: int, ndim: int, min_count: int) -> Window:
    """Make a window that holds every span. Its sides are rounded up, so that similar calls share a plan."""
    before, after = ((1 << int(reaches.max(initial=0)).bit_length()) - 1 for reaches in (spans.backs, spans.aheads))
    before = max(before, 1)  # The engine finds the axis by the window's length along it.
    sizes = tuple(before + 1 + after if one == axis else 1 for one in range(ndim))
    befores = tuple(before if one == axis else 0 for one in range(ndim))
    return Window(sizes, befores, "shrink", min_count, spans=spans)
