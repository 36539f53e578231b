"""Trains a graph network and an attention layer with strew off and on, and compares the runs."""

import math
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

import strew.torch

CLASSES = 16


class GraphNetwork(nn.Module):
    """Each layer mixes a node with the mean and the maximum of its neighbours."""

    def __init__(self, scale: int) -> None:
        super().__init__()
        nodes, width = 2_000 * scale, 64
        self.features = torch.randn(nodes, width)
        self.labels = self.features[:, :CLASSES].argmax(1)
        self.sources, self.targets = torch.randint(nodes, (2, 16 * nodes))
        self.layers = nn.ModuleList([nn.Linear(3 * width, width), nn.Linear(3 * width, CLASSES)])

    def forward(self) -> Tensor:
        x = self.features
        degrees = self.targets.bincount(minlength=len(x)).clamp(min=1)[:, None]
        for layer in self.layers:
            messages = x.tanh()[self.sources]
            rows = self.targets[:, None].expand_as(messages)
            mean = torch.zeros_like(x).index_add_(0, self.targets, messages) / degrees
            peak = torch.zeros_like(x).scatter_reduce_(0, rows, messages, "amax")
            x = layer(torch.cat([x, mean, peak], dim=1))
        return cross_entropy(x, self.labels)


class Attention(nn.Module):
    """One layer of self-attention with eight heads, written out."""

    def __init__(self, scale: int) -> None:
        super().__init__()
        width = 128
        self.words = torch.randint(1_000, (2 + scale // 4, 256 if scale == 1 else 1024))
        self.labels = self.words % CLASSES
        self.embed = nn.Embedding(1_000, width)
        self.project = nn.Linear(width, 3 * width)
        self.classify = nn.Linear(width, CLASSES)

    def forward(self) -> Tensor:
        tokens = self.embed(self.words)
        q, k, v = self.project(tokens).unflatten(-1, (3, 8, -1)).permute(2, 0, 3, 1, 4)
        weights = (q / math.sqrt(q.shape[-1]) @ k.mT).softmax(-1)
        mixed = tokens + (weights @ v).transpose(1, 2).flatten(2)
        return cross_entropy(self.classify(mixed).flatten(0, 1), self.labels.flatten())


def train(make: Callable[[int], nn.Module], device: str) -> tuple[list[float], float]:
    """Returns each step's loss, and the median milliseconds that a step took."""
    torch.manual_seed(0)
    with torch.device(device):
        model = make(1 if device == "cpu" else 64)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5)
    losses, times = [], []
    for _ in range(15):
        start = time.perf_counter()
        optimiser.zero_grad()
        loss = model()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    return losses, 1000 * sorted(times)[len(times) // 2]


def main() -> int:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    hardware = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
    print(f"Training on {hardware} with PyTorch {torch.__version__}", flush=True)
    all_agree = True
    for name, make in [("graph network", GraphNetwork), ("attention", Attention)]:
        runs = {}
        for label, switch in [("off", strew.torch.disable), ("on", strew.torch.enable)]:
            switch()
            losses, milliseconds = train(make, device)
            runs[label] = torch.tensor(losses)
            print(
                f"{name:<14} strew {label:<4}{milliseconds:8.2f} ms a step, "
                f"loss {losses[0]:.5f} -> {losses[-1]:.5f}",
                flush=True,
            )
        all_agree &= torch.allclose(runs["on"], runs["off"], rtol=1e-4)
    print("The losses agree." if all_agree else "The losses DIFFER.")
    print(f"\n{strew.torch.report()}")
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
