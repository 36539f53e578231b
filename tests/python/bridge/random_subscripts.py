"""Random calls that take subscripts or a mask, as random_calls.py draws the others."""

from functools import partial

import torch

from bridge.random_calls import FLOATS, NUMBERS, SCALARS, length_of, resized

aten = torch.ops.aten


def narrowed(draw, shape):
    """A shape that broadcasts to `shape`."""
    if draw.one_in(2):
        return list(shape)
    return [draw.choice([1, n, n]) for n in shape[draw.randint(0, len(shape)) :]]


def wrapping(draw, shape, bound, dtypes=(torch.int64,)):
    beyond = draw.device == "cpu" and draw.misbehaves()
    values = draw.whole(-bound * draw.one_in(2) - beyond, max(bound - 1 + beyond, 0))
    return draw.tensor(shape, draw.choice(dtypes), values, aliases=False)


def mask_of(draw, shape):
    return draw.tensor(shape, torch.bool, draw.whole(draw.choice([0, 0, 1]), 1))


def subscripts(draw, x):
    """Indices for some dimensions of `x`, or a mask; the shape that they select; and whether they
    select no element twice."""
    first = draw.randint(0, max(x.dim() - 1, 0))
    if draw.one_in(3):
        indices = [*[None] * first, mask_of(draw, x.shape[first : draw.randint(first + 1, 9)])]
    else:
        entries = [
            draw.randint(draw.one_in(20) ^ 1, 6) for _ in range(draw.choice([0, 1, 1, 2, 3]))
        ]
        indices = [
            wrapping(draw, narrowed(draw, entries), n, [torch.int32, torch.int64, torch.int64])
            if d == first or draw.one_in(3)
            else None
            for d, n in enumerate(x.shape[: draw.randint(first + 1, 9)])
        ]
    on_cpu = [None if i is None else i.cpu() for i in indices]
    try:
        selected = aten.index(torch.arange(x.numel()).view(x.shape), on_cpu)
    except (IndexError, RuntimeError):
        return indices, [1], False
    return indices, list(selected.shape), is_distinct(selected)


def is_distinct(positions):
    return len(set(positions.flatten().tolist())) == positions.numel()


def source(draw, shape, dtype, may_differ):
    """Values that are set in one place must be alike, since any of them may win in PyTorch."""
    values = draw.whole(-1, 1) if may_differ else lambda count: torch.full((count,), 7)
    return draw.tensor(shape, dtype, values, aliases=may_differ)


def index(draw):
    x = draw.tensor(draw.shape(70), draw.choice(NUMBERS), draw.noise(0, 120))
    indices, shape, _ = subscripts(draw, x)
    out = draw.out(shape, x.dtype)
    return partial(aten.index.Tensor_out if out else aten.index.Tensor, x, indices, **out)


def index_put(draw):
    x = draw.tensor(draw.shape(70), draw.choice(NUMBERS), draw.whole(-2, 2), written=True)
    indices, shape, are_distinct = subscripts(draw, x)
    # On a GPU, PyTorch's sum into a dimension of size 0 asserts.
    accumulate = draw.one_in(2) and (draw.device == "cpu" or x.numel() > 0)
    src = source(draw, narrowed(draw, shape), x.dtype, accumulate or are_distinct)
    return partial(aten.index_put_, x, indices, src, accumulate)


def by_position(draw):
    shape, entries, dtype = draw.shape(), draw.shape(6), draw.choice(NUMBERS)
    takes = draw.one_in(2)
    out = draw.out(entries, dtype) if takes else {}
    x = draw.tensor(shape, dtype, draw.whole(-2, 2), written=not takes)
    positions = wrapping(draw, entries[:3] if not takes else entries, x.numel())
    if takes:
        return partial(torch.take, x, positions, **out)
    accumulate = draw.one_in(2)
    may_differ = accumulate or is_distinct(positions.cpu().long() % max(x.numel(), 1))
    src = source(draw, draw.choice([positions.shape, [positions.numel()]]), dtype, may_differ)
    return partial(torch.Tensor.put_, x, positions, src, accumulate)


