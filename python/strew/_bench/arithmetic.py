"""The workloads of `ARITHMETIC_FAMILIES`. A large one moves 200 MB to 1 GB, beyond any cache."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import SGD, AdamW

from strew._bench import layers
from strew._bench.checks import has_moments, is_drawn, is_dropout, is_ranked
from strew._bench.inputs import K, M, bf16, f16, f32, i32, i64, u8
from strew._bench.layers import (
    EPS,
    Operand,
    Workload,
    aten,
    channels_last,
    dense,
    fixed,
    job,
    mask,
    pool_backward,
    then,
    transposed,
)

_STEM = (64, 64, 112, 112)  # ResNet's first feature map.
_STAGE = (64, 256, 56, 56)
_SMALL = dense(f32, 64, 64)


def _swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


def _chain(x: Tensor) -> Tensor:
    for _ in range(4):
        x = (x * 0.5).tanh()
    return x


def _layer_norm(dtype: torch.dtype, rows: int, width: int) -> Workload:
    operands = dense(dtype, rows, width), fixed(dtype, width), fixed(dtype, width)
    return job(lambda x, w, b: functional.layer_norm(x, (width,), w, b), *operands)


def _rms_norm(dtype: torch.dtype, rows: int, width: int) -> Workload:
    operands = dense(dtype, rows, width), fixed(dtype, width)
    return job(lambda x, w: functional.rms_norm(x, (width,), w, EPS), *operands)


def _group_norm(operand: Operand, affine: Operand) -> Workload:
    return job(lambda x, w, b: functional.group_norm(x, 32, w, b), operand, affine, affine)


def _max_pool(x: Tensor) -> object:
    return aten.max_pool2d_with_indices(x, 3, 2, 1)


def _max_pool_backward(grad: Tensor, x: Tensor, indices: Tensor) -> object:
    return aten.max_pool2d_with_indices_backward(grad, x, 3, 2, 1, 1, False, indices)


def _topk(k: int, operand: Operand) -> Workload:
    return job(lambda x: x.topk(k), operand, check=is_ranked)


_avg_pool = partial(functional.avg_pool2d, kernel_size=2)
_nearest = partial(functional.interpolate, scale_factor=2)
_bilinear = partial(functional.interpolate, scale_factor=2, mode="bilinear")

_ELEMENTWISE = {
    "add_f32": job(torch.add, *[dense(f32, 32 * K, 768)] * 2),
    "add_bf16": job(torch.add, *[dense(bf16, 12 * K, 4096)] * 2),
    "add_in_place_odd_f16": job(Tensor.add_, *[dense(f16, 1001, 50257)] * 2),
    "add_mixed_f32_bf16": job(torch.add, dense(f32, 32 * K, 768), dense(bf16, 32 * K, 768)),
    "add_channels_last_f16": job(torch.add, *[channels_last(f16, *_STAGE)] * 2),
    "add_two_layouts_bf16": job(torch.add, channels_last(bf16, *_STAGE), dense(bf16, *_STAGE)),
    "add_transposed_f32": job(torch.add, dense(f32, 5000, 4096), transposed(f32, 5000, 4096)),
    "bias_rows_bf16": job(torch.add, dense(bf16, 24 * K, 3072), fixed(bf16, 3072)),
    "bias_channels_f32": job(torch.add, dense(f32, 768, 1024, 7, 7), fixed(f32, 1024, 1, 1)),
    "scale_rows_odd_f32": job(torch.div, dense(f32, 160 * K, 197), dense(f32, 160 * K, 1)),
    "gate_channels_last_f16": job(
        torch.mul, channels_last(f16, 128, 144, 56, 56), dense(f16, 128, 144, 1, 1)
    ),
    "outer_f32": job(torch.sub, dense(f32, 8191, 1), fixed(f32, 8209)),
    "mul_number_transposed_bf16": job(lambda x: x * 0.125, transposed(bf16, 16 * K, 4096)),
    "relu_channels_last_f16": job(torch.relu, channels_last(f16, *_STEM)),
    "relu_back_f32": job(
        lambda grad, y: aten.threshold_backward(grad, y, 0), *[dense(f32, 32, 64, 112, 112)] * 2
    ),
    "gelu_bf16": job(functional.gelu, dense(bf16, 24 * K, 3072)),
    "gelu_tanh_f32": job(partial(functional.gelu, approximate="tanh"), dense(f32, 12 * K, 3072)),
    "gelu_back_bf16": job(aten.gelu_backward, *[dense(bf16, 16 * K, 3072)] * 2),
    "silu_half_bf16": job(lambda x: functional.silu(x.chunk(2, -1)[0]), dense(bf16, 5 * K, 22016)),
    "exp_f32": job(torch.exp, dense(f32, 640, 50257)),
    "sin_f32": job(torch.sin, dense(f32, 512 * K, 63)),
    "addcmul_f32": job(torch.addcmul, *[dense(f32, 16 * M)] * 3),
    "where_causal_f16": job(
        lambda keep, x: torch.where(keep, x, -9.0), mask(fixed(f32, K, K)), dense(f16, 64, K, K)
    ),
    "greater_f32": job(lambda x: x > 0.5, dense(f32, 48 * M)),
    "remainder_i64": job(lambda x: x % 37, dense(i64, 16 * M)),
    "xor_u8": job(torch.bitwise_xor, *[dense(u8, 32, 3, 1080, 720)] * 2),
}
_REDUCE = {
    "sum_all_f32": job(torch.sum, dense(f32, 64 * M)),
    "sum_rows_bf16": job(lambda x: x.sum(-1), dense(bf16, 32 * K, 4096)),
    "sum_rows_odd_f32": job(lambda x: x.sum(-1), dense(f32, 320 * K, 197)),
    "sum_rows3_f32": job(lambda x: x.sum(-1), dense(f32, 16 * M, 3)),
    "sum_columns_bf16": job(lambda x: x.sum(0), dense(bf16, 40 * K, 3072)),
    "sum_transposed_f32": job(lambda x: x.sum(-1), transposed(f32, 8191, 8209)),
    "sum_experts_bf16": job(lambda x: x.sum(1), dense(bf16, 6 * K, 8, 2048)),
    "sum_channels_f32": job(lambda x: x.sum((0, 2, 3)), dense(f32, *_STAGE)),
    "sum_channels_last_f16": job(lambda x: x.sum((0, 2, 3)), channels_last(f16, 128, 256, 56, 56)),
    "sum_rows_i32": job(lambda x: x.sum(-1), dense(i32, 64 * K, 1000)),
    "mean_pixels_f32": job(lambda x: x.mean((2, 3)), dense(f32, 512, 2048, 7, 7)),
    "amax_rows_f16": job(lambda x: x.amax(-1), dense(f16, 128 * K, 1025)),
    "argmax_vocab_f32": job(lambda x: x.argmax(-1), dense(f32, K, 50257)),
    "max_classes_f32": job(lambda x: x.max(1), dense(f32, 10, 21, 512, 512)),
    "var_mean_rows_f32": job(lambda x: torch.var_mean(x, -1), dense(f32, 80 * K, 768)),
    "norm_all_bf16": job(torch.linalg.vector_norm, dense(bf16, 128 * M)),
    "any_rows_bool": job(lambda x: x.any(-1), then(dense(f16, 64 * K, 4096), lambda x: x > 3.6)),
    "cumsum_rows_f32": job(lambda x: x.cumsum(-1), dense(f32, 640, 50257)),
    "cumsum_columns_f32": job(lambda x: x.cumsum(1), dense(f32, 16, 2048, K)),
    "cumsum_list_i64": job(lambda x: x.cumsum(0), dense(i64, 16 * M)),
}
_NORM = {
    "layer768_f32": _layer_norm(f32, 40 * K, 768),
    "layer4096_bf16": _layer_norm(bf16, 16 * K, 4096),
    "layer96_f16": _layer_norm(f16, 200 * 56 * 56, 96),
    "layer768_back_f32": layers.layer_norm_backward(dense(f32, 32 * K, 768)),
    "layer1280_back_bf16": layers.layer_norm_backward(dense(bf16, 128 * 257, 1280)),
    "rms4096_bf16": _rms_norm(bf16, 16 * K, 4096),
    "rms4096_back_bf16": layers.rms_norm_backward(dense(bf16, 12 * K, 4096)),
    "group_f16": _group_norm(dense(f16, 48, 320, 64, 64), fixed(f16, 320)),
    "group_channels_last_f32": _group_norm(channels_last(f32, 4, 128, 256, 256), fixed(f32, 128)),
    "group_back_f32": layers.group_norm_backward(dense(f32, 16, 320, 64, 64), 32),
    "batch_f32": layers.batch_norm(dense(f32, 32, 256, 56, 56)),
    "batch_channels_last_f16": layers.batch_norm(channels_last(f16, *_STEM)),
    "batch_inference_f16": layers.batch_norm(dense(f16, 256, 1024, 14, 14), training=False),
    "batch_back_f32": layers.batch_norm_backward(dense(f32, 32, 256, 56, 56)),
    "batch_back_channels_last_f16": layers.batch_norm_backward(channels_last(f16, *_STAGE)),
}
_POOL = {
    "max_f32": job(_max_pool, dense(f32, *_STEM)),
    "max_channels_last_f16": job(_max_pool, channels_last(f16, *_STEM)),
    "max_back_f32": pool_backward(_max_pool, _max_pool_backward, dense(f32, *_STEM)),
    "average_bf16": job(_avg_pool, dense(bf16, 224, 128, 56, 56)),
    "average_back_channels_last_f32": pool_backward(
        _avg_pool,
        lambda grad, x: aten.avg_pool2d_backward(grad, x, 2, 2, 0, False, True, None),
        channels_last(f32, *_STAGE),
    ),
    "adaptive_odd_f32": job(
        partial(functional.adaptive_avg_pool2d, output_size=7), dense(f32, 192, 512, 23, 23)
    ),
    "nearest_channels_last_f16": job(_nearest, channels_last(f16, 40, 640, 32, 32)),
    "nearest_back_f32": pool_backward(
        _nearest,
        lambda grad, x: aten.upsample_nearest2d_backward(grad, grad.shape[2:], x.shape, 2, 2),
        dense(f32, 24, 256, 50, 38),
    ),
    "bilinear_f32": job(_bilinear, dense(f32, 10, 256, 65, 65)),
    "bilinear_back_f32": pool_backward(
        _bilinear,
        lambda grad, x: aten.upsample_bilinear2d_backward(
            grad, grad.shape[2:], x.shape, False, 2, 2
        ),
        dense(f32, 10, 256, 65, 65),
    ),
}
_SORT = {
    "rows_bf16": job(torch.sort, dense(bf16, 20 * K, 1000), check=is_ranked),
    "vocab_f32": job(partial(torch.sort, descending=True), dense(f32, 256, 50257), check=is_ranked),
    "list_f32": job(torch.sort, dense(f32, 16 * M), check=is_ranked),
    "topk_1_row_f32": _topk(50, dense(f32, 1, 151936)),
    "topk_64_rows_bf16": _topk(50, dense(bf16, 64, 128256)),
    "topk_experts_f32": _topk(8, dense(f32, 256 * K, 256)),
    "searchsorted_f32": job(
        torch.searchsorted, then(fixed(f32, 50_000), torch.msort), dense(f32, 20 * M)
    ),
    "unique_i64": job(
        partial(torch.unique, return_inverse=True),
        then(dense(f32, 16 * M), lambda x: (x * 1e5).long()),
    ),
    "multinomial_f32": job(
        lambda odds: odds.multinomial(1),
        then(dense(f32, K, 50257), lambda x: (3 * x).softmax(-1)),
        check=is_drawn,
    ),
}
_RANDOM = {
    "rand_f32": layers.draw(torch.rand, 64 * M, f32, partial(has_moments, 1 / 2, 1 / 12)),
    "randn_bf16": layers.draw(torch.randn, 128 * M, bf16, partial(has_moments, 0, 1)),
    "randint_i64": layers.draw(
        partial(torch.randint, 1000), 32 * M, i64, partial(has_moments, 999 / 2, 999_999 / 12)
    ),
    "dropout_bf16": job(
        lambda x: torch.native_dropout(x, 0.1, True),
        dense(bf16, 64 * K, 768),
        check=partial(is_dropout, 0.1),
    ),
}
_OPTIMISER = {
    "adamw_f32": layers.step(AdamW, layers.resnet50(), f32, states=2),
    "sgd_f32": layers.step(partial(SGD, momentum=0.9), layers.resnet50(), f32, states=1),
    "fused_adamw_bf16": layers.step(partial(AdamW, fused=True), layers.gpt2(6), bf16, states=2),
    "fused_sgd_f32": layers.step(
        partial(SGD, momentum=0.9, fused=True), layers.resnet50(), f32, states=1
    ),
    "clip_norm_f32": layers.clip(layers.gpt2(6), f32),
}
# Their time is the host's or the launch's.
_LAUNCH = {
    "add": job(torch.add, _SMALL, _SMALL),
    "add_in_place": job(Tensor.add_, _SMALL, _SMALL),
    "add_bias": job(torch.add, dense(bf16, 8, 768), dense(bf16, 768)),
    "mul_number": job(lambda x: x * 0.5, _SMALL),
    "gelu": job(functional.gelu, dense(bf16, 1, 3072)),
    "where": job(torch.where, mask(_SMALL), _SMALL, _SMALL),
    "sum": job(torch.sum, _SMALL),
    "argmax": job(lambda x: x.argmax(-1), dense(f32, 1, 50257)),
    "layer_norm": _layer_norm(f32, 8, 768),
    "rms_norm": _rms_norm(bf16, 1, 4096),
    "swiglu": job(_swiglu, dense(bf16, 1, 22016)),
    "8_dependent": job(_chain, _SMALL),
    "8_independent": job(lambda *parts: [x.tanh() for x in parts], *[_SMALL] * 8),
}

WORKLOADS: dict[str, Workload] = {
    f"{family}/{name}": workload
    for family, workloads in {
        "elementwise": _ELEMENTWISE,
        "reduce": _REDUCE,
        "norm": _NORM,
        "pool": _POOL,
        "sort": _SORT,
        "random": _RANDOM,
        "optimiser": _OPTIMISER,
        "launch": _LAUNCH,
    }.items()
    for name, workload in workloads.items()
}
