"""PyTorch Geometric, on any PyTorch."""

import torch

# PyTorch 2.16 has dropped the public names of TorchScript, which PyTorch Geometric 2.8 imports.
if not hasattr(torch.jit, "script"):
    torch.jit.script = torch.jit._script.script

import torch_geometric as pyg
import torch_geometric.nn as gnn

__all__ = ["gnn", "pyg"]
