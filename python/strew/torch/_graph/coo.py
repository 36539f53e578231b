"""torch_scatter's segments by a sorted index, which here need not be sorted."""

from torch import Tensor

from strew.torch._graph import arguments
from strew.torch._graph.bad_index import Indexing
from strew.torch._graph.broadcast import aligned, last_dimension
from strew.torch._graph.groups import Groups
from strew.torch._graph.reductions import ranked_by, reduced_by


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
    *,
    skip_padding: bool = False,
) -> Tensor:
    """`scatter` along the last dimension of `index`, by "sum", "mean", "min" or "max".

    >>> segment_coo(torch.tensor([[1, 2], [3, 4], [5, 6]]), torch.tensor([0, 0, 1]))
    tensor([[4, 6],
            [5, 6]])
    """
    reduce = arguments.reduction("segment_coo", reduce, ("sum", "mean", "min", "max"))
    dim = last_dimension("segment_coo", "index", index, src)
    return reduced_by("segment_coo", reduce, src, index, dim, out, dim_size, skip_padding)


def segment_sum_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """Each segment's sum, as `segment_coo` gives it."""
    dim = last_dimension("segment_sum_coo", "index", index, src)
    return reduced_by("segment_sum_coo", "sum", src, index, dim, out, dim_size, skip_padding)


def segment_mean_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """Each segment's mean, as `segment_coo` gives it."""
    dim = last_dimension("segment_mean_coo", "index", index, src)
    return reduced_by("segment_mean_coo", "mean", src, index, dim, out, dim_size, skip_padding)


def segment_min_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each segment's minimum and its position, as `scatter_min` gives them."""
    dim = last_dimension("segment_min_coo", "index", index, src)
    return ranked_by("segment_min_coo", "min", src, index, dim, out, dim_size, skip_padding)


def segment_max_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each segment's maximum and its position, as `scatter_max` gives them."""
    dim = last_dimension("segment_max_coo", "index", index, src)
    return ranked_by("segment_max_coo", "max", src, index, dim, out, dim_size, skip_padding)


def gather_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, *, skip_padding: bool = False
) -> Tensor:
    """The slices of `src` that `index` names, along its last dimension. Padding reads as 0.

    >>> gather_coo(torch.tensor([7, 8]), torch.tensor([0, 0, 1]))
    tensor([7, 7, 8])
    """
    dim = last_dimension("gather_coo", "index", index, src)
    labels = aligned("gather_coo", "index", index, src, dim)
    if out is not None:
        arguments.check_out("gather_coo", out, src, dim, labels.shape[dim])
    with Indexing("gather_coo", "index", index, src.shape[dim], skip_padding):
        gathered = Groups(dim, labels, src.shape[dim], bool(skip_padding)).spread(src)
    return gathered if out is None else out.copy_(gathered)
