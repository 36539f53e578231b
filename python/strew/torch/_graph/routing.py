"""PyTorch's `bincount` and `softmax`, with the options that a mixture of experts needs."""

from typing import cast

import torch
from torch import Tensor

from strew.torch._graph.arguments import check_tensors, integer, size_for


def bincount(
    x: Tensor,
    weights: Tensor | None = None,
    minlength: int = 0,
    length: int | None = None,
    *,
    skip_padding: bool = False,
) -> Tensor:
    """`torch.bincount`, but `weights` gets a gradient, and the number of bins may be given.

    With `length` it never waits for a GPU, so a CUDA graph can capture it; a value that has no bin
    is then a bad index. With `skip_padding`, -1 is not counted.

    >>> bincount(torch.tensor([2, -1, 2, 0]), length=4, skip_padding=True)
    tensor([1, 0, 2, 0])
    """
    check_tensors("bincount", x=x, weights=weights)
    minlength = integer("bincount", "minlength", minlength)
    if length is None:
        length = max(size_for("bincount", "x", x), minlength)
    sizes = minlength, integer("bincount", "length", length)
    return cast(Tensor, torch.ops.strew.count_values(x, weights, *sizes, skip_padding))


def softmax(x: Tensor, dim: int = -1, *, safe: bool = False) -> Tensor:
    """`torch.softmax`. With `safe`, a row of only -inf gives zeros, and zero gradients, not NaN.

    >>> softmax(torch.tensor([[0.0, -torch.inf], [-torch.inf, -torch.inf]]), safe=True)
    tensor([[1., 0.],
            [0., 0.]])
    """
    check_tensors("softmax", x=x)
    return cast(Tensor, torch.ops.strew.softmax_along(x, integer("softmax", "dim", dim), safe))
