"""Every declared statistic as a PyTorch operator: under each transform and tracer, and against PyTorch's own."""

import itertools

import pytest
import torch
import torch._inductor.config
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import tilefold.torch
from reference import METHODS
from tilefold.stats import STATISTICS

X = torch.randn(3, 6, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
SHOWN = X[0] > -0.8
NEEDED = {"q": [0.2, 0.65], "k": 2, "proportion": 0.2}

every_statistic = pytest.mark.parametrize("statistic", STATISTICS.values(), ids=str)
every_gradient = pytest.mark.parametrize("statistic", [one for one in STATISTICS.values() if one.gradient], ids=str)
# Each of these is traced as its twin is, such as `nanmedian` or `max`.
TWINS = {"median", "median_dim", "quantile", "min", "argmin"}


def traced_cases(statistics):
    cases = [pytest.param(one, marks=[pytest.mark.repeats] if one.name in TWINS else []) for one in statistics]
    return pytest.mark.parametrize("statistic", cases, ids=str)


def caller(statistic, axis, **options):
    """Gives a tuple of results."""
    function = getattr(tilefold.torch, statistic.name)
    needed = {own.name: NEEDED[own.name] for own in statistic.all_options if own.is_required}
    options = needed | {"dim" if statistic.takes_dim else "axis": axis} | options

    def call(x, where=None):
        weights = {"weights": x.detach().nan_to_num().abs() + 1} if statistic.takes_weights else {}
        found = function(x, **options, **weights, where=where)
        return tuple(found) if statistic.result_tuple else (found,)

    return call


def weighted_by_constants(statistic, axis, **options):
    if not statistic.takes_weights:
        return caller(statistic, axis, **options)
    return lambda x, where=None: (tilefold.average(x, X[1, 0].abs(), axis, where=where, **options),)


def assert_same(found, expected):
    assert_close(found, expected, rtol=1e-12, atol=1e-12, equal_nan=True)


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        if operator.namespace == "tilefold":
            self.calls.append((operator, arguments))
        return operator(*arguments, **options or {})


def check_operators_called_by(call):
    with Recorder() as recorder:
        call()
    assert recorder.calls
    for operator, arguments in recorder.calls:
        is_first = operator is recorder.calls[0][0] and STATISTICS[operator._opname].gradient is not None
        torch.library.opcheck(operator, (arguments[0].detach().requires_grad_(is_first), *arguments[1:]))


@every_statistic
def test_opcheck(statistic):
    check_operators_called_by(lambda: caller(statistic, 1)(X.mT.contiguous().mT, SHOWN))


def test_opcheck_of_what_gradients_call():
    torch.library.opcheck(torch.ops.tilefold._at_ranks, (X, (X[:, :2] * 4).long(), 1, SHOWN))
    indices = torch.tensor([2, 2, -1, 0, 6]).expand(X.shape)
    torch.library.opcheck(torch.ops.tilefold._scatter, (X.clone().requires_grad_(), indices, 2, 7))
    torch.library.opcheck(torch.ops.tilefold._copy, (X[:, ::2].mT.detach().requires_grad_(),))
    torch.library.opcheck(torch.ops.tilefold._decimals, (torch.tensor([[0.7], [0.1]]),))


@traced_cases(STATISTICS.values())
def test_one_graph_for_all_sizes(statistic):
    torch.compiler.reset()
    call = caller(statistic, -1)
    compiled = torch.compile(call, fullgraph=True, dynamic=True, backend="aot_eager")
    for number, data in enumerate([X, torch.cat([X, X * 2], 2)[1:]]):
        x = data.clone().requires_grad_(statistic.gradient is not None)
        with torch._dynamo.config.patch(error_on_recompile=number > 0):
            found, expected = compiled(x), call(x)
        assert_same(found, expected)
        if x.requires_grad:
            assert_same(*(torch.autograd.grad(results[0].square().sum(), x) for results in (found, expected)))


@pytest.fixture
def fresh_inductor(tmp_path_factory, monkeypatch):
    # The cache's key leaves out the gradient rules, so each run has its own. Its tests share the compiled headers.
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))
    # Otherwise it builds a probe for each instruction set, and loads each in a new process that imports PyTorch.
    with torch._inductor.config.patch({"cpp.vec_isa_ok": True}):
        yield


def test_inductor_finds_the_extremes_of_a_rounded_input(fresh_inductor):
    def loss(x):
        return tilefold.max(x * 1.1) + tilefold.min(x * -1.3) * -2

    x = torch.tensor([1, 2, 3], dtype=torch.bfloat16, requires_grad=True)
    torch.compile(loss, fullgraph=True)(x).backward()
    assert x.grad.tolist() == pytest.approx([0, 0, 3.7], rel=2**-7)


