"""From an index or offsets in torch_scatter's conventions to `Groups`."""

import torch
from torch import Tensor

from strew.torch._graph import arguments
from strew.torch._graph.grouping import Grouping
from strew.torch._graph.groups import Groups, numbered_across_lanes
from strew.torch._graph.operators import ops


def groups_of_index(
    op: str,
    src: Tensor,
    index: Tensor | Grouping,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    skip_padding: bool,
) -> Groups:
    """A list lies along `dim`, and any other index along the first dimensions of `src`."""
    arguments.check_tensor(op, "src", src)
    dim = arguments.dimension(op, dim, src.dim())
    size = None if dim_size is None else arguments.count(op, "dim_size", dim_size)
    if out is not None:
        arguments.check_out(op, out, src, dim)
        size = out.shape[dim]

    if isinstance(index, Grouping):
        if size is not None and arguments.differ(size, index.size):
            raise ValueError(
                f"{op}: the result has size {size} in dim {dim}, "
                f"but the grouping has {index.size} groups"
            )
        if arguments.differ(index.entries, src.shape[dim]):
            raise ValueError(
                f"{op}: src is {list(src.shape)}; "
                f"it must have the grouping's {index.entries} entries in dim {dim}"
            )
        labels, members = index._sorted()
        return Groups(dim, aligned(op, "index", labels, src, dim), index.size, True, members)

    labels = aligned(op, "index", index, src, dim)
    if arguments.is_known(labels.shape[dim] == 1):
        labels = labels.expand([src.shape[d] if d == dim else -1 for d in range(src.dim())])
    elif arguments.differ(labels.shape[dim], src.shape[dim]):
        raise _mismatch(op, "index", index, src, dim)
    if size is None:
        size = arguments.size_for(op, "index", labels)
    return Groups(dim, labels, size, bool(skip_padding))


def groups_of_offsets(offsets: Tensor, dim: int, entries: int) -> Groups:
    """`offsets` is `aligned`, and not empty along `dim`."""
    size = offsets.shape[dim] - 1
    shape = [entries if d == dim else extent for d, extent in enumerate(offsets.shape)]
    lanes = offsets.numel() // (size + 1)
    if lanes == 1:
        members, labels = ops.group_offsets.default(offsets.flatten(), entries)
        return Groups(dim, labels.view(shape), size, True, members)
    if lanes == 0:
        return Groups(dim, offsets.new_empty(shape), size)

    # Joined end to end, the lanes have one more group between each two, whose entries have none.
    joined = numbered_across_lanes(offsets.reshape(lanes, size + 1), entries + 1, False)
    joined = joined - torch.arange(lanes, device=offsets.device).unsqueeze(1)
    labels = ops.group_offsets.default(joined.flatten(), lanes * entries)[1] % (size + 1)
    return Groups(dim, labels.masked_fill(labels == size, -1).view(shape), size, True)


def last_dimension(op: str, name: str, index: Tensor, src: Tensor) -> int:
    """Segments lie along the last dimension of their index."""
    arguments.check_tensor(op, "src", src)
    arguments.check_index(op, name, index)
    if not 1 <= index.dim() <= src.dim():
        raise ValueError(
            f"{op}: {name} is {list(index.shape)}; "
            f"its rank must lie in [1, {src.dim()}], as src is {list(src.shape)}"
        )
    return index.dim() - 1


def aligned(op: str, name: str, index: Tensor, src: Tensor, dim: int) -> Tensor:
    """`index` in the rank of `src`. Outside `dim`, an extent along which it repeats is 1."""
    arguments.check_index(op, name, index)
    arguments.check_device(op, name, index, "src", src)
    leading = dim if index.dim() == 1 else 0
    if leading + index.dim() > src.dim():
        raise _mismatch(op, name, index, src, dim)
    labels = index.view(
        [1] * leading + list(index.shape) + [1] * (src.dim() - leading - index.dim())
    )
    for d, extent in enumerate(labels.shape):
        if d == dim or arguments.is_known(extent == 1):
            continue
        if arguments.differ(extent, src.shape[d]):
            raise _mismatch(op, name, index, src, dim)
        if arguments.is_known(labels.stride(d) == 0) and arguments.is_known(extent > 1):
            labels = labels.narrow(d, 0, 1)
    return labels


def _mismatch(op: str, name: str, index: Tensor, src: Tensor, dim: int) -> ValueError:
    return ValueError(
        f"{op}: {name} {list(index.shape)} does not broadcast to src {list(src.shape)}; "
        f"a list lies along dim {dim}, and any other {name} along the first dimensions"
    )
