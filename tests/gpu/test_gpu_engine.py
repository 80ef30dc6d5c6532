import copy

import numpy as np
import pytest
import torch

import conformance
import gpu_tools
import samples
import tilefold
from gpu_tools import DEVICE
from reference import check_median_dim, check_reduce
from stand_ins import STAND_INS
from table import RULES
from tilefold.backends.tensors.gpu_plans import form_of, plan_for
from tilefold.core.call import request_for
from tilefold.stats import STATISTICS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter computes with NumPy


@pytest.fixture(autouse=True)
def engine(monkeypatch):
    gpu_tools.use_gpu_engine(monkeypatch)
    gpu_tools.quicken_the_interpreter(monkeypatch)


@pytest.fixture
def set_sizes(monkeypatch):
    """Shrinks a planner's constants, so that small inputs take the paths of huge ones."""

    def change(planner, **sizes):
        plan_for.cache_clear()
        for name, value in sizes.items():
            monkeypatch.setattr(f"tilefold.gpu.{planner}.{name}", value)

    yield change
    plan_for.cache_clear()


def test_each_stand_in_has_its_check():
    assert STAND_INS.keys() <= conformance.CHECKS.keys()


def conformance_case(name):
    """The interpreter is slow. These take the same lines of the kernels as the cases of a neighbouring type do."""
    words = name.split()
    is_repeat = {"int8", "uint16", "uint32", "int32"} & set(words) or (words[0], words[1:2]) == ("medians", ["uint64"])
    return pytest.param(name, marks=[pytest.mark.repeats] if is_repeat else [])


@pytest.mark.parametrize("name", [conformance_case(name) for name in conformance.CHECKS])
def test_conformance(name, set_sizes):
    check = conformance.CHECKS[name]
    if DEVICE == "cpu" and name in STAND_INS:
        check, sizes = STAND_INS[name]
        set_sizes("select", **sizes)
    with conformance.through_tensors(DEVICE):
        check()


def test_several_rounds_of_joining(set_sizes):
    set_sizes("reduce", TILE=64, _MOST_STEPS=2, _MOST_JOINED=4)
    with conformance.through_tensors(DEVICE):
        for dtype, mode in [("f4", "mean"), ("i8", "asum"), ("f2", "max"), ("i8", "var")]:
            check_reduce(samples.values(dtype, (2, 700), nan_share=0.1), mode, (1,), skipna=True)
        conformance.same_as_on_arrays("argmin", samples.values("f4", (700,), "few values"))


@pytest.mark.parametrize("alone", [0, 1000])
def test_a_search_whose_counters_fill_up(set_sizes, alone):
    set_sizes("select", REGISTER_BYTES=64, BLOCK=32, LONGEST_ALONE=alone, _ENOUGH_PROGRAMS=2)
    with conformance.through_tensors(DEVICE):
        check_median_dim(np.sort(samples.values("i1", (1100,), "few values")), 0)
        conformance.same_as_on_arrays("median", samples.values("u1", (1100,), "any bits"))


def test_offsets_beyond_32_bits(set_sizes):
    x = torch.empty(3 << 30, dtype=torch.int8, device=DEVICE)[:: 1 << 25].view(48, 2)  # almost none of it is touched
    x.copy_(torch.arange(96).view(48, 2))
    assert tilefold.sum(x, 0).tolist() == [2256, 2304] and tilefold.max(x, 1)[-1] == 95 and tilefold.argmax(x) == 95
    assert tilefold.partadd(x, x[:, :1])[-1].tolist() == [-68, 95]
    assert tilefold.median_dim(x, 1).values[-1] == 94 and tilefold.median(x) == 47.5
    assert tilefold.quantile(x, [1] * 9).tolist() == [95] * 9
    for alone in (0, 1):
        set_sizes("select", REGISTER_BYTES=4, LONGEST_ALONE=alone)
        assert tilefold.median_dim(x.view(-1)[3:], 0) == (49, 46)


