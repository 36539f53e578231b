"""Watches which calls strew takes.

A bridge that declined everything would pass every comparison of results.
"""

import contextlib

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
