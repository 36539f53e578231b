"""cat, roll, flip, pads, and the bags of an embedding."""

from functools import partial

import torch
from torch.nn import functional

from bridge.cases.support import case, const, gradient, i64, ints, ramp, tensor, u8


def channels_last(x):
    return x.contiguous(memory_format=torch.channels_last)


@case()
def an_empty_vector_joins_any_shape_but_counts_in_the_dtype(dev):
    none, x = const(dev, 0, 0), ramp(dev, 2, 3, dtype=i64)
    return torch.cat([none, x]), torch.cat([x, none.long(), x], -1), torch.cat([none, none])


@case()
def cat_keeps_channels_last_only_if_every_part_has_them(dev):
    a, b = ramp(dev, 2, 3, 4, 5), ints(dev, 1, 9, 2, 3, 4, 5).float()
    pairs = (channels_last(a), channels_last(b)), (channels_last(a), b)
    joined = [torch.cat(pair, dim) for pair in pairs for dim in (0, 1, 3)]
    return *joined, torch.tensor([y.stride() for y in joined])


@case()
def many_parts_at_every_alignment_stack(dev):
    parts = ramp(dev, 70, 33, dtype=u8)[:, :32].unbind()
    return torch.stack(parts), torch.stack(parts, -1)


@case()
def a_roll_may_be_empty_far_repeated_or_along_many_dimensions(dev):
    none, x = const(dev, 0, 3, 0, 2), ramp(dev, 3, 5).t()
    return (
        *(none.roll(2, 1), none.roll(-1), x.roll(-13, 0), x.roll(17)),
        x.roll((1, 3, -4), (0, 0, 1)),
        ramp(dev, *[2] * 9).roll([1] * 9, list(range(9))),
    )


@case()
def a_flip_reverses_pixels_and_not_their_channels(dev):
    image = ramp(dev, 9, 50, 3, dtype=u8)
    return image.flip(1), image.flip(-1), image.flip(0, 1, 2), image.permute(2, 0, 1).flip(-1)


@case()
def pads_have_gradients_past_two_to_the_sixteenth(dev):
    pads = [
        partial(functional.pad, pad=widths, mode=mode)
        for mode in ("constant", "reflect", "replicate")
        for widths in ((3, 5, 1, 2), (-2, 4, 0, -1))
    ]
    x = ramp(dev, 1, 3, 2**16 + 77)
    return *(pad(x) for pad in pads), *(gradient(pad, x) for pad in pads)


@case([0, 1, 1, 0, 1])
def a_bags_gradient_is_scaled_by_each_rows_own_count(dev):
    table, index = const(dev, 1, 5, 1).requires_grad_(), tensor(dev, [1, 4, 1, 2, 1, 4, 1])
    sums = functional.embedding_bag(
        index, table.double(), tensor(dev, [0, 3]), mode="sum", scale_grad_by_freq=True
    )
    return torch.autograd.grad(sums, table, torch.ones_like(sums))[0].flatten()
