"""torch_scatter's segments by a sorted index, which here need not be sorted."""

import torch
from torch import Tensor

from strew.torch._graph.arguments import check_tensors
from strew.torch._graph.by_index import reduced, table_of, with_winners


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
    skip_padding: bool = False,
) -> Tensor:
    """`scatter` along the last dimension of `index`, by "sum", "mean", "min" or "max".

    >>> segment_coo(torch.tensor([[1, 2], [3, 4], [5, 6]]), torch.tensor([0, 0, 1]))
    tensor([[4, 6],
            [5, 6]])
    """
    return reduced("segment_coo", reduce, src, index, None, out, dim_size, skip_padding)


def segment_sum_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> Tensor:
    """Each segment's sum, as `segment_coo` gives it."""
    return reduced("segment_sum_coo", "sum", src, index, None, out, dim_size, skip_padding)


def segment_mean_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> Tensor:
    """Each segment's mean, as `segment_coo` gives it."""
    return reduced("segment_mean_coo", "mean", src, index, None, out, dim_size, skip_padding)


def segment_min_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each segment's minimum and its position, as `scatter_min` gives them."""
    return with_winners("segment_min_coo", "min", src, index, None, out, dim_size, skip_padding)


def segment_max_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each segment's maximum and its position, as `scatter_max` gives them."""
    return with_winners("segment_max_coo", "max", src, index, None, out, dim_size, skip_padding)


def gather_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, skip_padding: bool = False
) -> Tensor:
    """The slices of `src` that `index` names, along its last dimension. Padding reads as 0.

    >>> gather_coo(torch.tensor([7, 8]), torch.tensor([0, 0, 1]))
    tensor([7, 7, 8])
    """
    if not torch.jit.is_scripting():
        check_tensors("gather_coo", src=src, index=index, out=out)
    return table_of(torch.ops.strew.gather_by_index(src, index, out, skip_padding), out)
