"""Each kind of job, written as ordinary PyTorch and in the peers that have it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import torch
from torch import Tensor

from strew._bench.inputs import K, Pattern, Shape, bf16, f32, i64, ids, values


@dataclass
class Case:
    """One job to check and to time."""

    run: Callable[..., Any]
    """Returns a tensor, or several if there is a `check`."""
    arguments: tuple[Tensor, ...]
    traffic: int
    """The fewest bytes that the job moves: each distinct input and each output, once."""
    magnitude: Callable[..., Tensor] | None = None
    """The sizes of the terms that each result sums. None if results are exact."""
    deterministic: bool = False
    accumulates: bool = False
    """Whether each run adds to the first argument."""
    differentiates: bool = False
    jax: Callable[..., Any] | None = None
    """The same job in a peer. It takes the peer's module, and then the arguments."""
    cupy: Callable[..., Any] | None = None
    numpy: Callable[..., Any] | None = None
    """It gets bfloat16 as int16, so it can only move that."""
    check: Callable[["Case", list[Tensor]], bool] | None = None
    """Judges the results in place of eager PyTorch. A run may then change any argument."""

    def fresh_arguments(self) -> tuple[Tensor, ...]:
        first, *rest = self.arguments
        return (first.clone() if self.accumulates else first, *rest)

    def moved_to(self, device: torch.device) -> "Case":
        """The same job on copies of the arguments, with their strides."""
        copies = (x.new_empty_strided(x.shape, x.stride(), device=device) for x in self.arguments)
        return replace(self, arguments=tuple(map(Tensor.copy_, copies, self.arguments)))


