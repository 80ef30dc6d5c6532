"""The benchmark's cases: for each, tilefold's call, its peers' and a check of the answer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import bottleneck
import jax
import ml_dtypes
import numbagg
import numpy as np
import polars
import reducers
import torch

import tilefold
from sorting import quantiles_by_sorting

jax.config.update("jax_enable_x64", True)


class Contest(NamedTuple):
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    touched: tuple[np.ndarray, ...]  # what must be read or written at least once


def random_array(dtype: str, shape: tuple[int, ...], nan_share: float = 0) -> np.ndarray:
    rng = np.random.default_rng(len(shape) + shape[-1])
    if "float" not in dtype:
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    x = rng.standard_normal(shape).astype(dtype)
    x[rng.random(shape) < nan_share] = np.nan
    return x


def tensor(x: np.ndarray) -> torch.Tensor:
    is_bfloat16 = x.dtype == ml_dtypes.bfloat16
    return torch.from_numpy(x.view("i2")).view(torch.bfloat16) if is_bfloat16 else torch.from_numpy(x)


def indices(dtype: str, shape: tuple[int, ...], axis: int) -> Contest:
    x = random_array(dtype, shape, nan_share=0.1)
    t = tensor(x)
    (values, places), expected = tilefold.nanmedian_dim(x, axis), t.nanmedian(axis)
    np.testing.assert_array_equal(values.astype("f8"), expected.values.double())
    np.testing.assert_array_equal(np.where(values == values, places - expected.indices.numpy(), 0), 0)
    return Contest(lambda: tilefold.nanmedian_dim(x, axis), {"PyTorch": lambda: t.nanmedian(axis)}, (x,))


def median(dtype: str, shape: tuple[int, ...], axis: int) -> Contest:
    x = random_array(dtype, shape, nan_share=0.1)
    expected = quantiles_by_sorting(x, 0.5, axis)
    np.testing.assert_allclose(tilefold.nanmedian(x, axis, dtype="f8"), expected, 1e-12, 1e-12 * np.nanmax(expected))
    peers = {"NumPy's sort": lambda: quantiles_by_sorting(x, 0.5, axis), "PyTorch": lambda: tensor(x).nanmedian(axis)}
    if dtype in ("float32", "float64", "int16", "int32", "uint8"):
        peers["reducers"] = lambda: reducers.nanmedian(x, axis=axis)
    if x.itemsize >= 4:  # it would fall back to NumPy for the others
        peers["bottleneck"] = lambda: bottleneck.nanmedian(x, axis)
    if x.ndim == 1:
        peers["polars"] = polars.Series(x, nan_to_null=True).median
    return Contest(lambda: tilefold.nanmedian(x, axis), peers, (x,))


def quantiles(dtype: str, shape: tuple[int, ...], axis: int, count: int) -> Contest:
    x, q = random_array(dtype, shape, nan_share=0.1), np.linspace(0.01, 0.99, count)
    np.testing.assert_allclose(tilefold.nanquantile(x, q, axis), quantiles_by_sorting(x, q, axis), 1e-6, 1e-6)
    peers = {
        "NumPy's sort": lambda: quantiles_by_sorting(x, q, axis),
        "reducers": lambda: reducers.nanquantile(x, q, axis=axis),
    }
    return Contest(lambda: tilefold.nanquantile(x, q, axis), peers, (x,))


def _with_array_module(xp: Any, mode: str, x: Any, axes: tuple[int, ...]) -> Any:
    if mode in ("sumsquare", "l2norm"):
        total = xp.sum(xp.square(x), axes)
        return xp.sqrt(total) if mode == "l2norm" else total
    return xp.sum(abs(x), axes) if mode == "asum" else getattr(xp, mode)(x, axes)


def _with_torch(mode: str, t: torch.Tensor, axes: tuple[int, ...]) -> torch.Tensor:
    norm = torch.linalg.vector_norm
    return {
        "max": lambda: t.amax(axes),
        "min": lambda: t.amin(axes),
        "prod": lambda: t.prod(axes[0]),
        "asum": lambda: norm(t, 1, axes),
        "l2norm": lambda: norm(t, 2, axes),
        "sumsquare": lambda: norm(t, 2, axes) ** 2,
    }.get(mode, lambda: getattr(t, mode)(axes))()


def reduce(dtype: str, shape: tuple[int, ...], axes: tuple[int, ...], mode: str) -> Contest:
    x = random_array(dtype, shape)
    if mode == "prod":
        x = (1 + x / 100).astype(dtype)
    result = tilefold.reduce(x, mode, axes)
    spacing = max(float(ml_dtypes.finfo(dtype).eps) if "float" in dtype else 0, 1e-12)
    np.testing.assert_allclose(result.astype("f8"), _with_array_module(np, mode, x.astype("f8"), axes), spacing, 1e-7)
    t, j = tensor(x), jax.numpy.asarray(x)
    with_jax = jax.jit(lambda v: _with_array_module(jax.numpy, mode, v, axes))
    peers = {
        "NumPy": lambda: _with_array_module(np, mode, x, axes),
        "PyTorch": lambda: _with_torch(mode, t, axes),
        "JAX": lambda: with_jax(j).block_until_ready(),
    }
    if mode in ("sum", "mean", "max", "min") and x.itemsize >= 4:  # they only have NaN-skipping forms
        peers["numbagg"] = lambda: getattr(numbagg, f"nan{mode}")(x, axis=axes)
        if len(axes) == 1:
            peers["bottleneck"] = lambda: getattr(bottleneck, f"nan{mode}")(x, axes[0])
    return Contest(lambda: tilefold.reduce(x, mode, axes), peers, (x,))


def partadd(dtype: str, large: tuple[int, ...], small: tuple[int, ...]) -> Contest:
    a, b = random_array(dtype, large), random_array(dtype, small)
    out, (rows, columns) = np.empty_like(a), small[-2:]

    def sliced(add: Any, a: Any, b: Any, out: Any) -> None:
        for rest in (np.s_[..., rows:, :], np.s_[..., :rows, columns:]):
            out[rest] = a[rest]
        add(a[..., :rows, :columns], b, out=out[..., :rows, :columns])

    sliced(np.add, a, b, out)
    np.testing.assert_array_equal(tilefold.partadd(a, b).view("u1"), out.view("u1"))
    tensors = [tensor(x) for x in (a, b, out)]
    with_jax, on_jax = jax.jit(lambda a, b: a.at[..., :rows, :columns].add(b)), jax.device_put((a, b))
    peers = {
        "NumPy": lambda: sliced(np.add, a, b, out),
        "PyTorch": lambda: sliced(torch.add, *tensors),
        "JAX": lambda: with_jax(*on_jax).block_until_ready(),
    }
    return Contest(lambda: tilefold.partadd(a, b, out=out), peers, (a, b, out))


MEDIANS = [
    ("float32", (25, 500, 601), 0),
    ("float32", (3001, 1111), 0),
    ("float32", (1_000_003, 3), 1),
    ("float32", (40_009, 101), 1),
    ("float32", (701, 6007), 1),
    ("float32", (6_000_011,), 0),
    ("float64", (301, 9001), 0),
    ("float16", (2003, 2003), 1),
    ("bfloat16", (12, 300, 1000), 1),
    ("uint8", (9, 720, 1280), 0),
    ("int16", (41, 400, 400), 0),
    ("int32", (7, 1_000_003), 1),
    ("int64", (1501, 1501), 1),
]
CASES = {
    median: MEDIANS,
    indices: MEDIANS,
    quantiles: [
        ("float32", (40, 300, 301), 0, 3),
        ("float32", (365, 9001), 0, 19),
        ("float32", (701, 6007), 1, 4),
        ("float32", (701, 6007), 1, 99),
        ("float64", (41, 90_001), 1, 99),
        ("float32", (6_000_011,), 0, 9),
        ("float64", (3_000_017,), 0, 999),
    ],
    reduce: [
        ("float32", (5003, 6007), (1,), "sum"),
        ("float32", (5003, 6007), (0,), "sum"),
        ("float32", (5003, 6007), (0,), "l2norm"),
        ("float32", (1000, 1000), (1,), "sum"),
        ("float32", (1_000_003, 17), (1,), "max"),
        ("float32", (48, 96, 57, 57), (0, 2, 3), "mean"),
        ("float32", (5_000_011, 3), (1,), "l2norm"),
        ("float64", (3001, 3001), (1,), "prod"),
        ("float64", (200, 300, 250), (1,), "asum"),
        ("float16", (5003, 4001), (1,), "sumsquare"),
        ("bfloat16", (6007, 3001), (0,), "mean"),
        ("uint8", (2160, 3840, 3), (0, 1), "sum"),
        ("int16", (5003, 4001), (0,), "min"),
    ],
    partadd: [
        ("float32", (3001, 3003), (3001, 3003)),
        ("float16", (5003, 4001), (2500, 3000)),
        ("int16", (20_011, 16, 16), (20_011, 9, 11)),
        ("float32", (1_000_003, 5), (700_001, 3)),
    ],
}
