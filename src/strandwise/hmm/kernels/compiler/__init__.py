"""What the kernels add to Numba: a disk cache, quicker compiling, constants and structs."""
