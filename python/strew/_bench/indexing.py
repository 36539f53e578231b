"""The jobs that programs spell as x[i], x[mask], x[i] = v or an embedding, and their gradients."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from strew._bench.cases import Case, Maker
from strew._bench.inputs import Pattern, Shape, ids


def rows(make: Maker, shape: Shape, table_rows: int, dtype: torch.dtype) -> Case:
    (count, *row), table_rows = make.shrunk(shape), make.fewer(table_rows)
    table = make.values((table_rows, *row), dtype)
    index = ids(count, table_rows, device=make.device)
    traffic = (index.unique().numel() + count) * table[0].nbytes + index.nbytes
    return Case(lambda table, i: table[i], (table, index), traffic)


def columns(make: Maker, shape: Shape, dtype: torch.dtype) -> Case:
    x = make.values(make.shrunk(shape), dtype)
    index = ids(shape[1], shape[1], device=make.device)
    return Case(lambda x, i: x[:, i], (x, index), 2 * x.nbytes)


def neighbours(make: Maker, shape: Shape, centres: Shape, dtype: torch.dtype) -> Case:
    """The neighbours of each centre, in a batch of point clouds."""
    x = make.values(make.shrunk(shape), dtype)
    index = torch.randint(shape[1], (len(x), *centres), device=make.device)
    batch = torch.arange(len(x), device=make.device).view(-1, 1, 1)
    traffic = x.nbytes + index.nbytes + index.numel() * x[0, 0].nbytes
    return Case(lambda x, b, i: x[b, i], (x, batch, index), traffic)


def masked(make: Maker, shape: Shape, share: float, dtype: torch.dtype) -> Case:
    x, mask = _with_mask(make, shape, share, dtype)
    kept = x[mask].nbytes
    traffic = mask.nbytes + kept + (kept if x.dim() > 1 else x.nbytes)
    return Case(lambda x, mask: x[mask], (x, mask), traffic)


def put_rows(make: Maker, shape: Shape, table_rows: int, dtype: torch.dtype) -> Case:
    src = make.values(make.shrunk(shape), dtype)
    table = make.values((make.fewer(table_rows), *shape[1:]), dtype)
    index = torch.randperm(len(table), device=make.device)[: len(src)]
    return Case(_assign, (table, index, src), 2 * src.nbytes + index.nbytes)


def put_masked(make: Maker, shape: Shape, share: float, dtype: torch.dtype) -> Case:
    x, mask = _with_mask(make, shape, share, dtype)
    src = x[mask] * 2
    return Case(_assign, (x, mask, src), mask.nbytes + 2 * src.nbytes)


def accumulate(
    make: Maker, shape: Shape, grid: Shape, dtype: torch.dtype, pattern: Pattern = "uniform"
) -> Case:
    """The gradient of x[i], with one list of coordinates for each axis of `grid`."""
    src, grid = make.values(make.shrunk(shape), dtype), tuple(map(make.fewer, grid))
    lists = [ids(len(src), extent, pattern, make.device) for extent in grid]

    def run(src: Tensor, *lists: Tensor) -> Tensor:
        return src.new_zeros(*grid, *shape[1:]).index_put_(lists, src, accumulate=True)

    traffic = src.nbytes + sum(i.nbytes for i in lists) + math.prod(grid) * src[0].nbytes
    return Case(run, (src, *lists), traffic, lambda src, *lists: run(src.abs(), *lists))


def amax_rows(make: Maker, shape: Shape, table_rows: int, dtype: torch.dtype) -> Case:
    src, index, table_rows, traffic = _into_rows(make, shape, table_rows, dtype)

    def run(src: Tensor, index: Tensor) -> Tensor:
        out = src.new_zeros(table_rows, shape[1])
        return out.index_reduce_(0, index, src, "amax", include_self=False)

    return Case(run, (src, index), traffic)


def segments(make: Maker, shape: Shape, count: int, dtype: torch.dtype) -> Case:
    src, index, count, traffic = _into_rows(make, shape, count, dtype)

    def run(src: Tensor, lengths: Tensor) -> Tensor:
        return torch.segment_reduce(src, "sum", lengths=lengths, unsafe=True)

    lengths = index.bincount(minlength=count)
    return Case(run, (src, lengths), traffic - index.nbytes, lambda src, n: run(src.abs(), n))


def bags(make: Maker, shape: Shape, table: Shape, dtype: torch.dtype, backward: bool) -> Case:
    """With `backward`, the job goes on to the table's gradient, which is its result."""
    shape, weight = make.shrunk(shape), make.values(make.shrunk(table), dtype)
    index = ids(math.prod(shape), len(weight), "zipf", make.device).view(shape)
    grad = make.values((shape[0], table[1]), dtype)

    def run(weight: Tensor, index: Tensor, grad: Tensor) -> Tensor:
        weight = weight.detach().requires_grad_(backward)
        with torch.enable_grad():
            sums = functional.embedding_bag(index, weight, mode="sum")
        return torch.autograd.grad(sums, weight, grad)[0] if backward else sums

    traffic = index.unique().numel() * weight[0].nbytes + index.nbytes + grad.nbytes
    traffic += grad.nbytes + index.nbytes + weight.nbytes if backward else 0
    return Case(
        run,
        (weight, index, grad),
        traffic,
        lambda w, i, g: run(w.abs(), i, g.abs()),
        differentiates=backward,
    )


def embedding_gradient(make: Maker, shape: Shape, table_rows: int, dtype: torch.dtype) -> Case:
    grad, index, table_rows, traffic = _into_rows(make, shape, table_rows, dtype)

    def run(grad: Tensor, index: Tensor) -> Tensor:
        out: Tensor = torch.ops.aten.embedding_dense_backward(grad, index, table_rows, -1, False)
        return out

    return Case(run, (grad, index), traffic, lambda grad, index: run(grad.abs(), index))


def _assign(x: Tensor, index: Tensor, src: Tensor) -> Tensor:
    return x.index_put_((index,), src)


def _with_mask(
    make: Maker, shape: Shape, share: float, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    x = make.values(make.shrunk(shape), dtype)
    return x, torch.rand(len(x), device=make.device) < share


def _into_rows(
    make: Maker, shape: Shape, table_rows: int, dtype: torch.dtype
) -> tuple[Tensor, Tensor, int, int]:
    """Rows, their skewed destinations, the number of those, and the job's traffic."""
    src, table_rows = make.values(make.shrunk(shape), dtype), make.fewer(table_rows)
    index = ids(len(src), table_rows, "zipf", make.device)
    return src, index, table_rows, src.nbytes + index.nbytes + table_rows * src[0].nbytes
