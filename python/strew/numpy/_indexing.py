"""`take`, `put`, their forms along an axis, and `bincount`."""

import contextlib
import copy
import operator
from types import ModuleType
from typing import Any

import numpy as np

from strew import _core
from strew.numpy._indices import as_index, check_bounds, for_distinct, length_of
from strew.numpy._route import (
    DECLINED,
    LEAST,
    Array,
    as_array,
    axis_of,
    library_of,
    require,
    require_plain,
)
from strew.numpy._stand_in import instead_of


def _index_in_mode(xp: ModuleType, value: object, bound: int, mode: str) -> Array:
    if mode == "raise":
        return as_index(xp, value)
    require(xp is not np and mode in ("wrap", "clip") and bound)  # NumPy needs no pass for these.
    index = as_index(xp, value).astype(np.int64, copy=False)
    return xp.asarray(index % bound if mode == "wrap" else index.clip(0, bound - 1))


def _is_quick_to_take(a: Array, indices: object, axis: Any) -> bool:
    entries = length_of(indices)
    if not a.flags.c_contiguous:  # NumPy first copies the whole of it.
        return bool(a.size + entries < LEAST.looped)
    if axis is None or a.ndim == 1 or not a.size:
        return entries < LEAST.looped
    taken = entries * a.nbytes // a.shape[axis_of(axis, a.ndim)]
    runs = taken // max(a.strides[axis], a.itemsize)
    return bool(runs < LEAST.looped // 4 and taken < LEAST.copied // 2)


def _flattened(xp: ModuleType, a: Array, index: Array) -> Array:
    """`a`, or a row-major copy if that costs less than finding each entry's coordinates."""
    if xp is not np or a.ndim < 2 or a.flags.c_contiguous or 32 * index.size < a.size:
        return a
    return _core.contiguous(a)


@instead_of(np.take)
def take(a: Array, indices: Any, axis: Any = None, out: Array = None, mode: str = "raise") -> Any:
    """As `numpy.take`."""
    xp = library_of(a)
    if xp is np and _is_quick_to_take(a, indices, axis):
        return a.take(indices, axis, out, mode)
    require_plain(xp, a)
    dim = 0 if axis is None else axis_of(axis, a.ndim)
    bound = a.size if axis is None else a.shape[dim]
    index = _index_in_mode(xp, indices, bound, mode)
    require(a.size and index.size)
    if out is not None:
        require_plain(xp, out)
        require(out.dtype == a.dtype)
        check_bounds(xp, index, bound, dim)
    table = _flattened(xp, a, index) if axis is None else a
    result = _core.take(table, [None] * dim + [index], axis is None, out)
    return result[()] if xp is np and out is None and not result.ndim else result


def _numpys_put(a: Array, ind: Any, v: Any, mode: str = "raise") -> None:
    """It would write up to a bad index, and so is given a copy to raise on."""
    if mode == "raise" and isinstance(a, np.ndarray) and a.flags.writeable:
        with contextlib.suppress(*DECLINED):
            index = np.asarray(ind, np.intp)
            a = a if -a.size <= index.min() <= index.max() < a.size else copy.copy(a)
    np.put(a, ind, v, mode)  # type: ignore[arg-type]


@instead_of(np.put, _numpys_put)
def put(a: Array, ind: Any, v: Any, mode: str = "raise") -> Any:
    """As `numpy.put`, except that a bad index always leaves `a` untouched."""
    xp = library_of(a)
    index = _index_in_mode(xp, ind, a.size, mode).ravel()
    values = as_array(xp, v, a.dtype).ravel()
    if not (a.size and index.size and values.size):
        return NotImplemented
    if 1 < values.size < index.size:
        values = xp.tile(values, -(-index.size // values.size))
    values = values[: index.size]
    is_dense = a.flags.c_contiguous  # Otherwise NumPy writes to a copy of the whole.
    if xp is not np or index.size + (0 if is_dense else a.size) >= LEAST.looped:
        with contextlib.suppress(*DECLINED):
            require_plain(xp, a)
            require(xp is not np or a.flags.writeable)  # NumPy says so before it reads an index.
            check_bounds(xp, index, a.size, 0)
            table = _core.put(_flattened(xp, a, index), [index], True, values, None)
            if table is not a:
                _core.copy(a, table)
            return None
    if xp is not np or not is_dense:
        return np.put(a, index, values, mode)  # type: ignore[arg-type]
    a.ravel()[index] = values  # Unlike `a.put`, this checks every index before it writes.
    return None


def _along_axis(xp: ModuleType, arr: Array, indices: Array, axis: Any) -> tuple[Array, Array, int]:
    """The array and the index, with one shape outside the axis."""
    require_plain(xp, arr, indices)
    require(arr.ndim == indices.ndim and arr.size and indices.size)
    dim = axis_of(axis, arr.ndim)
    index = as_index(xp, indices, is_subscript=True)
    shape = [own if wide == 1 else wide for own, wide in zip(index.shape, arr.shape, strict=True)]

    def stretched(array: Array) -> Array:
        shape[dim] = array.shape[dim]
        return array if array.shape == tuple(shape) else xp.broadcast_to(array, tuple(shape))

    return stretched(arr), stretched(index), dim


def _is_quick_along_axis(arr: Array, indices: Array, axis: Any) -> bool:
    if type(indices) is not np.ndarray or not arr.size or arr.ndim != indices.ndim:
        return True
    if arr.ndim == 1 or axis is None:
        return indices.size < LEAST.looped
    dim = axis_of(axis, arr.ndim)
    return bool(max(indices.size, indices.shape[dim] * arr.size // arr.shape[dim]) < LEAST.stepped)


def _from_the_start(xp: ModuleType, index: Array, bound: int, dim: int) -> Array:
    if not check_bounds(xp, index, bound, dim):
        return index
    return for_distinct(xp, index, lambda each: each + (each < 0) * np.int64(bound))


def _numpys_take_along_axis(arr: Array, indices: Array, axis: Any = -1) -> Array:
    """`axis` has no default before NumPy 2.3."""
    return np.take_along_axis(arr, indices, axis)


@instead_of(np.take_along_axis, _numpys_take_along_axis)
def take_along_axis(arr: Array, indices: Array, axis: Any = -1) -> Any:
    """As `numpy.take_along_axis`. The result is row-major."""
    xp = library_of(arr)
    if xp is np and _is_quick_along_axis(arr, indices, axis):
        return NotImplemented
    if axis is None or arr.ndim == 1:
        require_plain(xp, arr, indices)
        require(indices.ndim == 1 and indices.size and (axis is None or axis_of(axis, 1) == 0))
        return _core.take(arr, [as_index(xp, indices, is_subscript=True)], True, None)
    table, index, dim = _along_axis(xp, arr, indices, axis)
    with contextlib.suppress(IndexError):
        return _core.gather(table, dim, index)
    return _core.gather(table, dim, _from_the_start(xp, index, table.shape[dim], dim))


@instead_of(np.put_along_axis)
def put_along_axis(arr: Array, indices: Array, values: Any, axis: Any) -> Any:
    """As `numpy.put_along_axis`."""
    xp = library_of(arr)
    if xp is np and _is_quick_along_axis(arr, indices, axis):
        return NotImplemented
    table, index, dim = _along_axis(xp, arr, indices, axis)
    source = as_array(xp, values, arr.dtype)
    if source.shape != index.shape:
        source = xp.broadcast_to(source, index.shape)
    index = _from_the_start(xp, index, table.shape[dim], dim)
    _core.scatter(table, dim, index, source, deterministic=True, wait=False)
    return None


@instead_of(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    """As `numpy.bincount`."""
    if type(x) is np.ndarray and x.size < LEAST.looped // 2:
        return NotImplemented
    xp = library_of(x)
    require_plain(xp, x)
    require(x.size and np.can_cast(x.dtype, np.intp) and type(minlength) is not bool)
    if x.dtype.kind == "u" and x.itemsize > 1:
        x = x.astype(np.int64)
    if weights is not None:
        weights = as_array(xp, weights)
        require_plain(xp, weights)
        require(np.can_cast(weights.dtype, np.float64))
        if weights.dtype.kind == "u" and weights.itemsize > 1:
            weights = weights.astype(np.float64)
    largest = _core.largest(x)
    require(largest >= 0 and operator.index(minlength) >= 0)
    length = max(largest + 1, minlength)
    # NumPy's zeros cost nothing until a value lands in their page.
    if xp is np and length > max(4 * x.size, LEAST.looped):
        return NotImplemented
    out = xp.empty(length, np.intp if weights is None else np.float64)
    return _core.bincount(x, weights, out=out, wait=False)
