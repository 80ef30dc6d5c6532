"""Each fault is caught at its line, before anything is written."""

import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import tilefold.language as pl
from tile_tools import launch, marked_lines, tile

EXAMPLES = Path(__file__).parents[2] / "examples"
FAULTS = []


def fault(error, words, **options):
    def register(body):
        FAULTS.append(pytest.param(body, error, words, options, id=body.__name__))
        return body

    return register


def loaded(x, address, mutex, valid=None):
    t = tile([8, 8], address, mutex, valid=valid)
    pl.load(t, x, [0, 0])
    return t


@fault(pl.ConstraintError, r"physical shape.*src1 \[4, 8\]")
def smaller_physical_shape(x, z):
    pl.partadd(tile([8, 8], 0), loaded(x, 0x100, 1), tile([4, 8], 0x200))  # fault


@fault(pl.ConstraintError, "element type.*src1 DT_INT32")
def mixed_types(x, z):
    pl.partadd(tile([8, 8], 0), loaded(x, 0x100, 1), tile([8, 8], 0x200, dtype="i4"))  # fault


@fault(pl.ConstraintError, r"out \[8, 8\], src0 \[4, 8\], src1 \[8, 4\]")
def neither_source_covers(x, z):
    pl.partadd(tile([8, 8], 0), loaded(x, 0x100, 1, [4, 8]), loaded(x, 0x200, 2, [8, 4]))  # fault


@fault(pl.ConstraintError, r"out \[4, 8\], src0 \[4, 8\], src1 \[5, 1\]")
def a_source_exceeds_out(x, z):
    pl.partadd(tile([8, 8], 0, valid=[4, 8]), loaded(x, 0x100, 1, [4, 8]), loaded(x, 0x200, 2, [5, 1]))  # fault


@fault(pl.ConstraintError, "cannot hold indices up to 299")
def narrow_indices(x, z):
    pl.nanmedian_dim(tile([1, 1], 0), tile([1, 1], 32, dtype="u1"), tile([1, 300], 64), 1)  # fault


@fault(pl.ArgumentError, "300 does not fit int8")
def scalar_too_large(x, z):
    pl.fill(tile([1, 1], 0, dtype="i1"), 300)  # fault


@fault(pl.ArgumentError, "must be a tile, not TileGroup")
def group_for_a_tile(x, z):
    pl.load(pl.make_tile_group(type=pl.TileType([8, 8], pl.DT_FP32), addrs=0, mutex_ids=[0]), x, [0, 0])  # fault


@fault(pl.ArgumentError, r"offsets is \[0.5, 0\]")
def fractional_offset(x, z):
    pl.load(tile([8, 8], 0), x, [1 / 2, 0])  # fault


@fault(pl.AddressError, "0x3dfe0 to 0x3e0e0")
def past_the_buffer(x, z):
    pl.make_tile_group(type=pl.TileType([8, 8], pl.DT_FP32), addrs=248 * 1024 - 32, mutex_ids=[0])  # fault


@fault(pl.BoundsError, r"a\[-1:7, 0:8\]")
def negative_offset(x, z):
    pl.load(tile([8, 8], 0), x, [-1, 0])  # fault


@fault(pl.OverlapError, "from byte 0xe0")
def overwritten_through_a_neighbour(x, z):
    first = loaded(x, 0, 0)
    pl.fill(tile([8, 8], 0xE0), 0)  # other
    pl.store(z, first, [0, 0])  # fault


@fault(pl.OverlapError, "while it still needs")
def result_overruns_its_source(x, z):
    pl.abs(tile([8, 8], 32), loaded(x, 0, 0))  # fault


@fault(pl.UndefinedDataError, r"8 undefined elements.*\[7, 0\]")
def stores_more_than_was_loaded(x, z):
    t = loaded(x, 0, 0, [7, 8])
    pl.set_validshape(t, [8, 8])
    pl.store(z, t, [0, 0])  # fault


@fault(pl.UndefinedDataError, r"1 undefined elements.*\[0, 7\]")
def undefined_data_through_arithmetic(x, z):
    t, row = loaded(x, 0, 0, [8, 7]), tile([1, 8], 0x100)
    pl.set_validshape(t, [8, 8])
    pl.mul(t, t, 0)  # other
    pl.reduce(row, t, "max", 0)
    pl.store(z, row, [0, 0])  # fault


