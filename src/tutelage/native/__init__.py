"""What the fitting kernels are built with: a compiler with a cache, and a vector type."""
