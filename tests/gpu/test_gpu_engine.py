import numpy as np
import pytest
import torch

import conformance
import gpu_tools
import samples
import tilefold
from gpu_tools import DEVICE
from reference import RULES, check_median_dim, check_reduce
from tilefold.stats import STATISTICS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter computes with NumPy


@pytest.fixture(autouse=True)
def engine(monkeypatch):
    gpu_tools.use_gpu_engine(monkeypatch)


@pytest.mark.parametrize("name", conformance.CHECKS)
def test_conformance(name):
    with conformance.through_tensors(DEVICE):
        conformance.CHECKS[name]()


def test_several_rounds_of_joining(monkeypatch):
    for name, value in {"TILE": 64, "_MOST_STEPS": 2, "_MOST_JOINED": 4}.items():
        monkeypatch.setattr(f"tilefold.gpu.reduce.{name}", value)
    with conformance.through_tensors(DEVICE):
        for dtype, mode in [("f4", "mean"), ("i8", "asum"), ("f2", "max")]:
            check_reduce(samples.values(dtype, (2, 1300), nan_share=0.1), mode, (1,), skipna=True)


def test_a_huge_slice_whose_splits_take_several_steps(monkeypatch):
    for name, value in {"REGISTER_BYTES": 64, "BLOCK": 32, "_ENOUGH_PROGRAMS": 40}.items():
        monkeypatch.setattr(f"tilefold.gpu.median.{name}", value)
    with conformance.through_tensors(DEVICE):
        check_median_dim(samples.values("i1", (2500,), "few values"), 0)


def test_offsets_beyond_32_bits(monkeypatch):
    x = torch.empty(3 << 30, dtype=torch.int8, device=DEVICE)[:: 1 << 27].view(12, 2)  # almost none of it is touched
    x.copy_(torch.arange(24).view(12, 2))
    assert tilefold.sum(x, 0).tolist() == [132, 144] and tilefold.max(x, 1)[-1] == 23
    assert tilefold.partadd(x, x[:, :1])[-1].tolist() == [44, 23]
    assert tilefold.median_dim(x, 1).values[-1] == 22
    monkeypatch.setattr("tilefold.gpu.median.REGISTER_BYTES", 4)
    assert tilefold.median_dim(x.view(-1)[3:], 0) == (13, 10)


def test_a_length_just_under_32_bits(monkeypatch):
    from tilefold.gpu import launching

    launch, seen = launching.launch, []

    def first_program_only(kernel, programs, device, *arguments, **constants):
        launch(kernel, 1, device, *arguments, **constants)
        seen.append(arguments[3].view(torch.float64)[0, 0, 0].item() / arguments[11] / constants["COLUMNS"])
        raise InterruptedError

    monkeypatch.setattr(launching, "launch", first_program_only)
    with pytest.raises(InterruptedError):
        tilefold.sum(torch.ones(1, device=DEVICE).expand(2**31 - 1))
    assert seen == [1]


def test_out():
    x = torch.arange(12.0, device=DEVICE).view(3, 4)
    out, indices = torch.zeros(6, device=DEVICE)[::2], torch.zeros(3, dtype=torch.int64, device=DEVICE)
    assert tilefold.sum(x, 1, out=out) is out and out.tolist() == [6, 22, 38]
    assert tilefold.nanmedian_dim(x, 1, out=(out, indices)).values is out and indices.tolist() == [1, 1, 1]
    assert tilefold.partadd(x, x[:1, :2].clone(), out=x)[0].tolist() == [0, 2, 2, 3]
    assert tilefold.partadd(x[:2], x[2:], out=x[1:]).tolist() == [[8, 11, 12, 14], [4, 5, 6, 7]]
    assert tilefold.max(x, 0, out=x[0]).tolist() == [8, 11, 12, 14]
    for bad, error in [(out.double(), TypeError), (out[:2], ValueError), (out[:1].expand(3), ValueError)]:
        with pytest.raises(error, match="out"):
            tilefold.sum(x, 1, out=bad)


def test_what_a_gpu_refuses():
    x = torch.ones((2, 3), dtype=torch.int32, device=DEVICE)
    with pytest.raises(TypeError, match="nanquantile"):
        tilefold.nanquantile(x, 0.5)
    for call in (tilefold.max, tilefold.median_dim):
        with pytest.raises(ValueError, match="nothing is left"):
            call(x, 1, where=x < 0)
    assert np.isnan(tilefold.mean(x[:0]).item())


@pytest.mark.parametrize("statistic", STATISTICS.values(), ids=str)
def test_a_statistic_is_right_or_refused(statistic):
    x, needed = samples.values("f4", (3, 7)), {"q": 0.3, "k": 2, "proportion": 0.1}
    options = {own.name: needed[own.name] for own in statistic.all_options if own.is_required}
    options |= {"weights": torch.ones(7, device=DEVICE)} if statistic.takes_weights else {}
    try:
        found = getattr(tilefold, statistic.name)(torch.from_numpy(x).to(DEVICE), *options.values(), 1)
    except TypeError as refusal:
        assert not getattr(statistic.method, "on_gpu", None) and statistic.name in str(refusal)
    else:
        arrays = [part.cpu().numpy() for part in found] if statistic.result_tuple else found.cpu().numpy()
        RULES[statistic.name](arrays, x, 1, None, **options)
