"""The CPU engine. Each algorithm has a folder, with its planner beside its kernels.

A kernel is written in the Python that `compiler` translates, and becomes a C function of 64-bit words. It works on raw
addresses, allocates nothing and cannot raise. A function that returns a kernel specialises it for its arguments.
"""
