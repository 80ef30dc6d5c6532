"""A hash of results whose last bits depend on the order of operations."""

import hashlib

import samples
import tilefold

CASES = [
    ((1_000_003,), None),
    ((2001, 517), 0),
    ((2001, 517), 1),
    ((300_007, 3), 0),
    ((300_007, 3), 1),
    ((13, 57, 31, 43), (0, 2)),
]


def fingerprint():
    digest = hashlib.sha256()
    for shape, axes in CASES:
        for dtype in ("f4", "f8"):
            x = 1 + samples.values(dtype, shape) / 64
            for view in (x, x[..., ::2]):
                for mode in ("sum", "l2norm", "prod"):
                    digest.update(tilefold.reduce(view, mode, axes, dtype="f8").tobytes())
                digest.update(tilefold.var(view, axes, dtype="f8").tobytes())
    return digest.hexdigest()
