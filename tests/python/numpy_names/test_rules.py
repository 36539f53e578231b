"""Each function gives NumPy's result, writes and error, whether strew takes the call or not."""

import contextlib
import dataclasses
import operator
import warnings

import numpy as np
import pytest
import scipy.special

import strew
import strew.numpy as snp
from numpy_names.calls import CALLS, Draw, on_host
from strew.numpy._route import LEAST
from support.kinds import kind_named


@pytest.fixture
def at_any_size(monkeypatch):
    for field in dataclasses.fields(LEAST):
        monkeypatch.setattr(LEAST, field.name, 0)


def peer_of(name, strew_ran):
    """NumPy's function or SciPy's, kept from two faults of NumPy's."""
    function = operator.attrgetter(name)(scipy.special if "softmax" in name else np)

    def at(a, indices, *b):
        """It does not broadcast a list of values along one index."""
        with contextlib.suppress(Exception):
            if np.ndim(b[0]) == 1 and np.zeros(a.shape)[indices].ndim > 1:
                b = [np.asarray(b[0])[None]]
        return function(a, indices, *b)

    def put_along_axis(arr, *given):
        """Of duplicates, the last in memory wins, and for strew the last along the axis."""
        return function(arr, *[x.copy() if isinstance(x, np.ndarray) else x for x in given])

    if name == "put_along_axis" and strew_ran:
        return put_along_axis
    return at if name.endswith(".at") else function


def outcome(function, name, draw):
    """The result or the error, the arguments, and their memory before and after."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        args, kwargs = CALLS[name](draw)
        before = [on_host(storage).copy() for storage in draw.storages]
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            result = error
    return result, [*args, *kwargs.values()], before, list(map(on_host, draw.storages))


def assert_same(actual, expected, name):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if "softmax" in name and expected.dtype.kind == "f":
        tolerance = 32 * np.finfo(expected.dtype).eps
        floor = tolerance if name == "log_softmax" else np.finfo(expected.dtype).tiny
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=floor)
    elif expected.dtype.kind == "O":
        assert repr(actual.tolist()) == repr(expected.tolist())
    else:
        np.testing.assert_array_equal(actual, expected)


def order_of(x):
    return sorted((d for d in range(x.ndim) if x.shape[d] > 1), key=lambda d: -abs(x.strides[d]))


def check(name, seed, xp=np):
    """Returns whether strew ran the call."""
    on_gpu, function = xp is not np, operator.attrgetter(name)(snp)
    with strew.profile() as profile:
        actual, our_args, _, ours = outcome(function, name, Draw(seed, xp, on_gpu))
    ran = any(call.op != "largest" for call in profile.calls())  # Which only checks an index.
    expected, their_args, before, theirs = outcome(peer_of(name, ran), name, Draw(seed, np, on_gpu))
    if name == "put" and isinstance(expected, IndexError):
        theirs = before  # NumPy's own has written up to the bad index.
    if isinstance(expected, Exception) or not on_gpu:
        assert type(actual) is type(expected), (actual, expected)
    for our, their in zip(ours, theirs, strict=True):
        assert_same(our, their, "")
    if isinstance(expected, np.ndarray | np.generic):
        assert_same(on_host(actual), expected, name)
        assert [actual is x for x in our_args] == [expected is x for x in their_args]
        if expected.size and not on_gpu and not name.endswith(("reduceat", "take_along_axis")):
            assert order_of(actual) == order_of(expected)
    return ran and not isinstance(actual, Exception)


def share_taken(name, count, xp=np):
    taken = 0
    for number in range(count):
        try:
            taken += check(name, f"{name} {number}", xp)
        except AssertionError as error:
            raise AssertionError(f"the seed is '{name} {number}'") from error
    return taken / count


@pytest.mark.usefixtures("at_any_size")
@pytest.mark.parametrize("name", CALLS)
def test_strews_route(name, pytestconfig):
    assert share_taken(name, 2 * pytestconfig.getoption("fuzz_count")) > 0.15


@pytest.mark.parametrize("name", CALLS)
def test_the_route_of_small_calls(name, pytestconfig):
    share_taken(name, pytestconfig.getoption("fuzz_count"))


@pytest.mark.usefixtures("at_any_size")
@pytest.mark.parametrize("name", CALLS)
def test_cupy_arrays_get_numpys_rules(name, pytestconfig):
    kind_named("cupy")
    count = pytestconfig.getoption("fuzz_count")
    assert share_taken(name, count, pytest.importorskip("cupy")) > 0.15
