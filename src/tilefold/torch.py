"""tilefold's operators for PyTorch, with gradients and shape rules. Importing this registers `torch.ops.tilefold`.

The functions are the top-level ones, which take that path by themselves under autograd and `torch.compile`.
"""

from typing import TYPE_CHECKING

try:
    import tilefold.backends.tensors.calls as _calls  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError("tilefold.torch needs PyTorch; install tilefold's `torch` extra, or pip install torch") from error

import tilefold as _tilefold
from tilefold.stats import STATISTICS as _STATISTICS

__all__ = ["partadd", "reduce", *_STATISTICS]  # noqa: F405

globals().update({name: getattr(_tilefold, name) for name in __all__})

if TYPE_CHECKING:
    from tilefold import *  # noqa: F403