def test_a_length_just_under_32_bits():
    x = torch.ones(1, device=DEVICE).expand(2**31 - 1)
    allocate, launch, *_ = plan_for(request_for(STATISTICS["sum"], None), form_of(x), None, None).steps
    tensors, splits, launch = {"x": x, "values": x.new_empty(())}, launch._programs, copy.copy(launch)
    launch._programs = 1
    allocate(tensors), launch(tensors)
    assert tensors["states 0"].view(torch.float64)[0, 0, 0].item() * splits == 2**31


@pytest.mark.parametrize("length", [5, 40])
def test_gradients_are_those_of_the_cpu(length, monkeypatch):
    x = torch.from_numpy(samples.values("f8", (length, 3), "few values", 0.1)).nan_to_num(torch.nan, 9, -9)

    def gradient(x):
        x = x.clone().requires_grad_()
        found = tilefold.nanquantile(x, [0.2, 0.5], 0, where=x != 1) * tilefold.std(x, 0, skipna=True)
        return torch.autograd.grad((found + tilefold.absmax(x, 0, skipna=True)).sum(), x)[0].cpu()

    found = gradient(x.to(DEVICE))
    monkeypatch.undo()
    torch.testing.assert_close(found, gradient(x))


def test_out():
    x = torch.arange(12.0, device=DEVICE).view(3, 4)
    out, indices = torch.zeros(6, device=DEVICE)[::2], torch.zeros(3, dtype=torch.int64, device=DEVICE)
    assert tilefold.sum(x, 1, out=out) is out and out.tolist() == [6, 22, 38]
    assert tilefold.nanmedian_dim(x, 1, out=(out, indices)).values is out and indices.tolist() == [1, 1, 1]
    assert tilefold.partadd(x, x[:1, :2].clone(), out=x)[0].tolist() == [0, 2, 2, 3]
    assert tilefold.partadd(x[:2], x[2:], out=x[1:]).tolist() == [[8, 11, 12, 14], [4, 5, 6, 7]]
    assert tilefold.max(x, 0, out=x[0]).tolist() == [8, 11, 12, 14]
    pair = torch.zeros((3, 2), device=DEVICE).T
    assert tilefold.quantile(x, torch.tensor([0, 1], device=DEVICE), 1, out=pair) is pair
    assert torch.equal(pair, torch.stack(x.aminmax(dim=1)))
    for bad, error in [(out.double(), TypeError), (out[:2], ValueError), (out[:1].expand(3), ValueError)]:
        with pytest.raises(error, match="out"):
            tilefold.sum(x, 1, out=bad)


def test_what_a_gpu_refuses():
    x = torch.ones((2, 3), dtype=torch.int32, device=DEVICE)
    with pytest.raises(TypeError, match="mad has no kernel"):
        tilefold.mad(x[:0])
    for call in (tilefold.max, tilefold.median_dim, lambda x, dim, where: tilefold.kthvalue(x, 2, dim, where=where)):
        with pytest.raises(ValueError, match="nothing is left"):
            call(x, 1, where=x < 0)
    with pytest.raises(ValueError, match="nothing is left"):
        tilefold.kthvalue(x, 2, 1, where=torch.tensor([False, True, False], device=DEVICE))
    assert np.isnan(tilefold.mean(x[:0]).item())


@pytest.mark.parametrize("statistic", STATISTICS.values(), ids=str)
def test_a_statistic_is_right_or_refused(statistic):
    x, needed = samples.values("f4", (3, 7)), {"q": 0.3, "k": 2, "proportion": 0.1}
    options = {own.name: needed[own.name] for own in statistic.all_options if own.is_required}
    options |= {"weights": torch.ones(7, device=DEVICE)} if statistic.takes_weights else {}
    try:
        found = getattr(tilefold, statistic.name)(torch.from_numpy(x).to(DEVICE), *options.values(), 1)
    except TypeError as refusal:
        assert statistic.name in ("average", "topk", "mad", "trimmed_mean", "sigma_clipped", "skew", "kurtosis")
        assert statistic.name in str(refusal)
    else:
        arrays = [part.cpu().numpy() for part in found] if statistic.result_tuple else found.cpu().numpy()
        RULES[statistic.name](arrays, x, 1, None, **options)
