"""The operators' gradients. Each is written in operators that have one, so any order works."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from strew.torch._graph.autograd import Gradients, differentiate
from strew.torch._graph.groups import Groups
from strew.torch._graph.operators import ops


def kernels() -> dict[str, Callable[..., Any]]:
    """By operator, for autograd."""
    rules: dict[str, tuple[Callable[..., Any], ...]] = {
        "scatter_into": (),
        "gather": (lambda result, table, *groups: groups, _gather),
        "scatter": (_keep_for_scatter, _scatter),
        "scatter_winners": (
            lambda result, src, _, dim, *__: (result[1], dim, src.shape[dim]),
            _scatter_winners,
        ),
        "aggregate": (_keep_for_aggregate, _aggregate),
        "dot": (lambda result, *inputs: inputs, _dot),
        "group_softmax": (lambda y, x, *rest: (y, *rest), _group_softmax),
        "group_softmax_backward": (lambda result, *inputs: inputs, _group_softmax_backward),
        "softmax": (lambda y, x, dim, safe: (y, dim), _softmax),
        "bincount": (lambda result, x, weights, length, _, skip: (x, length, skip), _bincount),
    }
    return {name: differentiate(name, *rule) for name, rule in rules.items()}


def _gather(_: object, grad: Tensor, *groups: Any) -> Gradients:
    return (Groups(*groups).reduce(grad),)


def _keep_for_scatter(result: Tensor, src: Tensor, reduce: str, *groups: Any) -> tuple[Any, ...]:
    return (None if reduce in ("set", "sum", "mean") else src, reduce, *groups)


def _scatter(needed: object, grad: Tensor, src: Tensor, reduce: str, *arguments: Any) -> Gradients:
    groups = Groups(*arguments)
    if reduce in ("min", "max"):
        winners = groups.winners(src.detach(), reduce)[1]
        return _scatter_winners(needed, grad, winners, groups.dim, groups.entries())
    if reduce == "mul":
        return (groups.spread(grad) * _products_of_others(src, groups).conj(),)
    return (groups.spread(groups.average(grad) if reduce == "mean" else grad),)


def _products_of_others(src: Tensor, groups: Groups) -> Tensor:
    """Nothing is divided by zero. One other zero is multiplied in, since it has a gradient too."""
    wide = groups.widened(src, 1)
    is_zero = wide == 0
    factors, zeros = wide.masked_fill(is_zero, 1), wide.masked_fill(~is_zero, 0)
    other_zeros = groups.total(is_zero.long()) - is_zero.long()
    other_zero = (groups.total(zeros) - zeros).masked_fill(other_zeros == 0, 1)
    quotients = groups.spread(groups.reduce(factors, "mul")) / factors
    vanishes = other_zeros > quotients.isfinite().long()  # An overflow must not meet that zero.
    return (quotients.masked_fill(vanishes, 0) * other_zero).to(src.dtype)


def _of_winners(winners: Tensor, dim: int, entries: int) -> Groups:
    """Each element of a table, labelled with the entry that it came from."""
    return Groups(dim, winners.masked_fill(winners == entries, -1), entries, skip_padding=True)


def _scatter_winners(_: object, grad: Tensor, winners: Tensor, dim: int, entries: int) -> Gradients:
    return (_of_winners(winners, dim, entries).reduce(grad, "set"),)


class _Edges(NamedTuple):
    """The last arguments of the operators `aggregate` and `dot`."""

    rows: Tensor
    row_members: Tensor | None
    labels: Tensor
    size: int
    members: Tensor

    def sum(self, x: Tensor, weight: Tensor | None) -> Tensor:
        return cast(Tensor, ops.aggregate.default(x, weight, "sum", *self)[0])

    def reversed(self, row_count: int) -> "_Edges":
        rows, row_members = self.rows, self.row_members
        if row_members is None:
            row_members, rows = ops.group.default(
                rows.masked_fill(self.labels < 0, -1), row_count, True
            )
        return _Edges(self.labels, self.members, rows, row_count, row_members)


def _keep_for_aggregate(
    result: tuple[Tensor, Tensor], x: Tensor, weight: Tensor | None, *rest: Any
) -> tuple[Any, ...]:
    learns_weight = weight is not None and weight.requires_grad
    return (result[1], x.shape[0], x if learns_weight else None, weight, *rest)


def _aggregate(
    needed: tuple[bool, ...],
    grad: Tensor,
    winners: Tensor,
    row_count: int,
    x: Tensor,
    weight: Tensor | None,
    reduce: str,
    *arguments: Any,
) -> Gradients:
    edges = _Edges(*arguments)
    if reduce in ("min", "max"):
        return _aggregate_winners(needed, grad, winners, row_count, x, weight, edges.rows)
    if reduce == "mean":
        grad = Groups(0, edges.labels.view(-1, 1, 1), edges.size, True, edges.members).average(grad)
    return (
        edges.reversed(row_count).sum(grad, weight) if needed[0] else None,
        ops.dot.default(grad, x, *edges) if needed[1] else None,
    )


def _aggregate_winners(
    needed: tuple[bool, ...],
    grad: Tensor,
    winners: Tensor,
    row_count: int,
    x: Tensor,
    weight: Tensor | None,
    rows: Tensor,
) -> Gradients:
    """Each element of the result came along one edge, so no tensor here outgrows the result."""
    size, heads, width = grad.shape

    def by_head(table: Tensor) -> Tensor:
        return table.transpose(1, 2).reshape(size * width, heads)

    def by_group(table: Tensor) -> Tensor:
        return table.view(size, width, heads).transpose(1, 2)

    edges = _of_winners(by_head(winners), 0, rows.numel())
    origins = edges.spread(rows.unsqueeze(1).expand(-1, heads)).masked_fill(edges.labels < 0, -1)
    sources = Groups(0, by_group(origins), row_count, skip_padding=True)
    weighted = grad if weight is None else grad * by_group(edges.spread(weight))
    return (
        sources.reduce(weighted) if needed[0] else None,
        edges.reduce(by_head(grad * sources.spread(x))) if needed[1] else None,
    )


def _dot(
    needed: tuple[bool, ...], grad: Tensor, table: Tensor, x: Tensor, *arguments: Any
) -> Gradients:
    edges = _Edges(*arguments)
    return (
        edges.sum(x, grad) if needed[0] else None,
        edges.reversed(x.shape[0]).sum(table, grad) if needed[1] else None,
    )


def _group_softmax(_: object, grad: Tensor, y: Tensor, *rest: Any) -> Gradients:
    return (ops.group_softmax_backward.default(grad, y, *rest),)


def _group_softmax_backward(
    _: object,
    outer: Tensor,
    grad: Tensor,
    y: Tensor,
    kind: str,
    dim: int,
    labels: Tensor,
    size: int,
    members: Tensor,
) -> Gradients:
    labels = labels.view([-1 if d == dim else 1 for d in range(y.dim())])
    total = Groups(dim, labels, size, True, members).total
    outer = outer.masked_fill(labels < 0, 0)
    if kind == "log":  # The result was grad - exp(y) * total(grad).
        scaled = outer * y.exp()
        return outer - total(scaled), -scaled * total(grad)
    # The result was y * (grad - total(grad * y)).
    of_outer = total(outer * y)
    return y * (outer - of_outer), outer * (grad - total(grad * y)) - grad * of_outer


def _softmax(_: object, grad: Tensor, y: Tensor, dim: int) -> Gradients:
    return (torch.ops.aten._softmax_backward_data.default(grad, y, dim, y.dtype),)


def _bincount(_: object, grad: Tensor, x: Tensor, length: int, skip_padding: bool) -> Gradients:
    return None, Groups(0, x.long(), length, skip_padding).spread(grad)
