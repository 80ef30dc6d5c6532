"""The vector vocabulary that kernels are written in."""
