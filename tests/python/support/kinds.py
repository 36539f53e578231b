"""The kinds of array that strew's array functions take, behind one small interface."""

import contextlib
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
import torch

WRITABLE = ["numpy", "torch-cpu", "torch-cuda", "cupy"]
KINDS = [*WRITABLE, "jax-cpu", "jax-gpu"]


@dataclass
class Kind:
    name: str
    put: Callable[[np.ndarray], Any]
    """Copies a NumPy array into a row-major one of this kind."""
    type: type

    @property
    def maker(self):
        """The kind of the results."""
        return kind_named({"jax-cpu": "numpy", "jax-gpu": "cupy"}.get(self.name, self.name))

    def lay_out(self, values, layout):
        """Returns `values` in that layout, and the larger array of poison that they lie in."""
        if layout == "reversed" and self.name.startswith("torch"):
            pytest.skip("PyTorch has no negative strides")
        if self.name.startswith("jax"):
            if layout != "dense":
                pytest.skip("JAX has one layout")
            return self.put(values), None
        whole = self.put(surround(values, layout))
        return inside(whole, layout), whole


LAYOUTS = ["dense", "fortran", "gappy", "reversed"]


def inside(whole, layout):
    if layout == "dense":
        return whole[1:-1]
    if layout == "fortran":
        return whole[1:-1].swapaxes(0, -1)
    step = slice(1, None, 2) if layout == "gappy" else slice(-2, 0, -2)
    return whole[(step,) * whole.ndim]


def surround(values, layout):
    if layout in ("dense", "fortran"):
        first, *rest = values.shape if layout == "dense" else values.swapaxes(0, -1).shape
        shape = [first + 2, *rest]
    else:
        shape = [2 * extent + 1 for extent in values.shape]
    whole = np.full(shape, 99, values.dtype)
    inside(whole, layout)[...] = values
    return whole


def get(array):
    if isinstance(array, torch.Tensor):
        return array.numpy(force=True)
    return array.get() if hasattr(array, "get") else np.asarray(array)


@functools.cache
def kind_named(name):
    library, _, device = name.partition("-")
    if name in ("torch-cuda", "cupy", "jax-gpu") and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    if library == "torch":
        return Kind(name, lambda x: torch.from_numpy(x.copy()).to(device), torch.Tensor)
    if library == "jax":
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        jax = pytest.importorskip("jax")
        try:
            place = jax.devices(device)[0]
        except RuntimeError:
            pytest.skip(f"JAX has no {device}")
        return Kind(name, lambda x: jax.device_put(x.copy(), place), jax.Array)
    module = pytest.importorskip(library)
    return Kind(name, lambda x: module.array(x, order="C"), module.ndarray)


def each_kind(names, argument="kind"):
    """A fixture that runs through the kinds, and skips those that are absent."""
    return pytest.fixture(params=names, name=argument)(lambda request: kind_named(request.param))


@contextlib.contextmanager
def side_stream(kind):
    """Makes a non-blocking stream current in the kind's library. Yields it as PyTorch's."""
    torch.cuda.synchronize()
    if kind.name == "cupy":
        with pytest.importorskip("cupy").cuda.Stream(non_blocking=True) as stream:
            yield torch.cuda.ExternalStream(stream.ptr)
            stream.synchronize()
    else:
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            yield stream
            stream.synchronize()
