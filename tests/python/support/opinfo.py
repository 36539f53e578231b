"""PyTorch's descriptions of strew's operators, and how a result is judged."""

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_map_only

# How the name of an operator starts that each OpInfo must lead to in its functional form.
OPERATORS = {
    "__getitem__": "index",
    "_segment_reduce": "segment_reduce",
    "_softmax_backward_data": "_softmax_backward_data",
    "bincount": "bincount",
    "cat": "cat",
    "clone": "copy_",
    "constant_pad_nd": "constant_pad_nd",
    "contiguous": "copy_",
    "fill": "fill_",
    "flip": "flip",
    "gather": "gather",
    "histc": "histc",
    "index_add": "index_add",
    "index_copy": "index_copy",
    "index_fill": "index_fill_",
    "index_put": "_index_put_impl_",
    "index_reduce": "index_reduce",
    "index_select": "index_select",
    "log_softmax": "_log_softmax",
    "masked_fill": "masked_fill_",
    "masked_scatter": "masked_scatter_",
    "masked_select": "masked_select",
    "nn.functional.embedding_bag": "_embedding_bag",
    "nn.functional.nll_loss": "nll_loss",
    "nn.functional.pad": ("constant_pad_nd", "reflection_pad", "replication_pad"),
    "nonzero": "nonzero",
    "put": "put_",
    "repeat_interleave": "repeat_interleave",
    "roll": "roll",
    "scatter": "scatter",
    "scatter_add": "scatter_add",
    "scatter_reduce": "scatter_reduce",
    "softmax": "_softmax",
    "stack": "cat",
    "take": "take",
    "zero_": "zero_",
}
OPS = [op for op in op_db if op.name in OPERATORS and op.variant_test_name != "circular"]
# strew leaves some of their forms to PyTorch, and on "vk" some arithmetic on their lists.
GROUPED = {"_segment_reduce", "nn.functional.embedding_bag"}
# These round, so float64 judges them. The others must equal stock PyTorch.
ROUNDING = GROUPED | {
    *("_softmax_backward_data", "log_softmax", "softmax", "nn.functional.nll_loss", "bincount"),
    *("index_add", "index_put", "index_reduce", "put", "scatter", "scatter_add", "scatter_reduce"),
}
COMPUTABLE = {
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
}


def name_of(op):
    return f"{op.name}.{op.variant_test_name}".rstrip(".")


def is_among(op, names):
    return any(name.startswith(OPERATORS[op.name]) for name in names)


def samples_of(op, device, dtype):
    """Without those that Python cuts into a tuple, or that rescale their input in its own dtype."""
    samples = op.reference_inputs(device, dtype)
    return (x for x in samples if not (x.kwargs.get("as_tuple") or x.kwargs.get("max_norm")))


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


def assert_right(op, actual, stock, sample, is_pytorchs):
    """`is_pytorchs` says that strew left the call to PyTorch."""
    assert (actual.dtype, actual.shape) == (stock.dtype, stock.shape)
    if op.name == "histc" and stock.itemsize == 2:  # Stock PyTorch finds the bins in 16 bits.
        ends = [stock.new_tensor(sample.kwargs[end]).item() for end in ("min", "max")]
        stock = torch.histc(sample.input.float(), len(stock), *ends).to(stock.dtype)
    if op.name not in ROUNDING or not (stock.is_floating_point() or stock.is_complex()):
        torch.testing.assert_close(actual, stock, rtol=0, atol=0, equal_nan=True)
        return
    # PyTorch may sum 16-bit floats in 16 bits, which is too rough for float64 to judge.
    if is_pytorchs and stock.itemsize == 2:
        torch.testing.assert_close(actual, stock, equal_nan=True)
        return
    exact = call(op.op, sample, widen).to(stock.dtype)
    eps = torch.finfo(stock.dtype).eps
    largest = float(exact.abs().nan_to_num(0, 0).max()) if exact.numel() else 0
    atol = 32 * min(eps, torch.finfo(torch.float32).eps) * max(largest, 1)
    torch.testing.assert_close(actual, exact, rtol=2 * eps, atol=atol, equal_nan=True)
