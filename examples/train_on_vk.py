"""Trains a small graph attention network on the CPU and on "vk", and compares the losses."""

import sys
import time

import torch
from torch import Tensor, nn

import strew.torch.vulkan

NODES, NEIGHBOURS, WIDTH, CLASSES, STEPS = 1024, 8, 32, 8, 30


class GraphAttention(nn.Module):
    """Each node adds a learned mixture of its neighbours' features to its own."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(WIDTH, WIDTH)
        self.score = nn.Linear(WIDTH, 1)
        self.classify = nn.Linear(WIDTH, CLASSES)

    def forward(self, x: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
        x = self.embed(x).tanh()
        messages = x.index_select(0, sources)
        weights = self.score(messages).view(NODES, NEIGHBOURS).softmax(1)
        mixed = x.index_add(0, targets, weights.view(-1, 1) * messages)
        logits: Tensor = self.classify(mixed)
        return logits.log_softmax(1)


def train(device: str) -> list[float]:
    """Returns each step's loss."""
    torch.manual_seed(0)
    model = GraphAttention().to(device)
    features = torch.randn(NODES, WIDTH)
    labels = features[:, :CLASSES].argmax(1, keepdim=True).to(device)
    sources = torch.randint(NODES, (NODES * NEIGHBOURS,))
    targets = torch.arange(NODES).repeat_interleave(NEIGHBOURS)
    graph = [x.to(device) for x in (features, sources, targets)]

    optimiser = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
    losses, times = [], []
    for _ in range(STEPS):
        start = time.perf_counter()
        optimiser.zero_grad()
        loss = -model(*graph).gather(1, labels).mean()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    milliseconds = 1000 * sorted(times)[STEPS // 2]
    print(f"{device:<4}{milliseconds:8.2f} ms a step, loss {losses[0]:.5f} -> {losses[-1]:.5f}")
    return losses


def main() -> int:
    strew.torch.vulkan.set_fallback("allow")  # The report below lists them.
    print(f"vk is {torch.get_device_module('vk').get_device_name()}")
    agree = torch.allclose(torch.tensor(train("cpu")), torch.tensor(train("vk")), rtol=1e-3)
    print("The losses agree." if agree else "The losses DIFFER.")
    print(f"\n{strew.torch.report()}")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