def test_inductor_adds_up_the_gradients_of_many_order_statistics(fresh_inductor):
    def loss(x):
        parts = [tilefold.median(x, 1), tilefold.nanmedian(x, 0), tilefold.quantile(x, [0.2, 0.7], 1)]
        parts += [tilefold.nanquantile(x, 0.3, 0), tilefold.mad(x, 1), tilefold.trimmed_mean(x, 0.2, 1)]
        parts += [tilefold.topk(x, 3, 1)[0], tilefold.kthvalue(x, 2, 1)[0], tilefold.nanmedian_dim(x, 1)[0]]
        return sum(part.square().sum() for part in parts)

    x = X.view(6, 15).float().requires_grad_()
    with torch._inductor.config.patch({"cpp.threads": 2}):  # with one thread it scatters in another way
        assert_close(*(torch.autograd.grad(f(x), x) for f in (torch.compile(loss, fullgraph=True), loss)))


@traced_cases(one for one in STATISTICS.values() if one.gradient)
def test_a_size_that_depends_on_the_data(statistic):
    def loss(x, lowest):
        return caller(statistic, 0)(x[x > lowest])[0].square().sum()

    torch.compiler.reset()
    compiled, x = torch.compile(loss, fullgraph=True, backend="aot_eager"), X.clone().requires_grad_()
    for lowest in torch.tensor(
        [0, 1, 9] if statistic.name in ("mean", "median", "nanmedian", "quantile", "nanquantile") else [0, 1]
    ):
        assert_same(*(torch.autograd.grad(f(x, lowest), x) for f in (compiled, loss)))


def test_arguments_that_vary_in_a_graph():
    def model(x, number, q):
        top = tilefold.topk(x, x.shape[1] // 2, 1).values.sum(1) + tilefold.kthvalue(x, x.shape[1] - 1, 1).values
        robust = tilefold.trimmed_mean(x, number, 1) + tilefold.mad(x, 1, scale=number)
        return top + robust + tilefold.quantile(x, q, 1, method="hazen") + tilefold.nanquantile(x, number, 1)

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="eager")
    for length in range(4, 16):
        arguments = X.view(3, -1)[:, :length].clone(), length / 40, torch.tensor([0.3, length / 20])
        assert_same(compiled(*arguments), model(*arguments))


@every_statistic
def test_fake_and_meta_tensors_have_the_real_form(statistic):
    def forms(results):
        return [(part.shape, part.dtype, part.is_contiguous()) for part in results]

    for x, axis in itertools.product([X.half().permute(2, 0, 1), X.int()], [0, -1]):
        call = caller(statistic, axis)
        with FakeTensorMode() as mode:
            fake = call(mode.from_tensor(x))
        assert forms(call(x)) == forms(fake) == forms(call(x.to("meta")))


@every_statistic
def test_vmap_is_one_call(statistic):
    call, masks = caller(statistic, -1), X > -0.9
    for x, where, dims in [(X.movedim(0, 2), SHOWN, (2, None)), (X, masks[:, 0], (0, 0)), (X[0], masks, (None, 0))]:
        with Recorder() as recorder:
            found = torch.vmap(call, dims)(x, where)
        items = [
            [one if dim is None else one.select(dim, i) for one, dim in zip((x, where), dims, strict=True)]
            for i in range(3)
        ]
        assert len(recorder.calls) == 1
        assert_same(found, tuple(map(torch.stack, zip(*(call(*item) for item in items), strict=True))))
    if not statistic.takes_dim:
        whole = caller(statistic, None)
        assert_same(torch.vmap(whole)(X.mT), tuple(map(torch.stack, zip(*map(whole, X.mT), strict=True))))


def test_vmap_over_q_and_partadd():
    q = torch.tensor([[0.1, 0.5], [0.2, 0.9], [0, 1]], dtype=torch.float64)
    for dims, x in [((0, 0), X), ((None, 0), X[0])]:
        found = torch.vmap(lambda x, q: tilefold.quantile(x, q, 1), dims)(x, q)
        assert_same(found, torch.vmap(_by_sorting, dims)(x, q))
    assert torch.vmap(lambda x, q: tilefold.quantile(x, q, 1))(X[:0], q[:0]).shape == (0, 2, 6)
    assert_same(torch.vmap(tilefold.partadd, (0, None))(X, X[0, :2]), tilefold.partadd(X, X[0, :2].expand(3, 2, 5)))


def _by_sorting(x, q):
    ordered, positions = x.sort(dim=1, stable=True).values.T, q * (x.shape[1] - 1)
    return ordered[positions.floor().long()].lerp(ordered[positions.ceil().long()], positions.frac()[:, None])


@every_statistic
def test_a_scalar_takes_dimension_0_or_minus_1(statistic):
    for axis in (0, -1):
        call = caller(statistic, axis, **{"k": 1} if any(own.name == "k" for own in statistic.all_options) else {})
        expected = [part.squeeze() for part in call(X[0, 0, :1])]
        x = X[0, 0, 0].clone().requires_grad_(statistic.gradient is not None)
        for found in (call(x), call(x.detach()), [part[0] for part in torch.vmap(call)(X[0, 0])]):
            assert_same(list(found), expected)
        assert [part.shape for part in call(x.to("meta"))] == [part.shape for part in expected]
        if x.requires_grad:
            row = X[0, 0, :1].clone().requires_grad_()
            assert_same(*(torch.autograd.grad(call(one)[0].sum(), one)[0].sum() for one in (x, row)))


