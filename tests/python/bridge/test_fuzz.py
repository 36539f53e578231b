"""Random calls must end alike with the bridge on and off: errors, results, strides and storages."""

import re
from collections import Counter

import pytest
import torch

from bridge import random_calls, random_counts, random_groups, random_joins, random_subscripts
from bridge.random_calls import Draw
from support.watching import watched

MODULES = [random_calls, random_subscripts, random_joins, random_groups, random_counts]
FAMILIES = [family for module in MODULES for family in module.FAMILIES]


class Trial:
    """One call, on tensors of its own."""

    def __init__(self, family, seed, device, **options):
        self.draw = Draw(seed, device, **options)
        self.call = family(self.draw)
        self.result = self.error = None

    def run(self):
        try:
            self.result = self.call()
        except (RuntimeError, IndexError, ValueError, TypeError) as error:
            self.error = error
        return self

    def __str__(self):
        lines = [self.call.func.__name__, *map(describe, self.call.args)]
        lines += [f"{name}={describe(x)}" for name, x in self.call.keywords.items()]
        return "\n  ".join(lines)


def describe(x):
    if isinstance(x, list):
        return f"[{', '.join(map(describe, x))}]"
    if not isinstance(x, torch.Tensor):
        return repr(x)
    place = f"at {x.storage_offset()} of {x.untyped_storage().data_ptr():#x}"
    return f"{x.dtype}{list(x.shape)} by {x.stride()} {place}" + ", conjugate" * x.is_conj()


def form_of(trial):
    x = trial.result
    return x.dtype, x.shape, x.stride(), x.is_conj(), x is trial.draw.written


def assert_near(actual, expected, draw):
    actual, expected = actual.cpu(), expected.cpu()
    if actual.dtype == torch.float8_e4m3fn:
        actual, expected = actual.float(), expected.float()
    if not torch.equal(actual, expected):
        rtol, atol = draw.tolerance, draw.tolerance * draw.scale
        torch.testing.assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=True)


def compare(family, seed, device):
    """Returns how the call ended."""
    ours, place = Trial(family, seed, device), device
    with watched() as calls:
        ours.run()
    stock = Trial(family, seed, device).run()
    if isinstance(stock.error, NotImplementedError) and not calls.declined:
        place = "cpu"  # PyTorch has fewer dtypes on a GPU, and strew has the CPU's everywhere.
        stock = Trial(family, seed, device, place=place).run()
    if "out of DATA bounds" in str(stock.error) and not calls.declined:
        stock.error = IndexError(stock.error)  # As on the other routes of its index_select.
    if re.search("INTERNAL ASSERT FAILED|grad_input must be contiguous", str(stock.error)):
        return "unjudged"  # As for an index_reduce of an expanded float16, or a loss of NHWC.
    assert type(ours.error) is type(stock.error), f"strew: {ours.error}; PyTorch: {stock.error}"
    if ours.error:
        return "raised"
    assert form_of(ours) == form_of(stock)
    reasons = {reason for _, reason in calls.declined}
    if "overlap" in reasons or (reasons and ours.draw.is_aliased):
        return "declined"  # The result depends on the order of PyTorch's writes.

    if ours.draw.is_aliased:
        stock = Trial(family, seed, device, apart=True, place=place).run()
    assert_near(ours.result, stock.result, ours.draw)
    for actual, expected in zip(ours.draw.storages, stock.draw.storages, strict=True):
        assert_near(actual, expected, ours.draw)
    return "declined" if reasons or not calls.taken else "taken"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("family", FAMILIES)
def test_calls_end_as_in_stock_pytorch(family, device, pytestconfig):
    first, count = pytestconfig.getoption("fuzz_first"), pytestconfig.getoption("fuzz_count")
    outcomes = Counter()
    for seed in range(first, first + count):
        try:
            outcomes[compare(family, seed, device)] += 1
        except AssertionError as failure:
            replay = f"pytest tests/python/bridge/test_fuzz.py -k '{device}-{family.__name__}'"
            pytest.fail(
                f"{failure}\n{Trial(family, seed, device)}\n"
                f"replay: {replay} --fuzz-first={seed} --fuzz-count=1"
            )
    print(dict(outcomes))
    # A fuzzer whose calls were mostly rejected would pass, and test nothing.
    assert count < 100 or outcomes["taken"] > count / 3
