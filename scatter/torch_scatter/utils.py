from torch import Tensor


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """`src` in the shape of `other`. A list lies along `dim`, and all else along the first ones."""
    leading = dim % other.dim() if src.dim() == 1 else 0
    trailing = other.dim() - leading - src.dim()
    return src.view([1] * leading + list(src.shape) + [1] * trailing).expand_as(other)
