"""Triton kernels. Every tensor arrives as signed integers of its width, with a constant that says what they mean.

In a kernel, annotations are Triton's own, and a parameter with none is a run-time value.
"""
