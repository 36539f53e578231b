"""The operators that PyTorch lacks. `strew.torch` publishes their functions."""

from strew.torch._graph import gradients

gradients.register()