@fault(pl.UndefinedDataError, r"48 undefined elements.*\[2, 0\]")
def ragged_tail_left_over_from_an_earlier_phase(x, z):
    pl.store(z, loaded(x, 0, 0), [0, 0])
    t = loaded(x, 0, 0, [2, 8])
    pl.set_validshape(t, [8, 8])
    pl.store(z, t, [0, 0])  # fault


@fault(pl.UndefinedDataError, "64 undefined elements")
def unfilled_accumulator_at_a_reused_address(x, z):
    pl.store(z, loaded(x, 0, 0), [0, 0])
    total = tile([8, 8], 0)
    pl.add(total, total, 1)  # other
    pl.store(z, total, [0, 0])  # fault


@fault(pl.ArgumentError, "relation of compare is '='")
def unknown_relation(x, z):
    pl.compare(tile([8, 8], 0x100, dtype="u1"), loaded(x, 0, 0), 0, "=")  # fault


@fault(pl.ConstraintError, "mask of select is DT_FP32")
def mask_of_floats(x, z):
    pl.select(tile([8, 8], 0x100), loaded(x, 0, 0), 1, 0)  # fault


@fault(pl.ConstraintError, r"\[4, 8\], but must have \[8, 4\]")
def transpose_keeps_the_shape(x, z):
    pl.transpose(tile([4, 8], 0x100), loaded(x, 0, 0, [4, 8]))  # fault


@fault(pl.ConstraintError, "log is not defined for DT_INT32")
def log_of_integers(x, z):
    pl.log(*[tile([8, 8], 0, dtype="i4")] * 2)  # fault


@fault(pl.ConstraintError, "cannot hold the -1")
def unsigned_indices_with_skipna(x, z):
    pl.argmax(tile([8, 1], 0x100, dtype="u4"), loaded(x, 0, 0), 1, skipna=True)  # fault


@fault(pl.ConstraintError, "argmin of valid shape.*no result")
def argmin_of_nothing(x, z):
    pl.argmin(tile([8, 1], 0x100, dtype="i4"), tile([8, 8], 0, valid=[8, 0]), 1)  # fault


@fault(pl.OverlapError, "while it still needs")
def transpose_in_place(x, z):
    pl.transpose(*[loaded(x, 0, 0)] * 2)  # fault


@fault(pl.OverlapError, "while it still needs")
def result_overruns_a_view_that_it_reads(x, z):
    pl.sub(*[loaded(x, 0, 0)] * 2, tile([1, 8], 0))  # fault


@fault(pl.UndefinedDataError, r"8 undefined elements.*\[0, 7\]")
def undefined_row_becomes_a_column(x, z):
    t, turned = loaded(x, 0, 0, [7, 8]), tile([8, 8], 0x100)
    pl.set_validshape(t, [8, 8])
    pl.transpose(turned, t)  # other
    pl.store(z, turned, [0, 0])  # fault


def ragged_with_mask(x, columns):
    """A tile with 6 of its 8 columns loaded, and a mask of the first few."""
    t, numbers, mask = loaded(x, 0, 0, [8, 6]), tile([8, 8], 0x100, 1), tile([8, 8], 0x200, 2, "u1")
    pl.set_validshape(t, [8, 8])
    pl.arange(numbers, 0, 1)
    pl.compare(mask, numbers, columns, "<")
    return t, mask


@fault(pl.UndefinedDataError, r"8 undefined elements.*\[0, 6\]")
def mask_is_one_column_too_wide(x, z):
    t, mask = ragged_with_mask(x, 7)
    pl.select(t, mask, t, 0)  # other
    pl.store(z, t, [0, 0])  # fault


@fault(pl.UndefinedDataError, "16 undefined elements")
def mask_from_a_tensor_may_choose_anything(x, z):
    t, mask = ragged_with_mask(x, 6)
    pl.compare(mask, loaded(x, 0x300, 3), 0, "<")
    pl.select(t, mask, t, 0)  # other
    pl.store(z, t, [0, 0])  # fault


@fault(pl.ArgumentError, "used as a Python value")
def branches_on_a_tile(x, z):
    if loaded(x, 0, 0) == 0:  # fault
        pl.barrier()


