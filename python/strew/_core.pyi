from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

version: str
kept: dict[str, Any]
"""The same dictionary in every import of this module."""

def devices() -> list[tuple[str, str]]:
    """Each device's name, and its hardware in words."""

def backends() -> dict[str, tuple[bool, str]]:
    """Whether each backend is available, and its versions or why not."""

class VulkanProperties:
    name: str
    total_memory: int
    multi_processor_count: int
    warp_size: int
    shared_memory_per_block: int
    has_float64: bool
    has_float16_matrices: bool
    has_bfloat16_matrices: bool
    is_integrated: bool

def vulkan_properties(index: int) -> VulkanProperties: ...
def limit_vulkan() -> None: ...
def vulkan_devices() -> list[tuple[str, bool]]:
    """Each one's hardware in words, and whether it only emulates a GPU. Loads no other driver."""

def synchronize() -> None: ...
def add_compiler_folder(folder: Path, /) -> None: ...
def cache_folder(name: str, /) -> Path | None: ...
def kernels_compiled() -> int: ...
def start(device: str, /) -> None: ...
def sample_names(device: str) -> list[str]:
    """What each of the check's samples does. The first word is its family."""

def run_sample(number: int, device: str, seed: int, /) -> tuple[str | None, bool, set[str]]:
    """What went wrong, whether it was skipped for want of float64, and the kernels that it ran."""

class Profile:
    """Records from its construction."""

    def stop(self) -> None: ...
    def calls(self) -> list[dict[str, Any]]:
        """The fields of each `strew.Profile.Call`, and of its kernels."""

    def table(self) -> str: ...
    def chrome_trace(self) -> str: ...

class _Array(Protocol):
    def __dlpack__(self) -> object: ...

class _JaxArray(_Array, Protocol):
    """Its results are NumPy's or CuPy's, by its device."""

    def block_until_ready(self) -> object: ...

_A = TypeVar("_A", bound=_Array)
_Number: TypeAlias = complex | np.number[Any] | np.bool_
_List: TypeAlias = Sequence[SupportsIndex | _List]
_Index: TypeAlias = _Array | _List | SupportsIndex

def copy(dst: _A, src: _Array | np.generic) -> _A: ...
def fill(x: _A, value: _Array | np.generic | complex) -> _A: ...
def scatter(
    out: _A,
    dim: SupportsIndex,
    index: _Index,
    src: _Array | _Number,
    reduce: Literal["sum", "prod", "mean", "amin", "amax", "min", "max"] | None = None,
    include_self: bool = True,
    deterministic: bool = False,
    *,
    wait: bool = True,
) -> _A: ...
def index_add(
    out: _A,
    dim: SupportsIndex,
    index: _Index,
    src: _Array,
    alpha: _Number = 1,
    deterministic: bool = False,
    *,
    wait: bool = True,
) -> _A: ...
@overload
def contiguous(x: _Array, dtype: object = None, *, out: _A) -> _A: ...
@overload
def contiguous(x: NDArray[Any], dtype: object = None, *, out: None = None) -> NDArray[Any]: ...
@overload
def contiguous(x: _JaxArray, dtype: object = None, *, out: None = None) -> Any: ...
@overload
def contiguous(x: _A, dtype: object = None, *, out: None = None) -> _A: ...
@overload
def bincount(
    x: _Array | _List,
    weights: _Array | None = None,
    minlength: SupportsIndex = 0,
    length: SupportsIndex | None = None,
    deterministic: bool = False,
    *,
    out: _A,
    wait: bool = True,
) -> _A: ...
@overload
def bincount(
    x: NDArray[Any],
    weights: _Array | None = None,
    minlength: SupportsIndex = 0,
    length: SupportsIndex | None = None,
    deterministic: bool = False,
    *,
    out: None = None,
    wait: bool = True,
) -> NDArray[Any]: ...
@overload
def bincount(
    x: _JaxArray | _List,
    weights: _Array | None = None,
    minlength: SupportsIndex = 0,
    length: SupportsIndex | None = None,
    deterministic: bool = False,
    *,
    out: None = None,
    wait: bool = True,
) -> Any: ...
@overload
def bincount(
    x: _A,
    weights: _Array | None = None,
    minlength: SupportsIndex = 0,
    length: SupportsIndex | None = None,
    deterministic: bool = False,
    *,
    out: None = None,
    wait: bool = True,
) -> _A: ...

class _Gather(Protocol):
    @overload
    def __call__(
        self, x: _Array, dim: SupportsIndex, index: _Index, *, out: _A, wait: bool = True
    ) -> _A: ...
    @overload
    def __call__(
        self,
        x: _JaxArray,
        dim: SupportsIndex,
        index: _Index,
        *,
        out: None = None,
        wait: bool = True,
    ) -> Any: ...
    @overload
    def __call__(
        self, x: _A, dim: SupportsIndex, index: _Index, *, out: None = None, wait: bool = True
    ) -> _A: ...

class _Softmax(Protocol):
    @overload
    def __call__(self, x: _Array, dim: SupportsIndex = -1, *, out: _A) -> _A: ...
    @overload
    def __call__(self, x: _JaxArray, dim: SupportsIndex = -1, *, out: None = None) -> Any: ...
    @overload
    def __call__(self, x: _A, dim: SupportsIndex = -1, *, out: None = None) -> _A: ...

class _Backward(Protocol):
    @overload
    def __call__(self, grad: _Array, y: _Array, dim: SupportsIndex = -1, *, out: _A) -> _A: ...
    @overload
    def __call__(
        self, grad: _JaxArray, y: _Array, dim: SupportsIndex = -1, *, out: None = None
    ) -> Any: ...
    @overload
    def __call__(self, grad: _A, y: _Array, dim: SupportsIndex = -1, *, out: None = None) -> _A: ...

gather: _Gather
index_select: _Gather
softmax: _Softmax
log_softmax: _Softmax
softmax_backward: _Backward
log_softmax_backward: _Backward

# For strew.numpy. An index of None keeps its dimension.
def take(x: Any, indices: list[Any], is_flat: bool, out: Any) -> Any: ...
def put(out: Any, indices: list[Any], is_flat: bool, src: Any, reduce: str | None) -> Any: ...
def largest(x: Any, /) -> int: ...
def reduce_segments(out: Any, dim: int, offsets: Any, src: Any, reduce: str, /) -> Any: ...
def concatenate(out: Any, parts: Sequence[Any], dim: int, /) -> Any: ...
