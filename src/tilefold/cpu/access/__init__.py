"""How kernels read and write arrays of any layout, and their masks."""
