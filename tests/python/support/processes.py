"""Runs Python in a new process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path


def start_python(source, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(source)],
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
        cwd=Path(__file__).parents[1],  # So that it may import the tests' modules.
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """Returns what a process that must succeed wrote to stdout and stderr."""
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return out, err


def run_python(source, **environment):
    return finish(start_python(source, **environment))


def python(*arguments):
    """Runs a script or a module, which may fail, and returns the `CompletedProcess`."""
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
