"""Kernels, in the Python that `cpu.compiler` translates. They are imported only when one is missing from the cache.

A kernel is a C function of 64-bit words. It works on raw addresses, allocates nothing and cannot raise.
A function that returns a kernel specialises it for its arguments.
"""
