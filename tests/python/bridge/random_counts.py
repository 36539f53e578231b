"""Random calls of nll_loss, histc and repeat_interleave, as random_calls.py draws the others."""

from functools import partial

import torch
from torch.nn import functional

from bridge.random_calls import FLOATS, result_and_gradients


def nll_loss(draw):
    shape, dtype = draw.shape(20)[:5] or [3], draw.choice(FLOATS)
    dim = min(1, len(shape) - 1)
    classes = shape[dim] = max(shape[dim], 1)
    x = draw.tensor(shape, dtype, draw.whole(-2, 0))
    strays = draw.device == "cpu" and draw.misbehaves()
    labels = draw.whole(-1, classes) if strays else draw.whole(0, classes - 1)
    label_dtype = torch.uint8 if len(shape) < 3 and not strays and draw.one_in(5) else torch.int64
    target = draw.tensor(shape[:dim] + shape[dim + 1 :], label_dtype, labels)
    options = {
        "weight": draw.tensor([classes], dtype, draw.whole(1, 2)) if draw.one_in(2) else None,
        "reduction": draw.choice(["none", "mean", "sum"]),
        "ignore_index": draw.choice([-100, 0, classes - 1]),
    }
    # PyTorch adds 16-bit floats in 16 bits.
    draw.tolerance = (4 if dtype.itemsize > 2 else 16) * torch.finfo(dtype).eps
    if draw.one_in(2):
        return partial(functional.nll_loss, x, target, **options)
    return partial(result_and_gradients, functional.nll_loss, x, target, **options)


def histc(draw):
    """PyTorch counts in 16 bits where the input has them."""
    bins, dtype = draw.choice([0, 1, 7, 10, 300, 40000]), draw.choice(FLOATS[2:])
    out = draw.out([bins], dtype, dense=True)
    is_hostile, draw.is_hostile = draw.is_hostile, False
    values = draw.choice([draw.whole(-9, 9), draw.noise(-9, 9, [torch.nan, torch.inf])])
    x = draw.tensor(draw.shape(), dtype, values, aliases=False)
    low, high = sorted(draw.choice([0, 0, -9, 0.1, 7, 9]) for _ in "lh")[:: -1 if is_hostile else 1]
    return partial(torch.histc, x, bins, low, high, **out)


def repeat_interleave(draw):
    shape = draw.shape(70) or [2]
    dim = draw.dim(len(shape))
    x = draw.tensor(shape, draw.choice(FLOATS), draw.whole(0, 99))
    least = -1 if draw.device == "cpu" and draw.misbehaves() else 0
    count = 1 if draw.one_in(9) else shape[dim % len(shape)]
    dtype = draw.choice([torch.int32, torch.int64])
    repeats = draw.tensor([count], dtype, draw.whole(least, draw.choice([1, 3, 20])))
    if draw.one_in(2):
        return partial(torch.repeat_interleave, x, repeats, dim)
    # Given a size, PyTorch may write a long run before it meets a negative one.
    is_sized = draw.one_in(2) and least == 0 and repeats.dtype == dtype
    size = int(repeats.sum()) + (draw.device == "cpu" and draw.misbehaves()) if is_sized else None
    return partial(torch.repeat_interleave, repeats, output_size=size)


FAMILIES = [nll_loss, histc, repeat_interleave]
