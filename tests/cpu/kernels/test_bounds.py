"""No kernel touches memory outside its arrays: the pages on both sides are inaccessible."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

import samples
import tilefold
from reference import assert_same_bits

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")


def fenced(size):
    size += -size % mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), "u1")
    for page in (memory.ctypes.data, memory.ctypes.data + mmap.PAGESIZE + size):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(page), mmap.PAGESIZE, 0) == 0
    return memory[mmap.PAGESIZE : -mmap.PAGESIZE]


def place(memory, x, at_end):
    view = (memory[len(memory) - x.nbytes :] if at_end else memory[: x.nbytes]).view(x.dtype).reshape(x.shape)
    view[...] = x
    return view


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("dtype", ["i1", "i2", "f4", "f8"])
def test_arrays_against_guard_pages(dtype, at_end):
    inputs, corners, outputs = (fenced(8 << 20) for _ in range(3))
    shapes = [shape for n in range(1, 70) for shape in ((3, n), (n, 3), (70, n), (n, 259))] + [(5003, 3), (1, 300_001)]
    for shape in shapes:
        data = samples.values(dtype, shape)
        placed = place(inputs, data, at_end)
        corner = data[:, : (shape[1] + 1) // 2].copy()
        summed = tilefold.partadd(placed, place(corners, corner, at_end), out=place(outputs, data, at_end))
        assert_same_bits(summed, tilefold.partadd(data, corner))
        for view in (np.s_[:, :], np.s_[::-1, ::-1], np.s_[:, (shape[1] - 1) % 2 :: 2]):
            x, copy = placed[view], data[view]
            for call in (tilefold.sum, tilefold.max, tilefold.nanmedian):
                for axis in (0, 1):
                    expected = call(copy, axis)
                    assert_same_bits(call(x, axis, out=place(outputs, expected * 0, at_end)), expected)
            assert_same_bits(tilefold.partadd(x, x, out=place(outputs, copy, at_end)), copy + copy)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", ">i2"])
def test_masks_frames_and_indices_against_guard_pages(dtype, at_end):
    inputs, masks, outputs, *homes = (fenced(4 << 20) for _ in range(6))
    for shape in [shape for n in range(1, 70) for shape in ((3, n), (n, 3), (n, 259), (70, n))] + [(1, 300_001)]:
        data, shown = samples.values(dtype[-2:], shape).astype(dtype), np.random.default_rng(0).random(shape) < 0.8
        x, where = place(inputs, data, at_end), place(masks, shown, at_end)
        for axis in (0, 1):
            for call in (tilefold.mean, lambda x, axis, where: tilefold.nanquantile(x, [0.3, 0.5], axis, where=where)):
                np.testing.assert_array_equal(call(x, axis, where=where), call(data, axis, where=shown))
            values, indices = tilefold.nanmedian_dim(data, axis)
            assert_same_bits(
                tilefold.nanmedian_dim(x, axis, out=(values, place(outputs, indices * 0, at_end)))[1], indices
            )
        for count in (3, 258) if data.size < 300 else (3,):
            for view in (np.s_[:, :], np.s_[:, 1:]):
                frames = [place(home, data, at_end)[view] for home in homes] * (count // 3)
                for call in (tilefold.max, tilefold.nanmedian):
                    np.testing.assert_array_equal(call(frames, 0), data[view])
