"""The benchmark harness, and the figures that the docs publish."""
