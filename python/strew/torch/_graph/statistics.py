"""torch_scatter's softmax, logsumexp and standard deviation of groups."""

import math

import torch
from torch import Tensor

from strew.torch._graph import arguments
from strew.torch._graph.bad_index import Indexing
from strew.torch._graph.broadcast import groups_of_index
from strew.torch._graph.grouping import Grouping


def scatter_softmax(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
    safe: bool = False,
) -> Tensor:
    """The softmax within each group of `scatter`, in the shape of `src`.

    Padding gets 0. A group of only -inf gets NaN, or with `safe` zeros.

    >>> scatter_softmax(torch.tensor([3.0, 7.0, 3.0]), torch.tensor([0, 1, 0]))
    tensor([0.5000, 1.0000, 0.5000])
    """
    arguments.check_floating("scatter_softmax", "src", src)
    groups = groups_of_index("scatter_softmax", src, index, dim, None, dim_size, skip_padding)
    with Indexing("scatter_softmax", "index", index, groups.size, skip_padding):
        return groups.softmax(src, "safe" if safe else "plain")


def scatter_log_softmax(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    eps: float = 1e-12,
    dim_size: int | None = None,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """The logarithm of `scatter_softmax`. `eps` is ignored: no sum that is taken is below 1."""
    arguments.check_floating("scatter_log_softmax", "src", src)
    groups = groups_of_index("scatter_log_softmax", src, index, dim, None, dim_size, skip_padding)
    with Indexing("scatter_log_softmax", "index", index, groups.size, skip_padding):
        return groups.softmax(src, "log")


def scatter_logsumexp(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """`log(sum(exp(src)))` of each group of `scatter`, without overflow. `eps` is ignored.

    An empty group gives 0, and one of only -inf gives -inf. A value in `out` is one more term.
    """
    arguments.check_floating("scatter_logsumexp", "src", src)
    groups = groups_of_index("scatter_logsumexp", src, index, dim, out, dim_size, skip_padding)
    wide = groups.widened(src, -math.inf)
    with Indexing("scatter_logsumexp", "index", index, groups.size, skip_padding):
        peaks = groups.reduce(wide.detach(), "max").nan_to_num(0, 0, 0)
    sums = groups.reduce((wide - groups.spread(peaks)).exp())
    # The logarithm of 0 has no gradient, which would turn the whole group's into NaN.
    is_zero = sums == 0
    table = sums.masked_fill(is_zero, 1).log() + peaks
    if out is None:
        return table.masked_fill(is_zero & (groups.counts() > 0), -math.inf).to(src.dtype)
    old = out.to(wide.dtype, copy=True)
    return out.copy_(torch.where(is_zero, old, torch.logaddexp(old, table)))


def scatter_std(
    src: Tensor,
    index: Tensor | Grouping,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """The standard deviation of each group of `scatter`, or 0 for under two elements.

    As in torch_scatter, `out` is not the result: the squared deviations are added to it, and the
    result comes from those sums.
    """
    groups = groups_of_index("scatter_std", src, index, dim, out, dim_size, skip_padding)
    arguments.check_reducible("scatter_std", "src", src, "std")
    wide = groups.widened(src, 0)
    with Indexing("scatter_std", "index", index, groups.size, skip_padding):
        means = groups.reduce(wide, "mean")
    squares = groups.reduce((wide - groups.spread(means)).square())
    if out is not None:
        arguments.check_floating("scatter_std", "out", out)
        squares = squares + out
        out.copy_(squares)
    divisors = (groups.counts() - (1 if unbiased else 0)).clamp(min=1).to(wide.dtype)
    # The root of 0 has no gradient, which would turn the whole group's into NaN.
    is_flat = squares == 0
    deviations = (squares.masked_fill(is_flat, 1) / divisors).sqrt().masked_fill(is_flat, 0)
    return deviations.to(src.dtype) if src.is_floating_point() else deviations
