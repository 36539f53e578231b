"""Tensor operators that move data, at memory speed.

The functions here take arrays of NumPy, CuPy, PyTorch and JAX without copying them, and return the
same kind. `strew.torch` puts the operators into PyTorch itself.
"""

import copyreg as _copyreg
import importlib.util as _importing
import os as _os
import pathlib as _pathlib
import pkgutil as _pkgutil
import sys as _sys

from strew import _core
from strew._core import (
    bincount,
    contiguous,
    copy,
    fill,
    gather,
    index_add,
    index_select,
    log_softmax,
    log_softmax_backward,
    scatter,
    softmax,
    softmax_backward,
)
from strew._profile import Profile, profile

__all__ = [
    "Profile",
    "bincount",
    "contiguous",
    "copy",
    "devices",
    "fill",
    "gather",
    "index_add",
    "index_select",
    "log_softmax",
    "log_softmax_backward",
    "profile",
    "scatter",
    "softmax",
    "softmax_backward",
    "synchronize",
]
__version__ = _core.version


def devices() -> list[str]:
    """The devices that strew can use, such as `["cpu", "cuda:0", "vk:0"]`.

    The last Vulkan devices may only emulate a GPU on the CPU; `python -m strew info` tells.
    """
    return [name for name, _ in _core.devices()]


def synchronize() -> None:
    """Waits for the GPUs that strew has used, then raises `IndexError` if one met a bad index."""
    _core.synchronize()


def _offer_compilers() -> None:
    """PyTorch and CuPy get NVRTC from NVIDIA's packages, from conda or from `$CUDA_PATH`."""
    nvidia = _importing.find_spec("nvidia")
    places = [(root, "*/lib") for root in (nvidia and nvidia.submodule_search_locations) or ()]
    places.append((_sys.prefix, "lib"))
    if toolkit := _os.environ.get("CUDA_PATH"):
        places.append((toolkit, "lib64"))
    for root, folder in places:
        for library in sorted(_pathlib.Path(root).glob(f"{folder}/libnvrtc.so.*")):
            _core.add_compiler_folder(library.parent)


_offer_compilers()
# A pickle names what it holds by its module, and the private ones may move.
for _public in (profile, Profile, Profile.Call, Profile.Kernel):
    _public.__module__ = __name__
# nanobind's functions have no pickled form. Their type is ours alone, by NB_DOMAIN.
_copyreg.pickle(
    type(copy), lambda function: (_pkgutil.resolve_name, (f"strew:{function.__name__}",))
)
