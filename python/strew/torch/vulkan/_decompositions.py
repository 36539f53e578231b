"""The long tail of operators, in terms of those that "vk" has kernels for.

Most take PyTorch's own decompositions. It has none for the rest.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table

from strew.torch.vulkan import _layers, _order
from strew.torch.vulkan._out import with_out

# Each overload of these that has a decomposition takes it.
_DECOMPOSED = """
    _prelu_kernel_backward _weight_norm_interface batch_norm_backward
    binary_cross_entropy_backward col2im eye glu_backward im2col multi_margin_loss
    multilabel_margin_loss_forward narrow_copy special_entr trace tril_indices triu_indices
    unfold_backward
"""
_CPU = torch.DispatchKey.CPU


def register() -> torch.library.Library:
    """The kernels last as long as the result does."""
    library = torch.library.Library("aten", "IMPL")
    kernels: dict[str, Callable[..., Any]] = {}
    for name in _DECOMPOSED.split():
        packet = getattr(torch.ops.aten, name)
        for overload in (getattr(packet, each) for each in packet.overloads()):
            if overload in decomposition_table and overload.has_kernel_for_dispatch_key(_CPU):
                kernels[overload.name().removeprefix("aten::")] = decomposition_table[overload]
    for schema, kernel in (kernels | _order.KERNELS | _layers.KERNELS | _OWN).items():
        library.impl(schema, kernel, "PrivateUse1")
    for schema in _layers.DIFFERENTIATED:
        library.impl(schema, _layers.KERNELS[schema], "AutogradPrivateUse1")
    return library


def _decomposed(name: str) -> Callable[..., Tensor]:
    return decomposition_table[getattr(torch.ops.aten, name).default]


def _check_one_dtype(a: Tensor, b: Tensor) -> None:
    torch._check(a.dtype == b.dtype, lambda: f"Found dtype {b.dtype} but expected {a.dtype}")


def _binary_cross_entropy(x: Tensor, target: Tensor, *options: object) -> Tensor:
    for name, chances in (("input", x), ("target", target)):
        is_valid = chances.clamp(0, 1).eq(chances).all()
        torch._assert_async(is_valid, f"all elements of {name} should be between 0 and 1")
    _check_one_dtype(x, target)
    return _decomposed("binary_cross_entropy")(x, target.reshape_as(x), *options)


def _nonzero_static(x: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    torch._check(size >= 0, lambda: "nonzero_static: 'size' must be an non-negative integer")
    found = x.nonzero()[:size]
    return torch.constant_pad_nd(found, (0, 0, 0, size - len(found)), fill_value).contiguous()


def _channel_shuffle(x: Tensor, groups: int) -> Tensor:
    return torch.empty_like(x).copy_(_decomposed("channel_shuffle")(x, groups))


def _cross(a: Tensor, b: Tensor, *, dim: int = -1) -> Tensor:
    _check_one_dtype(a, b)
    return _decomposed("linalg_cross")(a, b, dim)


def _logspace(start: complex, end: complex, steps: int, base: float = 10, *, out: Tensor) -> Tensor:
    if not (out.is_floating_point() or out.is_complex()):
        start, end = int(start.real), int(end.real)
    wide = torch.promote_types(out.dtype, torch.float32)
    exponents = torch.linspace(start, end, steps, dtype=wide, device=out.device)
    if out.numel() != steps:
        out.resize_(steps)
    return out.copy_((base**exponents).view(out.shape))


def _unpool(name: str) -> Callable[..., Tensor]:
    def unpool(x: Tensor, positions: Tensor, size: list[int], *window: list[int]) -> Tensor:
        inside = positions.clamp(0, math.prod(size) - 1)
        torch._assert_async(inside.eq(positions).all(), "Found an invalid max index")
        return _decomposed(name)(x, inside, size, *window)

    return unpool


def _renormalise_rows(table: Tensor, index: Tensor, most: float, order: float) -> Tensor:
    rows = index.flatten()
    taken = table[rows]
    norms = torch.linalg.vector_norm(taken, order, 1, keepdim=True)
    scaled = taken * (most / (norms + 1e-7)).where(norms > most, 1)
    return table.index_put_((rows,), scaled.to(table.dtype))  # Autocast widens the norms.


def _rrelu(
    x: Tensor,
    noise: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    trains: bool = False,
    generator: torch.Generator | None = None,
) -> Tensor:
    if not trains:
        return torch.nn.functional.leaky_relu(x, (lower + upper) / 2)
    return x * noise.uniform_(lower, upper, generator=generator).masked_fill_(x > 0, 1)


def _batch_norm(*arguments: object) -> object:
    """With running statistics or without."""
    missing = (None, None) if len(arguments) == 6 else ()
    return torch.ops.aten.native_batch_norm(*arguments[:3], *missing, *arguments[3:])


def _batch_norm_with_update(x: Tensor, *arguments: object) -> tuple[Tensor, ...]:
    results = torch.ops.aten.native_batch_norm(x, *arguments[:4], True, *arguments[4:])
    return *results, x.new_empty(0, dtype=torch.uint8)


_batch_norm_into = with_out(("out", "save_mean", "save_invstd"), _batch_norm)
_OWN: dict[str, Callable[..., Any]] = {
    "binary_cross_entropy": _binary_cross_entropy,
    "binary_cross_entropy.out": with_out(("out",), _binary_cross_entropy),
    "embedding_renorm_": _renormalise_rows,
    "native_batch_norm.out": _batch_norm_into,
    "_native_batch_norm_legit": _batch_norm,
    "_native_batch_norm_legit.out": _batch_norm_into,
    "_native_batch_norm_legit.no_stats": _batch_norm,
    "_native_batch_norm_legit.no_stats_out": _batch_norm_into,
    "nonzero_static": _nonzero_static,
    "nonzero_static.out": with_out(("out",), _nonzero_static),
    "rrelu_with_noise": _rrelu,
    "rrelu_with_noise_": lambda x, *others: x.copy_(_rrelu(x, *others)),
    "_batch_norm_with_update": _batch_norm_with_update,
    "channel_shuffle": _channel_shuffle,
    "linalg_cross": _cross,
    "linalg_cross.out": with_out(("out",), _cross),
    "logspace.out": _logspace,
    "max_unpool2d": _unpool("max_unpool2d"),
    "max_unpool3d": _unpool("max_unpool3d"),
}
