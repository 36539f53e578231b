"""The commands of `python -m strew`."""
