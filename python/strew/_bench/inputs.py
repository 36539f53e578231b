"""The dtypes, sizes, values and indices that benchmarks are made of."""

from typing import Literal

import torch
from torch import Tensor

bf16, f16, f32, f64 = torch.bfloat16, torch.float16, torch.float32, torch.float64
c64, u8, i32, i64 = torch.complex64, torch.uint8, torch.int32, torch.int64
K, M = 1 << 10, 1 << 20

Shape = tuple[int, ...]
Pattern = Literal["uniform", "sorted", "zipf", "hot"]


def values(shape: Shape, dtype: torch.dtype = f32, device: torch.device | None = None) -> Tensor:
    """Normally distributed numbers, or integers below 256."""
    if dtype.is_floating_point or dtype.is_complex:
        return torch.randn(shape, dtype=dtype, device=device)
    return torch.randint(256, shape, dtype=dtype, device=device)


def ids(
    count: int, bins: int, pattern: Pattern = "uniform", device: torch.device | None = None
) -> Tensor:
    """Ids below `bins`. Under zipf the k-th commonest has odds of 1/k; under hot one has 90%."""
    if pattern == "zipf":
        rank = (bins ** torch.rand(count, dtype=f64, device=device)).long() - 1
        return torch.randperm(bins, device=device)[rank.clamp_(0, bins - 1)]
    drawn = torch.randint(bins, (count,), device=device)
    if pattern == "hot":
        drawn[torch.rand(count, device=device) < 0.9] = bins // 2
    return drawn.sort().values if pattern == "sorted" else drawn