@dataclass
class Maker:
    """Makes cases on `device`, with their first extent divided by `shrink`."""

    device: torch.device
    shrink: int | Fraction

    def permute(
        self,
        shape: Shape,
        order: Shape,
        dtype: torch.dtype,
        to: torch.dtype | None = None,
        conj: bool = False,
    ) -> Case:
        x, target = self.values(self.shrunk(shape), dtype), to or dtype

        def run(x: Tensor) -> Tensor:
            view = (x.conj() if conj else x).permute(order)
            return view.to(target, memory_format=torch.contiguous_format, copy=True)

        def in_jax(_jax: Any, x: Any) -> Any:
            return (x.conj() if conj else x).transpose(order).astype(_name_of(target))

        def in_numpy(numpy: Any, x: Any) -> Any:
            view = x.transpose(order)
            if conj:
                return numpy.conjugate(view, order="C")
            return numpy.ascontiguousarray(view, to and _name_of(to))

        traffic = x.nbytes + x.numel() * target.itemsize
        return Case(run, (x,), traffic, jax=in_jax, numpy=None if to == bf16 else in_numpy)

    def transpose_into(self, shape: Shape, dtype: torch.dtype) -> Case:
        """A bare `copy_`: the call makes no view and allocates nothing."""
        x = self.values(self.shrunk(shape), dtype).t()
        return Case(Tensor.copy_, (self.values(x.shape, dtype), x), 2 * x.nbytes)

    def repeat(self, shape: Shape, times: int, dtype: torch.dtype) -> Case:
        x = self.values(self.shrunk(shape), dtype)
        return Case(
            lambda x: x.unsqueeze(2).expand(-1, -1, times, -1, -1).contiguous(),
            (x,),
            x.nbytes * (1 + times),
            jax=lambda _jax, x: x[:, :, None].repeat(times, 2),
            numpy=lambda _numpy, x: x[:, :, None].repeat(times, 2),
        )

    def crop(self, shape: Shape, dtype: torch.dtype) -> Case:
        x = self.values(self.shrunk(shape), dtype)
        return Case(
            lambda x: x[..., 1:-1, 1:-1].contiguous(),
            (x,),
            2 * x[..., 1:-1, 1:-1].nbytes,
            jax=lambda _jax, x: x[..., 1:-1, 1:-1],
            numpy=lambda numpy, x: numpy.ascontiguousarray(x[..., 1:-1, 1:-1]),
        )

    def paste(self, shape: Shape, dtype: torch.dtype) -> Case:
        canvas = self.values(self.shrunk(shape), dtype)
        x = self.values(canvas[..., 1:-1, 1:-1].shape, dtype)
        return Case(lambda canvas, x: canvas[..., 1:-1, 1:-1].copy_(x), (canvas, x), 2 * x.nbytes)

    def fill(self, shape: Shape, width: int, dtype: torch.dtype) -> Case:
        x = self.values(self.shrunk(shape), dtype)[..., :width]
        return Case(lambda x: x.fill_(3), (x,), x.nbytes)

    def gather_rows(self, shape: Shape, rows: int, dtype: torch.dtype) -> Case:
        (count, width), rows = self.shrunk(shape), self.fewer(rows)
        table, index = self.values((rows, width), dtype), ids(count, rows, "uniform", self.device)
        return Case(
            lambda table, index: table.gather(0, index[:, None].expand(-1, width)),
            (table, index),
            (index.unique().numel() + count) * width * dtype.itemsize + index.nbytes,
            jax=lambda _jax, table, index: table[index],
            numpy=lambda _numpy, table, index: table.take(index, 0),
        )

    def gather_last(self, shape: Shape, dtype: torch.dtype) -> Case:
        x, index = self._shuffled(shape, dtype)
        return Case(
            lambda x, index: x.gather(-1, index),
            (x, index),
            2 * x.nbytes + index.nbytes,
            jax=lambda jax, x, index: jax.numpy.take_along_axis(x, index, -1),
            numpy=lambda numpy, x, index: numpy.take_along_axis(x, index, -1),
        )

    def scatter_last(self, shape: Shape, dtype: torch.dtype) -> Case:
        x, index = self._shuffled(shape, dtype)
        return Case(
            lambda out, index, x: out.scatter_(-1, index, x),
            (torch.zeros_like(x), index, x),
            2 * x.nbytes + index.nbytes,
        )

    def scatter(
        self,
        shape: Shape,
        bins: int,
        dtype: torch.dtype,
        reduce: str = "sum",
        pattern: Pattern = "uniform",
        ordered: bool = False,
    ) -> Case:
        """Reduces rows, or scalars, into `bins` fresh ones, as a graph network does."""
        shape, bins = self.shrunk(shape), self.fewer(bins)
        src, index = self.values(shape, dtype), ids(shape[0], bins, pattern, self.device)
        out_shape = (bins, *shape[1:])

        def run(src: Tensor, index: Tensor) -> Tensor:
            out = src.new_zeros(out_shape)
            index = index.view(-1, *[1] * (src.dim() - 1)).expand_as(src)
            if reduce == "sum":
                return out.scatter_add_(0, index, src)
            return out.scatter_reduce_(0, index, src, reduce, include_self=False)

        def in_jax(jax: Any, src: Any, index: Any) -> Any:
            counts = jax.numpy.bincount(index, length=bins).reshape(-1, *[1] * (src.ndim - 1))
            if reduce == "amax":
                return jax.numpy.where(counts > 0, jax.ops.segment_max(src, index, bins), 0)
            sums = jax.ops.segment_sum(src, index, bins)
            return sums / counts.clip(1).astype(src.dtype) if reduce == "mean" else sums

        def add_at(module: Any, src: Any, index: Any) -> Any:
            out = module.zeros(out_shape, src.dtype)
            module.add.at(out, index, src)
            return out

        traffic = src.nbytes + index.nbytes + math.prod(out_shape) * dtype.itemsize
        magnitude = None if reduce == "amax" else lambda src, index: run(src.abs(), index)
        peer = add_at if reduce == "sum" and dtype == f32 else None
        return Case(
            run, (src, index), traffic, magnitude, ordered, jax=in_jax, cupy=peer, numpy=peer
        )

    def update(self, rows: int, shape: Shape, dtype: torch.dtype, ordered: bool = False) -> Case:
        """Adds a few rows to a large table, in place."""
        table = self.values(self.shrunk(shape), dtype)
        src, index = (
            self.values((rows, *shape[1:]), dtype),
            ids(rows, len(table), "uniform", self.device),
        )
        return Case(
            lambda table, index, src: table.index_add_(0, index, src),
            (table, index, src),
            3 * src.nbytes + index.nbytes,
            lambda table, index, src: table.abs().index_add_(0, index, src.abs()),
            ordered,
            accumulates=True,
        )

    def softmax(self, shape: Shape, dim: int, dtype: torch.dtype) -> Case:
        x, run = self.values(self.shrunk(shape), dtype), partial(torch.softmax, dim=dim)
        return Case(run, (x,), 2 * x.nbytes, run, jax=lambda jax, x: jax.nn.softmax(x, dim))

    def softmax_backward(self, shape: Shape, dim: int, dtype: torch.dtype) -> Case:
        grad = self.values(self.shrunk(shape), dtype)
        return Case(
            lambda grad, y: torch._softmax_backward_data(grad, y, dim, y.dtype),
            (grad, self.values(grad.shape, dtype).softmax(dim)),
            3 * grad.nbytes,
            lambda grad, y: y * (grad.abs() + (grad * y).abs().sum(dim, keepdim=True)),
            jax=lambda _jax, grad, y: y * (grad - (grad * y).sum(dim, keepdims=True)),
        )

    def bincount(
        self,
        count: int,
        bins: int,
        dtype: torch.dtype,
        pattern: Pattern = "uniform",
        weights: torch.dtype | None = None,
    ) -> Case:
        x = ids(max(1, count // self.shrink), bins, pattern, self.device).to(dtype)
        run = partial(torch.bincount, minlength=bins)
        case = Case(
            run,
            (x,),
            x.nbytes + bins * (weights or i64).itemsize,
            jax=lambda jax, *lists: jax.numpy.bincount(*lists, length=bins),
            cupy=lambda cupy, *lists: cupy.bincount(*lists, minlength=bins),
            numpy=lambda numpy, *lists: numpy.bincount(*lists, minlength=bins),
        )
        if weights is not None:
            case.arguments += (self.values(x.shape, weights),)
            case.traffic += case.arguments[1].nbytes
            case.magnitude = lambda x, w: run(x, w.abs())
        return case

    def shrunk(self, shape: Shape) -> Shape:
        return (max(1, shape[0] // self.shrink), *shape[1:])

    def fewer(self, rows: int) -> int:
        return max(1, rows // self.shrink) if rows > K else rows

    def values(self, shape: Shape, dtype: torch.dtype) -> Tensor:
        return values(shape, dtype, self.device)

    def _shuffled(self, shape: Shape, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        x = self.values(self.shrunk(shape), dtype)
        return x, torch.rand(x.shape, device=self.device).argsort(-1)


def _name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
