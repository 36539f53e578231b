"""Checks the types of arguments, and learns sizes from them. The bridge checks all else."""

import numbers

import torch
from torch import Tensor


def check_tensors(op: str, **tensors: object) -> None:
    for name, x in tensors.items():
        if x is None and name in ("out", "weight", "weights"):
            continue
        if not isinstance(x, Tensor):
            raise TypeError(f"{op}: {name} is a {type(x).__name__}; it must be a tensor")
        if x.layout != torch.strided or x.is_nested:
            raise TypeError(
                f"{op}: {name} is sparse or nested; it must be an ordinary dense tensor"
            )


def integer(op: str, name: str, value: object) -> int:
    if isinstance(value, int | torch.SymInt):
        return value  # type: ignore[return-value]  # A symbol must stay one.
    if isinstance(value, Tensor) and value.numel() == 1 and not value.is_floating_point():
        return int(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    raise TypeError(f"{op}: {name} is a {type(value).__name__}; it must be an integer")


def optional_integer(op: str, name: str, value: object) -> int | None:
    return None if value is None else integer(op, name, value)


def size_for(op: str, name: str, index: Tensor) -> int:
    """The groups that `index` needs. On a GPU this waits. A trace can learn that only in Python."""
    if index.numel() == 0 or index.is_floating_point() or index.is_complex() or index.is_meta:
        return 0
    largest = int((index if index.is_signed() else index.long()).max())
    if not torch.jit.is_scripting():  # noqa: SIM102 - TorchScript skips only a whole `if`.
        if not torch.compiler.is_compiling() and largest >= 2**48:
            raise ValueError(f"{op}: {name} holds {largest}; it must be below 2^48")
    return max(largest + 1, 0)
