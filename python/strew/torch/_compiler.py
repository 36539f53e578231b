"""Compiles the bridge against the installed PyTorch, since a build for one loads in no other.

PyTorch is imported late, because `python -m strew run` comes here from within that very import.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from strew import _core

Unit = Literal["drop_in", "graph", "vk"]
"""The library that bridge/`unit`.cpp compiles to."""

PACKAGE = Path(_core.__file__).parent

_SOURCES = Path(__file__).parent / "bridge"
_FLAGS = ["-std=c++20", "-O2", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"]
_FLAGS += ["-DAT_PER_OPERATOR_HEADERS"]  # Or some of PyTorch's headers declare every operator.


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:24]


def key_of(unit: Unit) -> str:
    """A digest of all that a build depends on."""
    import torch

    if torch.__version__ < "2.10.0.dev":
        raise RuntimeError(f"strew needs PyTorch 2.10 or newer, but found {torch.__version__}")
    headers = [*_SOURCES.rglob("*.h"), *(PACKAGE / "include").rglob("*.h")]
    files = [_SOURCES / f"{unit}.cpp", *headers, PACKAGE / "lib/libstrew.so"]
    digests = sorted(digest(file.read_bytes()) for file in files)
    return digest(repr([torch.__version__, torch.version.git_version, _FLAGS, digests]).encode())


def compile_unit(unit: Unit, remark: str) -> bytes:
    """Tells the user of the wait, ending with `remark`."""
    import torch

    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    if shutil.which(compiler[0]) is None:
        raise RuntimeError(
            f"strew needs a C++20 compiler to build its bridge to PyTorch, but {compiler[0]!r} "
            "was not found. Install one (on Debian or Ubuntu: apt install g++), name it in CXX, "
            "or run `python -m strew prepare` where there is one."
        )
    print(f"strew: compiling the bridge to PyTorch {torch.__version__}. {remark}", file=sys.stderr)
    home = Path(torch.__file__).parent
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "bridge.so")
        command: list[str | Path] = [*compiler, *_FLAGS, _SOURCES / f"{unit}.cpp", "-o", output]
        command += ["-I", PACKAGE / "include", "-isystem", home / "include"]
        # The libraries are loaded before the bridge is, so it records no path to them.
        command += ["-L", PACKAGE / "lib", "-L", home / "lib", "-lstrew", "-lc10", "-ltorch_cpu"]
        # conda-forge's PyTorch keeps its headers in the environment's own folder.
        command += ["-idirafter", Path(sys.prefix, "include")]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode != 0:
            raise RuntimeError(
                f"{shlex.join(compiler)} could not build strew's bridge to PyTorch, which needs "
                f"C++20 (CXX names another compiler):\n{result.stderr[:4000]}"
            )
        return output.read_bytes()
