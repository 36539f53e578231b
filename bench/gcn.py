"""Times a training step of PyTorch Geometric's GCN on a GPU, with strew off and on.

The graph is random, as large as ogbn-arxiv, and its edges' targets follow Zipf's law.
"""

import math
import statistics
import sys
import time

import torch
import torch_geometric
from torch.nn.functional import cross_entropy

import strew.torch
from strew._bench.workloads import ids

NODES, EDGES, FEATURES, CLASSES = 169_343, 2_300_000, 128, 40


def train(device: torch.device) -> tuple[list[float], float]:
    """Returns each step's loss, and the median milliseconds that a step took."""
    torch.manual_seed(0)
    features = torch.randn(NODES, FEATURES, device=device)
    labels = ids(NODES, CLASSES, "uniform", device)
    edges = torch.stack([ids(EDGES, NODES, "uniform", device), ids(EDGES, NODES, "zipf", device)])
    model = torch_geometric.nn.GCN(FEATURES, 256, num_layers=3, out_channels=CLASSES).to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-3)
    losses, times = [], []
    for _ in range(15):
        start = time.perf_counter()
        optimiser.zero_grad()
        loss = cross_entropy(model(features, edges), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    return losses, 1000 * statistics.median(times)


def main() -> int:
    versions = f"PyTorch {torch.__version__}, PyG {torch_geometric.__version__}"
    print(f"{torch.cuda.get_device_name()}, {versions}")
    runs = []
    for label, switch in [("off", strew.torch.disable), ("on", strew.torch.enable)]:
        switch()
        losses, milliseconds = train(torch.device("cuda"))
        runs.append(losses)
        print(f"strew {label:<4}{milliseconds:7.2f} ms, loss {losses[0]:.6f} -> {losses[-1]:.6f}")
    agree = all(math.isclose(off, on, rel_tol=1e-4) for off, on in zip(*runs, strict=True))
    print("The losses agree." if agree else "The losses DIFFER.")
    print(f"\n{strew.torch.report()}")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
