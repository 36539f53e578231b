"""`torch.vk`, whose names mean what they do in `torch.cuda`."""

import contextlib as _contextlib
import ctypes as _ctypes
from collections.abc import Iterator as _Iterator

import torch
from torch import accelerator as _accelerator

from strew import _core
from strew.torch import _bridge

_Device = torch.device | str | int | None
"""None, like a bare "vk", is the current device."""

_initialized = True
"""Without it, `torch.utils.checkpoint` would not replay the device's random numbers."""


def is_available() -> bool:
    return device_count() > 0


def is_initialized() -> bool:
    """Always, since a device starts at its first use."""
    return True


def device_count() -> int:
    return len(_core.vulkan_devices())


def current_device() -> int:
    return _accelerator.current_device_index()


def set_device(device: _Device) -> None:
    """For this thread."""
    _accelerator.set_device_index(_index(device))


class device(_accelerator.device_index):  # noqa: N801
    """A context in which a device is the current one."""

    def __init__(self, device: _Device) -> None:
        super().__init__(_index(device))


def get_device_name(device: _Device = None) -> str:
    """The hardware, its driver and what it lacks, in words."""
    return _core.vulkan_devices()[_existing(device)][0]


def is_emulation(device: _Device = None) -> bool:
    """Whether it only emulates a GPU on the CPU, as lavapipe does."""
    return _core.vulkan_devices()[_existing(device)][1]


def get_device_properties(device: _Device = None) -> _core.VulkanProperties:
    return _core.vulkan_properties(_existing(device))


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Every device computes on bfloat16. Without emulation, it must have matrix hardware for it."""
    return including_emulation or get_device_properties().has_bfloat16_matrices


def mem_get_info(device: _Device = None) -> tuple[int, int]:
    """The bytes that the driver can still give, and those that the device has."""
    return _accelerator.get_memory_info(_index(device))


def synchronize(device: _Device = None) -> None:
    """Waits for the device, then raises the error of any bad index that it met."""
    _accelerator.synchronize(_index(device))


# Both are of "vk" unless told otherwise, since it is the process's accelerator.
Stream = torch.Stream
Event = torch.Event


def current_stream(device: _Device = None) -> torch.Stream:
    return _accelerator.current_stream(_index(device))


def set_stream(stream: torch.Stream) -> None:
    _accelerator.set_stream(stream)


@_contextlib.contextmanager
def stream(stream: torch.Stream | None) -> _Iterator[None]:
    with stream or _contextlib.nullcontext():
        yield


def memory_stats(device: _Device = None) -> dict[str, int]:
    """The bytes in tensors and scratch, and those held from the driver: now, and at their peaks."""
    stats = _accelerator.memory_stats(_index(device))
    kinds, moments = ("allocated_bytes", "reserved_bytes"), ("current", "peak")
    keys = [f"{kind}.all.{moment}" for kind in kinds for moment in moments]
    return {key: stats[key] for key in keys}


def memory_allocated(device: _Device = None) -> int:
    return _accelerator.memory_allocated(_index(device))


def max_memory_allocated(device: _Device = None) -> int:
    return _accelerator.max_memory_allocated(_index(device))


def memory_reserved(device: _Device = None) -> int:
    return _accelerator.memory_reserved(_index(device))


def max_memory_reserved(device: _Device = None) -> int:
    return _accelerator.max_memory_reserved(_index(device))


def reset_peak_memory_stats(device: _Device = None) -> None:
    _accelerator.reset_peak_memory_stats(_index(device))


def empty_cache() -> None:
    """Returns to the drivers each cached block that no tensor lives in."""
    _accelerator.empty_cache()


def manual_seed(seed: int) -> None:
    """Seeds the current device's generator."""
    _set_state(current_device(), seed, 0)


def manual_seed_all(seed: int) -> None:
    """Seeds every device's. It loads no driver."""
    _set_state(-1, seed, 0)


def initial_seed() -> int:
    return int(get_rng_state().view(torch.uint64)[0].item())


def get_rng_state(device: _Device = None) -> torch.Tensor:
    state = torch.empty(16, dtype=torch.uint8, device="cpu")
    _bridge.install("vk").strew_get_state(_existing(device), _ctypes.c_void_p(state.data_ptr()))
    return state


def set_rng_state(new_state: torch.Tensor, device: _Device = None) -> None:
    generator = torch.Generator("vk").set_state(new_state)
    _set_state(_existing(device), generator.initial_seed(), generator.get_offset())


def _set_state(index: int, seed: int, offset: int) -> None:
    words = (_ctypes.c_uint64(int(word)) for word in (seed, offset))
    _bridge.install("vk").strew_set_state(index, *words)


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def _lazy_init() -> None:
    """Until PyTorch has called this, it takes "vk" for unused and skips every synchronisation."""


def _is_in_bad_fork() -> bool:
    """PyTorch asks before it seeds, which touches no device."""
    return False


def _index(device: _Device) -> int:
    if device is None or isinstance(device, int):
        return current_device() if device is None or device < 0 else device
    device = torch.device(device)
    if device.type != "vk":
        raise ValueError(f"expected a vk device, but got {device}")
    return _index(device.index)


def _existing(wanted: _Device) -> int:
    with device(wanted):
        return current_device()
