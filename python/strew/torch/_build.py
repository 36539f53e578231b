"""Where builds of the bridge are kept: beside the package once prepared, or else in the cache.

A build is named by its key and its own digest, since loading a damaged one can crash.
"""

import contextlib
import ctypes
import fcntl
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from strew import _core
from strew._cxx import find_compiler
from strew.torch._compiler import PACKAGE, Unit, compile_unit, digest, key_of

# Not within the package, whose folder would then outlive `pip uninstall` and still be importable.
_PREPARED = PACKAGE.with_name("strew.prepared")
_BUILDS_KEPT = 16


def load_unit(unit: Unit) -> ctypes.CDLL:
    key = key_of(unit)
    if path := _find(_PREPARED, key):
        return _load(path)
    with _cache() as (cache, is_writable):
        if path := _find(cache, key):
            if is_writable:
                path.touch()
            return _load(path)
        advice = "To keep it, set STREW_CACHE_DIR to a private folder."
        build = compile_unit(unit, "This happens once." if is_writable else advice)
        if cache and is_writable:
            try:
                return _load(_keep(build, cache, key))
            except OSError as error:
                print(f"strew: the bridge could not be kept in {cache}: {error}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        return _load(_keep(build, Path(scratch), key))


def prepare() -> Path:
    """Puts every unit where all of this installation's users find it, or else in the cache."""
    with _cache() as (cache, is_writable):
        if os.access(_PREPARED if _PREPARED.exists() else _PREPARED.parent, os.W_OK):
            folder = _PREPARED
            folder.mkdir(exist_ok=True)
        elif cache and is_writable:
            folder = cache
        else:
            raise RuntimeError(
                f"strew can write neither to {_PREPARED} nor to a cache; "
                "set STREW_CACHE_DIR to a private folder"
            )
        units = get_args(Unit)
        for number, unit in enumerate(units, 1):
            key = key_of(unit)
            found = _find(_PREPARED, key) or _find(cache, key)
            remark = f"Part {number} of {len(units)}."
            _keep(found.read_bytes() if found else compile_unit(unit, remark), folder, key)
    return folder


@contextlib.contextmanager
def _cache() -> Iterator[tuple[Path | None, bool]]:
    """The folder, and whether it can be written. If so, other processes wait meanwhile."""
    folder = _core.cache_folder("torch")
    with contextlib.ExitStack() as stack:
        is_writable = False
        if folder:
            with contextlib.suppress(OSError):
                fcntl.flock(stack.enter_context((folder / "lock").open("a")), fcntl.LOCK_EX)
                is_writable = os.access(folder, os.W_OK)
        yield folder, is_writable


def _name_of(build: bytes, key: str) -> str:
    return f"{key}-{digest(build)}.so"


def _load(path: Path) -> ctypes.CDLL:
    return ctypes.CDLL(str(path))


def _find(folder: Path | None, key: str) -> Path | None:
    """A build that is whole, and that loads. Another machine may have left one that does not."""
    for path in folder.glob(f"{key}-*.so") if folder else ():
        with contextlib.suppress(OSError):
            if path.name == _name_of(path.read_bytes(), key):
                _load(path)
                return path
    return None


def _keep(build: bytes, folder: Path, key: str) -> Path:
    """Raises `RuntimeError`, and keeps nothing, if the build does not load."""
    draft = folder / f"draft-{os.getpid()}"
    try:
        draft.write_bytes(build)
        path = draft.replace(folder / _name_of(build, key))
    finally:
        draft.unlink(missing_ok=True)
    try:
        _load(path)
    except OSError as error:
        path.unlink()
        raise RuntimeError(
            f"{shlex.join(find_compiler())} built a bridge to PyTorch that does not load. CXX must "
            f"name a compiler for this machine, with the C++ library and ABI of PyTorch: {error}"
        ) from None
    others = sorted({*folder.glob("*-*.so")} - {path}, key=lambda other: -other.stat().st_mtime)
    for stale in others[_BUILDS_KEPT - 1 :]:
        stale.unlink()
    return path
