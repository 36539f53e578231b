"""PyTorch's `bincount` and `softmax`, with the options that a mixture of experts needs."""

from typing import cast

import torch
from torch import Tensor

from strew.torch._graph import arguments
from strew.torch._graph.bad_index import Indexing
from strew.torch._graph.operators import ops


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
    arguments.check_integers("bincount", "x", x)
    arguments.check_list("bincount", "x", x)
    dtype = torch.int64
    if weights is not None:
        arguments.check_tensor("bincount", "weights", weights)
        arguments.check_device("bincount", "weights", weights, "x", x)
        dtype = torch.float32 if weights.dtype == torch.float32 else torch.float64
    minlength = arguments.count("bincount", "minlength", minlength)
    if length is None:
        length = max(arguments.size_for("bincount", "x", x), minlength)
    length = arguments.count("bincount", "length", length)
    if length < minlength:
        raise ValueError(
            f"bincount: length is {length}; it must be at least minlength, {minlength}"
        )
    with Indexing("bincount", "x", x, length, skip_padding):
        return cast(Tensor, ops.bincount.default(x, weights, length, dtype, bool(skip_padding)))


def softmax(x: Tensor, dim: int = -1, *, safe: bool = False) -> Tensor:
    """`torch.softmax`. With `safe`, a row of only -inf gives zeros, and zero gradients, not NaN.

    >>> softmax(torch.tensor([[0.0, -torch.inf], [-torch.inf, -torch.inf]]), safe=True)
    tensor([[1., 0.],
            [0., 0.]])
    """
    arguments.check_floating("softmax", "x", x)
    dim = arguments.dimension("softmax", dim, max(x.dim(), 1))
    return cast(Tensor, ops.softmax.default(x, dim, bool(safe)))
