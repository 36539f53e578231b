"""Replaces the sums by an index on which strew beats Inductor's atomics."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch import fx
from torch._guards import detect_fake_mode
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils.checkpoint import CheckpointPolicy

from strew.torch._inductor import patterns
from strew.torch._inductor.patterns import Access, Mask, aten, value
from strew.torch._report import tallies

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# Fewer elements take less time than a call of one of strew's operators.
_FEWEST = {"cpu": 1 << 14, "cuda": 1 << 20}
# Atomics on such short rows queue for popular ones, and storing the rows first costs little.
_LONGEST_SHORT_ROW = 16


def _size_hint(size: Any) -> float:
    """As it was in the trace. One that the data decide counts as large."""
    hint = size.node.hint if isinstance(size, torch.SymInt) else size
    return hint if isinstance(hint, int) else math.inf


class _Builder:
    """Adds nodes that Inductor can lower as they are, with the values that it needs of them."""

    def __init__(self, graph: fx.Graph) -> None:
        self._graph = graph
        self._made: dict[object, Node] = {}

    def call(self, target: Any, *args: Any, **kwargs: Any) -> Node:
        """Equal calls share a node, so an index is sorted once."""
        key = target, repr((args, kwargs))
        if key not in self._made:
            self._made[key] = self.call_anew(target, *args, **kwargs)
        return self._made[key]

    def call_anew(self, target: Any, *args: Any, **kwargs: Any) -> Node:
        """For a result: two equal ones must not share their memory."""
        node = self._graph.call_function(target, args, kwargs)
        node.meta["val"] = target(*fx.map_arg(args, value), **kwargs)
        return node

    def size(self, x: Node, dim: int) -> int | Node:
        extent = value(x).shape[dim]
        return extent if isinstance(extent, int) else self.call(aten.sym_size.int, x, dim)

    def cast(self, x: Node, dtype: torch.dtype) -> Node:
        return self.call(torch.ops.prims.convert_element_type.default, x, dtype)

    def without_repeats(self, x: Node) -> Node:
        varying = patterns.varying_dims(value(x), value(x).dim())
        for d in reversed(range(value(x).dim())):
            if d not in varying:
                x = self.call(aten.select.int, x, d, 0)
        return x

    def labels(self, access: Access) -> Node:
        if not access.wraps:
            return self.without_repeats(access.labels)
        index = self.call(aten.reshape.default, access.labels, [-1])
        wrapped = self.call(aten.add.Tensor, index, self.size(access.table, access.dim))
        return self.call(aten.where.self, self.call(aten.lt.Scalar, index, 0), wrapped, index)

    def aggregate(self, target: Access, source: Access, weight: Node | None) -> Node:
        """The primitive takes the nodes, then the heads, and then all the rest."""
        size, rows = (self.size(each.table, each.dim) for each in (target, source))
        made = self.call(torch.ops.strew.group.default, self.labels(target), size, False)
        members, labels = (self.call(operator.getitem, made, k) for k in range(2))
        factors = weight and self.without_repeats(weight)
        leading = [target.dim + d for d in range(value(factors).dim() if factors else 1)]
        order = leading + [d for d in range(value(target.table).dim()) if d not in leading]
        shape = [self.size(target.table, d) for d in order]
        heads = shape[1] if len(leading) == 2 else 1
        x = self.call(aten.permute.default, source.table, order)
        dtype = value(target.table).dtype
        x, factors = self.cast(x, dtype), factors and self.cast(factors, dtype)
        made = self.call_anew(
            torch.ops.strew.aggregate.default,
            self.call(aten.reshape.default, x, [rows, heads, -1]),
            factors and self.call(aten.reshape.default, factors, [-1, heads]),
            *("sum", self.labels(source), None, rows, labels, size, members),
        )
        sums = self.call(aten.reshape.default, self.call(operator.getitem, made, 0), shape)
        return self.call(aten.permute.default, sums, [order.index(d) for d in range(len(order))])

    def scatter(self, target: Access, src: Node, mask: Mask | None) -> Node:
        table, dim = target.table, target.dim
        sizes = [self.size(table, d) for d in range(value(table).dim())]
        labels = self.labels(target)
        if mask is not None:
            like = value(labels)
            padding = self.call(aten.full.default, [], -1, dtype=like.dtype, device=like.device)
            # An index that is still negative must not pass for padding.
            shifted = self.call(aten.mul.Tensor, labels, 2)
            labels = self.call(
                aten.where.self, self.call(aten.lt.Scalar, labels, 0), shifted, labels
            )
            choices = (labels, padding) if mask.keeps else (padding, labels)
            flat = self.call(aten.reshape.default, mask.node, [-1])
            labels = self.call(aten.where.self, flat, *choices)
        lying = [-1 if d == dim else 1 for d in range(len(sizes))]
        return self.call_anew(
            torch.ops.strew.scatter.default,
            self.call(aten.reshape.default, src, [*sizes[:dim], -1, *sizes[dim + 1 :]]),
            *("sum", dim, self.call(aten.reshape.default, labels, lying), sizes[dim]),
            *(mask is not None, None),
        )


def _obstacle(target: Access, src: Node, mask: Mask | None) -> str | None:
    """Why Inductor keeps the sum."""
    table, slices = value(target.table), value(src)
    terms, destinations = _size_hint(slices.numel()), _size_hint(table.numel())
    if terms < _FEWEST[table.device.type] or destinations == 0:
        return "a small sum"
    # Inductor may add in place, at no cost for the rest of the table.
    if not patterns.is_zeros(target.table) and terms < destinations:
        return "a sparse update"
    is_short = statically_known_true(math.prod(table.shape[target.dim + 1 :]) <= _LONGEST_SHORT_ROW)
    if is_short or patterns.is_in_memory(src) or _gather_in(target, src, mask):
        return None
    return "Inductor fuses what it sums"


def _gather_in(target: Access, src: Node, mask: Mask | None) -> patterns.WeightedGather | None:
    """The gather that makes the sum's terms, if `aggregate` can do both."""
    is_by_list = mask is None and value(src).dim() == value(target.table).dim()
    return patterns.as_weighted_gather(src, target.dim) if is_by_list else None


