"""Simulated devices that reduce rows, and faults to plant in them. They share no code with `tilefold compare`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


def running(x, combine):
    return combine.accumulate(x, axis=-1, dtype=x.dtype)[..., -1]


def backward(x, combine):
    return running(x[..., ::-1], combine)


def pairs(x, combine):
    while (length := x.shape[-1]) > 1:
        x = np.concatenate([combine(x[..., : length - 1 : 2], x[..., 1::2]), x[..., length - length % 2 :]], axis=-1)
    return x[..., 0]


def halves(x, combine):
    while (length := x.shape[-1]) > 1:
        half = 1 << (length - 1).bit_length() - 1
        x = np.concatenate([combine(x[..., : length - half], x[..., half:]), x[..., length - half : half]], axis=-1)
    return x[..., 0]


def random_order(rng, length, round_sizes, depth=2):
    """A name and a function: lanes, blocks or cores, whose parts have orders of their own."""
    kind = rng.choice(["lanes", "blocks", "cores", "plain"]) if depth and length >= 8 else "plain"
    if kind == "plain":
        order = (running, running, backward, pairs, halves)[rng.integers(5)]
        return order.__name__, order
    size = int(2 ** rng.uniform(1, np.log2(min(length / 2, {"lanes": 256, "blocks": 8192, "cores": 48}[kind]))))
    if round_sizes:
        size = 1 << size.bit_length() - 1
    elif kind == "blocks" and rng.random() < 0.15:
        size = int(rng.integers(length // 2, length))
    width = -(-length // size) if kind == "cores" else size
    inner_name, inner = random_order(rng, length // size if kind == "lanes" else width, round_sizes, depth - 1)
    outer = (running, pairs)[rng.integers(2)]

    def order(x, combine):
        padding = np.full((*x.shape[:-1], -x.shape[-1] % width), combine.identity, x.dtype)
        parts = np.concatenate([x, padding], axis=-1).reshape(*x.shape[:-1], -1, width)
        return outer(inner(parts.swapaxes(-1, -2) if kind == "lanes" else parts, combine), combine)

    return f"{outer.__name__} of {kind}({size}) of {inner_name}", order


def truncated(values, dtype):
    """Rounds toward zero."""
    nearest = values.astype(dtype)
    overshoots = np.isfinite(nearest) & (abs(nearest.astype("f8")) > abs(values))
    return (nearest.view(f"u{nearest.itemsize}") - overshoots).view(dtype)


class Device(NamedTuple):
    order: Callable
    mode: str
    accumulator: type
    storing_cores: int = 0  # if any, each stores its partial result in the data's type

    @property
    def neutral(self):
        return int(self.mode == "prod")

    def unrounded(self, x, count):
        """Returns each row's result in float64, before it is stored. A mean divides by `count`."""
        combine = np.multiply if self.mode == "prod" else np.add
        terms = x.astype(self.accumulator)
        if self.mode in ("sumsquare", "l2norm"):
            terms = terms * terms
        elif self.mode == "asum":
            terms = abs(terms)
        if self.storing_cores:
            shares = np.array_split(terms, self.storing_cores, axis=1)
            partials = np.stack([running(share, combine).astype(x.dtype) for share in shares], axis=1)
            total = running(partials.astype(self.accumulator), combine)
        else:
            total = self.order(terms, combine)
        if self.mode == "l2norm":
            total = np.sqrt(total)
        elif self.mode == "mean":
            total = (total.astype("f8") / count).astype(self.accumulator)
        return total.astype("f8")

    def dump(self, x, count=None):
        return self.unrounded(x, count or x.shape[1]).astype(x.dtype)


def faulty_dumps(rng, device, x, earlier_input):
    """Returns a function for each fault, which makes its dump. `earlier_input` is like `x`."""
    rows, length = x.shape
    tile = min(128, length // 8)
    start = tile * rng.integers(length // tile)
    one_tile = slice(start, start + tile)
    row = rng.integers(rows)

    def without(*place):
        kept = x.copy()
        kept[place] = device.neutral
        return device.dump(kept)

    def with_a_stale_tile():
        read = x.copy()
        read[:, one_tile] = earlier_input[:, one_tile]
        return device.dump(read)

    def with_a_stale_result():
        dump = device.dump(x)
        dump[row] = device.dump(earlier_input)[row]
        return dump

    pitched = np.resize(x, (rows, length + 8))[:, :length]
    faults = {
        "a core's quarter dropped": lambda: without(..., slice(length // 4)),
        "a tile dropped": lambda: without(..., one_tile),
        "a tile dropped in one row": lambda: without(row, one_tile),
        "a tile doubled": lambda: device.dump(np.hstack([x, x[:, one_tile]]), length),
        "a stale tile": with_a_stale_tile,
        "the tail dropped": lambda: without(..., slice(length - (length % tile or tile // 2), None)),
        "the last element dropped": lambda: without(..., -1),
        "one element too many": lambda: device.dump(np.hstack([x, np.roll(x[:, :1], -1)]), length),
        "the wrong axis": lambda: device.dump(x.reshape(length, rows).T),
        "the wrong stride": lambda: device.dump(pitched),
        "a constant output": lambda: np.full(rows, np.median(device.unrounded(x, length))).astype(x.dtype),
        "a stale output": lambda: device.dump(earlier_input),
        "one stale result": with_a_stale_result,
        "truncation in place of rounding": lambda: truncated(device.unrounded(x, length), x.dtype),
    }
    if device.mode == "mean":
        faults["a count that is off by one"] = lambda: device.dump(x, length - 1)
    return faults
