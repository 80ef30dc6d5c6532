"""Counts and offsets beyond 32 bits. Zeroed memory that is never written costs next to nothing."""

import numpy as np
import pytest

import tilefold

SIZE = 2**31 + 2**20


@pytest.fixture
def zeros():
    return np.zeros(SIZE, "i1")


def test_reduce(zeros):
    zeros[[0, -1]] = 3, 100
    assert tilefold.sum(zeros) == 103
    np.testing.assert_array_equal(tilefold.max(zeros.reshape(-1, 4096), 0)[[0, 1, -1]], [3, 0, 100])
    assert tilefold.sum(np.broadcast_to(np.ones(2**20, "i1"), (2**12 + 1, 2**20))) == 2**32 + 2**20


def test_median_index_beyond_32_bits():
    assert tilefold.nanmedian_dim(np.broadcast_to(np.int8(7), (2**32 + 1001,))) == (7, 2**31 + 500)


def test_rows_beyond_32_bits(zeros):
    zeros[-3:] = 5, 9, 7
    ends = zeros.reshape(-1, 1024)[:: SIZE // 1024 - 1]
    np.testing.assert_array_equal(tilefold.nanmedian_dim(ends[:, -3:]), [[0, 7], [1, 2]])
    tilefold.partadd(ends, np.ones_like(ends), out=ends)
    np.testing.assert_array_equal(zeros[-4:], [1, 6, 10, 8])