@fault(pl.NotImplementedNameError, "MemorySpace.Mat")
def another_memory(x, z):
    pl.TileType([8, 8], pl.DT_FP32, pl.MemorySpace.Mat)  # fault


@fault(pl.SyncError, "vector and load pipes.*auto_mutex=True", auto_mutex=False)
def mutexes_are_off(x, z):
    t = tile([8, 8], 0)
    pl.load(t, x, [0, 0])  # other
    pl.abs(t, t)  # fault


@fault(pl.SyncError, "load and store pipes")
def reused_address_with_another_mutex(x, z):
    pl.store(z, loaded(x, 0, 0), [0, 0])  # other
    pl.load(tile([8, 8], 0, 1), x, [0, 0])  # fault


@fault(pl.SyncError, r"b\[7:8, 7:8\] and b\[0:8, 0:8\]")
def loads_back_its_own_store(x, z):
    pl.store(z, loaded(x, 0, 0), [0, 0])  # other
    pl.load(tile([1, 1], 0x100, 1), z, [7, 7])  # fault


@fault(pl.RaceError, r"core 1 stores b\[0:8, 3:7\] and core 0 stores b\[0:8, 0:4\]", cores=2)
def column_blocks_overlap_by_one(x, z):
    pl.store(z, loaded(x, 0, 0, [8, 4]), [0, 3 * pl.core_id()])  # fault


@fault(pl.RaceError, "core 2 stores.*core 0 loads", cores=3)
def a_late_core_overwrites_what_all_read(x, z):
    t = tile([8, 8], 0)
    pl.load(t, z, [0, 0])  # other
    if pl.core_id() == 2:
        pl.store(z, t, [0, 0])  # fault


@fault(pl.PlatformError, "A2", platform="ascend910b3")
@fault(pl.PlatformError, "A3", platform="a3")
def partadd_on_an_older_chip(x, z):
    pl.partadd(*[loaded(x, 0, 0)] * 3)  # fault


@fault(pl.LimitError, "limit of 500 operations", max_operations=500)
def runaway_loop(x, z):
    t = tile([8, 8], 0)
    while True:
        pl.set_validshape(t, [0, 0])  # fault


@fault(pl.NotImplementedNameError, "pl.matmul is not implemented")
def unknown_name(x, z):
    pl.matmul(x, z)  # fault


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(("body", "error", "words", "options"), FAULTS)
def test_fault(body, error, words, options, debug):
    def after_a_good_store(x, z, canary):
        t = tile([1, 1], 0x8000, 9)
        pl.fill(t, 1)
        pl.barrier()
        pl.store(canary, t, [0, pl.core_id()])
        body(x, z)

    z, canary = np.zeros((8, 8), "f4"), np.zeros((1, 8), "f4")
    with pytest.raises(error, match=re.compile(words, re.DOTALL)) as caught:
        launch(after_a_good_store, np.ones((8, 8), "f4"), z, canary, debug=debug, **options)
    assert list(dict.fromkeys(caught.value.locations)) == [(__file__, line) for line in marked_lines(body)]
    message = str(pickle.loads(pickle.dumps(caught.value)))
    assert all(f"{__file__}:{line}" in message for line in marked_lines(body)) and "fix: " in message
    assert not z.any() and not canary.any()


def test_undefined_data_that_is_never_stored_is_no_fault():
    def body(x, z):
        t = loaded(x, 0, 0, [5, 6])
        pl.set_validshape(t, [8, 8])
        pl.add(t, t, 1)
        pl.set_validshape(t, [5, 6])
        pl.store(z, t, [0, 0])

    z = np.zeros((5, 6), "f4")
    launch(body, np.ones((8, 8), "f4"), z)
    assert (z == 2).all()


@pytest.mark.parametrize("debug", [False, True])
def test_select_may_mask_undefined_padding(debug):
    def body(x, z):
        t, mask = ragged_with_mask(x, 6)
        pl.select(t, mask, t, -1)
        pl.store(z, t, [0, 0])

    z = np.zeros((8, 8), "f4")
    launch(body, np.ones((8, 8), "f4"), z, debug=debug)
    assert z.tolist() == [[1] * 6 + [-1] * 2] * 8


