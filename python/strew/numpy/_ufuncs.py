"""NumPy's ufuncs, with strew's `at` and `reduceat`."""

import math
from types import ModuleType
from typing import Any

import numpy as np

from strew import _core
from strew.numpy._indices import (
    as_index,
    check_bounds,
    for_distinct,
    length_of,
    split_subscript,
    unbroadcast,
)
from strew.numpy._route import (
    LEAST,
    Array,
    as_array,
    axis_of,
    library_of,
    require,
    require_no_traps,
    require_plain,
)
from strew.numpy._stand_in import StandIn, instead_of

# strew lists a subscript's entries, and NumPy needs no memory for those that a broadcast makes.
_MOST_BROADCAST_ENTRIES = 1 << 24


class Ufunc(StandIn):
    def __init__(self, ufunc: np.ufunc) -> None:
        name = ufunc.__name__
        self.stand_for(ufunc, name, f"`numpy.{name}`, with a faster `at`.")
        self._reduce = {"multiply": "prod", "maximum": "amax", "minimum": "amin"}.get(name, "sum")
        self.at = instead_of(ufunc.at, self._numpys_at, f"{name}.at")(self._at)
        if ufunc is not np.subtract:
            self.reduceat = instead_of(ufunc.reduceat, name=f"{name}.reduceat")(self._reduceat)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` takes it for a ufunc."""
        return np.ufunc

    def _numpys_at(self, a: Array, indices: Any, /, *b: Any) -> None:
        # NumPy 2.4 reads past the end of a list of values that it should broadcast.
        if type(a) is np.ndarray and a.ndim == 1 and _is_matrix(indices):
            b = tuple(np.asanyarray(each)[None] if np.ndim(each) == 1 else each for each in b)
        self.original.at(a, indices, *b)

    def _at(self, a: Array, indices: Any, b: Any, /) -> Any:
        """As `numpy.ufunc.at`."""
        xp = library_of(a)
        if xp is np and _is_quick_at(a, indices, b):
            return NotImplemented
        self._require_reducible(xp, a, a.dtype)
        # Before 1.23, NumPy reads a list of lists as a tuple.
        require(xp is not np or type(indices) is not list or not _is_matrix(indices))
        table, subscripts = split_subscript(xp, a, indices)
        if subscripts and all(index is None for index in subscripts):  # Only slices.
            subscripts[0] = xp.arange(len(table))
        values = self._operand(xp, as_array(xp, b), a.dtype)
        given = [index for index in subscripts if index is not None]
        entries = math.prod(np.broadcast_shapes(*(index.shape for index in given)))
        stored = sum(unbroadcast(index).size for index in given)
        require(
            xp is not np or (entries and table.size and entries < stored + _MOST_BROADCAST_ENTRIES)
        )
        for axis, index in enumerate(subscripts):
            if index is not None and entries:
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
        wide = self.original.reduceat(np.zeros(1, array.dtype), [0], dtype=dtype).dtype
        self._require_reducible(xp, array, wide)
        require(np.can_cast(array.dtype, wide, "same_kind"))
        dim, starts = axis_of(axis, array.ndim), as_index(xp, indices)
        require(array.size and starts.size and starts.ndim == 1)
        extent, first = array.shape[dim], int(starts[0])
        if check_bounds(xp, starts, extent, dim):
            require(xp is not np)
            raise IndexError(f"index {starts.min()} out-of-bounds in {self.__name__}.reduceat")
        offsets = xp.append(starts, np.int64(extent)) - first
        shortest = int((offsets[1:] - offsets[:-1]).min())
        require(shortest >= 0)

        values = array[(*[slice(None)] * dim, slice(first, None))].astype(wide, copy=False)
        out = xp.empty((*array.shape[:dim], len(starts), *array.shape[dim + 1 :]), wide)
        if shortest == 0:  # An empty segment gives the slice at its start.
            _core.index_select(values, dim, offsets[:-1], out=out)
        _core.reduce_segments(self._signed(out), dim, offsets, self._signed(values), self._reduce)
        return out

    def _require_reducible(self, xp: ModuleType, array: Array, dtype: "np.dtype[Any]") -> None:
        require_plain(xp, array)
        require_no_traps()
        # In another order, a product of floats may overflow before it meets its zero.
        is_product = self._reduce == "prod" and xp is np
        require({array.dtype.kind, dtype.kind} <= set("biu" if is_product else "biufc"))

    def _operand(self, xp: ModuleType, values: Array, dtype: "np.dtype[Any]") -> Array:
        """In the destination's dtype. NumPy computes in the two's common one, and converts each
        step back. Within a kind that gives the same, unless it compares integers that wrap."""
        require(values.dtype.kind in "biufc")
        negates = self.original is np.subtract
        if values.dtype == dtype and not negates:
            return values
        common = np.promote_types(dtype, values.dtype)
        require(common.kind == dtype.kind or {common.kind, dtype.kind} == {"i", "u"})

        def convert(distinct: Array) -> Array:
            with np.errstate(over="raise"):
                converted = distinct.astype(dtype, copy=False)
            if common != dtype and dtype.kind in "iu" and self._reduce in ("amin", "amax"):
                require((converted == distinct).all())
            return -converted if negates else converted

        return for_distinct(xp, values, convert)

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


def _are_coordinates(indices: tuple[Any, ...]) -> bool:
    """Whether all are arrays of one shape."""
    shape = getattr(indices[0], "shape", None)
    for item in indices:  # noqa: SIM110 - `all` takes twice as long.
        if type(item) is not np.ndarray or item.shape != shape:
            return False
    return True


def _is_quick_at(a: Array, indices: Any, b: Any) -> bool:
    """By a rough count of the elements, which must take well under a microsecond."""
    kept, shape = a.size, a.shape
    if not kept or not shape:
        return True
    if type(indices) is not tuple or len(indices) == 1:
        entries = length_of(indices[0] if type(indices) is tuple else indices)
        if len(shape) == 1 and getattr(b, "dtype", None) is a.dtype:
            return entries < LEAST.looped
        return bool(entries * kept < LEAST.stepped * shape[0])
    if len(indices) == len(shape) and _are_coordinates(indices):
        return bool(indices[0].size < LEAST.stepped)
    if indices and indices[0] is ...:
        indices, shape = indices[:0:-1], shape[::-1]
    entries, at = 1, 0
    for item in indices[: len(shape)]:
        if type(item) is not slice:
            length = item.size if type(item) is np.ndarray else length_of(item)
            if length > 1 and type(item) is np.ndarray and 1 in item.shape:
                entries *= length  # As from np.ix_.
            elif length > entries:
                entries = length
            kept //= shape[at]
        elif item.start is not item.stop:
            kept = kept // shape[at] * len(range(shape[at])[item])
        at += 1  # noqa: SIM113
    return bool(entries * kept < LEAST.stepped)


def _is_quick_reduceat(array: Array, indices: Any, axis: Any) -> bool:
    if array.size < LEAST.looped // 2:
        return True
    dim, segments = axis_of(axis, array.ndim), length_of(indices)
    if segments < 2:
        return True
    lines, reduced = array.size // max(array.shape[dim], 1), array.shape[dim] - int(indices[0])
    if lines < LEAST.lines or lines * reduced < LEAST.looped // 2:
        return True
    steps = [abs(s) for s, n in zip(array.strides, array.shape, strict=True) if s and n > 1]
    is_innermost = abs(array.strides[dim]) <= min(steps, default=0)
    return bool(is_innermost and segments < LEAST.segments * reduced)


add, subtract, multiply, maximum, minimum = map(
    Ufunc, (np.add, np.subtract, np.multiply, np.maximum, np.minimum)
)
