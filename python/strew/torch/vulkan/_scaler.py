"""The two operators of `torch.amp.GradScaler`. Neither waits for the device."""

import math

import torch
from torch import Tensor


def register() -> torch.library.Library:
    """The kernels last as long as the result does."""
    library = torch.library.Library("aten", "IMPL")
    library.impl("_amp_foreach_non_finite_check_and_unscale_", _check_and_unscale, "PrivateUse1")
    library.impl("_amp_update_scale_", _update_scale, "PrivateUse1")
    return library


def _check_and_unscale(grads: list[Tensor], found_inf: Tensor, inverse_scale: Tensor) -> None:
    grads = [grad for grad in grads if grad.numel() > 0]
    if not grads:
        return
    largest = torch.stack(torch._foreach_norm(grads, math.inf)).amax()
    found_inf.masked_fill_(largest.lt(math.inf).logical_not_(), 1)
    if all(grad.itemsize >= inverse_scale.itemsize for grad in grads):
        torch._foreach_mul_(grads, inverse_scale.reshape(()))
    else:  # A factor with no dimensions would first be rounded to 16 bits.
        for grad in grads:
            torch.atleast_1d(grad).mul_(inverse_scale.reshape(1))


def _update_scale(
    scale: Tensor, streak: Tensor, found_inf: Tensor, growth: float, backoff: float, interval: int
) -> Tensor:
    """`streak` counts the steps since the scale last changed. The scale never grows to infinity."""
    overflowed = found_inf.reshape(()) != 0
    is_due = (streak.add_(1) == interval).reshape(())
    streak.masked_fill_(overflowed | is_due, 0)
    grown = scale * growth
    otherwise = torch.where(is_due & (grown < math.inf), grown, scale)
    return torch.where(overflowed, scale * backoff, otherwise, out=scale)
