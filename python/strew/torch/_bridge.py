"""The libraries that bridge/ compiles to, and the functions that they export."""

import ctypes
import os
import threading

from strew.torch._build import load_unit
from strew.torch._compiler import Unit

# It keeps the GIL, so that no Python thread starts a call while the dispatcher's table changes.
_Installer = ctypes.PYFUNCTYPE(ctypes.c_char_p)
_Visitor = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int64)

_lock = threading.RLock()
_installed: dict[Unit, ctypes.CDLL] = {}
# The setting before each `enter`. All threads share the stack, so they may leave in any order.
_earlier: list[bool] = []

# A child would wait for ever on a lock that another thread of its parent held.
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def install(unit: Unit) -> ctypes.CDLL:
    """The first call for a unit gives its kernels to PyTorch."""
    with _lock:
        if unit not in _installed:
            library = load_unit(unit)
            if failure := _Installer(("strew_install", library))():
                raise RuntimeError(f"strew could not register its kernels: {failure.decode()}")
            _installed[unit] = library
        return _installed[unit]


def switch(on: bool) -> bool:
    """Returns the earlier setting. The first switch on installs the drop-in."""
    return (on or "drop_in" in _installed) and install("drop_in").strew_switch(int(on)) != 0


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
