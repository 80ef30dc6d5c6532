"""Kernels that take short slices from the input to their results in one go, a slice in each lane.

The staged kernels pass through the scratch after each step, which lets every type and length share them, and so keeps
a first call quick. A large input repays a kernel of its own.
"""
