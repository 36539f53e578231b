"""The groups that an index puts a tensor's elements in, and what the operators do with them."""

import math
from typing import NamedTuple, cast

import torch
from torch import Tensor

from strew.torch._graph.arguments import is_known
from strew.torch._graph.operators import ops


def wide_dtype(x: Tensor) -> torch.dtype:
    """What to compute in: at least float32."""
    return torch.promote_types(x.dtype, torch.float32)


class Groups(NamedTuple):
    """The last arguments of the operators `gather` and `scatter`, which operators.py describes."""

    dim: int
    labels: Tensor
    size: int
    skip_padding: bool = False
    members: Tensor | None = None

    def entries(self) -> int:
        return self.labels.shape[self.dim]

    def widened(self, src: Tensor, padding: float) -> Tensor:
        """`src` in its wide dtype, with `padding` where an element has no group."""
        wide = src.to(wide_dtype(src))
        return wide.masked_fill(self.labels < 0, padding) if self.skip_padding else wide

    def reduce(self, src: Tensor, reduce: str = "sum") -> Tensor:
        return cast(Tensor, ops.scatter.default(src, reduce, *self))

    def spread(self, table: Tensor) -> Tensor:
        """Each element's value in its group, or 0 if it has none."""
        return cast(Tensor, ops.gather.default(table, *self))

    def total(self, src: Tensor) -> Tensor:
        """The sum of each element's group."""
        return self.spread(self.reduce(src))

    def counts(self) -> Tensor:
        """How many elements each group has, in a shape that broadcasts to a table's."""
        return self.reduce(self.labels.new_ones((), dtype=torch.int64).expand(self.labels.shape))

    def average(self, sums: Tensor) -> Tensor:
        counts = self.counts().clamp(min=1)
        if not (sums.is_floating_point() or sums.is_complex()):
            return (sums // counts).to(sums.dtype)
        # A count may not fit in a 16-bit float.
        return (sums / counts.to(wide_dtype(sums))).to(sums.dtype)

    def winners(self, src: Tensor, reduce: str) -> tuple[Tensor, Tensor]:
        """Each "min" or "max" and its first position, or 0 and `entries` if there is none."""
        lanes = _Lanes(self)
        table, winners = ops.scatter_winners.default(lanes.join(src), reduce, *lanes.sort())
        if lanes.dims:
            winners = torch.where(
                winners < lanes.count * self.entries(),
                winners % max(self.entries(), 1),
                self.entries(),
            )
        return lanes.split(table, self.size), lanes.split(winners, self.size)

    def softmax(self, src: Tensor, kind: str) -> Tensor:
        lanes = _Lanes(self)
        return lanes.split(
            ops.group_softmax.default(lanes.join(src), kind, *lanes.sort()), self.entries()
        )


class _Lanes:
    """Only a list can be sorted. So lanes that have labels of their own are joined end to end."""

    def __init__(self, groups: Groups) -> None:
        shape = groups.labels.shape
        self.groups = groups
        self.dims = [
            d for d in range(len(shape)) if d != groups.dim and not is_known(shape[d] == 1)
        ]
        self.shape = [shape[d] for d in self.dims]
        self.count = math.prod(self.shape)

    def join(self, x: Tensor) -> Tensor:
        if not self.dims:
            return x
        moved = [*self.dims, self.groups.dim]
        return x.movedim(moved, list(range(len(moved)))).flatten(0, len(self.dims))

    def split(self, x: Tensor, length: int) -> Tensor:
        if not self.dims:
            return x
        moved = [*self.dims, self.groups.dim]
        lanes = torch.unflatten(x, 0, [*self.shape, length])
        return lanes.movedim(list(range(len(moved))), moved).contiguous()

    def sort(self) -> tuple[int, Tensor, int, Tensor]:
        """The last arguments of an operator on sorted groups, for joined lanes."""
        dim, labels, size, skip_padding, members = self.groups
        if self.dims:
            labels = self.join(labels).reshape(self.count, self.groups.entries())
            labels = numbered_across_lanes(labels, size, skip_padding)
            dim, size, skip_padding = 0, self.count * size, True
        if members is None:
            members, labels = ops.group.default(labels.flatten(), size, skip_padding)
        return dim, labels, size, members


def numbered_across_lanes(index: Tensor, bound: int, skip_padding: bool) -> Tensor:
    """`index[lane, i] + lane * bound`, or -1 for padding.

    Each entry looks up its lane's start, so that a bad index cannot pass for another lane's.
    """
    lanes, step = index.shape[0], max(bound, 1)
    starts = torch.arange(1, lanes * step + 1, step, device=index.device)
    found = Groups(1, index, bound, skip_padding).spread(starts[:, None].expand(lanes, bound))
    return torch.where(found > 0, found + index, 0) - 1
