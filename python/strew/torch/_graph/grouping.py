"""An index that is sorted once, and the fused step of a graph network."""

from typing import Any, cast

import torch
from torch import Tensor

from strew.torch._graph.arguments import check_tensors, integer, optional_integer, size_for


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
        check_tensors("Grouping", index=index)
        if size is None:
            size = size_for("Grouping", "index", index)
        self._size, self._skips = integer("Grouping", "size", size), bool(skip_padding)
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
        labels, members = torch.ops.strew.make_grouping(self._labels, self._size, self._skips)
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


def parts_of(op: str, name: str, index: object) -> tuple[Tensor, Tensor | None, int | None]:
    """A grouping's labels, members and size, or a plain index and no more."""
    if isinstance(index, Grouping):
        return *index._sorted(), index.size
    check_tensors(op, **{name: index})
    return cast(Tensor, index), None, None


def aggregate(
    x: Tensor,
    source: Tensor | Grouping,
    grouping: Tensor | Grouping,
    weight: Tensor | None = None,
    reduce: str = "sum",
    *,
    dim: int = 0,
    dim_size: int | None = None,
) -> Tensor:
    """Reduces `weight[e] * x[source[e]]` into the group of each edge e, in one kernel.

    Neither pass makes a tensor of edges by features, and a sum has the same bits on every run.
    `reduce` is "sum", "mean", "min" or "max", and an empty group gives 0. The nodes lie along `dim`
    of `x`. `weight` is [edges] or [edges, 1], or [edges, heads] if heads follow the nodes.

    A plain index as `grouping` is sorted in the call, into `dim_size` groups. The backward pass
    sorts `source`, unless that is a `Grouping` too and `grouping` skips no padding.

    >>> x = torch.tensor([[1.0, 2.0], [10.0, 20.0]])
    >>> source, target = torch.tensor([0, 1, 1]), torch.tensor([1, 1, 0])
    >>> aggregate(x, source, Grouping(target, 2), torch.tensor([1.0, 2.0, 3.0]))
    tensor([[30., 60.],
            [21., 42.]])
    """
    check_tensors("aggregate", x=x, weight=weight)
    rows, row_members, row_count = parts_of("aggregate", "source", source)
    if isinstance(grouping, Grouping) and grouping._skips:
        row_members = None  # The skipped edges must be sorted out of the backward pass too.
    edges = rows, row_members, row_count, *parts_of("aggregate", "grouping", grouping)
    if dim_size is None and isinstance(grouping, Tensor):
        dim_size = size_for("aggregate", "grouping", grouping)
    sizes = integer("aggregate", "dim", dim), optional_integer("aggregate", "dim_size", dim_size)
    return cast(Tensor, torch.ops.strew.aggregate_edges(x, *edges, weight, str(reduce), *sizes))
