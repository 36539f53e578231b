"""Runs PyTorch's copy, fill, gather, scatter, softmax and bincount on strew's kernels.

Call `strew.torch.enable()`, and leave the rest of the program as it is.

It also has what PyTorch lacks, with or without `enable()`: torch_scatter's functions, `aggregate`,
`fuse` for PyTorch Geometric, and options for `bincount` and `softmax`.
"""

import contextlib as _contextlib
from collections.abc import Iterator as _Iterator

from strew.torch import _bridge, _report
from strew.torch._fuse import fuse
from strew.torch._graph.coo import (
    gather_coo,
    segment_coo,
    segment_max_coo,
    segment_mean_coo,
    segment_min_coo,
    segment_sum_coo,
)
from strew.torch._graph.csr import (
    gather_csr,
    segment_csr,
    segment_max_csr,
    segment_mean_csr,
    segment_min_csr,
    segment_sum_csr,
)
from strew.torch._graph.grouping import Grouping, aggregate
from strew.torch._graph.routing import bincount, softmax
from strew.torch._graph.scatter import (
    scatter,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_sum,
)
from strew.torch._graph.statistics import (
    scatter_log_softmax,
    scatter_logsumexp,
    scatter_softmax,
    scatter_std,
)
from strew.torch._report import Report

__all__ = [
    "Grouping",
    "Report",
    "aggregate",
    "bincount",
    "disable",
    "enable",
    "enabled",
    "fuse",
    "gather_coo",
    "gather_csr",
    "report",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
    "softmax",
]

scatter_add, segment_add_coo, segment_add_csr = scatter_sum, segment_sum_coo, segment_sum_csr


def enable() -> None:
    """Sends PyTorch's calls to strew from now on, on every thread.

    The first call replaces PyTorch's kernels, so make it before other threads use PyTorch. With a
    new PyTorch or strew it first compiles the bridge, and raises `RuntimeError` if it cannot.
    """
    _bridge.switch(True)


def disable() -> None:
    """Gives the calls back to PyTorch. A bad index that strew has met is still raised."""
    _bridge.switch(False)


@_contextlib.contextmanager
def enabled() -> _Iterator[None]:
    """Enables strew, on every thread, and puts the earlier setting back on leaving.

    If the blocks of several threads overlap, the last to end does that.
    """
    _bridge.enter()
    try:
        yield
    finally:
        _bridge.leave()


def report() -> Report:
    """The calls that strew has taken, declined and sent from "vk" to the CPU in this process."""
    result = Report()
    in_python = [(*key, count) for key, count in _report.tallies.copy().items()]
    for operator, reason, count in _bridge.tallies() + in_python:
        if reason is None:
            result.taken[operator] += count
        elif reason == "fallback":
            result.fallbacks[operator] += count
        else:
            result.declined[operator, reason] += count
    return result


# A pickle names what it holds by its module, and the private ones may move.
for _name in __all__:
    globals()[_name].__module__ = __name__
