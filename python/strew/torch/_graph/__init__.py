"""The operators that PyTorch lacks. `strew.torch` publishes their functions."""

import torch

from strew._once import once
from strew.torch._graph import gradients, operators


def _register() -> torch.library.Library:
    library = torch.library.Library("strew", "DEF")
    operators.define(library)
    for name, kernel in gradients.kernels().items():
        library.impl(name, kernel, "Autograd")
    return library  # The operators last as long as it does.


once(_register)
