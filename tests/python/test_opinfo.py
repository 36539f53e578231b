"""PyTorch's own samples and error inputs, in each form of each operator."""

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_map_only
from watching import watched

pytestmark = pytest.mark.filterwarnings("ignore")  # Some samples are meant to warn.

# What each OpInfo must lead to in its functional form.
OPERATORS = {
    "_softmax_backward_data": "_softmax_backward_data",
    "bincount": "bincount",
    "clone": "copy_",
    "contiguous": "copy_",
    "fill": "fill_",
    "gather": "gather",
    "index_add": "index_add",
    "index_select": "index_select",
    "log_softmax": "_log_softmax",
    "scatter": "scatter",
    "scatter_add": "scatter_add",
    "scatter_reduce": "scatter_reduce",
    "softmax": "_softmax",
    "zero_": "zero_",
}
OPS = [op for op in op_db if op.name in OPERATORS]
MOVES = {"clone", "contiguous", "fill", "gather", "index_select", "zero_"}
COMPUTABLE = {
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
}


def expected_declines(op, dtype):
    """The whole list of valid samples that strew leaves to PyTorch."""
    computes = OPERATORS[op.name] not in ("copy_", "zero_")
    drops_imaginary_part = op.variant_test_name == "with_dtype" and dtype.is_complex
    return {"dtype"} if drops_imaginary_part or (computes and dtype not in COMPUTABLE) else set()


def name_of(op):
    return f"{op.name}.{op.variant_test_name}".rstrip(".")


def call(function, sample, convert=lambda x: x, **more):
    first, args, kwargs = tree_map_only(
        (torch.Tensor, torch.dtype), convert, (sample.input, sample.args, sample.kwargs)
    )
    return function(first, *args, **kwargs, **more)


def widen(x):
    dtype = x if isinstance(x, torch.dtype) else x.dtype
    wide = torch.complex128 if dtype.is_complex else torch.float64
    if not (dtype.is_complex or dtype.is_floating_point):
        return x
    return wide if x is dtype else x.to(wide)


def assert_right(op, actual, stock, sample):
    assert (actual.dtype, actual.shape) == (stock.dtype, stock.shape)
    if op.name in MOVES or not (stock.is_floating_point() or stock.is_complex()):
        torch.testing.assert_close(actual, stock, rtol=0, atol=0, equal_nan=True)
        return
    # Stock PyTorch sums 16-bit floats in 16 bits on a GPU, so float64 is the judge.
    exact = call(op.op, sample, widen).to(stock.dtype)
    eps = torch.finfo(stock.dtype).eps
    largest = float(exact.abs().nan_to_num(0, 0).max()) if exact.numel() else 0
    atol = 32 * min(eps, torch.finfo(torch.float32).eps) * max(largest, 1)
    torch.testing.assert_close(actual, exact, rtol=2 * eps, atol=atol, equal_nan=True)


def check_sample(op, dtype, sample):
    """Returns the operators that strew took."""
    stock = call(op.op, sample)
    target = sample.input.clone()
    outs = [torch.empty_like(stock), stock.new_empty(0)] if op.supports_out else []
    with watched() as calls:
        results = [call(op.op, sample), *(call(op.op, sample, out=out) for out in outs)]
        if op.inplace_variant:
            results.append(op.inplace_variant(target, *sample.args, **sample.kwargs))

    assert results[0].stride() == stock.stride()
    for result in results:
        assert_right(op, result, stock, sample)
    reasons = {reason for _, reason in calls.declined} - {"between devices"}
    assert reasons <= expected_declines(op, dtype), calls
    return set(calls.taken)


@pytest.mark.parametrize("op", OPS, ids=name_of)
def test_samples_give_pytorchs_results(op, device):
    for dtype in sorted(op.supported_dtypes(device), key=str):
        taken = set()
        # Given a bare "cuda", PyTorch makes samples that its own kernel rejects.
        for sample in op.reference_inputs(device.replace("cuda", "cuda:0"), dtype):
            taken |= check_sample(op, dtype, sample)
        assert OPERATORS[op.name] in taken or dtype not in COMPUTABLE


@pytest.mark.parametrize("op", [op for op in OPS if op.error_inputs_func], ids=name_of)
def test_error_inputs_give_pytorchs_errors(op, device):
    for bad in op.error_inputs(device):
        with watched(), pytest.raises(bad.error_type, match=bad.error_regex):
            call(op.op, bad.sample_input)
