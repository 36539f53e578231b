"""NumPy's ufuncs, with strew's `at` and `reduceat`."""

import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from strew import _core
from strew.numpy._indices import as_index, check_bounds, length_of, split_subscript, unbroadcast
from strew.numpy._route import (
    LEAST,
    Array,
    as_array,
    axis_of,
    instead_of,
    library_of,
    require,
    require_no_traps,
    require_plain,
)

_Method = TypeVar("_Method", bound=Callable[..., Any])


class Ufunc:
    """Stands for NumPy's ufunc of the same name, and equals it."""

    def __init__(self, ufunc: np.ufunc, reduce: str) -> None:
        self._ufunc, self._reduce = ufunc, reduce
        self.__doc__ = f"`numpy.{ufunc.__name__}`, with a faster `at`."
        self.at = self._named("at", instead_of(self._numpys_at)(self._at))
        if ufunc is not np.subtract:
            self.reduceat = self._named("reduceat", instead_of(ufunc.reduceat)(self._reduceat))

    def _named(self, name: str, method: _Method) -> _Method:
        method.__name__, method.__qualname__ = name, f"{self._ufunc.__name__}.{name}"
        return method

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._ufunc(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ufunc, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` takes it for a ufunc."""
        return np.ufunc

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._ufunc

    def __hash__(self) -> int:
        return hash(self._ufunc)

    def __repr__(self) -> str:
        return repr(self._ufunc)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"strew.numpy:{self._ufunc.__name__}",)

    def _numpys_at(self, a: Array, indices: Any, /, *b: Any) -> None:
        # NumPy 2.4 reads past the end of a list of values that it should broadcast.
        if type(a) is np.ndarray and a.ndim == 1 and _is_matrix(indices):
            b = tuple(np.asanyarray(each)[None] if np.ndim(each) == 1 else each for each in b)
        self._ufunc.at(a, indices, *b)

    def _at(self, a: Array, indices: Any, b: Any, /) -> Any:
        """As `numpy.ufunc.at`."""
        xp = library_of(a)
        if xp is np and _is_quick_at(a, indices, b):
            return NotImplemented
        require_plain(xp, a)
        require_no_traps()
        table, subscripts = split_subscript(xp, a, indices)
        values = self._operand(xp, as_array(xp, b), a.dtype)
        for axis, index in enumerate(subscripts):
            if index is not None:
                require(index.size and table.size)
                check_bounds(xp, index, table.shape[axis], axis)
        _core.put(self._signed(table), subscripts, False, self._signed(values), self._reduce)
        return None

    def _reduceat(
        self, array: Array, /, indices: Any, axis: Any = 0, dtype: Any = None, out: Array = None
    ) -> Any:
        """As `numpy.ufunc.reduceat`. The result is row-major."""
        xp = library_of(array)
        if out is not None or (xp is np and _is_quick_reduceat(array, indices, axis)):
            return NotImplemented
        require_plain(xp, array)
        require_no_traps()
        dim, starts = axis_of(axis, array.ndim), as_index(xp, indices)
        require(array.size and starts.size and starts.ndim == 1 and array.dtype.kind in "biufc")
        extent = array.shape[dim]
        if check_bounds(xp, starts, extent, dim):
            require(xp is not np)
            raise IndexError(f"index {starts.min()} out-of-bounds in {self.__name__}.reduceat")
        offsets = xp.append(starts, np.int64(extent))
        shortest = int((offsets[1:] - offsets[:-1]).min())
        require(shortest >= 0)

        wide = self._ufunc.reduceat(np.zeros(1, array.dtype), [0], dtype=dtype).dtype
        require(np.can_cast(array.dtype, wide, "same_kind"))
        values = self._signed(array.astype(wide, copy=False))
        if shortest == 0:  # An empty segment gives the slice at its start.
            result = _core.index_select(values, dim, starts)
        else:
            shape = (*array.shape[:dim], len(starts), *array.shape[dim + 1 :])
            result = xp.empty(shape, values.dtype)
        return _core.reduce_segments(result, dim, offsets, values, self._reduce).view(wide)

    def _operand(self, xp: ModuleType, values: Array, dtype: np.dtype[Any]) -> Array:
        """In the destination's dtype. NumPy computes in the two's common one, and converts each
        step back. Within a kind that gives the same, unless it compares integers that wrap."""
        require(dtype.kind in "biufc" and values.dtype.kind in "biufc")
        negates = self._ufunc is np.subtract
        if values.dtype == dtype and not negates:
            return values
        common = np.promote_types(dtype, values.dtype)
        require(common.kind == dtype.kind or {common.kind, dtype.kind} == {"i", "u"})
        distinct = unbroadcast(values)
        with np.errstate(over="raise"):
            converted = distinct.astype(dtype, copy=False)
        if common != dtype and dtype.kind in "iu" and self._reduce in ("amin", "amax"):
            require((converted == distinct).all())
        return xp.broadcast_to(xp.asarray(-converted if negates else converted), values.shape)

    def _signed(self, array: Array) -> Array:
        """Unsigned sums and products have the bits of signed ones, which strew has."""
        if array.dtype.kind == "u" and array.itemsize > 1 and self._reduce in ("sum", "prod"):
            return array.view(f"i{array.itemsize}")
        return array


def _is_matrix(indices: Any) -> bool:
    """Whether the one index of a subscript has several dimensions."""
    if type(indices) is tuple and indices:
        indices = indices[-1] if indices[0] is ... else indices[0]
    if type(indices) in (list, tuple):
        return bool(indices) and type(indices[0]) is not int and np.ndim(indices[0]) > 0
    return bool(getattr(indices, "ndim", 0) > 1)


def _is_quick_at(a: Array, indices: Any, b: Any) -> bool:
    """By a rough count of the elements, which must take well under a microsecond."""
    items = indices if type(indices) is tuple else (indices,)
    kept, shape = a.size, a.shape
    if not kept or not items:
        return True
    if len(items) == len(shape) and type(items[0]) is type(items[-1]) is np.ndarray:
        if len(shape) == 1 and getattr(b, "dtype", None) is a.dtype:
            return items[0].size < LEAST.looped
        if len(shape) < 3 and items[0].shape == items[-1].shape:
            return items[0].size < LEAST.stepped
    if items[0] is ...:
        items, shape = items[:0:-1], shape[::-1]
    entries = 1
    for at, item in enumerate(items[: len(shape)]):
        if type(item) is np.ndarray and item.ndim > 1 and 1 in item.shape:
            entries *= item.size  # As from np.ix_.
        elif type(item) is not slice:
            entries = max(entries, length_of(item))
        elif item.start is item.stop:
            continue
        else:
            kept *= len(range(shape[at])[item])
        kept //= shape[at]
    return bool(entries * kept < LEAST.stepped)


def _is_quick_reduceat(array: Array, indices: Any, axis: Any) -> bool:
    if array.size < LEAST.looped // 2:
        return True
    dim = axis_of(axis, array.ndim)
    extent, is_dense = array.shape[dim], abs(array.strides[dim]) <= array.itemsize
    if array.size < LEAST.lines * extent:
        return True
    return bool(
        length_of(indices) < LEAST.segments * extent if is_dense else length_of(indices) < 2
    )


add = Ufunc(np.add, "sum")
subtract = Ufunc(np.subtract, "sum")
multiply = Ufunc(np.multiply, "prod")
maximum = Ufunc(np.maximum, "amax")
minimum = Ufunc(np.minimum, "amin")
