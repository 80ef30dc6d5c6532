"""Batcher's odd-even merge sort, for any number of anything that can be compared and exchanged."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")


def merged(a: Sequence[T], b: Sequence[T], exchange: Callable[[T, T], tuple[T, T]]) -> list[T]:
    """`a` and `b` are in order. `exchange` gives the smaller of two, then the larger."""
    if not a or not b:
        return [*a, *b]
    if len(a) == len(b) == 1:
        return list(exchange(a[0], b[0]))
    (first, *evens), odds = merged(a[::2], b[::2], exchange), merged(a[1::2], b[1::2], exchange)
    paired = [item for pair in zip(odds, evens, strict=False) for item in exchange(*pair)]
    return [first, *paired, *odds[len(evens) :], *evens[len(odds) :]]


def in_order(items: Sequence[T], exchange: Callable[[T, T], tuple[T, T]]) -> list[T]:
    if len(items) < 2:
        return list(items)
    half = len(items) // 2
    return merged(in_order(items[:half], exchange), in_order(items[half:], exchange), exchange)


@lru_cache(64)
def exchanges(count: int) -> list[tuple[int, int]]:
    """Pairs of places that sort `count` items where they lie. The first place of a pair takes the smaller item."""
    pairs: list[tuple[int, int]] = []

    def note(a: int, b: int) -> tuple[int, int]:
        pairs.append((a, b))
        return a, b

    place = {item: number for number, item in enumerate(in_order(range(count), note))}
    return [(place[a], place[b]) for a, b in pairs]
