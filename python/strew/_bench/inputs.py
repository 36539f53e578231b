"""The dtypes, sizes and indices that benchmarks are made of."""

from typing import Literal

import torch
from torch import Tensor

bf16, f16, f32, c64 = torch.bfloat16, torch.float16, torch.float32, torch.complex64
u8, i32, i64 = torch.uint8, torch.int32, torch.int64
K, M = 1 << 10, 1 << 20

Shape = tuple[int, ...]
Law = Literal["uniform", "sorted", "zipf", "hot"]


def ids(count: int, bins: int, law: Law, device: torch.device) -> Tensor:
    """Ids below `bins`. Under zipf the k-th commonest has odds of 1/k; under hot one has 90%."""
    if law == "zipf":
        rank = (bins ** torch.rand(count, dtype=torch.float64, device=device)).long() - 1
        return torch.randperm(bins, device=device)[rank.clamp_(0, bins - 1)]
    drawn = torch.randint(bins, (count,), device=device)
    if law == "hot":
        drawn[torch.rand(count, device=device) < 0.9] = bins // 2
    return drawn.sort().values if law == "sorted" else drawn