def _sums_in(graph: fx.Graph) -> Iterator[tuple[Node, tuple[Access, Node, Mask | None]]]:
    for node in list(graph.nodes):
        if found := patterns.as_sum(node):
            result, slices = value(node), value(found[1])
            if result.device.type in _FEWEST and slices.dtype == result.dtype in _FLOATS:
                yield node, found


def _overwritten(graph: fx.Graph) -> set[Node]:
    """The inputs that the graph updates in place, and all that is computed from them."""
    nodes = {node.args[0] for node in graph.nodes if patterns.is_update(node)}
    for node in graph.nodes:
        if not nodes.isdisjoint(node.all_input_nodes):
            nodes.add(node)
    return nodes


def gather_twice(graph: fx.Graph) -> None:
    """Has a weight's gradient gather its rows again, which the forward pass would have to store."""
    overwritten = _overwritten(graph)
    for _, found in _sums_in(graph):
        gather = None if _obstacle(*found) else _gather_in(*found)
        if gather is None or gather.rows in overwritten:
            continue
        if _size_hint(value(gather.rows).numel()) > _size_hint(value(gather.source.table).numel()):
            gather.rows.meta.setdefault("recompute", CheckpointPolicy.PREFER_RECOMPUTE)


def replace_sums(graph: fx.Graph, device: str) -> None:
    build, needs_strides = _Builder(graph), patterns.reads_by_strides(graph)
    for node, (target, src, mask) in _sums_in(graph):
        if value(node).device.type != device:
            continue
        obstacle = _obstacle(target, src, mask)
        keeps_strides = target.dim == 0 and patterns.is_row_major(value(node))
        if obstacle is None and needs_strides and not keeps_strides:
            obstacle = "as_strided may read it"
        tallies["torch.compile", obstacle] += 1
        if obstacle:
            continue
        with graph.inserting_before(node), detect_fake_mode([value(node)]):  # type: ignore[union-attr]
            if gather := _gather_in(target, src, mask):
                sums = build.aggregate(target, gather.source, gather.weight)
            else:
                sums = build.scatter(target, src, mask)
            if not patterns.is_zeros(target.table):
                sums = build.call(aten.add.Tensor, target.table, sums)
        node.replace_all_uses_with(sums)
        _erase_unused(node)


def _erase_unused(node: Node) -> None:
    """Only what fed this node: other nodes without users may be there for their effects."""
    if node.users or node.op != "call_function" or node.is_impure() or node._erased:
        return
    inputs = node.all_input_nodes
    node.graph.erase_node(node)
    for feeder in inputs:
        _erase_unused(feeder)
