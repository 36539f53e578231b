"""Threads, long runs, huge or unusual tensors and late errors, across all of strew's interfaces."""
