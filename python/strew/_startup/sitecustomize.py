"""Turns the bridge on as soon as a program has imported PyTorch, and reports when it ends.

`python -m strew run` puts this folder on PYTHONPATH, so every Python that the program starts runs
this file too, whatever its version and whether or not it has strew. Nothing is imported early,
since programs set variables such as OMP_NUM_THREADS before they import PyTorch.
"""

from __future__ import annotations

import atexit
import importlib.machinery
import importlib.util
import os
import sys

from _strew_imports import after_import

_PROCESS = os.getpid()


def _enable() -> None:
    if importlib.util.find_spec("strew") is None:
        return
    # Not strew.torch.enable, which does not exist yet if strew.torch is what imports PyTorch.
    from strew.torch import _bridge

    try:
        _bridge.switch(True)
    except RuntimeError as error:
        # No exception would end the program from any thread, or get past its handlers.
        sys.stdout.flush()
        _tell(error)
        os._exit(1)


def _tell(text: object) -> None:
    """In one piece, and past whatever the program has made of `sys.stderr`."""
    os.write(2, f"{text}\n".encode(errors="replace"))


def _report() -> None:
    """The program itself always reports, and a process that it started does if it has any calls."""
    if os.getpid() != _PROCESS:  # A fork holds its parent's counts.
        return
    is_program = os.environ.get("_STREW_PROGRAM") == str(_PROCESS)
    if "strew.torch" not in sys.modules:
        if is_program:
            _tell("strew: the program's own process did not import PyTorch")
        return
    import multiprocessing

    import strew.torch

    report = strew.torch.report()
    if is_program:
        _tell(report)
    elif report != strew.torch.Report() and not multiprocessing.current_process().daemon:
        _tell(f"strew in process {_PROCESS}:\n{report}")


def _run_hidden_namesake() -> None:
    folder = __file__.rpartition(os.sep)[0]
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    spec = importlib.machinery.PathFinder.find_spec(__name__)
    if spec is not None and spec.loader is not None:
        module = sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


after_import("torch", _enable)
atexit.register(_report)
_run_hidden_namesake()
