"""Compiling, caching, loading and running kernels."""
