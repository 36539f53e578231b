"""torch_scatter's softmax, logsumexp and standard deviation of groups."""

import torch
from torch import Tensor

from strew.torch._graph.by_index import Index, arguments_of, table_of


def scatter_softmax(
    src: Tensor,
    index: Index,
    dim: int = -1,
    dim_size: int | None = None,
    skip_padding: bool = False,
    safe: bool = False,
) -> Tensor:
    """The softmax within each group of `scatter`, in the shape of `src`.

    Padding gets 0. A group of only -inf gets NaN, or with `safe` zeros.

    >>> scatter_softmax(torch.tensor([3.0, 7.0, 3.0]), torch.tensor([0, 1, 0]))
    tensor([0.5000, 1.0000, 0.5000])
    """
    arguments = arguments_of("scatter_softmax", src, index, dim, None, dim_size, skip_padding)
    y: Tensor = torch.ops.strew.softmax_by_index(*arguments, "safe" if safe else "plain")
    return y


def scatter_log_softmax(
    src: Tensor,
    index: Index,
    dim: int = -1,
    eps: float = 1e-12,
    dim_size: int | None = None,
    skip_padding: bool = False,
) -> Tensor:
    """The logarithm of `scatter_softmax`. `eps` is ignored: no sum that is taken is below 1."""
    arguments = arguments_of("scatter_log_softmax", src, index, dim, None, dim_size, skip_padding)
    y: Tensor = torch.ops.strew.softmax_by_index(*arguments, "log")
    return y


def scatter_logsumexp(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
    skip_padding: bool = False,
) -> Tensor:
    """`log(sum(exp(src)))` of each group of `scatter`, without overflow. `eps` is ignored.

    An empty group gives 0, and one of only -inf gives -inf. A value in `out` is one more term.
    """
    arguments = arguments_of("scatter_logsumexp", src, index, dim, out, dim_size, skip_padding)
    return table_of(torch.ops.strew.logsumexp_by_index(*arguments), out)


def scatter_std(
    src: Tensor,
    index: Index,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
    skip_padding: bool = False,
) -> Tensor:
    """The standard deviation of each group of `scatter`, or 0 for under two elements.

    As in torch_scatter, `out` is not the result: the squared deviations are added to it, and the
    result comes from those sums.
    """
    arguments = arguments_of("scatter_std", src, index, dim, out, dim_size, skip_padding)
    deviations: Tensor = torch.ops.strew.std_by_index(*arguments, unbiased)
    return deviations
