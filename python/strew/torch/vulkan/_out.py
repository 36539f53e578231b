"""The `out=` form of an operator that is written in Python."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._prims_common.wrappers import _maybe_resize_out, _safe_copy_out


def with_out(names: Sequence[str], kernel: Callable[..., Any]) -> Callable[..., Any]:
    """`names` are those of the results' arguments in the schema. Each is checked and resized."""

    def into(first: Tensor, *arguments: object, **options: Tensor) -> object:
        outs = tuple(options.pop(name) for name in names)
        torch._check(
            not any(out.numel() and out.data_ptr() == first.data_ptr() for out in outs),
            lambda: (
                "unsupported operation: some elements of the input tensor and the written-to "
                "tensor refer to a single memory location"
            ),
        )
        results = kernel(first, *arguments, **options)
        for out, result in zip(outs, results if len(outs) > 1 else [results], strict=True):
            resized = _maybe_resize_out(out, result.shape)
            _safe_copy_out(copy_from=result, copy_to=resized, exact_dtype=True)
        return outs if len(outs) > 1 else outs[0]

    return into