def test_a_tile_may_be_assembled_through_smaller_ones():
    def body(x, z):
        pl.fill(tile([4, 8], 128), 5)
        whole = loaded(x, 0, 0, [4, 8])
        pl.set_validshape(whole, [8, 8])
        pl.store(z, whole, [0, 0])

    z = np.zeros((8, 8), "f4")
    launch(body, np.ones((8, 8), "f4"), z)
    assert z[:, 0].tolist() == [1] * 4 + [5] * 4


def test_autograd_notices_a_store():
    weights, x = torch.ones(8, 8, requires_grad=True), torch.ones(8, 8)
    loss = (weights * x).sum()
    declared(x)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


def copy_rows(x, z):
    t = tile([1, 8], 0)
    pl.load(t, x, [pl.core_id(), 0])
    pl.store(z, t, [pl.core_id(), 0])


@pytest.mark.parametrize(
    ("views", "races"),
    [
        (lambda m: (m[:8, :8], m[:8, :8]), False),
        (lambda m: (m[:8, :8], m[:8, 8:]), False),
        (lambda m: (m[:8, ::2], m[:8, 1::2]), False),
        (lambda m: (m[:8, :8], m[:8, 7::-1]), False),
        (lambda m: (m[:8, :8], m[:8, 4:12]), False),
        (lambda m: (m[:8, :8], m[1:9, 7:15]), True),
        (lambda m: (m[:8, :8], m[:8, :8].T), True),
        (lambda m: (m[:8, :8], m[7::-1, :8]), True),
        (lambda m: (m[:8, :8], np.ndarray((8, 8), "f4", m, 960, (0, 4))), True),
    ],
)
def test_checks_see_through_aliases(views, races):
    memory = np.arange(256, dtype="f4").reshape(16, 16)
    expected = memory.copy()
    if races:
        with pytest.raises(pl.RaceError):
            launch(copy_rows, *views(memory), cores=8)
    else:
        views(expected)[1][...] = views(memory)[0]
        launch(copy_rows, *views(memory), cores=8)
    np.testing.assert_array_equal(memory, expected)


@pl.jit(auto_mutex=True)
def declared(
    x: pl.Tensor[[8, -1], pl.DT_FP32],  # fault
    count: int = 1,
):
    with pl.section_vector():
        pl.store(x, loaded(x, 0, 0), [0, 0])


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.zeros((7, 8), "f4"), r"\[7, 8\].*\[8, -1\]"),
        (np.zeros(8, "f4"), r"shape \[8\]"),
        (np.zeros((8, 8)), "float64.*DT_FP32"),
        (np.zeros((8, 8), ">f4"), ">f4"),
        (np.ma.zeros((8, 8), "f4"), "masked"),
        ([[0.0] * 8] * 8, "list"),
        (torch.zeros(8, 8, device="meta"), "meta"),
    ],
)
def test_a_wrong_argument_names_its_parameter(x, words):
    with pytest.raises(pl.ArgumentError, match=words) as caught:
        declared(x)
    assert caught.value.locations[0].line == marked_lines(declared)[0]


