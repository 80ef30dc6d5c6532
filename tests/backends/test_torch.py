import pickle
import tracemalloc
from functools import partial
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import torch

import conformance
import tilefold
import tilefold.torch
from reference import BF16, MODES

X = torch.randn(3, 4, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
SHOWN = X[0] > -0.8


def leaf(x=X):
    return x.clone().requires_grad_()


@pytest.mark.parametrize("name", [name for name in conformance.CHECKS if not name.startswith("conversion")])
def test_conformance(name):
    with conformance.through_tensors("cpu"):
        conformance.CHECKS[name]()


def test_the_rest_of_the_api_gives_tensors():
    x = X.bfloat16().permute(2, 0, 1)
    array = conformance.to_array(x)
    for call in (tilefold.nanmedian, partial(tilefold.quantile, q=torch.tensor([0.2, 0.9])), tilefold.count):
        assert torch.equal(call(x, axis=1), conformance.to_tensor(call(array, axis=1), "cpu"))
    assert tilefold.median(x, dtype=torch.float32).dtype == torch.float32 and tilefold.median(x).shape == ()
    assert torch.equal(
        tilefold.max(list(X), 0, where=SHOWN.numpy(), initial=np.float32(0)), X.amax(0).clamp(min=0) * SHOWN
    )


def test_out_is_written_in_place_and_autograd_is_told():
    out, weight = torch.zeros(8, dtype=torch.bfloat16)[::2], torch.ones(4, requires_grad=True)
    loss = (weight.bfloat16() * out).sum()
    assert tilefold.sum(torch.ones(600, 4, dtype=torch.bfloat16), 0, out=out) is out and out.tolist() == [600] * 4
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


class OnlyDLPack:
    def __init__(self, tensor, device=None):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, lambda: device or tensor.__dlpack_device__()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_foreign_arrays_are_not_copied(dtype):
    tensor = torch.ones(512, 1024, dtype=getattr(torch, dtype))
    for x in (tensor.T, OnlyDLPack(tensor), jnp.ones((512, 1024), dtype)):
        tilefold.mean(x)
        tracemalloc.start()
        mean = tilefold.mean(x)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert mean == 1 and peak < tensor.nbytes / 8 and str(mean.dtype).endswith(dtype)
    assert tilefold.sum(OnlyDLPack(X.bfloat16())).dtype == BF16


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy cannot read versioned capsules")
def test_bfloat16_that_only_a_versioned_capsule_can_carry():
    x = OnlyDLPack(tensor := torch.ones(5, dtype=torch.bfloat16))
    x.__dlpack__ = lambda *, max_version, **options: tensor.__dlpack__(max_version=max_version)
    assert tilefold.sum(x) == BF16.type(5)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: tilefold.sum(X.to("meta"), where=SHOWN), ValueError, "cpu and meta"),
        (lambda: tilefold.kthvalue(X.to("meta"), 6), ValueError, "at most 5"),
        (lambda: tilefold.sum(X.to_sparse()), TypeError, "sparse"),
        (lambda: tilefold.sum(X.numpy(), where=SHOWN.to("meta")), TypeError, "on meta"),
        (lambda: tilefold.sum(OnlyDLPack(X, (2, 0))), TypeError, "move it to the CPU"),
        (lambda: tilefold.sum(X.to(torch.complex64)), TypeError, "supported types"),
        (lambda: tilefold.sum(X, 3), np.exceptions.AxisError, "from -3 to 2"),
        (lambda: tilefold.sigma_clipped(leaf()), RuntimeError, "no gradient"),
        (lambda: tilefold.sigma_clipped([leaf(), X], 0), RuntimeError, "no gradient"),
        (lambda: torch.ops.tilefold.quantile(X, leaf(X[0, 0] * 0)), RuntimeError, "q has no gradient"),
        (lambda: tilefold.sum(leaf(), dtype=torch.int32), RuntimeError, "no gradient"),
        (lambda: tilefold.sum(leaf(), out=X.sum()), RuntimeError, "no gradient"),
        (lambda: tilefold.quantile(X, leaf(X[0, 0] * 0)), TypeError, "needs a gradient"),
        (
            lambda: torch.func.functionalize(lambda x: tilefold.moving(x + 1, "sum", 2))(X),
            RuntimeError,
            "cannot be traced",
        ),
        (lambda: tilefold.sum([leaf(), X.int()], 0), TypeError, "convert them"),
        (
            lambda: torch.compile(lambda x: torch.func.jvp(tilefold.sum, (x,), (x,)), backend="eager")(X),
            RuntimeError,
            "forward-mode",
        ),
        (lambda: torch.func.jvp(tilefold.sum, (X,), (X,)), RuntimeError, "forward-mode"),
        (lambda: torch.func.jvp(torch.ops.tilefold.sum, (X,), (X,)), RuntimeError, "forward-mode"),
        (lambda: torch.func.hessian(tilefold.std)(X), RuntimeError, "forward-mode"),
        (lambda: torch.vmap(partial(tilefold.sum, where=SHOWN))(X[0]), ValueError, "does not broadcast"),
        (lambda: torch.fx.symbolic_trace(lambda x: tilefold.median(x, 1)), TypeError, "use torch.export"),
        (lambda: torch.vmap(tilefold.partadd)(X[0], X[0]), ValueError, "must be 2-d"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_no_grad_lifts_the_refusal():
    with torch.no_grad():
        assert tilefold.sigma_clipped(leaf(), sigma=9).median == X.flatten().quantile(0.5)


OPERATORS = [(mode, ([0, -1], True, None, SHOWN, True)) for mode in MODES] + [
    ("sum", ()),
    ("max", (1, False, None, None, False, 0.5)),
]
OPERATORS += [("nanmedian_dim", (1, False, SHOWN)), ("median_dim", ()), ("partadd", (leaf(X[:, :2, :3]),))]


@pytest.mark.parametrize(("name", "arguments"), OPERATORS)
def test_opcheck_and_gradcheck(name, arguments):
    operator = getattr(torch.ops.tilefold, name).default
    torch.library.opcheck(operator, (leaf(), *arguments))
    assert torch.autograd.gradcheck(operator, (leaf(), *arguments))
    assert torch.autograd.gradgradcheck(operator, (leaf(), *arguments), fast_mode=True)


@pytest.mark.parametrize(
    ("call", "values", "expected"),
    [
        (tilefold.prod, [2, 0, 3], [0, 6, 0]),
        (tilefold.prod, [0, 0, 3], [0, 0, 0]),
        (tilefold.prod, [2, -np.inf, 3], [-np.inf, 6, -np.inf]),
        (tilefold.prod, [2, -np.inf, np.inf], [-np.inf, np.inf, -np.inf]),
        (tilefold.prod, [1e30, 1e30, 1e-30], [1, 1, np.inf]),
        (tilefold.max, [5, 1, 5], [0.5, 0, 0.5]),
        (tilefold.l2norm, [0, 0], [0, 0]),
        (tilefold.l2norm, [3e30, 4e30], [0.6, 0.8]),
        (partial(tilefold.mean, skipna=True), [1, np.nan, 3], [0.5, 0, 0.5]),
        (partial(tilefold.sumsquare, skipna=True), [1, np.nan], [2, 0]),
        (partial(tilefold.min, dtype=torch.float16), [0.1, 0.10001], [1, 0]),
        (lambda x: tilefold.nanmedian_dim(x).values, [5, 2, 5, np.nan, 5, 9, 5], [0, 0, 1, 0, 0, 0, 0]),
        (lambda x: tilefold.median_dim(x[0]).values, [4], [1]),
        (lambda x: tilefold.mean(x.view(2, 2), where=torch.tensor([True, False])), [1, 2, 3, 4], [0.5, 0, 0.5, 0]),
        (lambda x: tilefold.sum(x, where=True), [1, 2], [1, 1]),
        (tilefold.prod, [10] * 400 + [0, 0], [0] * 402),
        (tilefold.prod, [2] * 1100 + [0.5] * 1100, [0.5] * 1100 + [2] * 1100),
        (lambda x: (y := x * 1).sub_(tilefold.mean(y) + tilefold.median_dim(y).values)[0], [1, 2], [-0.5, -0.5]),
        (lambda x: tilefold.sum([x[0], x[1] * 3], 0), [1, 1], [1, 3]),
        (tilefold.l2norm, [3 * 2.0**-147, 4 * 2.0**-147], [0.6, 0.8]),
        (tilefold.l2norm, [3e38] * 4, [0.5] * 4),
        (tilefold.std, [3e38, 3e38, 3e38, -3e38], [3**-0.5 / 4] * 3 + [-(3**0.5) / 4]),
        (tilefold.std, [2.0**-149, 3 * 2.0**-149], [-0.5, 0.5]),
        (tilefold.std, [3e38, 3e38], [0, 0]),
        (tilefold.var, [3e38, 3e38, 3e38, -3e38], [0.75e38] * 3 + [-2.25e38]),
        (tilefold.var, [2**24, 2**24 + 2, 2**24 + 2], [-8 / 9, 4 / 9, 4 / 9]),
        (tilefold.absmax, [-5, 1, 5], [-0.5, 0, 0.5]),
        (tilefold.absmax, [1, np.nan, 7], [0, 1, 0]),
        (lambda x: tilefold.var(x.expand(2, 2), 1, ddof=1, where=torch.ones(2, 2).triu() > 0)[0], [1, 2], [-1, 1]),
        (lambda x: tilefold.std(x, ddof=2), [1, 2], [0, 0]),
        (lambda x: tilefold.average(x.expand(2, 2), [[1, 3], [0, 0]], 1)[0], [1, 2], [0.25, 0.75]),
        (lambda w: tilefold.average(torch.eye(2), w * torch.tensor([[1], [0]]), 1)[0], [1, 1], [0.25, -0.25]),
        (lambda x: torch.func.grad(tilefold.std)(x)[0], [2, 2, 2], [0, 0, 0]),
        (lambda x: torch.func.grad(tilefold.l2norm)(x)[0], [0, 0], [0, 0]),
        (tilefold.median, [5, 2, 5, 5], [0.5, 0, 0.5, 0]),
        (tilefold.median, [5, np.nan, 1, np.nan], [0, 1, 0, 0]),
        (tilefold.nanmedian, [5, np.nan, 1, np.nan], [0.5, 0, 0.5, 0]),
        (tilefold.nanmedian, [np.nan] * 2, [0, 0]),
        (lambda x: tilefold.quantile(x, 0.25), [7, 3], [0.25, 0.75]),
        (lambda x: tilefold.quantile(x, torch.tensor(0.7), method="lower"), range(11), np.eye(11)[7]),
        (lambda x: tilefold.kthvalue(x, 2, where=x > 2, fill_value=0).values, [5, 1], [0, 0]),
        (lambda x: tilefold.topk(x, 3, where=x > 2).values.nansum(), [1, 5, 6], [0, 1, 1]),
        (lambda x: tilefold.trimmed_mean(x, 0.2), [1, 1, 1, 9, 9, np.nan], [0, 1 / 3, 1 / 3, 1 / 3, 0, 0]),
        (tilefold.mad, [0, 1, 3, 7, 20, np.nan], [-1, 0, 1, 0, 0, 0]),
        (tilefold.mad, [np.nan], [0]),
        (lambda x: tilefold.average(x, [1, 5, 3], skipna=True), [1, np.nan, 3], [0.25, 0, 0.75]),
    ],
)
def test_gradients_at_the_edges(call, values, expected):
    x = leaf(torch.tensor(values, dtype=torch.float32))
    call(x).backward()
    assert x.grad.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("dynamic", [False, True])
def test_one_graph_under_compile(dynamic):
    def model(x):
        middle = tilefold.torch.nanmedian_dim(x, 0, where=SHOWN | True).values
        total = tilefold.partadd(middle, tilefold.torch.l2norm(x[:, :2], axis=0))
        total = total / tilefold.count(x) + tilefold.std(x, ddof=1)
        return tilefold.reduce(total, 0, (0, 1), dtype=torch.float32) + tilefold.torch.max(x, initial=0.5)

    results = []
    for function in (model, torch.compile(model, fullgraph=True, dynamic=dynamic, backend="aot_eager")):
        x = leaf()
        loss = function(x)
        results.append((loss, *torch.autograd.grad(loss, x)))
    torch.testing.assert_close(*results)


def test_a_call_with_no_operator_breaks_the_graph():
    compiled = torch.compile(lambda x: tilefold.median_filter(x + 1, 3), backend="eager")
    assert compiled(torch.ones(5, dtype=torch.bfloat16)).tolist() == [2] * 5


@pytest.mark.parametrize(
    "call",
    [
        torch.compiler.disable(lambda x: torch.ops.tilefold.var(x, [1]), recursive=False),
        torch.compiler.disable(lambda x: torch.ops.tilefold.var(leaf(x), [1]), recursive=False),
        lambda x: tilefold.var(x.numpy(), 1),
        lambda x: tilefold.nanquantile(x.numpy(), 0.3, 1),
        lambda x: tilefold.moving(x.numpy(), "max", 2, min_count=1),
        lambda x: tilefold.partadd(x.numpy(), x.numpy()),
    ],
)
def test_the_compiler_stays_out_of_the_engine(call):
    torch.compiler.reset()
    torch.testing.assert_close(torch.compile(lambda x: call(x + 1), backend="eager")(X), call(X + 1))
    traced = {code.co_filename for code in torch._dynamo.utils.orig_code_map.values.values()}
    assert traced and not [name for name in traced if "cpu" in Path(name).parts[-3:] or "array" in Path(name).parts]


def test_an_exported_median_can_be_saved(tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x):
            return tilefold.nanmedian_dim(x, 1)

    torch.export.save(torch.export.export(Model(), (X,)), tmp_path / "model.pt2")
    assert torch.equal(torch.export.load(tmp_path / "model.pt2").module()(X)[1], X.median(1).indices)


def test_importing_tilefold_imports_neither(run_python):
    script = "import sys, tilefold; tilefold.sum([1]); print({'torch', 'triton', 'dask', 'xarray'} & set(sys.modules))"
    assert run_python(script) == "set()"
    assert pickle.loads(pickle.dumps(tilefold.torch.sum)) is tilefold.sum


@pytest.mark.parametrize("name", ["var", "std"])
def test_gradient_of_a_spread_beside_a_large_mean_and_empty_slices(name):
    rows = [[1, 2, 4, torch.nan], [0, 0, 0, 0], [torch.nan] * 4]
    x = (2.0**52 + torch.tensor(rows, dtype=torch.float64)).requires_grad_()
    getattr(tilefold, name)(x, 1, ddof=1, skipna=True).sum().backward()
    slopes = torch.tensor([-4 / 3, -1 / 3, 5 / 3, 0], dtype=torch.float64) / {"var": 1, "std": 2 * (7 / 3) ** 0.5}[name]
    torch.testing.assert_close(x.grad, torch.stack([slopes, slopes * 0, slopes * 0]))


@pytest.mark.parametrize("numbers", [(3, 5, 0), (0.5, 2.5, 1.0)])
def test_options_that_vary_under_compile(numbers):
    def model(x, number):
        return tilefold.max(x, 1, initial=number) + tilefold.var(x, 1, ddof=number)

    compiled, x = torch.compile(model, fullgraph=True, backend="eager"), torch.arange(16.0).reshape(2, 8) / 4
    for number in numbers:
        assert torch.equal(compiled(x, number), model(x, number))
