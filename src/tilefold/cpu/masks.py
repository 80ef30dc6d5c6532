"""Masks: boolean arrays of the input's shape, read through the same panels as the data and turned into bits."""

from collections.abc import Sequence
from typing import NamedTuple

from tilefold.cpu import panels
from tilefold.cpu.layout import Layout, Traversal
from tilefold.cpu.panels import Source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.records import Packed

BITS_BYTES = 512 << 10  # a bit for each element of the largest panel, in whole words for each line


class Mask(NamedTuple):
    layout: Layout
    hides: bool  # whether true leaves an element out, as in a masked array, rather than keeping it, as in `where`


class MaskSource(NamedTuple):
    source: Source
    flip: int  # turns a word of the mask's truths into one of visible elements


class Masks(NamedTuple):
    number: int = 0
    read: int = 0  # (masks, their arrays' addresses, first line, lines, first position, positions, panel, bits)
    sources: int = 0  # a table of MaskSource addresses


def plan_masks(masks: Sequence[Mask], lines: Traversal, positions: Traversal) -> Masks:
    if not masks:
        return Masks()
    sources = tuple(
        Packed(MaskSource(panels.source(layout, layout.walk(lines), layout.walk(positions), False), -hides))
        for layout, hides in masks
    )
    return Masks(len(masks), kernel("masking.read"), Packed(sources))
