"""Translate kernels from Python into machine code, through LLVM."""
