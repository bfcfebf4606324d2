"""Support for the numba kernels that fit skills models: a compile cache, and a SIMD type."""
