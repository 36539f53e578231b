"""PyTorch's own samples and error inputs, in each form of each operator."""

import pytest
import torch

from support.opinfo import (
    COMPUTABLE,
    GROUPED,
    OPERATORS,
    OPS,
    assert_right,
    call,
    is_among,
    name_of,
    samples_of,
)
from support.watching import watched

pytestmark = pytest.mark.filterwarnings("ignore")  # Some samples are meant to warn.


def counts_integers(op, dtype):
    """Only CUDA has a histc of them."""
    return op.name == "histc" and not dtype.is_floating_point


def weighs_a_lone_mean(op, sample):
    is_lone = op.name == "nn.functional.nll_loss" and sample.input.dim() == 1
    is_mean = sample.kwargs.get("reduction", "mean") == "mean"
    return is_lone and is_mean and sample.kwargs.get("weight") is not None


def expected_declines(op, dtype, sample):
    """The whole list of valid samples that strew leaves to PyTorch."""
    if op.name in GROUPED:
        return {"faster in PyTorch", "unsupported"}
    if counts_integers(op, dtype) or (weighs_a_lone_mean(op, sample) and sample.input.is_cuda):
        return {"unsupported"}
    computes = OPERATORS[op.name] not in ("copy_", "zero_")
    drops_imaginary_part = op.variant_test_name == "with_dtype" and dtype.is_complex
    return {"dtype"} if drops_imaginary_part or (computes and dtype not in COMPUTABLE) else set()


def check_sample(op, dtype, sample):
    """Returns the operators that strew took."""
    stock = call(op.op, sample)
    target = sample.input.clone() if op.inplace_variant else None
    outs = [torch.empty_like(stock), stock.new_empty(0)] if op.supports_out else []
    with watched() as calls:
        results = [call(op.op, sample), *(call(op.op, sample, out=out) for out in outs)]
        if op.inplace_variant and not sample.broadcasts_input:
            results.append(op.inplace_variant(target, *sample.args, **sample.kwargs))

    assert results[0].stride() == stock.stride()
    reasons = {reason for _, reason in calls.declined} - {"between devices"}
    assert reasons <= expected_declines(op, dtype, sample), calls
    for result in results:
        assert_right(op, result, stock, sample, reasons and not is_among(op, calls.taken))
    return set(calls.taken)


@pytest.mark.parametrize("op", OPS, ids=name_of)
def test_samples_give_pytorchs_results(op, device):
    for dtype in sorted(op.supported_dtypes(device), key=str):
        taken = set()
        # Given a bare "cuda", PyTorch makes samples that its own kernel rejects.
        for sample in samples_of(op, device.replace("cuda", "cuda:0"), dtype):
            taken |= check_sample(op, dtype, sample)
        assert is_among(op, taken) or dtype not in COMPUTABLE or counts_integers(op, dtype)


@pytest.mark.parametrize("op", [op for op in OPS if op.error_inputs_func], ids=name_of)
def test_error_inputs_give_pytorchs_errors(op, device):
    for bad in op.error_inputs(device):
        with watched(), pytest.raises(bad.error_type, match=bad.error_regex):
            call(op.op, bad.sample_input)
