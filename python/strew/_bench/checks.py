"""Judges the results of the jobs that compute. Each check fits `Case.check`."""

import math

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from strew._bench.cases import Case


def is_near_float64(case: Case, results: list[Tensor]) -> bool:
    exact = _in_float64(case)
    return len(results) == len(exact) and all(map(_is_near, results, exact))


def is_near_float64_by_rows(case: Case, results: list[Tensor]) -> bool:
    """For rows of very different sizes, such as the first and the last in causal attention."""
    (x,), (exact,) = results, _in_float64(case)
    return _is_near(x, exact, dim=-1)


def is_ranked(case: Case, results: list[Tensor]) -> bool:
    """Of a sort or a top k along the last dimension. Equal values may come in any order."""
    (x,), (values, index) = case.arguments, results
    if not torch.equal(values, case.run(x)[0]) or index.min() < 0 or index.max() >= x.size(-1):
        return False
    named = torch.zeros_like(x, dtype=torch.bool).scatter_(-1, index, True)
    return int(named.sum()) == index.numel() and torch.equal(x.gather(-1, index), values)


def has_moments(mean: float, variance: float, _case: Case, results: list[Tensor]) -> bool:
    """Of the last result, whose neighbours must also be uncorrelated."""
    z = (results[-1].flatten().double() - mean) / math.sqrt(variance)
    errors = torch.stack([z.mean(), z.square().mean() - 1, (z[1:] * z[:-1]).mean()])
    # Six standard errors for a kurtosis up to 8, and a little for rounding to 16 bits.
    return bool(errors.abs().max() < 16 / math.sqrt(len(z)) + 1e-3)


def is_dropout(share: float, case: Case, results: list[Tensor]) -> bool:
    (x,), (y, kept) = case.arguments, results
    is_scaled = _is_near(y, x.double() * kept / (1 - share))
    return is_scaled and has_moments(1 - share, share * (1 - share), case, results)


def is_drawn(case: Case, results: list[Tensor]) -> bool:
    """One draw from each row of odds: their surprise must be near the rows' entropy."""
    odds, (index,) = case.arguments[0].double(), results
    if index.shape != (len(odds), 1) or index.min() < 0 or index.max() >= odds.size(1):
        return False
    excess = odds.log() - (odds * odds.log()).sum(1, keepdim=True)
    return bool(excess.gather(1, index).sum().abs() < 6 * (odds * excess.square()).sum().sqrt())


def _in_float64(case: Case) -> list[Tensor]:
    wide = (x.double() if x.is_floating_point() else x.clone() for x in case.arguments)
    return tree_leaves(case.run(*wide))


def _is_near(x: Tensor, exact: Tensor, dim: int | None = None) -> bool:
    """Terms cancel, so the allowance is relative both to an element and to the typical one."""
    if x.shape != exact.shape or not x.is_floating_point():
        return torch.equal(x, exact)
    allowance = exact.abs().add_(exact.square().mean(dim, keepdim=True).sqrt())
    allowance *= max(4 * torch.finfo(x.dtype).eps, 1e-4)
    return bool(((x - exact).abs_() <= allowance).all())
