"""strew.numpy, held against NumPy and SciPy."""
