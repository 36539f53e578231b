"""One job to check and to time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor


@dataclass
class Case:
    run: Callable[..., Tensor]
    arguments: tuple[Tensor, ...]
    traffic: int
    """The fewest bytes that the job moves: each distinct input and each output, once."""
    magnitude: Callable[..., Tensor] | None = None
    """The sizes of the terms that each result sums. None if results are exact."""
    deterministic: bool = False
    accumulates: bool = False
    """Whether each run adds to the first argument."""
    jax: Callable[..., Any] | None = None
    """The same job in a peer. It takes the peer's module, and then the arguments."""
    cupy: Callable[..., Any] | None = None
    numpy: Callable[..., Any] | None = None
    """It gets bfloat16 as int16, so it can only move that."""

    def fresh_arguments(self) -> tuple[Tensor, ...]:
        first, *rest = self.arguments
        return (first.clone() if self.accumulates else first, *rest)

    def moved_to(self, device: torch.device) -> "Case":
        """The same job on copies of the arguments, with their strides."""
        copies = (x.new_empty_strided(x.shape, x.stride(), device=device) for x in self.arguments)
        return replace(self, arguments=tuple(map(Tensor.copy_, copies, self.arguments)))
