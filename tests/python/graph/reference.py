"""torch_scatter's functions as loops over groups, in float64. Autograd can follow them."""

import itertools

import torch

REDUCTIONS = {
    "sum": torch.sum,
    "mul": torch.prod,
    "mean": torch.mean,
    "min": lambda x: x[x.argmin()],
    "max": lambda x: x[x.argmax()],
    "logsumexp": lambda x: x.logsumexp(0),
    "std": lambda x: ((x - x.mean()).square().sum() / max(len(x) - 1, 1)).sqrt(),
}


def members(src, index, dim):
    """For each element of the result that has any, the places in `src` that it comes from."""
    dim %= src.dim()
    leading = [1] * dim if index.dim() == 1 else []
    trailing = [1] * (src.dim() - index.dim() - len(leading))
    index = index.cpu().reshape([*leading, *index.shape, *trailing]).expand(src.shape)
    found = {}
    for at, group in zip(
        itertools.product(*map(range, src.shape)), index.flatten().tolist(), strict=True
    ):
        if group != -1:
            found.setdefault((*at[:dim], group, *at[dim + 1 :]), []).append(at)
    return {cell: tuple(map(list, zip(*places, strict=True))) for cell, places in found.items()}


def table_for(src, dim, size, value):
    shape = list(src.shape)
    shape[dim] = size
    return torch.full(shape, value, dtype=torch.float64)


def scatter(src, index, dim, size, reduce):
    src, table = src.cpu().double(), table_for(src, dim, size, reduce == "mul")
    for cell, places in members(src, index, dim).items():
        table[cell] = REDUCTIONS[reduce](src[places])
    return table


def positions(src, index, dim, size, reduce):
    src, table = src.cpu().double(), table_for(src, dim, size, src.shape[dim]).long()
    for cell, places in members(src, index, dim).items():
        table[cell] = places[dim][src[places].argmin() if reduce == "min" else src[places].argmax()]
    return table


def softmax(src, index, dim, log=False):
    src = src.cpu().double()
    result = torch.full_like(src, -torch.inf if log else 0)
    for places in members(src, index, dim).values():
        result[places] = src[places].log_softmax(0) if log else src[places].softmax(0)
    return result


def index_of(indptr, entries):
    """Each entry's segment, or -1."""
    index = torch.full((*indptr.shape[:-1], entries), -1)
    for lane in itertools.product(*map(range, indptr.shape[:-1])):
        for segment, (start, stop) in enumerate(itertools.pairwise(indptr[lane].tolist())):
            index[lane][start:stop] = segment
    return index


def aggregate(x, source, target, size, weight, reduce):
    messages = x.cpu().double()[source.cpu().long()]
    if weight is not None:
        messages = messages * weight.cpu().double().view(
            *weight.shape, *[1] * (x.dim() - weight.dim())
        )
    return scatter(messages, target, 0, size, reduce)


def assert_matches(actual, expected):
    """To the precision of `actual`, for results that are no larger than their terms' sum."""
    error = 8 * torch.finfo(actual.dtype).eps if actual.is_floating_point() else 0
    actual, expected = actual.detach().cpu().double(), expected.detach().double()
    torch.testing.assert_close(actual, expected, rtol=error, atol=error, equal_nan=True)
