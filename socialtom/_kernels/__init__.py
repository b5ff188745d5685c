"""What compiled kernels are built from. Nothing else touches numba's internals."""
