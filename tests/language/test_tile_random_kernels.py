"""Random kernels against a model that tracks every byte: the same verdict, and the same values."""

import random

import numpy as np
import pytest

import samples
import tilefold.language as pl
from tile_tools import ignore_suspicions, launch, tile

SIDE, CORES, BAND = 16, 3, 40
MASK = 4  # the number of the one DT_UINT8 tile
NAMES = ["load", "store"] * 3 + ["fill", "partadd", "partmax", "sub", "reduce", "barrier"]
NAMES += ["arange", "compare", "select", "copy", "transpose", "argmax"]
LAST_ARGUMENTS = {"fill": [7], "reduce": ["min", 0], "arange": [-3, 1], "compare": ["<"], "argmax": [0]}


def random_steps(rng, length):
    """(name, out, sources, valid shapes, tensor, offsets). Valid shapes always fit; the data may be undefined."""
    shapes = [(SIDE, SIDE), (SIDE, SIDE), (rng.randint(1, SIDE), rng.randint(1, SIDE)), (1, SIDE)]
    for _ in range(length):
        name = rng.choice(NAMES)
        out, a, b = rng.sample(range(4), 3)
        shape = rng.choice(shapes)
        offsets = rng.choice([0, 0, SIDE, rng.randint(0, BAND - SIDE)]), rng.choice([0, rng.randint(0, BAND - SIDE)])
        if name in ("partadd", "partmax"):
            smaller = rng.choice([shape, (rng.randint(1, shape[0]), rng.randint(1, shape[1]))])
            yield name, [(rng.choice([out, a]), shape), (a, shape), (b, smaller)], None
        elif name in ("sub", "compare"):
            broadcast = rng.choice([shape, (1, shape[1]), (shape[0], 1)])
            yield name, [(out if name == "sub" else MASK, shape), (a, shape), (b, broadcast)], None
        elif name == "select":
            yield name, [(rng.choice([out, a, b]), shape), (MASK, shape), (a, shape), (b, shape)], None
        elif name == "copy":
            yield name, [(rng.choice([out, a]), shape), (a, shape)], None
        elif name == "transpose":
            yield name, [(out, shape), (a, shape[::-1])], None
        elif name in ("reduce", "argmax"):
            yield name, [(out, (1, shape[1])), (a, shape)], None
        else:
            yield name, [(out, shape)] * (name != "barrier"), (rng.randrange(2), offsets)


class Model:
    """One core. Refuses, without changing, a step that would be a fault."""

    def __init__(self, tensors, auto_mutex):
        self.tensors, self.auto_mutex = tensors, auto_mutex
        self.values, self.defined = np.zeros((5, SIDE, SIDE), "i4"), np.zeros((5, SIDE, SIDE), bool)
        self.from_tensors = np.zeros_like(self.defined)
        self.history = []  # pipe, tiles, bytes read, bytes written, and all that surely comes before

    def verdict(self, name, tiles, window):
        if name == "barrier":
            self.history.append((None, set(), set(), set(), set(range(len(self.history)))))
            return None
        pipe, held = name if name in ("load", "store") else "vector", {number for number, _ in tiles}
        touched = [{(number, *at) for at in np.ndindex(shape)} for number, shape in tiles]
        read, written = set().union(*touched[1:]), touched[0]
        if name in ("load", "store"):
            tensor, (top, left) = window
            outside = {(id(self.tensors[tensor]), top + r, left + c) for r, c in np.ndindex(tiles[0][1])}
            read, written = (outside, written) if name == "load" else (written, outside)
        before = set()
        for number, (its_pipe, its_tiles, _, _, its_past) in enumerate(self.history):
            if its_pipe in (pipe, None) or (self.auto_mutex and held & its_tiles):
                before |= its_past | {number}
        for number, (_, _, its_read, its_written, _) in enumerate(self.history):
            if number not in before and (its_written & (read | written) or its_read & written):
                return pl.SyncError
        if name == "store" and not self.defined[tiles[0][0], : tiles[0][1][0], : tiles[0][1][1]].all():
            return pl.UndefinedDataError
        self.history.append((pipe, held, read, written, before))
        self.apply(name, [(number, slice(rows), slice(columns)) for number, (rows, columns) in tiles], window)
        return None

    def apply(self, name, places, window):
        out, *sources = places
        values, defined = [self.values[s].copy() for s in sources], [self.defined[s].copy() for s in sources]
        if name in ("load", "store"):
            tensor, (top, left) = window
            outside = self.tensors[tensor][top : top + out[1].stop, left : left + out[2].stop]
            if name == "store":
                outside[...] = self.values[out]
                return
            result, known = outside, True
        elif name == "fill":
            result, known = 7, True
        elif name == "sub":
            result, known = values[0] - values[1], defined[0] & defined[1]
        elif name == "reduce":
            result, known = values[0].min(0), defined[0].all(0)
        elif name == "argmax":
            result, known = values[0].argmax(0), defined[0].all(0)
        elif name == "arange":
            result, known = np.arange(out[2].stop) - 3, True
        elif name == "compare":
            result, known = values[0] < values[1], defined[0] & defined[1]
        elif name == "select":
            taken = (
                defined[1] & defined[2] if self.from_tensors[sources[0]].any() else np.where(values[0], *defined[1:])
            )
            result, known = np.where(*values), defined[0] & taken
        elif name == "copy":
            result, known = values[0], defined[0]
        elif name == "transpose":
            result, known = values[0].T, defined[0].T
        else:
            (result, other), known, corner = values, defined[0], sources[1][1:]
            result[corner] = (np.add if name == "partadd" else np.maximum)(result[corner], other)
            known[corner] &= defined[1]
        self.values[out], self.defined[out] = result, known
        self.from_tensors[out] = name == "load" or any(self.from_tensors[source].any() for source in sources)