def test_other_misuse():
    x = np.zeros((8, 8), "f4")
    for call, error, words in [
        (lambda: declared(), pl.ArgumentError, "missing"),
        (lambda: declared(x, 1.5), pl.ArgumentError, "declared as int"),
        (lambda: declared(np.broadcast_to(x, (8, 8))), pl.ArgumentError, "read-only"),
        (lambda: declared(torch.zeros(8, 8, requires_grad=True)), pl.ArgumentError, "gradient"),
        (lambda: declared(torch.zeros(1, 8).expand(8, 8)), pl.ArgumentError, "share memory"),
        (lambda: pl.jit(lambda: tile([8, 8], 0))(), pl.ArgumentError, "returns a tile"),
        (lambda: pl.jit(automutex=True), pl.ArgumentError, "automutex"),
        (lambda: declared[73], pl.PlatformError, "1 to 72"),
        (lambda: pl.jit(platform="MT7004"), pl.PlatformError, "MT7004"),
        (pl.barrier, pl.SectionError, "outside a kernel"),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert not hasattr(pl, "matmul")


# The example, the text to replace, its replacement, the error, and text on each line that the error names.
PLANTED = [
    ("reduce_columns", "auto_mutex=True", "auto_mutex=False", pl.SyncError, ["pl.partadd", "pl.load"]),
    ("reduce_columns", "auto_mutex=True", "platform='A2'", pl.PlatformError, ["pl.partadd"]),
    ("reduce_columns", "addrs=0x4000", "addrs=0x4010", pl.AddressError, ["0x4010"]),
    ("reduce_columns", "addrs=0x0000", "addrs=0x3B000", pl.AddressError, ["0x3B000"]),
    ("reduce_columns", "addrs=0x4000", "addrs=0x2000", pl.SyncError, ["pl.load", "pl.fill"]),
    ("reduce_columns", "min(ROWS, height - top)", "ROWS", pl.BoundsError, ["pl.load"]),
    ("reduce_columns", "total, [ROWS, columns]", "total, [ROWS + 1, columns]", pl.ValidShapeError, ["ROWS + 1"]),
    ("reduce_columns", "total, [ROWS, columns]", "total, [ROWS - 1, columns]", pl.ConstraintError, ["pl.partadd"]),
    ("reduce_columns", "pl.set_validshape(result, [1, columns])", "pass", pl.ValidShapeError, ["pl.reduce"]),
    ("reduce_columns", "pl.fill(total, 0)", "pass", pl.UndefinedDataError, ["pl.store", "pl.partadd"]),
    ("reduce_columns", "[0, left])", "[0, 0])", pl.RaceError, ["pl.store", "pl.store"]),
    ("reduce_columns", "with pl.section_vector():", "if True:", pl.SectionError, ["pl.fill"]),
    ("row_median", "pl.barrier()  # the median", "# the median", pl.SyncError, ["pl.nanmedian_dim", "pl.load"]),
    ("row_median", "pl.barrier()  # the stores", "# the stores", pl.SyncError, ["pl.store(medians", "pl.nanmedian"]),
    ("row_median", "pl.load(data, x, [top, 0])", "pass", pl.UndefinedDataError, ["pl.store(medians", "pl.nanmedian"]),
    ("row_median", "0x1100", "0x1000", pl.OverlapError, ["pl.nanmedian_dim"]),
    ("row_median", "data, 1)", "data, 0)", pl.ConstraintError, ["pl.nanmedian_dim"]),
    ("row_median", "np.int32)", "np.int64)", pl.ArgumentError, ["places: pl.Tensor", "row_median[3]"]),
    ("row_median", "pl.core_id() * ROWS", "pl.core_id()", pl.RaceError, ["pl.store(medians", "pl.store(medians"]),
    ("rms_norm", "0x8000, [3]", "0x7FE0, [2]", pl.OverlapError, ["pl.mul", "pl.div(wide"]),
    ("rms_norm", "pl.load(gain, weight, [0, 0])", "pass", pl.UndefinedDataError, ["pl.store", "pl.mul"]),
    ("rms_norm", "pl.core_id() * ROWS,", "pl.core_id() * 7,", pl.RaceError, ["pl.load(half", "pl.store"]),
    ("rms_norm", "pl.store(y, half", "pl.store(y, wide", pl.ArgumentError, ["pl.store"]),
    ("rms_norm", "pl.store(y, half, [top, 0])", "pl.store(y, half, [top, 1])", pl.BoundsError, ["pl.store"]),
    ("causal_softmax", "pl.arange(row, top, 0)", "pass", pl.UndefinedDataError, ["pl.store", "pl.compare"]),
    ("causal_softmax", "auto_mutex=True", "auto_mutex=False", pl.SyncError, ["pl.select", "pl.load"]),
    ("causal_softmax", "0x6000, [3]", "0x4000, [3]", pl.OverlapError, ["pl.compare"]),
    ("causal_softmax", "pl.DT_UINT8", "pl.DT_INT8", pl.ConstraintError, ["pl.compare"]),
]


@pytest.mark.parametrize(("example", "old", "new", "error", "lines"), PLANTED)
def test_a_fault_planted_in_an_example(example, old, new, error, lines, tmp_path):
    source = (EXAMPLES / f"{example}.py").read_text()
    assert source.count(old) == 1
    script = tmp_path / "planted.py"
    script.write_text(source.replace(old, new))
    with pytest.raises(error) as caught:
        runpy.run_path(str(script))
    for location, text in zip(caught.value.locations, lines, strict=True):
        assert location.filename == str(script) and text in location.text
