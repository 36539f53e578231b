"""`torch.vk`, whose names mean what they do in `torch.cuda`."""

import contextlib
from collections.abc import Iterator

import torch
from torch import accelerator

from strew import _core

Device = torch.device | str | int | None
"""None, like a bare "vk", is the current device."""


def is_available() -> bool:
    return device_count() > 0


def is_initialized() -> bool:
    """Always, since a device starts at its first use."""
    return True


def device_count() -> int:
    return len(_core.vulkan_devices())


def current_device() -> int:
    return accelerator.current_device_index()


def set_device(device: Device) -> None:
    """For this thread."""
    accelerator.set_device_index(_index(device))


class device(accelerator.device_index):  # noqa: N801
    """A context in which a device is the current one."""

    def __init__(self, device: Device) -> None:
        super().__init__(_index(device))


def get_device_name(device: Device = None) -> str:
    """The hardware, its driver and what it lacks, in words."""
    return _core.vulkan_devices()[_existing(device)][0]


def is_emulation(device: Device = None) -> bool:
    """Whether it only emulates a GPU on the CPU, as lavapipe does."""
    return _core.vulkan_devices()[_existing(device)][1]


def synchronize(device: Device = None) -> None:
    """Waits for the device, then raises the error of any bad index that it met."""
    accelerator.synchronize(_index(device))


# Both are of "vk" unless told otherwise, since it is the process's accelerator.
Stream = torch.Stream
Event = torch.Event


def current_stream(device: Device = None) -> torch.Stream:
    return accelerator.current_stream(_index(device))


def set_stream(stream: torch.Stream) -> None:
    accelerator.set_stream(stream)


@contextlib.contextmanager
def stream(stream: torch.Stream | None) -> Iterator[None]:
    with stream or contextlib.nullcontext():
        yield


def memory_stats(device: Device = None) -> dict[str, int]:
    """The bytes in tensors and scratch, and those held from the driver: now, and at their peaks."""
    stats = accelerator.memory_stats(_index(device))
    kinds, moments = ("allocated_bytes", "reserved_bytes"), ("current", "peak")
    keys = [f"{kind}.all.{moment}" for kind in kinds for moment in moments]
    return {key: stats[key] for key in keys}


def memory_allocated(device: Device = None) -> int:
    return accelerator.memory_allocated(_index(device))


def max_memory_allocated(device: Device = None) -> int:
    return accelerator.max_memory_allocated(_index(device))


def memory_reserved(device: Device = None) -> int:
    return accelerator.memory_reserved(_index(device))


def max_memory_reserved(device: Device = None) -> int:
    return accelerator.max_memory_reserved(_index(device))


def reset_peak_memory_stats(device: Device = None) -> None:
    accelerator.reset_peak_memory_stats(_index(device))


def empty_cache() -> None:
    """Returns to the drivers each cached block that no tensor lives in."""
    accelerator.empty_cache()


def manual_seed(seed: int) -> None:
    """Seeds the CPU's generator, from which "vk" draws."""
    torch.default_generator.manual_seed(seed)


manual_seed_all = manual_seed


def get_rng_state(device: Device = None) -> torch.Tensor:
    return torch.get_rng_state()


def set_rng_state(new_state: torch.Tensor, device: Device = None) -> None:
    torch.set_rng_state(new_state)


def get_amp_supported_dtype() -> list[torch.dtype]:
    """None, so `torch.autocast("vk")` warns and changes nothing."""
    return []


def _lazy_init() -> None:
    """Until PyTorch has called this, it takes "vk" for unused and skips every synchronisation."""


def _is_in_bad_fork() -> bool:
    """PyTorch asks before it seeds, which touches no device."""
    return False


def _index(device: Device) -> int:
    if device is None or isinstance(device, int):
        return current_device() if device is None or device < 0 else device
    device = torch.device(device)
    if device.type != "vk":
        raise ValueError(f"expected a vk device, but got {device}")
    return _index(device.index)


def _existing(wanted: Device) -> int:
    with device(wanted):
        return current_device()
