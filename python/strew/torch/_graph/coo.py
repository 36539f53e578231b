"""torch_scatter's segments by a sorted index, which here need not be sorted."""

from torch import Tensor

from strew.torch._graph import arguments
from strew.torch._graph.broadcast import aligned, groups_of_index, last_dimension
from strew.torch._graph.groups import Groups
from strew.torch._graph.scatter import ranked, reduced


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
    groups = _groups("segment_coo", src, index, out, dim_size, skip_padding)
    return reduced("segment_coo", src, groups, reduce, out)


def segment_sum_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """Each segment's sum, as `segment_coo` gives it."""
    groups = _groups("segment_sum_coo", src, index, out, dim_size, skip_padding)
    return reduced("segment_sum_coo", src, groups, "sum", out)


def segment_mean_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """Each segment's mean, as `segment_coo` gives it."""
    groups = _groups("segment_mean_coo", src, index, out, dim_size, skip_padding)
    return reduced("segment_mean_coo", src, groups, "mean", out)


def segment_min_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each segment's minimum and its position, as `scatter_min` gives them."""
    groups = _groups("segment_min_coo", src, index, out, dim_size, skip_padding)
    return ranked("segment_min_coo", src, groups, "min", out)


def segment_max_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each segment's maximum and its position, as `scatter_max` gives them."""
    groups = _groups("segment_max_coo", src, index, out, dim_size, skip_padding)
    return ranked("segment_max_coo", src, groups, "max", out)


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
    gathered = Groups(dim, labels, src.shape[dim], bool(skip_padding)).spread(src)
    return gathered if out is None else out.copy_(gathered)


def _groups(
    op: str,
    src: Tensor,
    index: Tensor,
    out: Tensor | None,
    dim_size: int | None,
    skip_padding: bool,
) -> Groups:
    dim = last_dimension(op, "index", index, src)
    return groups_of_index(op, src, index, dim, out, dim_size, skip_padding)
