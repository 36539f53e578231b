"""The drop-in: PyTorch's own operators, run by strew."""
