"""torch_scatter's segments by offsets, as a CSR matrix has for its rows."""

import torch
from torch import Tensor

from strew.torch._graph.arguments import check_tensors, size_for
from strew.torch._graph.by_index import table_of


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces `src[..., indptr[i]:indptr[i + 1]]` for each i, along the last dimension of `indptr`.

    `reduce` is "sum", "mean", "min" or "max", and an empty segment gives 0. `out` is overwritten.

    >>> segment_csr(torch.tensor([1, 2, 4, 8]), torch.tensor([0, 3, 3, 4]))
    tensor([7, 0, 8])
    """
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
    return _with_winners("segment_min_csr", src, indptr, out, "min")


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each segment's maximum and its position, as `scatter_max` gives them."""
    return _with_winners("segment_max_csr", src, indptr, out, "max")


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats slice i of `src` from `indptr[i]` up to `indptr[i + 1]`.

    Without `out`, the last offset is the length, for which a GPU must wait. A place in no segment
    is 0, or keeps its value in `out`.

    >>> gather_csr(torch.tensor([7, 8, 9]), torch.tensor([0, 2, 2, 3]))
    tensor([7, 7, 9])
    """
    if not torch.jit.is_scripting():
        check_tensors("gather_csr", src=src, indptr=indptr, out=out)
    entries = 0
    if out is None and indptr.dim() > 0:
        entries = max(size_for("gather_csr", "indptr", indptr[..., -1:]) - 1, 0)
    return table_of(torch.ops.strew.gather_by_offsets(src, indptr, out, entries), out)


def _reduced(op: str, src: Tensor, indptr: Tensor, out: Tensor | None, reduce: str) -> Tensor:
    if not torch.jit.is_scripting():
        check_tensors(op, src=src, indptr=indptr, out=out)
    return table_of(
        torch.ops.strew.reduce_by_offsets(op, src, indptr, out, str(reduce), False), out
    )


def _with_winners(
    op: str, src: Tensor, indptr: Tensor, out: Tensor | None, reduce: str
) -> tuple[Tensor, Tensor]:
    if not torch.jit.is_scripting():
        check_tensors(op, src=src, indptr=indptr, out=out)
    made = torch.ops.strew.reduce_by_offsets(op, src, indptr, out, reduce, True)
    return table_of(made, out), made[-1]
