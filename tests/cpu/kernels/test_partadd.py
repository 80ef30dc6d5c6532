import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import strategies
from reference import BF16, TYPES, check_partadd

OUT_LAYOUTS = [layout for layout in samples.LAYOUTS if layout not in ("broadcast", "swapped")]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@given(data=st.data())
def test_matches_numpy(dtype, data):
    shape = data.draw(strategies.shapes(min_dims=2))
    corner = [data.draw(st.one_of(st.just(size), st.integers(0, size))) for size in shape[-2:]]
    operands = [data.draw(strategies.arrays(dtype, size)) for size in (shape, (*shape[:-2], *corner))]
    out = data.draw(st.sampled_from([None, *OUT_LAYOUTS]))
    check_partadd(*data.draw(st.permutations(operands)), out and samples.laid_out(np.zeros(shape, dtype), out))


@pytest.mark.parametrize("layout", samples.LAYOUTS)
@pytest.mark.parametrize(
    ("large", "small"),
    [
        ((1201, 1303), (777, 1303)),
        ((3, 400_001), (2, 300_007)),
        ((200_003, 3), (150_001, 2)),
        ((301, 33, 65), (301, 20, 64)),
    ],
    ids=str,
)
def test_large_arrays(large, small, layout):
    a, b = samples.values("i2", large), samples.values("i2", small, seed=1)
    check_partadd(samples.laid_out(a, layout), b)
    check_partadd(a, samples.laid_out(b, layout))
    if layout in OUT_LAYOUTS:
        check_partadd(a, b, samples.laid_out(np.zeros_like(a), layout))


@pytest.mark.parametrize("dtype", [np.dtype("f2"), BF16], ids=str)
def test_every_16_bit_float_adds_and_copies_exactly(dtype):
    every = np.tile(np.arange(2**16, dtype="u2"), (17, 1)).view(dtype)
    check_partadd(every, samples.values(dtype, (16, 2**16), "any bits"))


@pytest.mark.parametrize("layout", OUT_LAYOUTS)
def test_in_place(layout):
    a = samples.laid_out(samples.values("i4", (300, 500)), layout)
    check_partadd(a, samples.values("i4", (200, 333), seed=1), out=a)
    check_partadd(a, a, out=a)
    check_partadd(a.copy(), a[:200, :333], out=a)


def test_out_may_overlap_an_operand_anywhere():
    memory = samples.values("i4", (301, 300))
    check_partadd(memory[:-1], memory[5:100, 7:], out=memory[1:])
    check_partadd(memory[1:].T, memory[:50], out=memory[1:])


@pytest.mark.parametrize("dtype", ["i1", "f2", "f8"])
def test_results_that_are_written_past_the_cache(dtype, monkeypatch):
    monkeypatch.setattr("tilefold.cpu.elementwise.partadd_plan.STREAMED_BYTES", 0)
    a = samples.values(dtype, (67, 4099))
    for columns in (0, 1, 63, 64, 2000, 4090, 4099):
        b = samples.values(dtype, (65, columns), seed=1)
        for layout in ("C", "sliced", "unaligned"):
            check_partadd(a, b, samples.laid_out(np.zeros_like(a), layout))
        check_partadd(a, b, out=a)


@pytest.mark.parametrize("dtype", ["?", "f2", "i8"])
def test_narrow_rows(dtype):
    for columns in range(2, 64 // np.dtype(dtype).itemsize + 1, 3):
        a = samples.values(dtype, (1301, 7, columns), "any bits")
        for corner in ((7, 1), (4, columns - 1), (1, columns // 2)):
            b = samples.values(dtype, (1301, *corner), "any bits", seed=1)
            check_partadd(a, b)
            check_partadd(a, b, out=a)
