"""What strew gives PyTorch lasts as long as the process, though a module may be run again."""

from collections.abc import Callable
from typing import TypeVar, cast

from strew import _core

T = TypeVar("T")


def once(make: Callable[[], T]) -> T:
    """`make()`, or what a function of its name gave before a reload or an earlier import."""
    name = f"{make.__module__}.{make.__qualname__}"
    if name not in _core.kept:
        _core.kept[name] = make()
    return cast(T, _core.kept[name])
