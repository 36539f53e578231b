"""Fuses the message passing of PyTorch Geometric's layers."""

import sys
from typing import TypeVar

import torch

Model = TypeVar("Model", bound=torch.nn.Module)


def fuse(model: Model) -> Model:
    """Changes each `MessagePassing` layer of `model` in place, and returns the model.

    Where a layer gathers the features of neighbours, multiplies them by at most one weight for each
    edge or head, and takes their sum or mean, `aggregate` then does all that in one kernel.
    Anything else runs as before, and `report()` says why.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"fuse: model is a {type(model).__name__}; it must be a torch.nn.Module")
    if "torch_geometric" in sys.modules:
        from strew.torch._fuse.layer import fuse_layer

        for module in model.modules():
            fuse_layer(module)
    return model
