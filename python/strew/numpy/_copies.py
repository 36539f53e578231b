"""`copyto`, `ascontiguousarray`, `concatenate` and `stack`."""

import contextlib
import math
import operator
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from strew import _core
from strew.numpy._route import (
    DECLINED,
    LEAST,
    Array,
    axis_of,
    library_of,
    require,
    require_no_traps,
    require_plain,
)
from strew.numpy._stand_in import instead_of


def _require_cast(source: "np.dtype[Any]", target: "np.dtype[Any]", casting: Any) -> None:
    """That NumPy allows it, and that strew gives the same bits. Those differ where a float has no
    integer, and from float64 to float16, which strew rounds through float32."""
    require(np.can_cast(source, target, casting))
    if source != target:
        require_no_traps()
        require(np.can_cast(source, target, "same_kind"))
        require(source.char + target.char != "de")


def _has_long_runs(x: Array) -> bool:
    if x.flags.c_contiguous:
        return True
    return bool(x.strides[-1] in (0, x.itemsize) and x.shape[-1] >= LEAST.run)


def _is_quick_to_copy(src: Array, dtype: "np.dtype[Any]", size: int, has_long_runs: bool) -> bool:
    """NumPy converts float16 without vectors."""
    is_vector = has_long_runs and (src.dtype == dtype or "e" not in src.dtype.char + dtype.char)
    return size * dtype.itemsize < LEAST.copied if is_vector else size < LEAST.looped


@instead_of(np.copyto)
def copyto(dst: Array, src: Any, casting: Any = "same_kind", where: Any = True) -> Any:
    """As `numpy.copyto`."""
    xp = library_of(dst)
    if where is not True or dst.size < LEAST.looped:
        return NotImplemented
    if isinstance(src, int | float | complex | np.generic):
        if dst.nbytes < LEAST.copied:
            return NotImplemented
        require_plain(xp, dst)
        np.copyto(element := np.empty((), dst.dtype), src, casting)
        _core.fill(dst, element)
        return None
    require(type(src) is xp.ndarray)
    has_long_runs = _has_long_runs(src) and _has_long_runs(dst)
    has_long_runs |= src.flags.f_contiguous and dst.flags.f_contiguous
    if _is_quick_to_copy(src, dst.dtype, dst.size, has_long_runs):
        return NotImplemented
    require_plain(xp, dst, src)
    require(xp is not np or not np.may_share_memory(dst, src))  # NumPy shifts without a copy.
    _require_cast(src.dtype, dst.dtype, casting)
    _core.copy(dst, src)
    return None


@instead_of(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    """As `numpy.ascontiguousarray`."""
    if type(a) is np.ndarray and (
        a.size < LEAST.looped or (dtype is None and a.flags.c_contiguous)
    ):
        return np.ascontiguousarray(a, dtype)
    xp = library_of(a)
    target = a.dtype if dtype is None else np.dtype(dtype)
    is_ready = a.flags.c_contiguous and target == a.dtype
    if not is_ready and not _is_quick_to_copy(a, target, a.size, _has_long_runs(a)):
        with contextlib.suppress(*DECLINED):
            require_plain(xp, a)
            _require_cast(a.dtype, target, "unsafe")
            return _core.copy(xp.empty(a.shape or 1, target), a)
    return xp.ascontiguousarray(a, dtype)  # NumPy would not hand a CuPy array on.


def _is_quick_to_join(arrays: Any, axis: Any, stacks: bool) -> bool:
    """By the first and the last, since a look at every part may cost more than its copy."""
    if type(arrays) not in (list, tuple) or not arrays:
        return True
    first, last = arrays[0], arrays[-1]
    size = (getattr(first, "size", 0) + getattr(last, "size", 0)) // 2
    if size < LEAST.part or size * len(arrays) < 2 * LEAST.looped or type(first) is not type(last):
        return True
    library_of(first)
    joined = size * len(arrays) * first.itemsize
    if not LEAST.joined <= joined < LEAST.copied:
        return bool(joined < LEAST.joined)
    dim = axis_of(axis, first.ndim + stacks)
    if stacks and dim == 0 and max(map(operator.mul, first.shape, first.strides)) == first.nbytes:
        return True  # Each part is one run, in whatever order its dimensions lie.
    run = math.prod(first.shape[dim:])
    return run >= LEAST.run and _has_long_runs(first) and _has_long_runs(last)


def _empty_join(
    xp: ModuleType, parts: Sequence[Array], dim: int, dtype: Any, casting: Any
) -> Array:
    """With the shape, the dtype and the order of dimensions that the library would give it."""
    first = parts[0]
    require(all(part.ndim == first.ndim for part in parts))
    shape = (*first.shape[:dim], sum(part.shape[dim] for part in parts), *first.shape[dim + 1 :])
    # CuPy's join is always row-major. In NumPy's, even the strides of an empty part count.
    if dtype is None and all(
        x.dtype == first.dtype and (xp is not np or (x.size and x.flags.c_contiguous))
        for x in parts
    ):
        return xp.empty(shape, first.dtype)
    corner = (slice(2),) * first.ndim
    unlike = {(part.dtype, part.shape, part.strides): part for part in parts}
    corners = [part[corner] for part in unlike.values()] * 2
    return xp.empty_like(xp.concatenate(corners, dim, dtype=dtype, casting=casting), shape=shape)


def _join(parts: Sequence[Array], axis: Any, out: Array, dtype: Any, casting: Any) -> Array:
    xp = library_of(parts[0])
    require_plain(xp, *parts)
    require(out is None or dtype is None)
    require(sum(part.size for part in parts) >= LEAST.part * len(parts))
    dim = axis_of(axis, parts[0].ndim)
    if out is None:
        out = _empty_join(xp, parts, dim, dtype, casting)
    require_plain(xp, out)
    for source in {part.dtype for part in parts}:
        _require_cast(source, out.dtype, casting)
    return _core.concatenate(out, parts, dim)


@instead_of(np.concatenate)
def concatenate(
    arrays: Any,
    /,
    axis: Any = 0,
    out: Array = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    """As `numpy.concatenate`."""
    if _is_quick_to_join(arrays, axis, False):
        return NotImplemented
    return _join(arrays, axis, out, dtype, casting)


@instead_of(np.stack)
def stack(
    arrays: Any, axis: Any = 0, out: Array = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    """As `numpy.stack`."""
    if _is_quick_to_join(arrays, axis, True):
        return NotImplemented
    xp = library_of(arrays[0])
    require(all(type(part) is xp.ndarray and part.shape == arrays[0].shape for part in arrays))
    dim = axis_of(axis, arrays[0].ndim + 1)
    lifted = (*[slice(None)] * dim, None)
    return _join([part[lifted] for part in arrays], dim, out, dtype, casting)
