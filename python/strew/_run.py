"""`python -m strew run`, which becomes the program, and so has its exit status and signals."""

import os
import sys
from pathlib import Path
from typing import NoReturn

_STARTUP = Path(__file__).parent / "_startup"


def obstacle() -> str | None:
    """What would keep `_STARTUP` from taking effect."""
    if sys.flags.ignore_environment or sys.flags.no_site:
        return "run works through PYTHONPATH and site, which -E, -I and -S turn off"
    if os.pathsep in str(_STARTUP):
        return f"run works through PYTHONPATH, which cannot hold the {os.pathsep!r} in {_STARTUP}"
    return None


def become(program: list[str]) -> NoReturn:
    """`program` is what would follow `python` on a command line."""
    path = filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")])
    environment = {"PYTHONPATH": os.pathsep.join(path), "_STREW_PROGRAM": str(os.getpid())}
    command = [sys.executable, *_interpreter_options(), *program]
    os.execve(sys.executable, command, {**os.environ, **environment})


def _interpreter_options() -> list[str]:
    """Those before `-m strew`, which may also be spelled as in `-mstrew` and `-um strew`."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if last == "strew":
        *options, last = options
    joined = last.removesuffix("strew").removesuffix("m")
    return options if joined == "-" else [*options, joined]
