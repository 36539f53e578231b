"""Inputs are made dense on the CPU. Views come after the move, so offsets and gaps survive."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from support.gradients import with_gradients

bf16, f16, f32, f64 = torch.bfloat16, torch.float16, torch.float32, torch.float64
c64, i8, i32, i64, u8 = torch.complex64, torch.int8, torch.int32, torch.int64, torch.uint8
INF, NAN = float("inf"), float("nan")


@dataclass
class Case:
    run: Callable
    """Takes a device, and returns one tensor or several."""
    want: tuple
    """The right values for each tensor. If there are none, stock PyTorch on the CPU is right."""
    error: str | None = None
    """Part of the message that the case must raise."""
    big: bool = False
    """Whether it needs gigabytes, up to 9."""
    rounds: bool = False
    """Whether its last places may differ from stock PyTorch's."""
    declined: tuple = ()
    """Each (operator, reason) that the drop-in leaves to PyTorch."""


CASES = []


def case(*want, **options):
    return lambda run: CASES.append(Case(run, want, **options))


def tensor(dev, data, dtype=None):
    return torch.tensor(data, dtype=dtype).to(dev)


def ramp(dev, *shape, dtype=f32):
    return torch.arange(torch.Size(shape).numel()).to(dtype).reshape(shape).to(dev)


def const(dev, value, *shape, dtype=f32):
    return torch.full(shape, value, dtype=dtype).to(dev)


def normal(dev, seed, *shape, dtype=f32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype).to(dev)


def ints(dev, seed, high, *shape):
    return torch.randint(high, shape, generator=torch.Generator().manual_seed(seed)).to(dev)


def gradient(function, x):
    """For a cotangent of small whole numbers, whose sums are exact."""
    return with_gradients(function, lambda y: ints("cpu", 9, 4, *y.shape).to(y))(x)[-1]
