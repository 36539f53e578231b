"""Watches which calls strew takes, and what a new Python process does.

A bridge that declined everything would pass every comparison of results.
"""

import contextlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import torch

import strew.torch


@contextlib.contextmanager
def counted():
    """On leaving, fills the report that it yields with the calls made inside."""
    calls, before = strew.torch.Report(), strew.torch.report()
    try:
        yield calls
    finally:
        vars(calls).update(vars(strew.torch.report() - before))


@contextlib.contextmanager
def watched():
    with counted() as calls, strew.torch.enabled():
        yield calls


@contextlib.contextmanager
def taking(*operators, declined=()):
    """Checks that strew takes `operators`, and declines exactly `declined`, transfers aside."""
    with watched() as calls:
        yield
    assert set(operators) <= set(calls.taken), calls
    assert set(calls.declined) - {("copy_", "between devices")} == set(declined), calls


def is_on():
    before = strew.torch.report()
    torch.empty(1).zero_()
    return bool((strew.torch.report() - before).taken)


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
