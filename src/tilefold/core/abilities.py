"""What a method of computing a statistic can do, beyond whole slices of an array in memory."""

from enum import Flag, auto


class Ability(Flag):
    """Groups need no ability, since each group is handed to the method as a slice."""

    NONE = 0
    WEIGHTS = auto()  # It takes a weight for each element.
    WINDOWS = auto()  # It has a kernel for a moving window.
    CHUNKS = auto()  # It can work on slices that are never in memory as a whole.
    GPU = auto()  # It has kernels for CUDA tensors.
