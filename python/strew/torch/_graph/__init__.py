"""The operators that PyTorch lacks, as thin functions over bridge/graph. `strew.torch` publishes
them. TorchScript can compile each that torch_scatter has, so those keep to its subset of Python.
"""

import torch

from strew.torch import _bridge


def _load(name: str) -> None:
    """Whoever first asks for an operator waits here until all are whole, on any thread."""
    if not name.startswith("_"):
        _bridge.install("graph")
    raise AttributeError(name)  # The namespace's class then looks it up.


vars(torch.ops.strew)["__getattr__"] = _load
