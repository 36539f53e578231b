"""Compiles the bridge against the installed PyTorch, since a build for one loads in no other.

PyTorch is imported late, because `python -m strew run` comes here from within that very import.
"""

import hashlib
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from strew import _core
from strew._cxx import find_compiler

Unit = Literal["drop_in", "graph", "vk"]
"""The libraries that the bridge compiles to."""

PACKAGE = Path(_core.__file__).parent

# The bridge lies in the installed package, and beside it in a checkout.
_SOURCES = Path(__file__).parents[1] / "bridge"
if not _SOURCES.is_dir():
    _SOURCES = Path(__file__).parents[2] / "bridge"
_PARTS: dict[Unit, list[str]] = {
    "drop_in": ["host/*", "table/*", "aten/*", "watch", "drop_in"],
    "graph": ["host/*", "table/*", "graph/*", "watch"],
    "vk": ["host/*", "table/*", "aten/*", "math/*", "vk/*"],
}
_SECONDS: dict[Unit, int] = {"drop_in": 20, "graph": 20, "vk": 40}
"""To compile each, on one core of a recent processor."""
# -O2 takes a third longer, and makes no call faster.
_FLAGS = ["-std=c++20", "-O1", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"]
_FLAGS += ["-DAT_PER_OPERATOR_HEADERS"]  # Or some of PyTorch's headers declare every operator.


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:24]


def unity_of(unit: Unit) -> str:
    """The unit's sources as one, so that PyTorch's headers are read once."""
    paths = (path for part in _PARTS[unit] for path in sorted(_SOURCES.glob(f"{part}.cpp")))
    return "".join(f'#include "{path.relative_to(_SOURCES)}"  // NOLINT\n' for path in paths)


def key_of(unit: Unit) -> str:
    """A digest of all that a build depends on."""
    import torch

    if torch.__version__ < "2.10.0.dev":
        raise RuntimeError(f"strew needs PyTorch 2.10 or newer, but found {torch.__version__}")
    sources = [*_SOURCES.rglob("*.cpp"), *_SOURCES.rglob("*.h"), *PACKAGE.glob("include/**/*.h")]
    library = PACKAGE.glob("lib/libstrew.*")  # It ends in .so, or on macOS in .dylib.
    digests = sorted(digest(file.read_bytes()) for file in [*sources, *library])
    inputs = [unity_of(unit), torch.__version__, torch.version.git_version, _FLAGS, digests]
    return digest(repr(inputs).encode())


def compile_unit(unit: Unit, remark: str) -> bytes:
    """Tells the user of the wait, ending with `remark`."""
    import torch

    cxx = find_compiler()
    wait = f"which takes about {_SECONDS[unit]} seconds"
    print(
        f"strew: compiling the bridge to PyTorch {torch.__version__}, {wait}. {remark}",
        file=sys.stderr,
    )
    home = Path(torch.__file__).parent
    with tempfile.TemporaryDirectory() as scratch:
        source, output = Path(scratch, "unity.cpp"), Path(scratch, "bridge.so")
        source.write_text(unity_of(unit))
        command: list[str | Path] = [*cxx, *_FLAGS, source, "-o", output]
        command += ["-I", _SOURCES, "-I", PACKAGE / "include", "-isystem", home / "include"]
        # The libraries are loaded before the bridge is, so it records no path to them.
        command += ["-L", PACKAGE / "lib", "-L", home / "lib", "-lstrew", "-lc10", "-ltorch_cpu"]
        # conda-forge's PyTorch keeps its headers in the environment's own folder.
        command += ["-idirafter", Path(sys.prefix, "include")]
        try:
            subprocess.run(
                command, input="", capture_output=True, text=True, errors="replace", check=True
            )
            return output.read_bytes()
        except subprocess.CalledProcessError as error:
            cause = error.stderr[:4000] or f"it ended with status {error.returncode}"
        except OSError as error:  # It is no program, or it wrote nothing.
            cause = str(error)
    raise RuntimeError(
        f"{shlex.join(cxx)} could not build strew's bridge to PyTorch, which needs "
        f"C++20 (CXX names another compiler):\n{cause}"
    )
