"""torch_scatter's reductions by an index."""

from torch import Tensor

from strew.torch._graph.by_index import Index, reduced, with_winners


def scatter(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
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
    return reduced("scatter", reduce, src, index, dim, out, dim_size, skip_padding)


def scatter_sum(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> Tensor:
    """Each group's sum, as `scatter` gives it."""
    return reduced("scatter_sum", "sum", src, index, dim, out, dim_size, skip_padding)


def scatter_mul(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> Tensor:
    """Each group's product, as `scatter` gives it."""
    return reduced("scatter_mul", "mul", src, index, dim, out, dim_size, skip_padding)


def scatter_mean(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> Tensor:
    """Each group's mean, as `scatter` gives it."""
    return reduced("scatter_mean", "mean", src, index, dim, out, dim_size, skip_padding)


def scatter_min(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each group's minimum and its position, as `scatter_max` gives the maximum."""
    return with_winners("scatter_min", "min", src, index, dim, out, dim_size, skip_padding)


def scatter_max(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> tuple[Tensor, Tensor]:
    """Each group's maximum, as `scatter` gives it, and the first position along `dim` that has it.

    The position is `src.size(dim)` if the group is empty, or if nothing in it beats `out`.

    >>> scatter_max(torch.tensor([1, 2, 4]), torch.tensor([2, 0, 2]))
    (tensor([2, 0, 4]), tensor([1, 3, 2]))
    """
    return with_winners("scatter_max", "max", src, index, dim, out, dim_size, skip_padding)
