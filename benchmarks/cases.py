"""The benchmark's cases: for each, tilefold's call, its peers' and a check of the answer."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import astropy.stats
import bottleneck
import cv2
import diplib
import jax
import ml_dtypes
import numbagg
import numpy as np
import polars
import reducers
import torch
from scipy import ndimage

import tilefold
from sorting import on_sorted_blocks, quantiles_by_sorting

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


def mojagg() -> Any:
    """Importing it changes which Python a child process starts, so the sections that start one come first."""
    return importlib.import_module("mojagg")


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


def spread(name: str, dtype: str, shape: tuple[int, ...], axis: int) -> Contest:
    """Skipping NaN."""
    x, options = random_array(dtype, shape, nan_share=0.1), {"ddof": 0} if name == "std" else {}
    ours, nan_name = partial(getattr(tilefold, name), x, axis, skipna=True), f"nan{name}"
    np.testing.assert_allclose(ours(), getattr(np, nan_name)(x.astype("f8"), axis), 2e-7)
    modules = {"NumPy": np, "bottleneck": bottleneck, "numbagg": numbagg, "mojagg": mojagg()}
    peers = {peer: partial(getattr(module, nan_name), x, axis=axis, **options) for peer, module in modules.items()}
    with_jax, j = jax.jit(partial(getattr(jax.numpy, nan_name), axis=axis)), jax.numpy.asarray(x)
    return Contest(ours, peers | {"JAX": lambda: with_jax(j).block_until_ready()}, (x,))


def robust(name: str, shape: tuple[int, ...], axis: int, option: float | None) -> Contest:
    x = np.random.default_rng(0).standard_t(4, shape).astype("f4")
    ours = partial(getattr(tilefold, name), x, *[option] * (option is not None), axis)
    if name == "sigma_clipped":
        peers = {"astropy": lambda: np.nanmean(astropy.stats.sigma_clip(x, axis=axis, masked=False), axis, "f8")}
        assert np.isclose(ours().mean, peers["astropy"](), atol=1e-5).mean() > 0.999
        if x.ndim > 1 and axis == 0:
            peers["reducers"] = lambda: reducers.sigclip_combine(x, combine="mean")
    elif name in ("topk", "kthvalue"):
        peers = {"PyTorch": lambda: getattr(tensor(x), name)(option, axis)}
        np.testing.assert_array_equal(ours().values, peers["PyTorch"]().values)
        peers["NumPy's partition"] = lambda: np.argpartition(x, -option if name == "topk" else option - 1, axis)
    else:
        cut, length = int((option or 0) * shape[axis]), shape[axis]

        def of_sorted(rows: np.ndarray) -> np.ndarray:
            if name == "trimmed_mean":
                return rows[:, cut : length - cut].mean(1)
            return np.sort(abs(rows - rows[:, length // 2, None]))[:, length // 2]

        peers = {"NumPy's sort": lambda: on_sorted_blocks(of_sorted, x, axis)}
        np.testing.assert_allclose(ours(), peers["NumPy's sort"](), atol=1e-6)
    return Contest(ours, peers, (x,))


def moving(name: str, dtype: str, shape: tuple[int, ...], window: int) -> Contest:
    """Along the first axis, or for a filter along both."""
    x = random_array(dtype, shape, nan_share=0 if name == "filter" else 0.05)
    if name == "filter":
        ours, peers = partial(tilefold.median_filter, x, window), {"SciPy": partial(ndimage.median_filter, x, window)}
        np.testing.assert_array_equal(ours(), peers["SciPy"]())
        peers["DIPlib"] = lambda: diplib.MedianFilter(x, diplib.Kernel(window, "rectangular"))
        if window <= 5 or dtype == "uint8":
            peers["OpenCV"] = partial(cv2.medianBlur, x, window)
        return Contest(ours, peers, (x,))
    ours, theirs = partial(tilefold.moving, x, name, window, 0, min_count=1), getattr(bottleneck, f"move_{name}")
    np.testing.assert_allclose(ours(), theirs(x.astype("f8"), window, 1, axis=0), 1e-6, 1e-6)
    table = polars.from_numpy(np.asfortranarray(x.reshape(len(x), -1))).fill_nan(None)
    peers = {
        "bottleneck": partial(theirs, x, window, 1, axis=0),
        "polars": lambda: table.select(getattr(polars.all(), f"rolling_{name}")(window, min_samples=1)),
    }
    if name in ("mean", "std"):
        peers["numbagg"] = partial(getattr(numbagg, f"move_{name}"), x, window=window, min_count=1, axis=0)
    return Contest(ours, peers, (x,))


def grouped(name: str, dtype: str, shape: tuple[int, ...], groups: int) -> Contest:
    x, labels = random_array(dtype, shape, nan_share=0.05), np.random.default_rng(0).integers(0, groups, shape[0])
    ours = partial(tilefold.grouped, x, name, labels, 0)
    np.testing.assert_allclose(ours()[1], getattr(np, f"nan{name}")(x[labels == 1].astype("f8"), 0), 1e-6, 1e-7)
    peers = {}
    if name != "median":
        for module in (numbagg, mojagg()):
            peers[module.__name__] = partial(getattr(module, f"group_nan{name}"), x, labels, axis=0, num_labels=groups)
    if x.ndim == 1:
        peers["polars"] = getattr(polars.DataFrame({"label": labels, "x": x}).fill_nan(None).group_by("label"), name)
    elif name == "median":
        peers["NumPy's sort"] = lambda: [quantiles_by_sorting(x[labels == one], 0.5, 0) for one in range(groups)]
    return Contest(ours, peers, (x,))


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
    spread: [
        ("std", "float32", (5003, 4001), 1),
        ("std", "float32", (31, 700, 901), 0),
        ("std", "float64", (9_000_011,), 0),
        ("argmax", "float32", (5003, 4001), 1),
        ("argmax", "float32", (31, 700, 901), 0),
    ],
    robust: [
        ("sigma_clipped", (31, 400, 401), 0, None),
        ("sigma_clipped", (3_000_017,), 0, None),
        ("mad", (31, 400, 401), 0, None),
        ("mad", (101, 30_001), 1, None),
        ("trimmed_mean", (31, 400, 401), 0, 0.1),
        ("trimmed_mean", (1001, 3001), 1, 0.1),
        ("topk", (200, 32_003), 1, 40),
        ("topk", (60_001, 64), 1, 6),
        ("topk", (3001, 1001), 1, 200),
        ("kthvalue", (1001, 5003), 1, 1000),
    ],
    moving: [
        ("median", "float32", (1_000_003,), 51),
        ("median", "float32", (1_000_003,), 501),
        ("median", "float32", (1_000_003,), 5001),
        ("median", "float32", (1_000_003,), 50_001),
        ("median", "float32", (1461, 2001), 31),
        ("mean", "float64", (3_000_017,), 60),
        ("std", "float32", (1461, 2001), 31),
        ("filter", "float32", (801, 1201), 3),
        ("filter", "uint16", (801, 1201), 5),
        ("filter", "uint16", (801, 1201), 9),
        ("filter", "uint8", (401, 601), 21),
    ],
    grouped: [
        ("median", "float64", (3_000_017,), 50),
        ("median", "float64", (3_000_017,), 200_000),
        ("mean", "float64", (3_000_017,), 50),
        ("mean", "float64", (3_000_017,), 200_000),
        ("median", "float32", (1461, 5001), 12),
        ("std", "float32", (1461, 5001), 366),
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
