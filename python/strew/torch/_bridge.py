"""The libraries that bridge/ compiles to, and the functions that they export."""

import ctypes
import functools
import os
import threading
from collections.abc import Callable
from typing import Any

from strew._once import once
from strew._startup._strew_imports import after_import
from strew.torch._build import load_unit
from strew.torch._compiler import Unit

# It keeps the GIL, so that no Python thread starts a call while the dispatcher's table changes.
_Installer = ctypes.PYFUNCTYPE(ctypes.c_char_p)
_Visitor = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int64)


def _new_state() -> "tuple[threading.RLock, dict[Unit, ctypes.CDLL], list[bool]]":
    lock = threading.RLock()
    # A child would wait for ever on a lock that another thread of its parent held.
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )
    return lock, {}, []


# `_earlier` has the setting before each `enter`. All threads share it, and may leave in any order.
_lock, _installed, _earlier = once(_new_state)


def install(unit: Unit) -> ctypes.CDLL:
    """The first call for a unit gives its kernels to PyTorch."""
    with _lock:
        if unit not in _installed:
            library = load_unit(unit)

            def watch_cuda() -> None:
                _register("strew_watch", library)
                _watch_exports()

            if unit != "vk":  # That one's own transfers are its only ways to the host.
                once(watch_cuda)
            _register("strew_install", library)
            _installed[unit] = library
            if unit == "drop_in":  # Importing Inductor takes seconds, which most programs save.
                after_import("torch._inductor.compile_fx", _reach_compiled_code)
        return _installed[unit]


def _reach_compiled_code() -> None:
    from strew.torch._inductor import add_pass

    add_pass()


def _register(function: str, library: ctypes.CDLL) -> None:
    if failure := _Installer((function, library))():
        raise RuntimeError(f"strew could not register its kernels: {failure.decode()}")


def _watch_exports() -> None:
    """From now on, an export meets a bad index as a copy that does not wait does.

    A CUDA tensor that CuPy, JAX or Numba is given reaches the host by ways that strew cannot see.
    """
    import torch.utils.dlpack

    if torch.version.cuda is None:
        return

    def watched(export: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(export)
        def exporting(data: torch.Tensor, *arguments: object, **options: object) -> object:
            if getattr(data, "is_cuda", False) and data.numel() > 0:
                nothing = torch.empty(0, device=data.device)
                torch.empty(0, device="cpu").copy_(nothing, non_blocking=True)
            return export(data, *arguments, **options)

        return exporting

    own, to_dlpack = vars(torch.Tensor), watched(torch._C._to_dlpack)
    interface = property(watched(own["__cuda_array_interface__"].fget))
    for owner, name, replacement in (
        (torch.Tensor, "__dlpack__", watched(own["__dlpack__"])),
        (torch.Tensor, "__cuda_array_interface__", interface),
        (torch, "to_dlpack", to_dlpack),
        (torch.utils.dlpack, "to_dlpack", to_dlpack),
    ):
        setattr(owner, name, replacement)


def switch(on: bool) -> bool:
    """Returns the earlier setting. The first switch on installs the drop-in."""
    return (on or "drop_in" in _installed) and install("drop_in").strew_switch(int(on)) != 0


def is_on() -> bool:
    return "drop_in" in _installed and _installed["drop_in"].strew_is_on() != 0


def enter() -> None:
    with _lock:
        _earlier.append(switch(True))


def leave() -> None:
    with _lock:
        switch(_earlier.pop())


def tallies() -> list[tuple[str, str | None, int]]:
    """Counts by operator and reason for declining, which is None for calls that were taken."""
    found: list[tuple[str, str | None, int]] = []

    def note(operator: bytes, reason: bytes | None, count: int) -> None:
        found.append((operator.decode(), reason.decode() if reason else None, count))

    for unit, library in list(_installed.items()):
        if unit != "graph":  # Its operators have no other kernels to decline to.
            library.strew_tallies(_Visitor(note))
    return found
