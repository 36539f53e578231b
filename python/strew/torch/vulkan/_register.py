"""The steps that make PyTorch's one spare device type "vk"."""

import atexit
import functools
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable

import torch

from strew._once import once
from strew.torch import _bridge
from strew.torch.vulkan import _collectives, _compile, _decompositions, _scaler, _vk
from strew.torch.vulkan._fallback import as_policy, refuse_sparse_tensors, set_fallback


def register() -> None:
    once(_add_device)
    sys.modules.setdefault("torch.vk", torch.get_device_module("vk"))


def _add_device() -> None:
    policy = as_policy(os.environ.get("STREW_VK_FALLBACK") or "warn", "STREW_VK_FALLBACK")
    if (owner := torch._C._get_privateuse1_backend_name()) != "privateuseone":
        raise ImportError(f"PyTorch has room for one added device, and {owner!r} has taken it")
    if (rival := torch.accelerator.current_accelerator()) and torch.accelerator.device_count():
        warnings.warn(
            f'PyTorch has one accelerator in a process, and "vk" now takes the place of '
            f'"{rival.type}". A backward pass on "{rival.type}" will fail.',
            stacklevel=3,
        )
    _bridge.install("vk")
    set_fallback(policy)
    torch.utils.rename_privateuse1_backend("vk")
    torch._register_device_module("vk", _vk)
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    _vk.current_device()  # Has PyTorch call `_lazy_init`.
    once(_decompositions.register)
    once(_scaler.register)
    once(_collectives.register)
    once(refuse_sparse_tensors)
    _compile.divert_graphs()
    _exempt_printing()
    atexit.register(_let_daemons_stop)
    # Autograd starts a thread for each device at its first backward pass, and asserts on any device
    # that comes later. If that may have happened, backward passes stay on this thread.
    if torch._C._autograd._get_sequence_nr() > 0:
        torch.autograd.set_multithreading_enabled(False)


def _let_daemons_stop() -> None:
    """Before Python 3.14, PyTorch aborts if a daemon thread leaves an operator during the exit.

    One that waits for a device is nearly always inside one, so it gets a moment to see a request
    to stop. So does autograd's thread for the device, which may yet have a finished pass to free.
    """
    if torch._C._autograd._get_sequence_nr() > 0:
        time.sleep(0.02)
    deadline = time.monotonic() + 0.1
    for thread in threading.enumerate():
        if thread.daemon and not isinstance(thread, threading._DummyThread):
            thread.join(max(deadline - time.monotonic(), 0))


def _exempt_printing() -> None:
    """PyTorch computes a number format on the tensor's device, with operators that fall back."""
    format_values: Callable[[torch.Tensor, int], str] = torch._tensor_str._tensor_str
    set_printing = _bridge.install("vk").strew_set_printing

    @functools.wraps(format_values)
    def exempt(tensor: torch.Tensor, indent: int) -> str:
        earlier = set_printing(1)
        try:
            return format_values(tensor, indent)
        finally:
            set_printing(earlier)

    torch._tensor_str._tensor_str = exempt
