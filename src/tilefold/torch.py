"""tilefold's operators for PyTorch, with gradients and shape rules. Importing this registers `torch.ops.tilefold`.

The functions are the top-level ones, which take that path by themselves under autograd and `torch.compile`.
"""

try:
    import tilefold.interop.tensors.calls as _calls  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError("tilefold.torch needs PyTorch; install tilefold's `torch` extra, or pip install torch") from error

from tilefold import (
    asum,
    count,
    l2norm,
    max,
    mean,
    median_dim,
    min,
    nanmedian_dim,
    partadd,
    prod,
    reduce,
    sum,
    sumsquare,
)

__all__ = [
    "asum",
    "count",
    "l2norm",
    "max",
    "mean",
    "median_dim",
    "min",
    "nanmedian_dim",
    "partadd",
    "prod",
    "reduce",
    "sum",
    "sumsquare",
]
