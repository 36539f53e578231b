"""SciPy's `softmax` and `log_softmax`, which need no SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from strew import _core
from strew.numpy._route import (
    Array,
    axis_of,
    library_of,
    require,
    require_no_traps,
    require_plain,
)
from strew.numpy._stand_in import instead_of


def _as_array(x: Any) -> Array:
    return x if hasattr(x, "__cuda_array_interface__") else np.asarray(x)


def _softmax_by_steps(x: Any, axis: Any = None) -> Array:
    x = _as_array(x)
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def _log_softmax_by_steps(x: Any, axis: Any = None) -> Array:
    x = _as_array(x)
    peaks = x.max(axis, keepdims=True)
    shifted = x - np.where(np.isfinite(peaks), peaks, np.zeros_like(peaks))
    totals = np.exp(shifted).sum(axis, keepdims=True)
    with np.errstate(divide="ignore"):
        logarithms = np.log(totals)
    return shifted - logarithms


# A `TypeError` about an argument names the function.
_softmax_by_steps.__qualname__, _log_softmax_by_steps.__qualname__ = "softmax", "log_softmax"


def _along(function: Callable[..., Array], x: Array, axis: Any) -> tuple[Array, Array]:
    """The result, in the layout of `x`, and the first element of each of its lines."""
    xp = library_of(x)
    require_plain(xp, x)
    require(x.dtype.kind == "f" and x.size and x.ndim)
    require_no_traps()
    # `empty_like` takes a broadcast dimension for the innermost, and arithmetic does not.
    like = -x[(slice(2),) * x.ndim] if 0 in x.strides else x
    out = xp.empty_like(like, shape=x.shape)
    if axis is None:
        line = out.ravel("K")
        function((x if x.strides == out.strides else _core.copy(out, x)).ravel("K"), out=line)
        return out, line[:1]
    dim = axis_of(axis, x.ndim)
    return function(x, dim, out=out), out[(*[slice(None)] * dim, slice(1))]


@instead_of(_softmax_by_steps)
def softmax(x: Any, axis: Any = None) -> Any:
    """As `scipy.special.softmax`: over every element, unless given one axis or several."""
    return _along(_core.softmax, x, axis)[0]


@instead_of(_log_softmax_by_steps)
def log_softmax(x: Any, axis: Any = None) -> Any:
    """As `scipy.special.log_softmax`."""
    out, firsts = _along(_core.log_softmax, x, axis)
    # Beside +inf, strew gives NaN for a whole line, and SciPy gives -inf for its finite elements.
    return NotImplemented if np.isnan(firsts).any() else out