@every_statistic
def test_the_negative_bit(statistic):
    negated, call = torch.complex(X, X).conj().imag, caller(statistic, 0)
    assert negated.is_neg()
    assert_same(call(negated), call(-X))
    if not statistic.takes_weights:
        assert_same(call(list(negated)), call(-X))


def test_the_negative_bit_elsewhere():
    negated, out = torch.complex(X, X).conj().imag, torch.zeros(6, 5, dtype=torch.complex128).conj().imag
    assert tilefold.max(X, 0, out=out) is out and torch.equal(out, X.amax(0))
    assert torch.equal(tilefold.partadd(negated, X), X * 0)
    assert torch.equal(tilefold.median_filter(negated, 3), tilefold.median_filter(-X, 3))


@every_gradient
def test_function_transforms(statistic):
    call = weighted_by_constants(statistic, 0)

    def loss(x):
        return call(x, SHOWN)[0].square().sum()

    each = torch.stack([torch.autograd.functional.jacobian(loss, x) for x in X])
    assert_same(torch.func.grad(loss)(X[0]), each[0])
    assert_same(torch.vmap(torch.func.grad(loss))(X), each)
    assert_same(torch.func.grad(lambda x: torch.vmap(loss)(x).sum())(X), each)
    hessian = torch.autograd.functional.hessian(loss, X[0])
    assert_same(torch.func.jacrev(torch.func.jacrev(loss))(X[0]), hessian)
    assert_same(torch.autograd.functional.hessian(loss, X[0], vectorize=True), hessian)


@every_gradient
def test_derivatives_with_nan_masks_and_several_axes(statistic):
    options = {"skipna": True} if statistic.takes("skipna") else {}
    options |= {"fill_value": 0} if statistic.takes("fill_value") else {}
    is_skipped = options.get("skipna") or statistic.fixed.get("skipna")
    holes, where = (X.flip(0) > 1) * (torch.nan if is_skipped else 0), SHOWN.clone()
    holes, where[2] = holes.where(X.flip(0) > 1, 0), False  # that empties a slice
    for axis in [0, -1] if statistic.takes_dim else [(0, 2), None, ()]:
        call = weighted_by_constants(statistic, axis, **options)
        for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
            assert check(lambda x, call=call: call(x + holes, where)[0], X.clone().requires_grad_(), fast_mode=True)


@every_gradient
def test_the_gradient_of_nothing(statistic):
    x = X[:0].clone().requires_grad_()
    caller(statistic, 1)(x)[0].sum().backward()
    assert x.grad.shape == x.shape


def test_weights_have_derivatives_too():
    def average(x, weights):
        return tilefold.average(x, weights, (0, 2), where=SHOWN)

    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(average, (X.clone().requires_grad_(), (X[0, 0].abs() + 1).requires_grad_()))


@pytest.mark.parametrize("method", METHODS)
def test_the_gradient_of_each_quantile_method(method):
    x, q = X[0].where(SHOWN, torch.nan).requires_grad_(), [[0, 0.3], [0.5, 0.99]]
    assert torch.autograd.gradcheck(lambda x: tilefold.nanquantile(x, q, 0, method=method), x, check_batched_grad=True)


@pytest.mark.parametrize("count", [1, 3, 40])
@pytest.mark.parametrize("length", [9, 700, 300_000])
def test_ties_take_the_gradient_in_the_order_of_a_stable_sort(count, length):
    x = torch.randn(length, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(1)).mul(3).round()
    x[1], q = torch.nan, torch.linspace(0.1, 0.9, count, dtype=torch.float64)
    x.requires_grad_()
    ours = tilefold.nanquantile(x, q, 0, where=x != 2)
    theirs = torch.cat([_by_sorting(one[(one != 2) & (one == one)][None], q) for one in x.T], 1)
    assert_close(*(torch.autograd.grad(found.square().sum(), x) for found in (ours, theirs)))


@every_gradient
def test_a_result_can_be_changed_in_place_and_the_input_freed(statistic):
    x = X.bfloat16().requires_grad_()
    caller(statistic, 1)(x)[0].mul_(2).sum().backward()
    assert x.grad.dtype == torch.bfloat16
    rest = x.detach()[1:]
    x.untyped_storage().resize_(0)  # as sharded training does
    with pytest.raises(TypeError, match="no memory"):
        tilefold.sum(rest)


def test_the_profiler_sees_a_call_with_no_gradient():
    with torch.profiler.profile() as profile:
        tilefold.median(X)
    assert "tilefold::median" in {event.name for event in profile.events()}


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="PyTorch has removed it")
def test_the_old_tracer_sees_a_call_with_no_gradient():
    traced = torch.jit.trace(lambda x: tilefold.quantile(x, 0.3, 1), X)
    assert_same(traced(X * 2), (X * 2).quantile(0.3, 1))
