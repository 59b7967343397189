"""numba kernels for the prim ops, on the CPU and on CUDA."""
