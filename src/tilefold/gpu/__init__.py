"""The engine for CUDA tensors, in Triton. It never waits for the device."""
