import math

from torch import Tensor

import strew.torch
from strew.torch import (
    gather_csr,
    segment_add_csr,
    segment_max_csr,
    segment_mean_csr,
    segment_min_csr,
    segment_sum_csr,
)

__all__ = [
    "gather_csr",
    "segment_add_csr",
    "segment_csr",
    "segment_max_csr",
    "segment_mean_csr",
    "segment_min_csr",
    "segment_sum_csr",
]


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """As `strew.torch.segment_csr`, but a maximum of -inf is 0, and so is a minimum of inf.

    PyTorch Geometric gives that without this package, and its softmax of a masked group needs it.
    """
    result = strew.torch.segment_csr(src, indptr, out, reduce)
    if reduce not in ["min", "max", "amin", "amax"] or not result.is_floating_point():
        return result
    is_masked = result == (math.inf if reduce in ["min", "amin"] else -math.inf)
    return result.masked_fill(is_masked, 0) if out is None else result.masked_fill_(is_masked, 0)
