"""An index that is sorted once, and the fused step of a graph network."""

import math
from typing import Any, cast

import torch
from torch import Tensor

from strew.torch._graph import arguments
from strew.torch._graph.bad_index import Indexing
from strew.torch._graph.operators import ops


class Grouping:
    """The list `index`, sorted into `size` groups. Sort once, and reduce many times.

    It is for `aggregate`, and stands in for the index of `scatter` and its kin. It takes 12 bytes
    an entry, and later changes to `index` do not reach it. Without a `size` it has
    `index.max() + 1` groups, for which a GPU must wait. With `skip_padding`, -1 joins no group.

    >>> by_colour = Grouping(torch.tensor([1, 0, 1]), 2)
    >>> scatter_sum(torch.tensor([1.0, 2.0, 4.0]), by_colour)
    tensor([2., 5.])
    """

    def __init__(
        self, index: Tensor, size: int | None = None, *, skip_padding: bool = False
    ) -> None:
        arguments.check_index("Grouping", "index", index)
        arguments.check_list("Grouping", "index", index)
        self._size = (
            arguments.size_for("Grouping", "index", index)
            if size is None
            else arguments.count("Grouping", "size", size)
        )
        self._skips = bool(skip_padding)
        self._labels = index
        self._members: Tensor | None
        self._labels, self._members = self._sort()

    @property
    def size(self) -> int:
        """The number of groups."""
        return self._size

    @property
    def entries(self) -> int:
        """The length of the index."""
        return self._labels.numel()

    @property
    def device(self) -> torch.device:
        return self._labels.device

    def to(self, device: torch.device | str) -> "Grouping":
        """The same groups on `device`. Each kind of device sorts them in its own way."""
        labels = self._labels.to(device)
        if labels is not self._labels:
            return Grouping(labels, self._size, skip_padding=self._skips)
        self._sorted()
        return self

    def _sort(self) -> tuple[Tensor, Tensor]:
        with Indexing("Grouping", "index", self._labels, self._size, self._skips):
            members, labels = ops.group.default(self._labels, self._size, self._skips)
        return labels, members

    def _sorted(self) -> tuple[Tensor, Tensor]:
        """The labels and the members. A loaded grouping keeps them from its first real run."""
        if self._members is not None:
            return self._labels, self._members
        if torch.compiler.is_compiling():
            return self._sort()
        with torch.inference_mode(False):  # Or no later backward pass could save them.
            labels, members = self._sort()
        if type(members) is not Tensor or torch._C._are_functorch_transforms_active():
            return labels, members
        if members.is_cuda and torch.cuda.is_current_stream_capturing():
            self._captured = self._labels  # Each replay reads it.
            return labels, members
        if members.is_cuda:  # Later calls may be on any stream.
            torch.cuda.current_stream(members.device).synchronize()
        self._labels, self._members = labels, members
        return labels, members

    # What is stored is the index, and never its sorted form.
    def __getstate__(self) -> dict[str, Any]:
        return {"index": self._labels, "size": self._size, "skip_padding": self._skips}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # In PyTorch's older format, a tensor is filled only after all the objects are made.
        self._labels, self._size, self._skips = state["index"], state["size"], state["skip_padding"]
        self._members = None

    def __repr__(self) -> str:
        return f"Grouping({self.entries} entries in {self.size} groups, on {self.device})"


def aggregate(
    x: Tensor,
    source: Tensor | Grouping,
    grouping: Grouping,
    weight: Tensor | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces `weight[e] * x[source[e]]` into the group of each edge e, in one kernel.

    Neither pass makes a tensor of edges by features, and a sum has the same bits on every run.
    `reduce` is "sum", "mean", "min" or "max", and an empty group gives 0. `weight` has an element
    for each edge, or is [edges, heads] for an `x` of [nodes, heads, ...]. The backward pass sorts
    `source`, unless that is a `Grouping` too and `grouping` skips no padding.

    >>> x = torch.tensor([[1.0, 2.0], [10.0, 20.0]])
    >>> source, target = torch.tensor([0, 1, 1]), torch.tensor([1, 1, 0])
    >>> aggregate(x, source, Grouping(target, 2), torch.tensor([1.0, 2.0, 3.0]))
    tensor([[30., 60.],
            [21., 42.]])
    """
    reduce = arguments.reduction("aggregate", reduce, ("sum", "mean", "min", "max"))
    arguments.check_tensor("aggregate", "x", x)
    arguments.check_reducible("aggregate", "x", x, reduce)
    if x.dim() == 0:
        raise ValueError("aggregate: x has rank 0; it must have a row for each node")
    if not isinstance(grouping, Grouping):
        raise TypeError(
            f"aggregate: grouping is a {type(grouping).__name__}; it must be a Grouping"
        )
    arguments.check_device("aggregate", "grouping", grouping._labels, "x", x)
    rows, row_members = _rows_of(source, grouping, x)

    heads, width = 1, math.prod(x.shape[1:])
    if weight is not None:
        _check_weight(weight, grouping.entries, x)
        if weight.dim() == 2:
            heads, width = x.shape[1], math.prod(x.shape[2:])
        dtype = torch.promote_types(x.dtype, weight.dtype)
        x, weight = x.to(dtype), weight.to(dtype).reshape(grouping.entries, heads)
    by_head = x.reshape(x.shape[0], heads, width)
    labels, members = grouping._sorted()
    edges = rows, row_members, labels, grouping.size, members
    with Indexing("aggregate", "source", rows, x.shape[0], labels=labels):
        table = ops.aggregate.default(by_head, weight, reduce, *edges)[0]
    return cast(Tensor, table.view([grouping.size, *x.shape[1:]]))


def _rows_of(
    source: Tensor | Grouping, grouping: Grouping, x: Tensor
) -> tuple[Tensor, Tensor | None]:
    """Each edge's row of `x`, and their sorted form if the backward pass can use it."""
    if isinstance(source, Grouping):
        if arguments.differ(source.size, x.shape[0]):
            raise ValueError(
                f"aggregate: source has {source.size} groups; "
                f"it must have one for each of the {x.shape[0]} rows of x"
            )
        # The edges that `grouping` skips must be sorted out of the backward pass too.
        rows, members = (source._labels, None) if grouping._skips else source._sorted()
    else:
        arguments.check_index("aggregate", "source", source)
        rows, members = source, None
    arguments.check_device("aggregate", "source", rows, "x", x)
    if rows.dim() != 1 or arguments.differ(rows.shape[0], grouping.entries):
        raise ValueError(
            f"aggregate: source is {list(rows.shape)}; "
            f"it must list the grouping's {grouping.entries} edges"
        )
    return rows, members


def _check_weight(weight: Tensor, edges: int, x: Tensor) -> None:
    arguments.check_tensor("aggregate", "weight", weight)
    arguments.check_device("aggregate", "weight", weight, "x", x)
    if x.is_complex() or weight.is_complex():
        raise TypeError(
            f"aggregate: x is {x.dtype} and weight is {weight.dtype}; both must be real"
        )
    wanted = (edges, *x.shape[1:2])[: weight.dim()]
    if not 0 < weight.dim() == len(wanted) or any(map(arguments.differ, weight.shape, wanted)):
        raise ValueError(
            f"aggregate: weight is {list(weight.shape)} and x is {list(x.shape)}; weight must be "
            f"[{edges}], one for each edge, or [{edges}, heads] for an x of [nodes, heads, ...]"
        )
