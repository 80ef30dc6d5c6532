"""CPU tensors beside PyTorch's own operators: small calls, and a forward and backward pass."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

import tilefold
from measuring import fastest_times, print_head, print_row

Call = Callable[[Tensor], Tensor]
Q = torch.tensor([0.1, 0.5, 0.9])
SMALL: dict[str, tuple[Call, Call]] = {
    "mean": (lambda x: tilefold.mean(x, 1), lambda x: x.mean(1)),
    "std": (lambda x: tilefold.std(x, 1), lambda x: x.std(1, correction=0)),
    "three quantiles": (lambda x: tilefold.quantile(x, Q, 1), lambda x: x.quantile(Q, 1)),
}
LARGE: dict[str, tuple[Call, Call]] = SMALL | {
    "l2norm": (lambda x: tilefold.l2norm(x, 1), lambda x: torch.linalg.vector_norm(x, dim=1)),
    "l2norm of all": (tilefold.l2norm, torch.linalg.vector_norm),
    "max": (lambda x: tilefold.max(x, 1), lambda x: x.amax(1)),
    "prod": (lambda x: tilefold.prod(x, 1), lambda x: x.prod(1)),
    "median_dim": (lambda x: tilefold.median_dim(x, 1).values, lambda x: x.median(1).values),
    "topk of 5": (lambda x: tilefold.topk(x, 5).values, lambda x: x.topk(5).values),
    "trimmed_mean": (lambda x: tilefold.trimmed_mean(x, 0.1, 1), lambda x: x.sort(1).values[:, 300:-300].mean(1)),
}


def _gradient(call: Call, x: Tensor) -> Tensor:
    x.grad = None
    call(x).sum().backward()
    return x.grad


def _row(name: str, ours: Callable[[], Tensor], theirs: Callable[[], Tensor], unit: float) -> None:
    assert torch.isclose(ours(), theirs(), rtol=1e-2, atol=1e-5).float().mean() > 0.999  # ties may fall either way
    times = fastest_times({"ours": ours, "theirs": theirs})
    print_row(name, f"{times['ours'] / unit:.1f}", f"{times['theirs'] / times['ours']:.2f}")


def tensors() -> None:
    torch.manual_seed(0)
    small, large = torch.randn(8, 64), torch.randn(3000, 3000, requires_grad=True)
    print_head("float32 (8, 64), no gradient", "µs", "PyTorch's time over ours")
    for name, calls in SMALL.items():
        _row(name, *(partial(call, small) for call in calls), 1e-6)
    print_head("float32 (3000, 3000), forward and backward", "ms", "PyTorch's time over ours")
    for name, calls in LARGE.items():
        _row(name, *(partial(_gradient, call, large) for call in calls), 1e-3)
