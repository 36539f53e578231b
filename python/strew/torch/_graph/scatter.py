"""torch_scatter's reductions by an index."""

import torch
from torch import Tensor

from strew.torch._graph import arguments
from strew.torch._graph.autograd import add_into
from strew.torch._graph.broadcast import groups_of_index
from strew.torch._graph.grouping import Grouping
from strew.torch._graph.groups import Groups
from strew.torch._graph.operators import ops


def scatter(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
    *,
    skip_padding: bool = False,
) -> Tensor:
    """Reduces the elements of `src` that have one `index` along `dim`.

    `reduce` is "sum" (or "add"), "mul", "mean", "min" or "max". A list lies along `dim`, and any
    other `index` along the first dimensions of `src`. The result has `dim_size` groups, by default
    `index.max() + 1`, for which a GPU must wait. An empty group gives 0, or 1 for "mul".

    If `out` is given it is the result, and its values join the reduction; a mean adds them to the
    sum, but not to the count. With `skip_padding`, an index of -1 joins no group.

    >>> scatter(torch.tensor([1, 2, 4]), torch.tensor([2, 0, 2]), reduce="max")
    tensor([2, 0, 4])
    """
    reduce = arguments.reduction("scatter", reduce, ("sum", "mul", "mean", "min", "max"))
    groups = groups_of_index("scatter", src, index, dim, out, dim_size, skip_padding)
    return reduced("scatter", src, groups, reduce, out)


def scatter_sum(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """Each group's sum, as `scatter` gives it."""
    groups = groups_of_index("scatter_sum", src, index, dim, out, dim_size, skip_padding)
    return reduced("scatter_sum", src, groups, "sum", out)


def scatter_mul(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """Each group's product, as `scatter` gives it."""
    groups = groups_of_index("scatter_mul", src, index, dim, out, dim_size, skip_padding)
    return reduced("scatter_mul", src, groups, "mul", out)


def scatter_mean(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """Each group's mean, as `scatter` gives it."""
    groups = groups_of_index("scatter_mean", src, index, dim, out, dim_size, skip_padding)
    return reduced("scatter_mean", src, groups, "mean", out)


def scatter_min(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each group's minimum and its position, as `scatter_max` gives the maximum."""
    groups = groups_of_index("scatter_min", src, index, dim, out, dim_size, skip_padding)
    return ranked("scatter_min", src, groups, "min", out)


def scatter_max(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each group's maximum, as `scatter` gives it, and the first position along `dim` that has it.

    The position is `src.size(dim)` if the group is empty, or if nothing in it beats `out`.

    >>> scatter_max(torch.tensor([1, 2, 4]), torch.tensor([2, 0, 2]))
    (tensor([2, 0, 4]), tensor([1, 3, 2]))
    """
    groups = groups_of_index("scatter_max", src, index, dim, out, dim_size, skip_padding)
    return ranked("scatter_max", src, groups, "max", out)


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
    if not torch.compiler.is_compiling():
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
