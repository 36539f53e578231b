"""The jobs that put an array together from boxes of others: cat, stack, roll, flip and pads."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from strew._bench.cases import Case, Maker
from strew._bench.inputs import Shape


def cat(make: Maker, shape: Shape, count: int, dim: int, dtype: torch.dtype) -> Case:
    parts = tuple(make.values(make.shrunk(shape), dtype) for _ in range(count))
    return Case(lambda *parts: torch.cat(parts, dim), parts, 2 * count * parts[0].nbytes)


def stack(make: Maker, shape: Shape, count: int, dim: int, dtype: torch.dtype) -> Case:
    """It shrinks whichever is the result's first dimension."""
    count, *extents = make.shrunk((count, *shape)) if dim == 0 else (count, *make.shrunk(shape))
    parts = tuple(make.values(tuple(extents), dtype) for _ in range(count))
    return Case(lambda *parts: torch.stack(parts, dim), parts, 2 * count * parts[0].nbytes)


def rotary(make: Maker, shape: Shape, dtype: torch.dtype) -> Case:
    """Swaps the halves of each head."""
    return _of_one(
        make, shape, dtype, lambda x: torch.cat(x.transpose(1, 2).chunk(2, -1)[::-1], -1)
    )


def roll(make: Maker, shape: Shape, shift: int, dtype: torch.dtype) -> Case:
    return _of_one(make, shape, dtype, lambda x: x.roll((shift, shift), (1, 2)))


def flip(make: Maker, shape: Shape, dtype: torch.dtype) -> Case:
    return _of_one(make, shape, dtype, lambda x: x.flip(-1))


def pad(make: Maker, shape: Shape, width: int, mode: str, dtype: torch.dtype) -> Case:
    return _of_one(make, shape, dtype, lambda x: functional.pad(x, (width,) * 4, mode))


def _of_one(make: Maker, shape: Shape, dtype: torch.dtype, run: Callable[[Tensor], Tensor]) -> Case:
    x = make.values(make.shrunk(shape), dtype)
    return Case(run, (x,), x.nbytes + run(x).nbytes)