def kernel_of(programs):
    def body(*tensors):
        tiles = [tile([SIDE, SIDE], 0x400 * i, i, "u1" if i == MASK else "i4") for i in range(5)]
        for name, operands, window in programs[pl.core_id()]:
            for number, shape in operands:
                pl.set_validshape(tiles[number], shape)
            used = [tiles[number] for number, _ in operands]
            if name in ("load", "store"):
                tensor, (top, left) = window
                pair = [used[0], tensors[tensor]]
                getattr(pl, name)(*(pair if name == "load" else pair[::-1]), [top, left + BAND * pl.core_id()])
            else:
                getattr(pl, name)(*used, *LAST_ARGUMENTS.get(name, []))

    return body


@pytest.mark.parametrize("seed", [*range(40), *(pytest.param(n, marks=pytest.mark.repeats) for n in range(40, 120))])
def test_random_kernel(seed, monkeypatch):
    ignore_suspicions()
    rng = random.Random(seed)
    auto_mutex, aliased = rng.random() < 0.8, rng.random() < 0.3
    monkeypatch.setattr("tilefold.language.lowering._TASK_BYTES", 1)  # cut into tasks wherever that is allowed
    layout = rng.choice(["C", "C", "C", "Fortran", "sliced", "reversed"])
    arrays = [samples.laid_out(samples.values("i4", (BAND, BAND * CORES), seed=seed + i), layout) for i in range(2)]
    expected, original = [x.copy() for x in arrays], [x.copy() for x in arrays]
    if aliased:
        arrays[1], expected[1], original[1] = arrays[0], expected[0], original[0]

    # Each core has its own band of columns. Half the kernels store once a place, which lets the buffer be bypassed.
    programs, refused = [], []
    for core in range(CORES):
        bands = [x[:, BAND * core : BAND * (core + 1)] for x in expected]
        model, program = Model([bands[0], bands[not aliased]], auto_mutex), []
        free = [(top, left) for top in (0, SIDE) for left in (0, SIDE)]
        for name, tiles, window in random_steps(rng, 70):
            if seed % 2 and name in ("load", "store"):
                if name == "store" and not free:
                    continue
                window = (0, window[1]) if name == "load" else (1, free[-1])
            if error := model.verdict(name, tiles, window):
                refused.append((error, [*programs, [*program, (name, tiles, window)]]))
            else:
                program.append((name, tiles, window))
                del free[len(free) - (name == "store") :]
        programs.append(program)

    for error, faulty in rng.sample(refused, min(4, len(refused))):
        # A store can be both unordered and undefined; then either report is right.
        with pytest.raises((error, pl.UndefinedDataError) if faulty[-1][-1][0] == "store" else error):
            launch(kernel_of(faulty), *arrays, cores=len(faulty), auto_mutex=auto_mutex)
    np.testing.assert_array_equal(arrays, original)
    launch(kernel_of(programs), *arrays, cores=CORES, auto_mutex=auto_mutex, debug=seed % 10 == 0)
    np.testing.assert_array_equal(arrays, expected)
