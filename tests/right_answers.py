"""Calls whose answers the semantics page promises, written out."""

from math import inf, nan

import numpy as np

import tilefold as tf
from reference import BF16


def a(values, dtype="f8"):
    return np.array(values, dtype)


CASES = [
    (lambda: tf.sumsquare([[1, 2], [3, 4]]), a(30, "i8")),
    (lambda: tf.mean(a([[0, 1], [1, 2]], "i4")), a(1.0)),
    (lambda: tf.sum(a([2e9] * 3, "i4")), a(6_000_000_000, "i8")),
    (lambda: tf.asum(a([-128, -128, 1], "i1")), a(257, "i8")),
    (lambda: tf.sumsquare(a([300, -400], "i2")), a(250_000, "i8")),
    (lambda: tf.sum(a([2**53, 1, 1, 1], "i8")), a(2**53 + 3, "i8")),
    (lambda: tf.max(a([2**53 + 1, 5], "i8")), a(2**53 + 1, "i8")),
    (lambda: tf.mean(np.full((400_000, 2), 287.3, "f4"), axis=0), a([287.3] * 2, "f4")),
    (lambda: tf.sum(np.ones(600, BF16)), a(600, BF16)),
    (lambda: tf.sum(np.ones((2500, 2), "f2"), axis=0), a([2500] * 2, "f2")),
    (lambda: tf.l2norm(a([300, 400], "f2")), a(500, "f2")),
    (lambda: tf.l2norm(a([3 * 2.0**-100, 4 * 2.0**-100], "f4")), a(5 * 2.0**-100, "f4")),
    (lambda: tf.l2norm([3 * 2.0**700, 4 * 2.0**700]), a(5 * 2.0**700)),
    (lambda: tf.l2norm([3 * 2.0**-1070, 4 * 2.0**-1070]), a(5 * 2.0**-1070)),
    (lambda: tf.sumsquare([2.0**-540] * 1024), a(2.0**-1070)),
    (lambda: tf.sum([2.0**1023] * 33 + [-(2.0**1023)] * 32), a(2.0**1023)),
    (lambda: tf.mean([2.0**1023] * 5), a(2.0**1023)),
    (lambda: tf.prod(a([1e30, 1e30, 0], "f4")), a(0, "f4")),
    (lambda: tf.prod(a([512, 512, 1 / 512], "f2")), a(512, "f2")),
    (lambda: tf.prod(a([2] * 64, "i1"), dtype="i1"), a(127, "i1")),
    (lambda: tf.prod(a([-2] * 63, "i1")), a(-(2**63), "i8")),
    (lambda: tf.sumsquare(a([2e9] * 3, "i4"), dtype="f4"), a(1.2e19, "f4")),
    (lambda: tf.sum(a([2**63 - 1, 1, -1], "i8")), a(2**63 - 1, "i8")),
    (lambda: tf.sum(a([2**63 - 1, 1], "i8"), dtype="i8"), a(2**63 - 1, "i8")),
    (lambda: tf.mean(a([2**62 + 1, 2**62 + 2], "i8"), dtype="i8"), a(2**62 + 2, "i8")),
    (lambda: tf.sum([inf, 1]), a(inf)),
    (lambda: tf.max([-inf] * 3), a(-inf)),
    (lambda: tf.max([-3.0, -2.0]), a(-2.0)),
    (lambda: tf.max([0.0, -0.0]), a(0.0)),
    (lambda: tf.max([-0.0, 0.0]), a(0.0)),
    (lambda: tf.min([0.0, -0.0]), a(-0.0)),
    (lambda: tf.min([-0.0, 0.0]), a(-0.0)),
    (lambda: tf.max([1.0, 2.0], initial=7), a(7.0)),
    (lambda: tf.max([nan, nan], skipna=True, initial=-4), a(-4.0)),
    (lambda: tf.min(np.empty((2, 0), "i2"), 1, initial=9), a([9, 9], "i2")),
    (lambda: tf.sum([nan, nan], skipna=True), a(0.0)),
    (lambda: tf.prod([nan, nan], skipna=True), a(1.0)),
    (lambda: tf.sumsquare([[-3, 4]], axis=()), a([[9, 16]], "i8")),
    (lambda: tf.nanmedian([8, nan, 1, 4, 2]), a(3.0)),
    (lambda: tf.nanmedian([-inf, -inf, 2]), a(-inf)),
    (lambda: tf.nanmedian([1.7e308, 1.7e308]), a(1.7e308)),
    (lambda: tf.nanmedian(a([3e38, 3e38], "f4")), a(3e38, "f4")),
    (lambda: tf.nanmedian(a([2e9, 2e9 + 2], "i4")), a(2_000_000_001.0)),
    (lambda: tf.sum(a([0, 1, 2, 255], "u1").view(bool)), a(3, "i8")),
]
