"""Random calls must end alike with the bridge on and off: errors, results, strides and storages."""

import warnings
from collections import Counter

import pytest
import torch
from random_calls import FAMILIES, Draw
from watching import watched


class Trial:
    """One call, on tensors of its own."""

    def __init__(self, family, seed, device, apart=False):
        self.draw = Draw(seed, device, apart)
        self.call = family(self.draw)
        self.result = self.error = None

    def run(self):
        try:
            self.result = self.call()
        except (RuntimeError, IndexError, ValueError, TypeError) as error:
            self.error = error
        return self

    def __str__(self):
        def show(x):
            if not isinstance(x, torch.Tensor):
                return repr(x)
            layout = f"{list(x.shape)} by {x.stride()} at {x.storage_offset()}"
            return (
                f"{x.dtype}{layout} of {x.untyped_storage().data_ptr():#x}" + ", conj" * x.is_conj()
            )

        words = [
            *map(show, self.call.args),
            *(f"{k}={show(x)}" for k, x in self.call.keywords.items()),
        ]
        return "\n  ".join([self.call.func.__name__, *words])


def form_of(trial):
    x = trial.result
    return x.dtype, x.shape, x.stride(), x.is_conj(), x is trial.draw.written


def assert_near(actual, expected, tolerance):
    if actual.dtype == torch.float8_e4m3fn:
        actual, expected = actual.float(), expected.float()
    if not torch.equal(actual, expected):
        torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def compare(family, seed, device):
    """Returns how the call ended."""
    ours, stock = Trial(family, seed, device), Trial(family, seed, device)
    with watched() as calls:
        ours.run()
    stock.run()
    if "out of DATA bounds" in str(stock.error) and calls.declined.total() == 0:
        stock.error = IndexError(stock.error)  # As on the other routes of its index_select.
    assert type(ours.error) is type(stock.error), f"strew: {ours.error}; PyTorch: {stock.error}"
    if ours.error:
        return "raised"
    assert form_of(ours) == form_of(stock)
    if calls.declined and (
        ours.draw.is_aliased or "overlap" in dict(calls.declined.keys()).values()
    ):
        return "declined"  # The result depends on the order of PyTorch's writes.

    if ours.draw.is_aliased:
        stock = Trial(family, seed, device, apart=True).run()
    pairs = zip(
        [ours.result, *ours.draw.storages], [stock.result, *stock.draw.storages], strict=True
    )
    for actual, expected in pairs:
        assert_near(actual, expected, ours.draw.tolerance)
    return "declined" if calls.declined or not calls.taken else "taken"


@pytest.mark.parametrize("family", FAMILIES)
def test_calls_end_as_in_stock_pytorch(family, device, pytestconfig):
    first, count = pytestconfig.getoption("fuzz_first"), pytestconfig.getoption("fuzz_count")
    outcomes = Counter()
    for seed in range(first, first + count):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                outcomes[compare(family, seed, device)] += 1
            except AssertionError as failure:
                replay = f"pytest tests/python/test_fuzz.py -k '{device}-{family.__name__}'"
                pytest.fail(
                    f"{failure}\n{Trial(family, seed, device)}\n"
                    f"replay: {replay} --fuzz-first={seed} --fuzz-count=1"
                )
    print(dict(outcomes))
    # A fuzzer whose calls were mostly rejected would pass, and test nothing.
    assert count < 100 or outcomes["taken"] > count / 3
