"""NumPy's names with NumPy's rules, at strew's speed, for NumPy and CuPy arrays.

A call that strew has no faster way to make goes to NumPy, and so does every name that is not
defined here. `softmax` and `log_softmax` are SciPy's.

>>> import strew.numpy as snp
>>> counts = snp.zeros((2, 2), int)
>>> snp.add.at(counts, ([0, 0, -1], [1, 1, 0]), 1)
>>> counts
array([[0, 2],
       [1, 0]])
"""

from typing import Any as _Any

import numpy as _numpy

from strew.numpy._copies import ascontiguousarray, concatenate, copyto, stack
from strew.numpy._indexing import bincount, put, put_along_axis, take, take_along_axis
from strew.numpy._softmax import log_softmax, softmax
from strew.numpy._ufuncs import add, maximum, minimum, multiply, subtract

__all__ = [
    "add",
    "ascontiguousarray",
    "bincount",
    "concatenate",
    "copyto",
    "log_softmax",
    "maximum",
    "minimum",
    "multiply",
    "put",
    "put_along_axis",
    "softmax",
    "stack",
    "subtract",
    "take",
    "take_along_axis",
]
__all__ += sorted({*_numpy.__all__} - {*__all__})


def __getattr__(name: str) -> _Any:
    value = globals()[name] = getattr(_numpy, name)
    return value


def __dir__() -> list[str]:
    return __all__
