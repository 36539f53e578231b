"""The checks that the functions share. Each error names the function and the argument."""

import numbers

import torch
from torch import Tensor

_INTEGERS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_NUMBERS = (*_INTEGERS, *_FLOATS, torch.complex32, torch.complex64, torch.complex128)


def is_known(condition: bool) -> bool:
    """A condition on sizes, which counts as false where a trace cannot tell, as after a mask."""
    if not torch.compiler.is_compiling() and isinstance(condition, bool):
        return condition
    from torch.fx.experimental.symbolic_shapes import guard_or_false  # It imports SymPy.

    return guard_or_false(condition)


def differ(a: int, b: int) -> bool:
    """Where a trace cannot tell, it takes the sizes for equal and checks that when it runs."""
    if is_known(a != b):
        return True
    if not is_known(a == b):
        torch._check(a == b)
    return False


def check_tensor(op: str, name: str, x: object) -> None:
    if not isinstance(x, Tensor):
        raise TypeError(f"{op}: {name} is a {type(x).__name__}; it must be a tensor")
    if x.layout != torch.strided or x.is_nested:
        raise TypeError(f"{op}: {name} is sparse or nested; it must be an ordinary dense tensor")


def check_reducible(op: str, name: str, x: Tensor, reduce: str) -> None:
    if x.dtype not in _NUMBERS:
        raise TypeError(f"{op}: {name} is {x.dtype}, which strew can only move")
    if (x.is_complex() and reduce in ("min", "max", "std")) or (
        x.dtype == torch.bool and reduce == "mean"
    ):
        raise TypeError(f"{op}: {name} is {x.dtype}, which has no {reduce}")


def check_integers(op: str, name: str, x: Tensor) -> None:
    check_tensor(op, name, x)
    if x.dtype not in _INTEGERS:
        raise TypeError(f"{op}: {name} is {x.dtype}; it must hold signed integers, uint8 or bools")


def check_floating(op: str, name: str, x: Tensor) -> None:
    check_tensor(op, name, x)
    if x.dtype not in _FLOATS:
        raise TypeError(
            f"{op}: {name} is {x.dtype}; it must be float16, bfloat16, float32 or float64"
        )


def check_index(op: str, name: str, index: Tensor) -> None:
    check_tensor(op, name, index)
    if index.dtype not in (torch.int64, torch.int32):
        raise TypeError(f"{op}: {name} is {index.dtype}; it must be int32 or int64")


def check_list(op: str, name: str, x: Tensor) -> None:
    if x.dim() != 1:
        raise ValueError(f"{op}: {name} is {list(x.shape)}; its rank must be 1")


def check_device(op: str, name: str, x: Tensor, other_name: str, other: Tensor) -> None:
    if x.device != other.device:
        raise ValueError(
            f"{op}: {name} is on {x.device}, but {other_name} is on {other.device}; "
            "they must be on one device"
        )


def check_out(op: str, out: Tensor, src: Tensor, dim: int, size: int | None = None) -> None:
    """`out` is like `src`, but for its extent in `dim`. That is `size`, if one is given."""
    check_tensor(op, "out", out)
    check_device(op, "out", out, "src", src)
    if out.dtype != src.dtype:
        raise TypeError(
            f"{op}: out is {out.dtype}, but src is {src.dtype}; they must have one dtype"
        )
    others = (d for d in range(src.dim()) if d != dim)
    if out.dim() != src.dim() or any(differ(out.shape[d], src.shape[d]) for d in others):
        raise ValueError(
            f"{op}: out is {list(out.shape)} and src is {list(src.shape)}; "
            f"they may differ only in dim {dim}"
        )
    if size is not None and differ(out.shape[dim], size):
        raise ValueError(f"{op}: out is {list(out.shape)}; it must have size {size} in dim {dim}")


def integer(op: str, name: str, value: object) -> int:
    if isinstance(value, int | torch.SymInt):
        return value  # type: ignore[return-value]  # A symbol must stay one.
    if isinstance(value, Tensor) and value.numel() == 1 and not value.is_floating_point():
        return int(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    raise TypeError(f"{op}: {name} is a {type(value).__name__}; it must be an integer")


def count(op: str, name: str, value: object) -> int:
    number = integer(op, name, value)
    # A trace would turn the upper bound into a constraint on its sizes.
    if is_known(number < 0) or (not torch.compiler.is_compiling() and number >= 2**48):
        raise ValueError(f"{op}: {name} is {number}; it must lie in [0, 2^48)")
    return number


def dimension(op: str, dim: object, rank: int) -> int:
    number = integer(op, "dim", dim)
    if not -rank <= number < rank:
        raise ValueError(f"{op}: dim {number} is out of range for rank {rank}")
    return number % rank


def reduction(op: str, reduce: str, allowed: tuple[str, ...]) -> str:
    if reduce == "add":
        return "sum"
    if reduce not in allowed:
        raise ValueError(f"{op}: reduce is {reduce!r}; it must be one of {', '.join(allowed)}")
    return reduce


def size_for(op: str, name: str, index: Tensor) -> int:
    """The groups that `index` needs. On a GPU this waits."""
    largest = int(index.max()) if index.numel() else -1
    if not torch.compiler.is_compiling() and largest >= 2**48:
        raise ValueError(f"{op}: {name} holds {largest}; it must be below 2^48")
    return max(largest + 1, 0)
