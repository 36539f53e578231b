"""The custom operators under `torch.ops.strew`, which are private. Their kernels are bridge/graph.

A `table` has an element for each of `size` groups along `dim`. `labels` says which group each
element of `src` has: it has the rank of `src`, and broadcasts to it in all dimensions but `dim`.
`members` is the sorted form of labels that are a list; both then come from `group`.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from strew.torch import _bridge

ops = torch.ops.strew

_GROUPS = "int dim, Tensor labels, SymInt size, bool skip_padding, Tensor? members"
_SORTED = "int dim, Tensor labels, SymInt size, Tensor members"
# Edge e leads from row `rows[e]` to group `labels[e]`. If `row_members` is given, it is `rows`
# sorted, and both skip the same edges. `x` is [rows, heads, width], and a weight [edges, heads].
_EDGES = "Tensor rows, Tensor? row_members, Tensor labels, SymInt size, Tensor members"

Fake = Callable[..., Any]

_declared: list[tuple[str, Fake]] = []


def _declare(schema: str) -> Callable[[Fake], Fake]:
    """Declares the operator whose results the decorated function shapes, and whose name it has."""

    def declare(fake: Fake) -> Fake:
        _declared.append((schema, fake))
        return fake

    return declare


def define(library: torch.library.Library) -> None:
    """Tracing needs no more than this. The first call on real tensors builds the kernels."""
    for schema, fake in _declared:
        name = fake.__name__
        library.define(name + schema, tags=[torch.Tag.pt2_compliant_tag])
        for device in ("CPU", "CUDA", "PrivateUse1"):
            library.impl(name, functools.partial(_load_and_call, name), device)
        torch.library.register_fake(f"strew::{name}", fake, lib=library)


def _load_and_call(name: str, *arguments: object) -> object:
    _bridge.install("graph")
    return getattr(ops, name).default(*arguments)


def _resized(x: Tensor, dim: int, size: int) -> Tensor:
    return x.new_empty([*x.shape[:dim], size, *x.shape[dim + 1 :]])


def _grouping_of(x: Tensor, entries: int) -> tuple[Tensor, Tensor]:
    return x.new_empty(entries, dtype=torch.int64), x.new_empty(entries, dtype=torch.int32)


@_declare("(Tensor index, SymInt size, bool skip_padding) -> (Tensor, Tensor)")
def group(index: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    """The members and the labels of a list. An entry with no group is labelled -1."""
    return _grouping_of(index, index.numel())


@_declare("(Tensor offsets, SymInt entries) -> (Tensor, Tensor)")
def group_offsets(offsets: Tensor, entries: int) -> tuple[Tensor, Tensor]:
    return _grouping_of(offsets, entries)


@_declare(f"(Tensor table, {_GROUPS}) -> Tensor")
def gather(table: Tensor, dim: int, labels: Tensor, *_: object) -> Tensor:
    return _resized(table, dim, labels.shape[dim])


@_declare(f"(Tensor src, str reduce, {_GROUPS}) -> Tensor")
def scatter(src: Tensor, reduce: str, dim: int, labels: Tensor, size: int, *_: object) -> Tensor:
    """An empty group gives 1 for "mul", and otherwise 0. "set" is for labels that never repeat."""
    return _resized(src, dim, size)


@_declare(f"(Tensor(a!) table, Tensor src, str reduce, {_GROUPS}) -> ()")
def scatter_into(*_: object) -> None:
    """The table's values join the reduction. It has no gradient."""


@_declare(f"(Tensor src, str reduce, {_SORTED}) -> (Tensor, Tensor)")
def scatter_winners(
    src: Tensor, reduce: str, dim: int, labels: Tensor, size: int, members: Tensor
) -> tuple[Tensor, Tensor]:
    """Each "min" or "max" and its first position, or 0 and the number of entries."""
    table = _resized(src, dim, size)
    return table, torch.empty_like(table, dtype=torch.int64)


@_declare(f"(Tensor x, Tensor? weight, str reduce, {_EDGES}) -> (Tensor, Tensor)")
def aggregate(
    x: Tensor,
    weight: Tensor | None,
    reduce: str,
    rows: Tensor,
    row_members: Tensor | None,
    labels: Tensor,
    size: int,
    members: Tensor,
) -> tuple[Tensor, Tensor]:
    """The table, and for "min" and "max" the winning edges as `scatter_winners` gives them."""
    table = _resized(x, 0, size)
    return table, x.new_empty(table.shape if reduce in ("min", "max") else 0, dtype=torch.int64)


@_declare(f"(Tensor table, Tensor x, {_EDGES}) -> Tensor")
def dot(table: Tensor, x: Tensor, rows: Tensor, *_: object) -> Tensor:
    """For each edge and head, the dot product of the features at its two ends."""
    return x.new_empty(rows.numel(), x.shape[1])


@_declare(f"(Tensor x, str kind, {_SORTED}) -> Tensor")
def group_softmax(x: Tensor, *_: object) -> Tensor:
    """The kind is "plain", "safe" or "log"."""
    return x.new_empty(x.shape)


@_declare(f"(Tensor grad, Tensor y, str kind, {_SORTED}) -> Tensor")
def group_softmax_backward(grad: Tensor, y: Tensor, *_: object) -> Tensor:
    return y.new_empty(y.shape)


@_declare("(Tensor x, int dim, bool safe) -> Tensor")
def softmax(x: Tensor, *_: object) -> Tensor:
    return x.new_empty(x.shape)


@_declare(
    "(Tensor x, Tensor? weights, SymInt length, ScalarType dtype, bool skip_padding) -> Tensor"
)
def bincount(
    x: Tensor, weights: Tensor | None, length: int, dtype: torch.dtype, skip_padding: bool
) -> Tensor:
    return x.new_empty(length, dtype=dtype)
