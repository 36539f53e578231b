"""Finds sums by a list, and what feeds them, in a graph that is about to be lowered."""

from itertools import pairwise
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

aten = torch.ops.aten

_VIEWS = (
    *(aten.view.default, aten.reshape.default, aten.expand.default, aten.permute.default),
    *(
        aten.slice.Tensor,
        aten.select.int,
        aten.unsqueeze.default,
        aten.squeeze.dim,
        aten.squeeze.dims,
    ),
)
_PRODUCTS = (aten.mm.default, aten.addmm.default, aten.bmm.default, aten.convolution.default)


def value(node: Node) -> Tensor:
    return node.meta["val"]  # type: ignore[no-any-return]


def is_call(node: object, *targets: object) -> bool:
    return isinstance(node, Node) and node.op == "call_function" and node.target in targets


def is_update(node: Node) -> bool:
    """Whether it writes to its first argument."""
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def is_zeros(node: Any) -> bool:
    return is_call(node, aten.full.default) and node.args[1] == 0


def same_sizes(a: torch.Size, b: torch.Size) -> bool:
    return len(a) == len(b) and all(
        statically_known_true(x == y) for x, y in zip(a, b, strict=True)
    )


def varying_dims(x: Tensor, rank: int) -> list[int]:
    """Those along which it does not repeat, once it is broadcast to `rank`."""
    repeats = (
        statically_known_true(extent == 1) or statically_known_true(stride == 0)
        for extent, stride in zip(x.shape, x.stride(), strict=True)
    )
    return [d for d, repeat in enumerate(repeats, rank - x.dim()) if not repeat]


def is_in_memory(node: Any) -> bool:
    """Whether Inductor stores it whoever reads it, so that it fuses nothing into the reader."""
    while is_call(node, *_VIEWS):
        node = node.args[0]
    return node.op == "placeholder" or is_call(node, *_PRODUCTS)


def reads_by_strides(graph: Graph) -> bool:
    """Whether a result depends on where elements lie in memory."""
    readers = aten.as_strided.default, aten.as_strided_scatter.default
    return any(is_call(node, *readers) for node in graph.nodes)


def is_row_major(x: Tensor) -> bool:
    return all(statically_known_true(a >= b) for a, b in pairwise(x.stride()))


class Access(NamedTuple):
    """Slices of `table` along `dim`, by `labels` that vary along that one dimension at most."""

    table: Node
    dim: int
    labels: Node
    wraps: bool
    """Whether a negative label counts from the end. Such labels have their own shape."""


def _by_subscripts(table: Node, subscripts: list[Node | None]) -> Access | None:
    *skipped, index = subscripts
    if (
        any(skipped)
        or not isinstance(index, Node)
        or value(index).dtype not in (torch.int32, torch.int64)
    ):
        return None
    return Access(table, len(skipped), index, True)


def _by_elements(node: Node, moved: Node) -> Access | None:
    table, dim, index = cast(tuple[Node, int, Node], node.args[:3])
    rank = value(table).dim()
    if rank == 0 or varying_dims(value(index), rank) != [dim % rank]:
        return None
    whole = list(value(table).shape)
    whole[dim] = value(index).shape[dim]
    is_whole = all(same_sizes(value(x).shape, torch.Size(whole)) for x in (index, moved))
    return Access(table, dim % rank, index, False) if is_whole else None


class Mask(NamedTuple):
    """A bool for each entry, which either `keeps` it or drops it."""

    node: Node
    keeps: bool


def _is_by_entry(mask: Node, access: Access) -> bool:
    after = value(access.table).dim() - access.dim - 1
    return same_sizes(value(mask).shape, torch.Size([*value(access.labels).shape, *[1] * after]))


def _fits(src: Node, access: Access) -> bool:
    """Whether it has a whole slice for each entry."""
    table, index, dim = value(access.table), value(access.labels), access.dim
    slices = torch.Size([*table.shape[:dim], *index.shape, *table.shape[dim + 1 :]])
    is_alike = value(src).dtype == table.dtype and value(src).device == index.device == table.device
    return is_alike and same_sizes(value(src).shape, slices)


def as_sum(node: Any) -> tuple[Access, Node, Mask | None] | None:
    """Where the node adds slices to a table, those slices, and any mask on them."""
    if is_call(node, aten.scatter_add.default):
        access = _by_elements(node, node.args[3])
        return access and (access, node.args[3], None)
    if is_call(node, aten._unsafe_masked_index_put_accumulate.default):
        table, mask, subscripts, src = node.args
        access = _by_subscripts(table, subscripts)
        suits = access and _fits(src, access) and _is_by_entry(mask, access)
        return (access, src, Mask(mask, True)) if access and suits else None
    puts = aten.index_put.default, aten._unsafe_index_put.default
    if not is_call(node, *puts) or node.args[3:] != (True,):
        return None
    access, src = _by_subscripts(*node.args[:2]), node.args[2]
    if access is None or not _fits(src, access):
        return None
    if is_call(src, aten.where.self) and is_zeros(src.args[1]):  # An embedding's padding.
        mask, _, kept = src.args
        if _is_by_entry(mask, access) and _fits(kept, access):
            return access, kept, Mask(mask, False)
    return access, src, None


def as_gather(node: Any, dim: int) -> Access | None:
    """Where the node reads slices along `dim` by a list."""
    access = None
    if is_call(node, aten.gather.default):
        access = _by_elements(node, node)
    elif is_call(node, aten.index.Tensor, aten._unsafe_index.Tensor):
        access = _by_subscripts(*node.args)
    if access is None or access.dim != dim or value(access.table).dim() != value(node).dim():
        return None
    return access if value(access.labels).device == value(node).device else None


class WeightedGather(NamedTuple):
    rows: Node
    source: Access
    weight: Node | None
    """A factor for each entry, or for each entry and head."""


def as_weighted_gather(node: Any, dim: int) -> WeightedGather | None:
    if access := as_gather(node, dim):
        return WeightedGather(node, access, None)
    if not is_call(node, aten.mul.Tensor) or not all(isinstance(x, Node) for x in node.args):
        return None
    product = value(node)
    for rows, weight in (node.args, node.args[::-1]):
        access = as_gather(rows, dim)
        if access is None or not same_sizes(value(rows).shape, product.shape):
            continue
        factor = weight.meta.get("val")
        varying = varying_dims(factor, product.dim()) if isinstance(factor, Tensor) else None
        # A weight for each element is as large as the product, and may not be in memory.
        by_head = varying == [dim, dim + 1] and dim + 2 < product.dim()
        if (varying == [dim] or by_head) and value(rows).is_floating_point():
            return WeightedGather(rows, access, weight)
    return None
