"""Slide a wide window in logarithmic time: sort a stretch once, and mark which of its elements are in the window."""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.scalars import call, get, put
from tilefold.cpu.simd.vector import Vec, any_lane
from tilefold.cpu.sort.keys import to_keys
from tilefold.cpu.window.marks import Marks, toggle
from tilefold.cpu.window.picking import Picking
from tilefold.cpu.window.ranked import NOTES_BYTES_PER_WORD, RankedKernel
from tilefold.cpu.window.reaches import rows_of, steps_of
from tilefold.cpu.window.staging import Elements, Staged, changing_rows, places_of

_NOTE_WORDS = NOTES_BYTES_PER_WORD // 8
_INVALID = -1  # the place of a row whose element is NaN or hidden


class WidePlan(NamedTuple):
    """The arithmetic's own memory, `staged.own`, has the keys and then the row that each came from."""

    staged: Staged
    sort: int  # the address of the kernel that sorts those two lists
    words: int  # of the marks
    # The rest are offsets in the workspace.
    spare: int  # for the sort
    places: int  # of each row in the sorted order
    bits: int
    tree: int
    notes: int


def slider(
    rows: Elements, picking: Picking, ranked: RankedKernel, varies: bool
) -> Callable[[WidePlan, int, int, int], int]:
    result_of, note_change = ranked(rows.dtype, picking)
    result_bytes = picking.result.itemsize

    @inline
    def inverted_key(staged_at: tuple[int, int, int], row: int) -> tuple[int, int]:
        """Give a row's key, inverted since the sort puts the highest first, and whether it is valid."""
        raw, valid = rows.read(staged_at, row)
        return (~to_keys(raw, rows.dtype)).as_int(), any_lane(valid)

    @inline
    def leave(target: int, value: Vec) -> None:
        store(target, value)

    @helper
    def sort_stretch(plan: WidePlan, workspace: int, row_count: int, arrays: int) -> None:
        """Sort the valid rows' keys, and note each row's place. An abandoned job leaves that unfinished."""
        staged_at = places_of(plan.staged, workspace)
        keys = workspace + plan.staged.own
        origins = keys + 8 * row_count
        places = workspace + plan.places
        stored = 0
        for row in range(row_count):
            if must_stop(arrays, row):
                return
            key, is_valid = inverted_key(staged_at, row)
            put(keys, stored, key)
            put(origins, stored, row)
            put(places, row, _INVALID)
            stored += is_valid
        call(plan.sort, keys, origins, stored, workspace + plan.spare, arrays)
        for place in range(stored):
            if must_stop(arrays, place):
                return
            put(places, get(origins, place), place)

    @helper
    def move(marks: Marks, notes: int, place: int, change: int) -> int:
        """Let a row enter the window, with a `change` of 1, or leave it, with -1. Return the change in the count."""
        if place == _INVALID:
            return 0
        toggle(marks, place, change)
        note_change(marks, notes, place)
        return change

    def slide(plan: WidePlan, workspace: int, arrays: int, item: int) -> int:
        """Return nonzero if the job was abandoned."""
        staged = plan.staged
        geometry = staged.geometry
        runs = staged.shape.runs
        steps = geometry.stretch + geometry.window - 1
        sort_stretch(plan, workspace, steps * geometry.column, arrays)

        marks = workspace + plan.bits, workspace + plan.tree, plan.words, workspace + staged.own
        notes = workspace + plan.notes
        for word in range(plan.words):
            put(workspace + plan.bits, word, 0)
            put(workspace + plan.tree, word, 0)
        for word in range(plan.words * _NOTE_WORDS):
            put(notes, word, 0)

        places = workspace + plan.places
        settings = staged.parameter, staged.min_count, staged.nothing
        target = workspace + staged.results
        count = 0
        if varies:
            position, steps = steps_of(geometry, item)
            entered, _ = rows_of(geometry, arrays, position, 0)
            left = entered
            for step in range(steps):
                if must_stop(arrays, step):  # At 0, this also keeps an unfinished sort from being used.
                    return 1
                start, stop = rows_of(geometry, arrays, position, step)
                for row in range(entered, stop):
                    count += move(marks, notes, get(places, row), 1)
                for row in range(left, start):
                    count += move(marks, notes, get(places, row), -1)
                left, entered = start, stop
                leave(target + step * result_bytes, result_of(marks, notes, count, settings))
            return 0
        for step in range(steps):
            for run in range(runs):
                if must_stop(arrays, step * runs + run):  # At 0, this also keeps an unfinished sort from being used.
                    return 1
                entering, leaving = changing_rows(staged, step, run)
                if entering >= 0:
                    count += move(marks, notes, get(places, entering), 1)
                if leaving >= 0:
                    count += move(marks, notes, get(places, leaving), -1)
            if step >= geometry.window - 1:
                leave(target, result_of(marks, notes, count, settings))
                target += result_bytes
        return 0

    return slide
