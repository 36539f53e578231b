"""Trains a small vision transformer on the CPU and on "vk", and compares the losses."""

import statistics
import sys
import time

import torch
from torch import Tensor, nn

import strew.torch.vulkan

IMAGES, SIDE, PATCH, WIDTH, CLASSES, STEPS = 32, 16, 4, 32, 4, 20


class VisionTransformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, stride=PATCH)
        self.positions = nn.Parameter(torch.zeros((SIDE // PATCH) ** 2, WIDTH))
        # Each device has its own random numbers, so dropout would make the losses differ.
        self.encoder = nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, dropout=0, batch_first=True)
        self.classify = nn.Linear(WIDTH, CLASSES)

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.patches(images).flatten(2).mT + self.positions
        logits: Tensor = self.classify(self.encoder(tokens).mean(1))
        return logits


def train(device: str) -> Tensor:
    """Returns each step's loss."""
    torch.manual_seed(0)
    model = VisionTransformer().to(device)
    images = torch.randn(IMAGES, 3, SIDE, SIDE).to(device)
    labels = torch.randint(CLASSES, (IMAGES,)).to(device)

    optimiser = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    losses, times = [], []
    for _ in range(STEPS):
        start = time.perf_counter()
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    milliseconds = 1000 * statistics.median(times)
    print(f"{device:<4}{milliseconds:8.2f} ms a step, loss {losses[0]:.5f} -> {losses[-1]:.5f}")
    return torch.tensor(losses)


def main() -> int:
    strew.torch.vulkan.set_fallback("error")  # No operator may leave the GPU.
    print(f"vk is {torch.get_device_module('vk').get_device_name()}")
    agree = torch.allclose(train("cpu"), train("vk"), rtol=1e-3)
    print("The losses agree." if agree else "The losses DIFFER.")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
