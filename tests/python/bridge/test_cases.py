import pytest
import torch

from bridge.cases import CASES
from support.watching import counted, taking, watched


def name_of(case):
    return case.run.__name__


def results_of(case, device):
    results = case.run(device)
    return [results] if isinstance(results, torch.Tensor) else list(results)


def assert_same(actual, expected, exact):
    if exact:
        torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
    else:
        # A gradient may cancel to nothing, so errors are relative to the largest value.
        limits = torch.finfo(expected.dtype)
        rtol = max(2 * limits.eps, 1e-5 if limits.bits == 32 else 1e-13)
        atol = rtol * max(float(expected.nan_to_num().abs().max()), limits.tiny)
        torch.testing.assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=True)
    if exact and expected.is_floating_point():
        assert torch.equal(actual.signbit() & (actual == 0), expected.signbit() & (expected == 0))


def assert_right(case, actual):
    expected = case.want or results_of(case, "cpu")
    for result, want in zip(actual, expected, strict=True):
        if case.want:
            want = torch.tensor(want, dtype=result.dtype)
        assert_same(result.cpu(), want, exact=not case.rounds)


@pytest.mark.parametrize("case", [case for case in CASES if not case.error], ids=name_of)
def test_case_gives_the_right_values(case, device, request):
    if case.big:
        request.getfixturevalue("big")
    with counted() as calls, taking(declined=case.declined):
        actual = results_of(case, device)
    assert calls.taken
    assert_right(case, actual)


@pytest.mark.parametrize("case", [case for case in CASES if case.error], ids=name_of)
def test_case_raises(case, device):
    with watched() as calls, pytest.raises(RuntimeError, match=case.error):
        case.run(device)
    if case.error == "out of bounds":
        assert "gather" not in dict(calls.declined.keys())


@pytest.mark.parametrize("case", [case for case in CASES if not case.error], ids=name_of)
def test_case_gives_the_right_values_on_vk(case, vk, request):
    if case.big:
        request.getfixturevalue("big")
    try:
        with counted() as calls:
            actual = results_of(case, "vk")
    except torch.OutOfMemoryError as error:
        if case.big and "in one allocation" in str(error):
            pytest.skip(str(error))
        raise
    assert calls.taken
    assert_right(case, actual)


@pytest.mark.parametrize("case", [case for case in CASES if case.error], ids=name_of)
@pytest.mark.usefixtures("vk")
def test_case_raises_on_vk(case):
    with pytest.raises(RuntimeError, match=case.error):
        case.run("vk")
