"""NumPy's indices and subscripts, as strew's primitives take them."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from strew import _core
from strew.numpy._route import Array, as_array, require


def length_of(index: Any) -> int:
    """The entries of an index, or a lower bound that costs no conversion."""
    if type(index) is np.ndarray:
        return index.size
    return len(index) if type(index) in (list, tuple, range) else 1


_INDEX_DTYPES = (np.dtype(np.int64), np.dtype(np.int32))


def as_index(xp: ModuleType, value: object, *, is_subscript: bool = False) -> Array:
    """In int32 or int64. A subscript wraps a uint64, and any other index takes bools as numbers."""
    index = as_array(xp, value)
    if index.dtype in _INDEX_DTYPES:
        return index
    if is_subscript:
        require(index.dtype.kind in "iu" and (index.ndim or index.itemsize < 8))
    else:
        require(np.can_cast(index.dtype, np.int64))
    return for_distinct(xp, index, lambda distinct: distinct.astype(np.int64))


def unbroadcast(array: Array) -> Array:
    """With an extent of 1 wherever it repeats."""
    if all(array.strides):
        return array
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]


def for_distinct(xp: ModuleType, array: Array, function: Callable[[Array], Array]) -> Array:
    """`function(array)` of an elementwise function, without the work for what repeats."""
    result = xp.asarray(function(unbroadcast(array)))
    return result if result.shape == array.shape else xp.broadcast_to(result, array.shape)


def check_bounds(xp: ModuleType, index: Array, bound: int, axis: int) -> bool:
    """Returns whether an entry is negative. For a bad one, NumPy raises its error and CuPy none."""
    listed = unbroadcast(index).ravel("K")
    if 0 <= _core.largest(listed) < bound:
        return False
    for end in (int(listed.min()), int(listed.max())):
        if not -bound <= end < bound:
            require(xp is not np)
            raise IndexError(f"index {end} is out of bounds for axis {axis} with size {bound}")
    return True


def split_subscript(xp: ModuleType, array: Array, subscript: object) -> tuple[Array, list[Array]]:
    """The view that the slices select, and for each of its dimensions an index or None."""
    items = [
        item if item is ... or type(item) is slice else as_array(xp, item)
        for item in (subscript if type(subscript) is tuple else (subscript,))
    ]
    spans = [_dimensions_under(item) for item in items]
    elided = array.ndim - sum(spans)
    ellipses = [at for at, item in enumerate(items) if item is ...]
    # An empty ellipsis between two indices would part them.
    require(elided >= 0 and len(ellipses) <= 1 and (elided or {*ellipses} <= {0, len(items) - 1}))

    indices: list[Array] = []
    slices = [slice(None)] * array.ndim
    for item, span in zip(items, spans, strict=True):
        at = len(indices)
        if item is ...:
            indices += [None] * elided
        elif type(item) is slice:
            slices[at] = item
            indices.append(None)
        elif item.dtype.kind == "b":
            require(span and item.shape == array.shape[at : at + span])
            indices += item.nonzero()
        else:
            indices.append(as_index(xp, item, is_subscript=True))
    return array[tuple(slices)], indices


def _dimensions_under(item: Array) -> int:
    if item is ... or type(item) is slice:
        return int(item is not ...)
    return int(item.ndim) if item.dtype.kind == "b" else 1
