"""Triton kernels. Every tensor arrives as signed integers of its width, with a constant that says what they mean.

Triton reads annotations. Numbers are `tl.tensor` too: `int` would fix them at 32 bits and hide that a stride is 1.
A float that is assigned to a name becomes a float32, so float64 constants stand in expressions.
"""
