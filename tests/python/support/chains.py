"""Chains of calls whose result depends on each one, for a matrix `x` and an `index` of its rows.

It imports no PyTorch, so that a process with only NumPy starts at once.
"""

import strew

CALLS = 7
"""In each chain, at least."""


def on_arrays(x, index):
    own = strew.contiguous(strew.contiguous(x.T).T)
    rows = strew.index_select(own, 0, index)
    strew.fill(own, 1)
    sums = strew.index_add(own, 0, index, rows, deterministic=True)
    return strew.bincount(index, strew.softmax(sums)[:, 0], deterministic=True)


def on_tensors(x, index):
    rows = x.t().contiguous().t().contiguous().index_select(0, index)
    sums = x.new_ones(x.shape).index_add_(0, index, rows)
    return index.bincount(sums.softmax(1).gather(1, index[:, None].clone().zero_())[:, 0])


def on_graphs(x, index):
    from strew.torch import Grouping, aggregate, bincount, scatter_max, scatter_softmax, softmax

    groups = Grouping(index, len(x))
    sums = aggregate(x, index, groups, scatter_softmax(x[:, 0], groups))
    largest, _ = scatter_max(scatter_softmax(softmax(sums), index, 0, dim_size=len(x)), groups, 0)
    return bincount(index, largest[:, 0], length=len(x))
