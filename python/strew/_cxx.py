"""The C++ compiler that builds the bridge to PyTorch."""

import os
import shlex
import shutil


def find_compiler() -> list[str]:
    """The command that `CXX` gives. Raises `RuntimeError` with the remedy if there is none."""
    try:
        command = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    except ValueError as error:
        raise RuntimeError(f"CXX is {os.environ['CXX']!r}, which is no command: {error}") from None
    if shutil.which(command[0]) is None:
        raise RuntimeError(
            f"strew needs a C++20 compiler to build its bridge to PyTorch, but {command[0]!r} "
            "was not found. Install one (on Debian or Ubuntu: apt install g++), name it in CXX, "
            "or run `python -m strew prepare` where there is one."
        )
    return command
