"""Joins the operators to autograd."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.autograd import forward_ad

from strew.torch._graph.groups import Groups
from strew.torch._graph.operators import ops

Gradients = tuple[Tensor | None, ...]


def differentiate(
    name: str,
    keep: Callable[..., tuple[Any, ...]] | None = None,
    formula: Callable[..., Gradients] | None = None,
) -> Callable[..., Any]:
    """The operator's kernel for autograd.

    `formula(needed, grad, *keep(result, *inputs))` gives the gradients of the first inputs.
    `needed` says which are wanted, and `grad` is that of the first result. Without a formula, an
    input that needs a gradient is an error.

    `torch.library.register_autograd` would drop a forward-mode tangent without a word.
    """
    op = getattr(ops, name).default

    def compute(*inputs: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return op(*inputs)

    def forward(ctx: Any, *inputs: Any) -> Any:
        if keep is None:
            raise RuntimeError(f"strew::{name} has no gradient, but an input needs one")
        result = compute(*inputs)
        kept = keep(result, *inputs)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in kept))
        ctx.constants = [None if isinstance(x, Tensor) else x for x in kept]
        return result

    def backward(ctx: Any, grad: Tensor | None, *_: Tensor | None) -> Gradients:
        kept = (
            c if t is None else t for t, c in zip(ctx.saved_tensors, ctx.constants, strict=True)
        )
        first = formula(ctx.needs_input_grad, grad, *kept) if formula and grad is not None else ()
        return (*first, *[None] * (len(ctx.needs_input_grad) - len(first)))

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(f"strew_{name}", (torch.autograd.Function,), methods)

    def kernel(*inputs: Any) -> Any:
        values = [x for x in inputs[:2] if isinstance(x, Tensor)]  # Later tensors are indices.
        if any(forward_ad.unpack_dual(x).tangent is not None for x in values):
            raise NotImplementedError("strew's graph operators have no forward-mode AD")
        if torch.is_grad_enabled() and any(x.requires_grad for x in values):
            return function.apply(*inputs)
        return compute(*inputs)

    return kernel


class _AddInto(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, src: Tensor, *groups: Any) -> Tensor:
        ops.scatter_into.default(table, src, "sum", *groups)
        ctx.mark_dirty(table)
        ctx.dim, labels, ctx.size, ctx.skip_padding, members = groups
        ctx.save_for_backward(labels, members)
        return table

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        labels, members = ctx.saved_tensors
        groups = Groups(ctx.dim, labels, ctx.size, ctx.skip_padding, members)
        return grad, groups.spread(grad) if ctx.needs_input_grad[1] else None, *[None] * len(groups)


def add_into(table: Tensor, src: Tensor, groups: Groups) -> Tensor:
    """Sums `src` into `table` in place, with gradients for both."""
    base = table if table._base is None else table._base
    if base.is_leaf and base.requires_grad:  # Autograd would object only after the write.
        raise ValueError("out is a leaf that requires grad, or a view of one; pass out.clone()")
    return cast(Tensor, _AddInto.apply(table, src, *groups))