def by_slices(draw):
    shape, dtype = draw.shape(50), draw.choice(NUMBERS)
    dim, name = draw.dim(len(shape)), draw.choice(["index_fill", "index_copy", "index_reduce"])
    table, in_place = resized(draw, shape, dim, 100), draw.one_in(2)
    options = {} if in_place or name == "index_fill" else draw.out(table, dtype)
    x = draw.tensor(
        table, dtype, draw.signs if not dtype.is_complex else draw.whole(0, 0), written=in_place
    )
    function = getattr(torch.Tensor, name + "_") if in_place else getattr(torch, name)
    if name == "index_fill":
        bound = length_of(x.shape, dim)
        # On a GPU, PyTorch's fill of a dimension of size 0 asserts.
        count = length_of(shape, dim) if bound > 0 or draw.device == "cpu" else 0
        slices = wrapping(draw, [count], bound)
        return partial(function, x, dim, slices, fill_value(draw, dtype))
    slices = draw.index([length_of(shape, dim)], x, dim)
    is_settled = name == "index_reduce" or draw.device == "cpu" or is_distinct(slices)
    src = draw.tensor(shape, dtype, draw.signs) if is_settled else source(draw, shape, dtype, False)
    if name == "index_reduce":
        options |= {"reduce": draw.choice(["prod", "mean", "amin", "amax"])}
        options |= {"include_self": draw.one_in(2)}
        draw.tolerance = 4 * torch.finfo(dtype).eps if dtype in FLOATS else 0
    return partial(function, x, dim, slices, src, **options)


def fill_value(draw, dtype):
    if draw.one_in(2):
        return draw.choice(SCALARS[: draw.choice([5, 99])])
    return draw.tensor([], draw.choice([dtype, draw.choice(NUMBERS)]), draw.noise(0, 120))


def masked(draw):
    shape, dtype, kind = draw.shape(), draw.choice(NUMBERS), draw.randrange(4)
    if kind == 0:
        out = draw.out([0], torch.int64)
        return partial(torch.nonzero, draw.tensor(shape, dtype, draw.whole(0, 1)), **out)
    if kind == 1:
        out = draw.out([0], dtype)
        x = draw.tensor(narrowed(draw, shape), dtype, draw.noise(0, 120))
        return partial(torch.masked_select, x, mask_of(draw, narrowed(draw, shape)), **out)
    x = draw.tensor(shape, dtype, draw.noise(0, 120), written=True)
    mask = mask_of(draw, narrowed(draw, shape))
    if kind == 2:
        return partial(torch.Tensor.masked_fill_, x, mask, fill_value(draw, dtype))
    draw.is_hostile &= draw.device == "cpu"  # On a GPU, PyTorch asserts that there is enough.
    src = draw.tensor(list(x.shape), dtype, draw.whole(0, 9))
    return partial(torch.Tensor.masked_scatter_, x, mask, src)


def embedding_backward(draw):
    shape, rows, dtype = draw.shape(9)[:2], draw.randint(1, 300), draw.choice(FLOATS)
    draw.is_hostile = False  # PyTorch skips a bad index here, or writes outside its counts.
    least = int(draw.device != "cpu")  # On a GPU, PyTorch's kernels fail if there is nothing to do.
    shape = [max(n, least) for n in shape]
    tokens = draw.tensor(shape, draw.choice([torch.int32, torch.int64]), draw.whole(0, rows - 1))
    grad = draw.tensor([*shape, draw.randint(least, 70)], dtype, draw.whole(-2, 2))
    scales = draw.one_in(3)
    draw.tolerance, draw.scale = (16 * torch.finfo(dtype).eps, 2) if scales else (0, 0)
    return partial(
        aten.embedding_dense_backward, grad, tokens, rows, draw.randrange(-1, rows), scales
    )


FAMILIES = [index, index_put, by_position, by_slices, masked, embedding_backward]
