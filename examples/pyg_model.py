"""Trains a stock PyTorch Geometric model, as it is and then fused, and compares the two."""

import copy
import time

import torch
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GAT

import strew.torch

device = "cuda" if torch.cuda.is_available() else "cpu"
nodes, edges = (100_000, 2_000_000) if device == "cuda" else (5_000, 100_000)
x, labels = torch.randn(nodes, 64, device=device), torch.randint(10, (nodes,), device=device)
edge_index = torch.randint(nodes, (2, edges), device=device)
stock = GAT(64, 128, num_layers=2, out_channels=10, heads=4).to(device)


def train(name: str, model: torch.nn.Module) -> None:
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(5):
        start = time.perf_counter()
        optimiser.zero_grad()
        loss = cross_entropy(model(x, edge_index), labels)
        loss.backward()
        optimiser.step()
        value = loss.item()
    print(f"{name}: loss {value:.4f}, {(time.perf_counter() - start) * 1e3:.0f} ms a step")


train("stock", copy.deepcopy(stock))
strew.torch.enable()
train("fused", strew.torch.fuse(stock))
print(strew.torch.report())
