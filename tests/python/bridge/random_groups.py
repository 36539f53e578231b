"""Random calls of embedding_bag and segment_reduce, as random_calls.py draws the others."""

from functools import partial

import torch
from torch.nn import functional

from bridge.random_calls import FLOATS, result_and_gradients


def offsets_of(draw, count, entries, dtype):
    """From 0 to `entries`, with gaps between the elements as often as not."""
    cuts = [0, *sorted(draw.randint(0, entries) for _ in range(count - 1)), entries]
    step = draw.choice([1, 2])
    return torch.tensor(cuts, dtype=dtype).repeat_interleave(step).to(draw.place)[::step]


def bag(table, indices, offsets, weights=None, **options):
    return functional.embedding_bag(indices, table, offsets, per_sample_weights=weights, **options)


def embedding_bag(draw):
    draw.is_hostile = False  # PyTorch does not check every index and offset.
    rows, entries, dtype = draw.randint(1, 40), draw.randint(0, 60), draw.choice(FLOATS)
    mode, has_last = draw.choice(["sum", "sum", "mean", "max"]), draw.one_in(2)
    index_dtype = draw.choice([torch.int32, torch.int64])
    inputs = [
        draw.tensor([rows, draw.randint(1, 40)], dtype, draw.whole(-2, 2)),
        draw.tensor([entries], index_dtype, draw.whole(0, rows - 1)),
        offsets_of(draw, draw.randint(1, 12), entries, index_dtype)[: None if has_last else -1],
    ]
    if mode == "sum" and draw.one_in(2):
        inputs.append(draw.tensor([entries], dtype, draw.whole(-1, 1)))
    padding = draw.randrange(-rows, rows) if draw.one_in(3) else None
    options = {"mode": mode, "include_last_offset": has_last, "padding_idx": padding}
    draw.tolerance, draw.scale = (16 * torch.finfo(dtype).eps, 2) if mode == "mean" else (0, 0)
    if draw.one_in(3):
        return partial(bag, *inputs, **options)
    return partial(result_and_gradients, bag, *inputs, **options)


def segment_reduce(draw):
    draw.is_hostile = False
    shape, dtype = [draw.randint(0, 90), *draw.shape(20)[:2]], draw.choice(FLOATS)
    reduce = draw.choice(["sum", "mean", "prod", "max", "min"])
    data = draw.tensor(shape, dtype, draw.signs)
    offsets = offsets_of(
        draw, draw.randint(1, 12), shape[0], draw.choice([torch.int32, torch.int64])
    )
    options = (
        {"lengths": offsets.diff()} if draw.one_in(2) else {"offsets": offsets[draw.one_in(4) :]}
    )
    options |= {"reduce": reduce, "initial": draw.choice([None, None, 0, 2, -1.5])}
    draw.tolerance = 4 * torch.finfo(dtype).eps if reduce == "mean" else 0
    if draw.one_in(2):
        return partial(torch.segment_reduce, data, **options)
    return partial(result_and_gradients, torch.segment_reduce, data, **options)


FAMILIES = [embedding_bag, segment_reduce]
