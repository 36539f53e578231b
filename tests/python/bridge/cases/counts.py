"""Losses, histograms and repeats."""

import math
from functools import partial

import torch
from torch.nn import functional

from bridge.cases.support import case, const, gradient, i64, ints, ramp, tensor


@case(math.nan, [[0] * 4] * 3, 0, [0] * 3)
def a_mean_of_ignored_labels_is_nan_but_has_no_gradient(dev):
    x, target = ramp(dev, 3, 4).requires_grad_(), const(dev, -100, 3, dtype=i64)
    mean, *others = (functional.nll_loss(x, target, reduction=r) for r in ("mean", "sum", "none"))
    return mean.detach(), *torch.autograd.grad(mean, x), *(y.detach() for y in others)


@case(rounds=True)
def a_cross_entropy_has_weights_and_an_ignored_label(dev):
    weight, results = tensor(dev, [0.5, 3.0, 0.0, 1.0]), []
    for shape, ignored in (((9, 4), -100), ((9, 4), 1), ((2, 4, 3, 5), 255), ((2, 4, 7), 0)):
        target = ints("cpu", 2, 4, shape[0], *shape[2:])
        target.view(-1)[::4] = ignored
        loss = partial(
            functional.cross_entropy,
            target=target.to(dev),
            weight=weight,
            ignore_index=ignored,
        )
        x = ints(dev, 3, 9, *shape).float()
        results += loss(x), gradient(loss, x)
    return tuple(results)


@case([3000], 1)
def sixteen_bit_losses_and_counts_do_not_stop_at_256(dev):
    x = const(dev, -1, 3072, 2, dtype=torch.bfloat16)
    counts = torch.histc(x[:3000, 0].half(), 1, -2, 0)
    return counts, functional.nll_loss(x, const(dev, 0, 3072, dtype=i64))


@case([0, 4])
def a_constant_counts_in_the_middle_bin(dev):
    return torch.histc(const(dev, 0.021, 4, dtype=torch.float16), 2)


@case([0, 0, 2, 2, 2], [], [[2, 3], [2, 3]])
def repeats_may_be_zero_or_none(dev):
    some, none = tensor(dev, [2, 0, 3]), const(dev, 0, 4, dtype=i64)
    rows = ramp(dev, 3, 2).repeat_interleave(tensor(dev, [0, 2, 0]), 0, output_size=2)
    return torch.repeat_interleave(some), torch.repeat_interleave(none), rows
