"""Compiles the bridge against the installed PyTorch, since a build for one loads in no other."""

import ctypes
import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

from strew import _core

_SOURCES = Path(__file__).parent / "bridge"
_STREW = Path(_core.__file__).parent
_TORCH = Path(torch.__file__).parent
_FLAGS = ["-std=c++20", "-O2", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"]
_FLAGS += ["-DAT_PER_OPERATOR_HEADERS"]  # Or some of PyTorch's headers declare every operator.
_BUILDS_KEPT = 16


def load_unit(unit: str) -> ctypes.CDLL:
    """The library that bridge/`unit`.cpp compiles to."""
    if torch.__version__ < "2.10.0.dev":
        raise RuntimeError(f"strew needs PyTorch 2.10 or newer, but found {torch.__version__}")
    folder = _core.cache_folder("torch")
    if folder is not None and os.access(folder, os.W_OK):
        return _load_from(folder, unit, "This happens once.")
    with tempfile.TemporaryDirectory() as scratch:
        return _load_from(
            Path(scratch), unit, "To keep it, set STREW_CACHE_DIR to a private folder."
        )


def _load_from(folder: Path, unit: str, remark: str) -> ctypes.CDLL:
    """A build is named by its inputs and its own digest, since loading a damaged one can crash."""
    key = _key(unit)
    with (folder / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        intact = (path for path in folder.glob(f"{key}-*.so") if path == _name_for(path, key))
        path = next(intact, None) or _build(folder, unit, key, remark)
        path.touch()
        builds = sorted(folder.glob("*-*.so"), key=lambda build: build.stat().st_mtime)
        for stale in builds[:-_BUILDS_KEPT]:
            stale.unlink()
        return ctypes.CDLL(str(path))


def _key(unit: str) -> str:
    headers = [*_SOURCES.rglob("*.h"), *(_STREW / "include").rglob("*.h")]
    files = [_SOURCES / f"{unit}.cpp", *headers, _STREW / "lib/libstrew.so"]
    digests = sorted(_digest(file.read_bytes()) for file in files)
    return _digest(repr([torch.__version__, torch.version.git_version, _FLAGS, digests]).encode())


def _name_for(build: Path, key: str) -> Path:
    return build.with_name(f"{key}-{_digest(build.read_bytes())}.so")


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:24]


def _build(folder: Path, unit: str, key: str, remark: str) -> Path:
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    if shutil.which(compiler[0]) is None:
        raise RuntimeError(
            f"strew needs a C++20 compiler to build its bridge to PyTorch, but {compiler[0]!r} "
            "was not found. Install one (on Debian or Ubuntu: apt install g++), or name it in CXX."
        )
    print(f"strew: compiling the bridge to PyTorch {torch.__version__}. {remark}", file=sys.stderr)
    draft = folder / "draft"
    command: list[str | Path] = [*compiler, *_FLAGS, _SOURCES / f"{unit}.cpp", "-o", draft]
    command += ["-I", _STREW / "include", "-isystem", _TORCH / "include"]
    # The libraries are loaded before the bridge is, so it records no path to them.
    command += ["-L", _STREW / "lib", "-L", _TORCH / "lib", "-lstrew", "-lc10", "-ltorch_cpu"]
    # conda-forge's PyTorch keeps its headers in the environment's own folder.
    command += ["-idirafter", Path(sys.prefix, "include")]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise RuntimeError(
            f"{shlex.join(compiler)} could not build strew's bridge to PyTorch, which needs C++20 "
            f"(CXX names another compiler):\n{result.stderr[:4000]}"
        )
    return draft.replace(_name_for(draft, key))
