"""The operators that follow from a sort: order statistics, and distinct elements."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import canonicalize_dim

from strew.torch.vulkan._out import with_out

_Pair = tuple[Tensor, Tensor]
_Three = tuple[Tensor, Tensor, Tensor]
_WORTH_NARROWING = 1 << 14


def _pick(x: Tensor, dim: int, keepdim: bool, place: Callable[[Tensor], Tensor]) -> _Pair:
    """An element of each row along `dim`, and its position. `place` finds it in the sorted rows."""
    dim = canonicalize_dim(x.dim(), dim)
    rows = x.movedim(dim, -1) if x.dim() else x[None]
    torch._check_index(
        rows.shape[-1] > 0, lambda: f"Expected reduction dim {dim} to have non-zero size."
    )
    values, positions = rows.sort(stable=True)
    at = place(values).expand(*rows.shape[:-1], 1)
    value, position = (each.gather(-1, at).squeeze(-1) for each in (values, positions))
    return (
        (value.unsqueeze(dim), position.unsqueeze(dim))
        if keepdim and x.dim()
        else (value, position)
    )


def _kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> _Pair:
    def place(rows: Tensor) -> Tensor:
        torch._check(
            1 <= k <= rows.shape[-1],
            lambda: f"kthvalue(): selected number k out of range for dimension {dim}",
        )
        return rows.new_full((), k - 1, dtype=torch.int64)

    return _pick(x, dim, keepdim, place)


def _median(x: Tensor, dim: int, keepdim: bool = False, *, skips_nan: bool = False) -> _Pair:
    def place(rows: Tensor) -> Tensor:
        numbers = rows.eq(rows).sum(-1, keepdim=True)  # NaN sorts last.
        middle = (numbers - 1).clamp(min=0) // 2
        return middle if skips_nan else torch.where(numbers < rows.shape[-1], numbers, middle)

    return _pick(x, dim, keepdim, place)


def _median_of_all(x: Tensor, *, skips_nan: bool = False) -> Tensor:
    if x.numel() == 0:
        return torch.full((), torch.nan, device=x.device).to(x.dtype)
    return _median(x.flatten(), 0, skips_nan=skips_nan)[0]


def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> _Pair:
    def place(rows: Tensor) -> Tensor:
        places = torch.arange(rows.shape[-1], device=rows.device)
        starts = (places * rows.ne(rows.roll(1, -1))).cummax(-1).values
        return (places - starts).argmax(-1, keepdim=True)  # The end of the first longest run.

    return _pick(x, dim, keepdim, place)


def _runs(rows: Tensor, wants_inverse: bool, wants_counts: bool) -> _Three:
    """The first of each run of equal rows, the run of each row, and the runs' lengths."""
    starts = rows.new_ones(len(rows), dtype=torch.bool)
    differ = rows[1:].ne(rows[:-1])
    starts[1:] = differ.flatten(1).any(1) if rows.dim() > 1 else differ
    firsts = starts.nonzero()[:, 0]
    inverse = starts.cumsum(0).sub_(1) if wants_inverse else firsts.new_empty(0)
    counts = (
        firsts.diff(append=firsts.new_full((1,), len(rows)))
        if wants_counts
        else firsts.new_empty(0)
    )
    return rows.index_select(0, firsts), inverse, counts


def _unsorted(inverse: Tensor, order: Tensor) -> Tensor:
    return torch.empty_like(inverse).scatter_(0, order, inverse)


def _unique(x: Tensor, _sorts: bool = True, inverts: bool = False, counts: bool = False) -> _Three:
    keys = x.flatten()
    # The result's size is waited for anyway, and narrow keys take half the passes.
    if x.dtype == torch.int64 and len(keys) >= _WORTH_NARROWING and keys.int().eq(keys).all():
        keys = keys.int()
    values, order = keys.sort()
    distinct, inverse, lengths = _runs(values, inverts, counts)
    return (
        distinct.to(x.dtype),
        _unsorted(inverse, order).view(x.shape) if inverts else inverse,
        lengths,
    )


def _unique_consecutive(
    x: Tensor, inverts: bool = False, counts: bool = False, dim: int | None = None
) -> _Three:
    if dim is not None:
        return _unique_slices(x, dim, False, inverts, counts, consecutive=True)
    distinct, inverse, lengths = _runs(x.flatten(), inverts, counts)
    return distinct, inverse.view(x.shape) if inverts else inverse, lengths


def _unique_slices(
    x: Tensor,
    dim: int,
    _sorts: bool = True,
    _inverts: bool = False,
    _counts: bool = False,
    *,
    consecutive: bool = False,
) -> _Three:
    """As on the CPU, it gives all three results whichever are asked for."""
    dim = canonicalize_dim(x.dim(), dim, wrap_scalar=False)
    torch._check(
        x.shape.count(0) == (x.shape[dim] == 0),
        lambda: (
            "There are 0 sized dimensions, and they aren't selected, so unique cannot be applied"
        ),
    )
    rows = x.movedim(dim, 0)
    order = torch.arange(len(rows), device=x.device)
    if not consecutive and len(rows):
        order = _ranks(rows.reshape(len(rows), -1)).argsort(stable=True)
    distinct, inverse, lengths = _runs(rows.index_select(0, order), True, True)
    return distinct.movedim(0, dim), _unsorted(inverse, order), lengths


def _ranks(rows: Tensor) -> Tensor:
    """Numbers that order as the rows do. Each round halves the columns, by ranking their pairs."""
    while rows.shape[1] > 1:
        columns = rows.t().contiguous()
        ranks = torch.searchsorted(columns.sort().values, columns).t()
        ranks = torch.constant_pad_nd(ranks, (0, ranks.shape[1] % 2))
        rows = ranks[:, ::2] * len(rows) + ranks[:, 1::2]
    return rows[:, 0]


_into = partial(with_out, ("values", "indices"))
KERNELS: dict[str, Callable[..., Any]] = {
    "kthvalue.values": _into(_kthvalue),
    "median": _median_of_all,
    "median.dim_values": _into(_median),
    "nanmedian": partial(_median_of_all, skips_nan=True),
    "nanmedian.dim_values": _into(partial(_median, skips_nan=True)),
    "mode": _mode,
    "mode.values": _into(_mode),
    "_unique": lambda x, sorts=True, inverts=False: _unique(x, sorts, inverts)[:2],
    "_unique2": _unique,
    "unique_consecutive": _unique_consecutive,
    "unique_dim": _unique_slices,
    "unique_dim_consecutive": lambda x, dim, *_: _unique_slices(x, dim, consecutive=True),
}
