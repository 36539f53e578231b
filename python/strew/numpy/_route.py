"""Which calls are strew's, and which NumPy's.

Each function tries strew on the regular forms of its arguments. It declines every other form,
a wrong one too, before it writes anything. So the rare rules and the errors are NumPy's own.
"""

import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

Array = Any
"""NumPy's or CuPy's."""


@dataclass(slots=True)
class _Least:
    """The least work for which strew repays the 5 to 30 microseconds that it takes to reach it."""

    stepped: int = 1 << 12
    """Elements, where NumPy steps an iterator for each, in 5 to 20 ns."""
    looped: int = 1 << 16
    """Elements, where it has a plain loop, of 1 or 2 ns."""
    copied: int = 1 << 22
    """Bytes, where it moves long runs at the speed of one core's memory."""
    run: int = 64
    """Elements in such a run."""
    part: int = 1 << 14
    """Elements in the average part of a join, since each is checked in Python."""
    joined: int = 1 << 19
    """Bytes in all its parts."""
    lines: int = 8
    """Lines that share the segments of a `reduceat`, since strew first labels each entry."""
    segments: float = 1 / 16
    """Segments for each element of an innermost line, since NumPy is quick on longer ones."""


LEAST = _Least()


class DeclinedError(Exception):
    """The call is NumPy's to make."""


DECLINED = (DeclinedError, TypeError, ValueError, ArithmeticError, MemoryError)
"""strew raises the usual ones of these before it writes."""


def require(condition: object) -> None:
    if not condition:
        raise DeclinedError


def library_of(array: object) -> ModuleType:
    """Declines a subclass, which may have rules of its own."""
    if type(array) is np.ndarray:
        return np
    cupy = sys.modules.get("cupy")
    if cupy is None or type(array) is not cupy.ndarray:
        raise DeclinedError
    return cupy


def require_plain(xp: ModuleType, *arrays: Array) -> None:
    """That they are the library's, and that strew reads them as they lie."""
    for array in arrays:
        require(type(array) is xp.ndarray and array.dtype.kind in "biufcmM")
        require(array.dtype.isnative and array.dtype.metadata is None)
        require(xp is not np or array.flags.aligned)


def require_no_traps() -> None:
    """strew's arithmetic cannot tell `np.errstate` of an overflow."""
    require({*np.geterr().values()} <= {"ignore", "warn"})


_BUILT_IN = frozenset({np.ndarray, list, tuple, range, bool, int, float, complex})


def as_array(xp: ModuleType, value: object, dtype: object = None) -> Array:
    require(type(value) in _BUILT_IN or type(value) is xp.ndarray or isinstance(value, np.generic))
    return xp.asarray(value, dtype)


def axis_of(axis: object, rank: int) -> int:
    if type(axis) is bool or not isinstance(axis, int | np.integer) or not -rank <= axis < rank:
        raise DeclinedError
    return int(axis) % rank
