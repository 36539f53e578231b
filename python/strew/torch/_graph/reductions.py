"""What the scatters and the segments share: a reduction, with positions or without, and `out`."""

import torch
from torch import Tensor

from strew.torch._graph import arguments
from strew.torch._graph.autograd import add_into
from strew.torch._graph.bad_index import Indexing
from strew.torch._graph.broadcast import groups_of_index
from strew.torch._graph.grouping import Grouping
from strew.torch._graph.groups import Groups
from strew.torch._graph.operators import ops


def reduced_by(
    op: str,
    reduce: str,
    src: Tensor,
    index: Tensor | Grouping,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    skip_padding: bool,
) -> Tensor:
    groups = groups_of_index(op, src, index, dim, out, dim_size, skip_padding)
    with Indexing(op, "index", index, groups.size, skip_padding):
        return reduced(op, src, groups, reduce, out)


def ranked_by(
    op: str,
    reduce: str,
    src: Tensor,
    index: Tensor | Grouping,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    skip_padding: bool,
) -> tuple[Tensor, Tensor]:
    groups = groups_of_index(op, src, index, dim, out, dim_size, skip_padding)
    with Indexing(op, "index", index, groups.size, skip_padding):
        return ranked(op, src, groups, reduce, out)


def reduced(op: str, src: Tensor, groups: Groups, reduce: str, out: Tensor | None = None) -> Tensor:
    arguments.check_reducible(op, "src", src, reduce)
    learns = torch.is_grad_enabled() and (
        src.requires_grad or (out is not None and out.requires_grad)
    )
    if learns and reduce in ("min", "max"):  # The backward pass would need the positions.
        return ranked(op, src, groups, reduce, out)[0]
    if out is None:
        return groups.reduce(src, reduce)
    if reduce == "mean":
        if out.is_floating_point():  # A sum may not fit in 16 bits.
            return out.copy_(groups.average(out) + groups.reduce(src, "mean"))
        return out.copy_(groups.average(out + groups.reduce(src)))

    # In place, the cost follows `src` and not `out`. A trace cannot tell what will need a gradient.
    # PyTorch's fallback for a lazy `out` reads a result that `scatter_into` does not return.
    if not (torch.compiler.is_compiling() or out.is_conj() or out.is_neg()):
        if not learns:
            ops.scatter_into.default(out, src, reduce, *groups)
            return out
        if reduce == "sum":
            return add_into(out, src, groups)
    if reduce in ("min", "max"):
        return ranked(op, src, groups, reduce, out)[0]
    table = groups.reduce(src, reduce)
    return out.mul_(table) if reduce == "mul" else out.add_(table)


def ranked(
    op: str, src: Tensor, groups: Groups, reduce: str, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    arguments.check_reducible(op, "src", src, reduce)
    table, winners = groups.winners(src, reduce)
    if out is None:
        return table, winners
    beats = (table > out if reduce == "max" else table < out) | (table.isnan() & ~out.isnan())
    beats = beats & (winners < groups.entries())
    return out.copy_(torch.where(beats, table, out)), winners.masked_fill(~beats, groups.entries())
