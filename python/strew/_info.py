"""What `python -m strew info` prints."""

import importlib.metadata
import platform

from strew import _core


def describe_installation() -> str:
    torch = next(iter(importlib.metadata.distributions(name="torch")), None)
    cache = _core.cache_folder("cuda")
    rows = [
        ("strew", _core.version),
        ("Python", platform.python_version()),
        ("PyTorch", torch.version if torch else "not installed"),
        ("cache", str(cache.parent) if cache else "no private folder; set STREW_CACHE_DIR"),
    ]
    for backend, (_, detail) in _core.backends().items():
        rows.append((f"{backend} backend", detail))
        rows += [(f"  {name}", what) for name, what in _core.devices() if name.startswith(backend)]
    return "\n".join(f"{label:<14}{text}" for label, text in rows)
