"""What `python -m strew info` prints."""

import importlib.metadata
import platform

from strew import _core
from strew._cxx import find_compiler


def _package(name: str, use: str) -> str:
    found = next(iter(importlib.metadata.distributions(name=name)), None)
    return found.version if found else f"not installed; for {use}: pip install {name}"


def _compiler() -> str:
    try:
        return find_compiler()[0]
    except RuntimeError as error:
        return str(error)


def describe_installation() -> str:
    cache = _core.cache_folder("cuda")
    rows = [
        ("strew", _core.version),
        ("Python", platform.python_version()),
        ("NumPy", _package("numpy", "strew.numpy")),
        ("PyTorch", _package("torch", "strew.torch")),
        ("compiler", _compiler()),
        ("cache", str(cache.parent) if cache else "no private folder; set STREW_CACHE_DIR"),
    ]
    for backend, (_, detail) in _core.backends().items():
        rows.append((f"{backend} backend", detail))
        rows += [(f"  {name}", what) for name, what in _core.devices() if name.startswith(backend)]
    if {is_emulation for _, is_emulation in _core.vulkan_devices()} == {True}:
        rows.append(("", "To use a GPU, install its maker's Vulkan driver, or Mesa's for it."))
    return "\n".join(f"{label:<14}{text}" for label, text in rows)
