"""The functions that bridge/bridge.cpp exports."""

import ctypes
import threading

from strew.torch._build import load_bridge

_Visitor = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int64)

_lock = threading.Lock()
_library: ctypes.CDLL | None = None


def switch(on: bool) -> bool:
    """Returns the earlier setting. The first switch on installs the bridge."""
    global _library
    with _lock:
        if _library is None and on:
            _library = _install()
        return _library is not None and _library.strew_bridge_switch(int(on)) != 0


def tallies() -> list[tuple[str, str | None, int]]:
    """Counts by operator and reason for declining, which is None for calls that were taken."""
    found: list[tuple[str, str | None, int]] = []

    def note(operator: bytes, reason: bytes | None, count: int) -> None:
        found.append((operator.decode(), reason.decode() if reason else None, count))

    if _library is not None:
        _library.strew_bridge_tallies(_Visitor(note))
    return found


def _install() -> ctypes.CDLL:
    library = load_bridge()
    library.strew_bridge_install.restype = ctypes.c_char_p
    if failure := library.strew_bridge_install():
        raise RuntimeError(f"strew could not replace PyTorch's kernels: {failure.decode()}")
    return library
