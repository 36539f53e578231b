"""The graph operators of `strew.torch`."""
