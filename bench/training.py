"""A step of training, and the graph that the graph networks train on.

The graph is random, as large as ogbn-arxiv, and its edges' targets follow Zipf's law.
"""

import sys
from collections.abc import Callable
from types import ModuleType

import torch
from torch import Tensor

from strew._bench.devices import announce
from strew._bench.inputs import ids, values

NODES, EDGES, FEATURES, CLASSES = 169_343, 2_300_000, 128, 40
GPU = torch.device("cuda:0")

Step = Callable[[], Tensor]


def announce_gpu(*libraries: ModuleType) -> dict[str, object]:
    if not torch.cuda.is_available():
        sys.exit("this needs a GPU")
    return announce(GPU, *libraries)


class Training:
    """A step on `model`, by default of Adam. Calling it returns the loss."""

    def __init__(
        self,
        model: torch.nn.Module,
        loss: Step,
        capturable: bool = False,
        optimiser: torch.optim.Optimizer | None = None,
    ) -> None:
        self.model, self.loss = model, loss
        self.optimiser = optimiser or torch.optim.Adam(
            model.parameters(), lr=1e-3, capturable=capturable
        )

    def __call__(self) -> Tensor:
        loss = self._backward()
        self.optimiser.step()
        return loss

    def gradient_bits(self) -> Tensor:
        self._backward()
        gradients = [p.grad.flatten() for p in self.model.parameters() if p.grad is not None]
        return torch.cat(gradients).view(torch.int32)

    def _backward(self) -> Tensor:
        self.optimiser.zero_grad()
        loss = self.loss()
        loss.backward()
        return loss


def random_graph(device: torch.device = GPU, shrink: int = 1) -> tuple[Tensor, Tensor, Tensor]:
    """The nodes' features and labels, and the edges."""
    nodes, edges = max(1, NODES // shrink), max(1, EDGES // shrink)
    features = values((nodes, FEATURES), device=device)
    labels = ids(nodes, CLASSES, "uniform", device)
    ends = [ids(edges, nodes, "uniform", device), ids(edges, nodes, "zipf", device)]
    return features, labels, torch.stack(ends)
