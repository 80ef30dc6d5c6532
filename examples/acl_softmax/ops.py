"""Declare aclnnSoftmax, which tilefold lacks, for main.c.

tilefold run --operators examples/acl_softmax/ops.py examples/acl_softmax/main.c
"""

import numpy as np

from tilefold.acl import Kind, Operator


def softmax(self, dim):
    powers = np.exp(self.astype(np.float64) - self.max(dim, keepdims=True))
    return powers / powers.sum(dim, keepdims=True)


def check(self, dim, out):
    if not -len(self.shape) <= dim < len(self.shape):
        raise ValueError(f"dim is {dim}, but self has shape {self.shape}")
    if out != self:
        raise ValueError("out must have self's shape and type")


SOFTMAX = Operator("aclnnSoftmax", {"self": Kind.INPUT, "dim": Kind.INT64, "out": Kind.OUTPUT}, softmax, check=check)
