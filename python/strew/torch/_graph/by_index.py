"""What the functions of an index share."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from strew.torch._graph.arguments import check_tensors, integer, optional_integer, size_for
from strew.torch._graph.grouping import Grouping, parts_of

if TYPE_CHECKING:
    Index = Tensor | Grouping
else:
    Index = Tensor  # TorchScript reads the annotations, and knows no `Grouping`.


def arguments_of(
    op: str,
    src: Tensor,
    index: Index,
    dim: int | None,
    out: Tensor | None,
    dim_size: int | None,
    skip_padding: bool,
) -> tuple[
    str, Tensor, Tensor, Tensor | None, int | None, int | None, Tensor | None, int | None, bool
]:
    """Those that each such operator starts with. Without a `dim`, it is the index's last."""
    members: Tensor | None = None
    groups: int | None = None
    if not torch.jit.is_scripting():
        index, members, groups = parts_of(op, "index", index)
        check_tensors(op, src=src, out=out)
        dim = None if op.endswith("coo") else integer(op, "dim", dim)
        dim_size = optional_integer(op, "dim_size", dim_size)
    if dim_size is None and groups is None and out is None:
        dim_size = size_for(op, "index", index)  # type: ignore[arg-type]
    return op, src, index, members, groups, dim, out, dim_size, skip_padding  # type: ignore[return-value]


def table_of(made: list[Tensor], out: Tensor | None) -> Tensor:
    """An operator returns only the tensors that it has made."""
    return made[0] if out is None else out


def reduced(
    op: str,
    reduce: str,
    src: Tensor,
    index: Index,
    dim: int | None,
    out: Tensor | None,
    dim_size: int | None,
    skip_padding: bool,
) -> Tensor:
    arguments = arguments_of(op, src, index, dim, out, dim_size, skip_padding)
    return table_of(torch.ops.strew.reduce_by_index(*arguments, str(reduce), False), out)


def with_winners(
    op: str,
    reduce: str,
    src: Tensor,
    index: Index,
    dim: int | None,
    out: Tensor | None,
    dim_size: int | None,
    skip_padding: bool,
) -> tuple[Tensor, Tensor]:
    arguments = arguments_of(op, src, index, dim, out, dim_size, skip_padding)
    made = torch.ops.strew.reduce_by_index(*arguments, reduce, True)
    return table_of(made, out), made[-1]
