"""torch_scatter's segments by offsets, as a CSR matrix has for its rows."""

import torch
from torch import Tensor

from strew.torch._graph import arguments
from strew.torch._graph.bad_index import Offsetting
from strew.torch._graph.broadcast import aligned, groups_of_offsets, last_dimension
from strew.torch._graph.groups import Groups
from strew.torch._graph.reductions import ranked, reduced


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces `src[..., indptr[i]:indptr[i + 1]]` for each i, along the last dimension of `indptr`.

    `reduce` is "sum", "mean", "min" or "max", and an empty segment gives 0. `out` is overwritten.

    >>> segment_csr(torch.tensor([1, 2, 4, 8]), torch.tensor([0, 3, 3, 4]))
    tensor([7, 0, 8])
    """
    reduce = arguments.reduction("segment_csr", reduce, ("sum", "mean", "min", "max"))
    return _reduced("segment_csr", src, indptr, out, reduce)


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Each segment's sum, as `segment_csr` gives it."""
    return _reduced("segment_sum_csr", src, indptr, out, "sum")


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Each segment's mean, as `segment_csr` gives it."""
    return _reduced("segment_mean_csr", src, indptr, out, "mean")


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each segment's minimum and its position, as `scatter_min` gives them."""
    return _ranked("segment_min_csr", src, indptr, out, "min")


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each segment's maximum and its position, as `scatter_max` gives them."""
    return _ranked("segment_max_csr", src, indptr, out, "max")


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats slice i of `src` from `indptr[i]` up to `indptr[i + 1]`.

    Without `out`, the last offset is the length, for which a GPU must wait. A place in no segment
    is 0, or keeps its value in `out`.

    >>> gather_csr(torch.tensor([7, 8, 9]), torch.tensor([0, 2, 2, 3]))
    tensor([7, 7, 9])
    """
    offsets, dim = _offsets("gather_csr", src, indptr)
    if offsets.shape[dim] - 1 != src.shape[dim]:
        raise ValueError(
            f"gather_csr: indptr is {list(indptr.shape)} and src is {list(src.shape)}; "
            f"indptr must be one longer in dim {dim}"
        )
    if out is None:
        entries = max(arguments.size_for("gather_csr", "indptr", offsets.select(dim, -1)) - 1, 0)
    else:
        arguments.check_out("gather_csr", out, src, dim)
        entries = out.shape[dim]
    with Offsetting("gather_csr", "indptr", indptr, entries):
        groups = groups_of_offsets(offsets, dim, entries)
    gathered = groups.spread(src)
    return gathered if out is None else out.copy_(torch.where(groups.labels < 0, out, gathered))


def _offsets(op: str, src: Tensor, indptr: Tensor) -> tuple[Tensor, int]:
    dim = last_dimension(op, "indptr", indptr, src)
    if indptr.shape[dim] == 0:
        indptr = indptr.new_zeros([*indptr.shape[:dim], 1])
    return aligned(op, "indptr", indptr, src, dim), dim


def _groups(op: str, src: Tensor, indptr: Tensor, out: Tensor | None) -> Groups:
    offsets, dim = _offsets(op, src, indptr)
    if out is not None:
        arguments.check_out(op, out, src, dim, offsets.shape[dim] - 1)
    with Offsetting(op, "indptr", indptr, src.shape[dim]):
        return groups_of_offsets(offsets, dim, src.shape[dim])


def _reduced(op: str, src: Tensor, indptr: Tensor, out: Tensor | None, reduce: str) -> Tensor:
    table = reduced(op, src, _groups(op, src, indptr, out), reduce)
    return table if out is None else out.copy_(table)


def _ranked(
    op: str, src: Tensor, indptr: Tensor, out: Tensor | None, reduce: str
) -> tuple[Tensor, Tensor]:
    table, winners = ranked(op, src, _groups(op, src, indptr, out), reduce)
    return table if out is None else out.copy_(table), winners
