"""The workloads that strew's speed is stated on, each written as ordinary PyTorch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

bf16, f16, f32, c64 = torch.bfloat16, torch.float16, torch.float32, torch.complex64
u8, i32, i64 = torch.uint8, torch.int32, torch.int64
K, M = 1 << 10, 1 << 20

Shape = tuple[int, ...]
Law = Literal["uniform", "sorted", "zipf", "hot"]


@dataclass
class Case:
    run: Callable[..., Tensor]
    arguments: tuple[Tensor, ...]
    traffic: int
    """The fewest bytes that the job moves: each distinct input and each output, once."""
    magnitude: Callable[..., Tensor] | None = None
    """The sizes of the terms that each result sums. None if results are exact."""
    deterministic: bool = False
    accumulates: bool = False
    """Whether each run adds to the first argument."""
    jax: Callable[..., Any] | None = None
    """The same job in a peer. It takes the peer's module, and then the arguments."""
    cupy: Callable[..., Any] | None = None
    numpy: Callable[..., Any] | None = None
    """It gets bfloat16 as int16, so it can only move that."""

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
    shrink: int

    def permute(
        self,
        shape: Shape,
        order: Shape,
        dtype: torch.dtype,
        to: torch.dtype | None = None,
        conj: bool = False,
    ) -> Case:
        x, target = self._values(self._shrunk(shape), dtype), to or dtype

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

    def repeat(self, shape: Shape, times: int, dtype: torch.dtype) -> Case:
        x = self._values(self._shrunk(shape), dtype)
        return Case(
            lambda x: x.unsqueeze(2).expand(-1, -1, times, -1, -1).contiguous(),
            (x,),
            x.nbytes * (1 + times),
            jax=lambda _jax, x: x[:, :, None].repeat(times, 2),
            numpy=lambda _numpy, x: x[:, :, None].repeat(times, 2),
        )

    def crop(self, shape: Shape, dtype: torch.dtype) -> Case:
        x = self._values(self._shrunk(shape), dtype)
        return Case(
            lambda x: x[..., 1:-1, 1:-1].contiguous(),
            (x,),
            2 * x[..., 1:-1, 1:-1].nbytes,
            jax=lambda _jax, x: x[..., 1:-1, 1:-1],
            numpy=lambda numpy, x: numpy.ascontiguousarray(x[..., 1:-1, 1:-1]),
        )

    def paste(self, shape: Shape, dtype: torch.dtype) -> Case:
        canvas = self._values(self._shrunk(shape), dtype)
        x = self._values(canvas[..., 1:-1, 1:-1].shape, dtype)
        return Case(lambda canvas, x: canvas[..., 1:-1, 1:-1].copy_(x), (canvas, x), 2 * x.nbytes)

    def fill(self, shape: Shape, width: int, dtype: torch.dtype) -> Case:
        x = self._values(self._shrunk(shape), dtype)[..., :width]
        return Case(lambda x: x.fill_(3), (x,), x.nbytes)

    def gather_rows(self, shape: Shape, rows: int, dtype: torch.dtype) -> Case:
        (count, width), rows = self._shrunk(shape), self._fewer(rows)
        table, index = self._values((rows, width), dtype), ids(count, rows, "uniform", self.device)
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
        law: Law = "uniform",
        ordered: bool = False,
    ) -> Case:
        """Reduces rows, or scalars, into `bins` fresh ones, as a graph network does."""
        shape, bins = self._shrunk(shape), self._fewer(bins)
        src, index = self._values(shape, dtype), ids(shape[0], bins, law, self.device)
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
        table = self._values(self._shrunk(shape), dtype)
        src, index = (
            self._values((rows, *shape[1:]), dtype),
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
        x, run = self._values(self._shrunk(shape), dtype), partial(torch.softmax, dim=dim)
        return Case(run, (x,), 2 * x.nbytes, run, jax=lambda jax, x: jax.nn.softmax(x, dim))

    def softmax_backward(self, shape: Shape, dim: int, dtype: torch.dtype) -> Case:
        grad = self._values(self._shrunk(shape), dtype)
        return Case(
            lambda grad, y: torch._softmax_backward_data(grad, y, dim, y.dtype),
            (grad, self._values(grad.shape, dtype).softmax(dim)),
            3 * grad.nbytes,
            lambda grad, y: y * (grad.abs() + (grad * y).abs().sum(dim, keepdim=True)),
            jax=lambda _jax, grad, y: y * (grad - (grad * y).sum(dim, keepdims=True)),
        )

    def bincount(
        self,
        count: int,
        bins: int,
        dtype: torch.dtype,
        law: Law = "uniform",
        weights: torch.dtype | None = None,
    ) -> Case:
        x = ids(count // self.shrink, bins, law, self.device).to(dtype)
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
            case.arguments += (self._values(x.shape, weights),)
            case.traffic += case.arguments[1].nbytes
            case.magnitude = lambda x, w: run(x, w.abs())
        return case

    def _shrunk(self, shape: Shape) -> Shape:
        return (max(1, shape[0] // self.shrink), *shape[1:])

    def _fewer(self, rows: int) -> int:
        return rows // self.shrink if rows > K else rows

    def _values(self, shape: Shape, dtype: torch.dtype) -> Tensor:
        if dtype.is_floating_point or dtype.is_complex:
            return torch.randn(shape, dtype=dtype, device=self.device)
        return torch.randint(256, shape, dtype=dtype, device=self.device)

    def _shuffled(self, shape: Shape, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        x = self._values(self._shrunk(shape), dtype)
        return x, torch.rand(x.shape, device=self.device).argsort(-1)


def _name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def ids(count: int, bins: int, law: Law, device: torch.device) -> Tensor:
    """Ids below `bins`. Under zipf the k-th commonest has odds of 1/k; under hot one has 90%."""
    if law == "zipf":
        rank = (bins ** torch.rand(count, dtype=torch.float64, device=device)).long() - 1
        return torch.randperm(bins, device=device)[rank.clamp_(0, bins - 1)]
    drawn = torch.randint(bins, (count,), device=device)
    if law == "hot":
        drawn[torch.rand(count, device=device) < 0.9] = bins // 2
    return drawn.sort().values if law == "sorted" else drawn


WORKLOADS: dict[str, Callable[[Maker], Case]] = {
    "copy/transpose_f32": lambda m: m.permute((8192, 8192), (1, 0), f32),
    "copy/transpose_bf16": lambda m: m.permute((16384, 8192), (1, 0), bf16),
    "copy/transpose_u8": lambda m: m.permute((16384, 16384), (1, 0), u8),
    "copy/transpose_odd_f32": lambda m: m.permute((8191, 8209), (1, 0), f32),
    "copy/adjoint_c64": lambda m: m.permute((8192, 4096), (1, 0), c64, conj=True),
    "copy/nchw_to_nhwc_bf16": lambda m: m.permute((32, 256, 112, 112), (0, 2, 3, 1), bf16),
    "copy/images_u8_to_chw_f32": lambda m: m.permute((32, 1024, 1024, 3), (0, 3, 1, 2), u8, f32),
    "copy/heads_bf16": lambda m: m.permute((8, 4096, 32, 128), (0, 2, 1, 3), bf16),
    "copy/patchify_rank6_bf16": lambda m: m.permute(
        (512, 3, 14, 16, 14, 16), (0, 2, 4, 3, 5, 1), bf16
    ),
    "copy/pixel_shuffle_f16": lambda m: m.permute((8, 32, 2, 2, 270, 480), (0, 1, 4, 2, 5, 3), f16),
    "copy/cast_f32_to_bf16": lambda m: m.permute((128 * M,), (0,), f32, bf16),
    "copy/cast_u8_to_f16": lambda m: m.permute((128 * M,), (0,), u8, f16),
    "copy/repeat_kv_bf16": lambda m: m.repeat((16, 8, 4096, 128), 4, bf16),
    "copy/crop_f16": lambda m: m.crop((512, 514, 514), f16),
    "copy/paste_f32": lambda m: m.paste((256, 514, 514), f32),
    "fill/dense_f32": lambda m: m.fill((128 * K, 1024), 1024, f32),
    "fill/columns_bf16": lambda m: m.fill((256 * K, 1024), 1000, bf16),
    "fill/columns_u8": lambda m: m.fill((256 * K, 2048), 1999, u8),
    "gather/rows128_f32": lambda m: m.gather_rows((2 * M, 128), M, f32),
    "gather/rows100_bf16": lambda m: m.gather_rows((4 * M, 100), 2 * M, bf16),
    "gather/moe_tokens_bf16": lambda m: m.gather_rows((64 * K, 4096), 32 * K, bf16),
    "gather/last_dim_f32": lambda m: m.gather_last((4096, 16384), f32),
    "scatter/last_dim_f32": lambda m: m.scatter_last((4096, 16384), f32),
    "scatter/sum_rows_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32),
    "scatter/sum_rows_zipf_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32, law="zipf"),
    "scatter/sum_rows_sorted_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32, law="sorted"),
    "scatter/sum_rows_bf16": lambda m: m.scatter((4 * M, 128), 256 * K, bf16),
    "scatter/mean_rows_f32": lambda m: m.scatter((4 * M, 64), 256 * K, f32, "mean"),
    "scatter/amax_rows_f32": lambda m: m.scatter((4 * M, 64), 256 * K, f32, "amax"),
    "scatter/moe_combine_bf16": lambda m: m.scatter((64 * K, 4096), 16 * K, bf16),
    "scatter/sum_1k_bins_f32": lambda m: m.scatter((64 * M,), K, f32),
    "scatter/sum_1m_bins_f32": lambda m: m.scatter((64 * M,), M, f32),
    "ordered/sum_rows_f32": lambda m: m.scatter((4 * M, 128), 256 * K, f32, ordered=True),
    "ordered/sum_rows_zipf_f32": lambda m: m.scatter(
        (4 * M, 128), 256 * K, f32, law="zipf", ordered=True
    ),
    "ordered/moe_combine_bf16": lambda m: m.scatter((64 * K, 4096), 16 * K, bf16, ordered=True),
    "ordered/sum_1k_bins_f32": lambda m: m.scatter((64 * M,), K, f32, ordered=True),
    "ordered/sum_1m_bins_f32": lambda m: m.scatter((64 * M,), M, f32, ordered=True),
    "softmax/router8_f32": lambda m: m.softmax((8 * M, 8), -1, f32),
    "softmax/vit197_bf16": lambda m: m.softmax((512 * K, 197), -1, bf16),
    "softmax/attention1k_bf16": lambda m: m.softmax((128 * K, 1024), -1, bf16),
    "softmax/attention4k_bf16": lambda m: m.softmax((32 * K, 4096), -1, bf16),
    "softmax/vocab50257_f32": lambda m: m.softmax((2048, 50257), -1, f32),
    "softmax/vocab128k_bf16": lambda m: m.softmax((2048, 128256), -1, bf16),
    "softmax/classes21_f32": lambda m: m.softmax((16, 21, 512, 512), 1, f32),
    "softmax/columns_f32": lambda m: m.softmax((8192, 8192), 0, f32),
    "softmax/back_attention1k_bf16": lambda m: m.softmax_backward((128 * K, 1024), -1, bf16),
    "softmax/back_vocab128k_bf16": lambda m: m.softmax_backward((2048, 128256), -1, bf16),
    "softmax/back_classes21_f32": lambda m: m.softmax_backward((16, 21, 512, 512), 1, f32),
    "bincount/pixels_u8": lambda m: m.bincount(256 * M, 256, u8),
    "bincount/labels_hot_i64": lambda m: m.bincount(64 * M, 361, i64, "hot"),
    "bincount/tokens_zipf_i32": lambda m: m.bincount(64 * M, 50257, i32, "zipf"),
    "bincount/degrees_i64": lambda m: m.bincount(64 * M, M, i64),
    "bincount/weighted_f32": lambda m: m.bincount(64 * M, K, i64, weights=f32),
    "latency/decode_softmax_f32": lambda m: m.softmax((8, 151936), -1, f32),
    "latency/expert_counts": lambda m: m.bincount(32 * K, 64, i64),
    "latency/tiny_transpose": lambda m: m.permute((64, 64), (1, 0), f32),
    "latency/tiny_scatter_sum": lambda m: m.scatter((1024, 16), 128, f32),
    "update/rows_f32": lambda m: m.update(100, (2 * M, 128), f32),
    "update/rows_bf16": lambda m: m.update(100, (2 * M, 128), bf16),
    "update/rows_deterministic_f32": lambda m: m.update(100, (2 * M, 128), f32, ordered=True),
}


def build(name: str, device: torch.device, for_cpu: bool) -> Case:
    """A CPU gets an eighth of each job, except those that measure latency."""
    torch.manual_seed(0)
    shrink = 8 if for_cpu and not name.startswith("latency/") else 1
    return WORKLOADS[name](Maker(device, shrink))
