"""The array functions, on NumPy, CuPy, JAX and PyTorch arrays."""
