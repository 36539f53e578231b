"""Random calls of cat, roll, flip and the pads, as random_calls.py draws the others."""

from functools import partial

import torch

from bridge.random_calls import FLOATS, NUMBERS, SCALARS, resized

aten = torch.ops.aten


def image(draw, shape, dtype, values=None):
    """As often as not with its channels last, if its rank allows that."""
    values = values or draw.noise(0, 120)
    if len(shape) not in (4, 5) or draw.one_in(2):
        return draw.tensor(shape, dtype, values)
    x = draw.tensor([shape[0], *shape[2:], shape[1]], dtype, values, dense=True)
    return x.movedim(-1, 1) if x.dim() > 1 else x


def cat(draw):
    shape, dtype = draw.shape(200), draw.choice(NUMBERS)
    dim, stacks, mixes = draw.dim(len(shape)), draw.one_in(4), draw.one_in(4)
    count = draw.choice([1, 2, 2, 3, 5, 17, 40])
    shapes = [shape if stacks else resized(draw, shape, dim, 9) for _ in range(count)]
    if not stacks and draw.one_in(5):
        shapes.insert(draw.randint(0, count), [0])
    out = draw.out([0], draw.choice([dtype, draw.choice(NUMBERS)]))
    parts = [image(draw, s, draw.choice(NUMBERS) if mixes else dtype) for s in shapes]
    return partial(torch.stack if stacks else torch.cat, parts, dim, **out)


def roll_or_flip(draw):
    x = image(draw, draw.shape(), draw.choice(NUMBERS))
    if draw.one_in(2):
        dims = draw.sample(range(-x.dim(), 0), draw.randint(0, x.dim()))
        return partial(torch.flip, x, dims + [draw.dim(x.dim())] * draw.one_in(5))
    dims = [draw.dim(x.dim()) for _ in range(draw.choice([0, 1, 1, 2, 3, 12]))]
    shifts = [draw.randint(-40, 40) for _ in range(max(len(dims), 1) + draw.misbehaves())]
    return partial(torch.roll, x, shifts, dims)


def widths(draw, extents, most):
    """Two for each extent, from the last."""
    return [
        draw.randint(-(max(n - 1, 0) // 2) * draw.one_in(4), max(min(most(n), 6), 0))
        + draw.choice([n + 9, -n - 1]) * draw.misbehaves()
        for n in reversed(extents)
        for _ in "ab"
    ]


def constant_pad(draw):
    x = image(draw, draw.shape(), draw.choice(NUMBERS))
    extents = x.shape[draw.randint(max(x.dim() - 4, 0), x.dim()) :]
    value = draw.choice(SCALARS[: draw.choice([5, 99])])
    return partial(aten.constant_pad_nd, x, widths(draw, extents, lambda n: 3), value)


def edge_pad(draw):
    dims, backward = draw.randint(1, 3), draw.one_in(2)
    draw.is_hostile &= not backward  # PyTorch checks little there, and writes out of bounds.
    name = draw.choice(["reflection", "replication"])
    shape = [draw.randint(draw.one_in(40) ^ 1, 7) for _ in range(dims + draw.randint(1, 2))]
    shape[-1] = draw.choice([shape[-1], draw.randint(1, 70)])
    padding = widths(draw, shape[-dims:], lambda n: n - 1 if name == "reflection" else 3)
    x = image(draw, shape, draw.choice([*FLOATS, torch.complex64] if backward else NUMBERS))
    if not backward:
        return partial(getattr(aten, f"{name}_pad{dims}d"), x, padding)
    for d in range(dims):
        shape[-1 - d] = max(shape[-1 - d] + padding[2 * d] + padding[2 * d + 1], 0)
    grad = image(draw, shape, x.dtype, draw.whole(-2, 2))
    return partial(getattr(aten, f"{name}_pad{dims}d_backward"), grad, x, padding)


FAMILIES = [cat, roll_or_flip, constant_pad, edge_pad]
