"""Runs PyTorch's copy, fill, gather, scatter, softmax and bincount on strew's kernels.

import strew.torch
strew.torch.enable()
"""

import contextlib as _contextlib
from collections.abc import Iterator as _Iterator

from strew.torch import _bridge
from strew.torch._report import Report

__all__ = ["Report", "disable", "enable", "enabled", "report"]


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
    """Enables strew, on every thread, and puts the earlier setting back on leaving."""
    before = _bridge.switch(True)
    try:
        yield
    finally:
        _bridge.switch(before)


def report() -> Report:
    """The calls that strew has taken, declined and sent from "vk" to the CPU in this process."""
    result = Report()
    for operator, reason, count in _bridge.tallies():
        if reason is None:
            result.taken[operator] += count
        elif reason == "fallback":
            result.fallbacks[operator] += count
        else:
            result.declined[operator, reason] += count
    return result
