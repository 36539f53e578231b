"""The workloads of `PRODUCT_FAMILIES`: matrix products, convolutions and attention of real models.

Their time is in arithmetic, so `shrink` divides three extents, each by its cube root.
"""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from strew._bench.cases import Case, Maker
from strew._bench.checks import is_near_float64_by_rows
from strew._bench.inputs import Shape, bf16, f16, f32
from strew._bench.layers import Operand, Workload, aten, case_of, job

Typed = Callable[[torch.dtype], Workload]


def _less(make: Maker, extent: int) -> int:
    return max(1, round(extent / math.pow(make.shrink, 1 / 3)))


def _matrices(dtype: torch.dtype, layout: str, *shape: int) -> Operand:
    """In BLAS's terms: rows are contiguous under "n", and columns under "t"."""

    def operand(make: Maker) -> Tensor:
        x = make.values(tuple(_less(make, n) for n in shape), dtype)
        return x if layout == "n" else x.mT.contiguous().mT

    return operand


def _product(layouts: str, rows: int, depth: int, columns: int, *batch: int) -> Typed:
    return lambda dtype: job(
        torch.bmm if batch else torch.mm,
        _matrices(dtype, layouts[0], *batch, rows, depth),
        _matrices(dtype, layouts[1], *batch, depth, columns),
    )


def _biased(layouts: str, rows: int, depth: int, columns: int) -> Typed:
    return lambda dtype: job(
        torch.addmm,
        _matrices(dtype, "n", columns),
        _matrices(dtype, layouts[0], rows, depth),
        _matrices(dtype, layouts[1], depth, columns),
    )


def _layer(name: str, rows: int, inputs: int, outputs: int, bias: bool = True) -> dict[str, Typed]:
    """The three products in a step of training an `nn.Linear`."""
    return {
        name: (_biased if bias else _product)("nt", rows, inputs, outputs),
        f"{name}_dx": _product("nn", rows, outputs, inputs),
        f"{name}_dw": _product("tn", outputs, rows, inputs),
    }


_IN_FLOAT16: dict[str, Typed] = {
    # GPT-2 on 8 x 512 tokens. Except in its head, it stores weights transposed.
    "gpt2_qkv": _biased("nn", 4096, 768, 2304),
    "gpt2_qkv_dx": _product("nt", 4096, 2304, 768),
    "gpt2_qkv_dw": _product("tn", 768, 4096, 2304),
    "gpt2_down": _biased("nn", 4096, 3072, 768),
    **_layer("gpt2_head", 4096, 768, 50257, bias=False),
    "gpt2_scores": _product("nt", 512, 64, 512, 96),
    "gpt2_mix": _product("nn", 512, 512, 64, 96),
    "gpt2_mix_dv": _product("tn", 512, 512, 64, 96),
    "gpt2_decode_up": _biased("nn", 1, 768, 3072),
    "gpt2_decode_head": _product("nt", 1, 768, 50257),
    # BERT-large on 16 x 384 tokens, and MiniLM on one sentence.
    **_layer("bert_up", 6144, 1024, 4096),
    **_layer("bert_out", 6144, 1024, 1024),
    "minilm_up": _biased("nt", 27, 384, 1536),
    **_layer("mlp", 4096, 2048, 2048),
    "resnet_head": _biased("nt", 64, 2048, 1000),
    # A graph network on ogbn-arxiv, and the messages of an interatomic potential.
    **_layer("gcn", 169_343, 256, 256, bias=False),
    "gcn_head": _product("nt", 169_343, 256, 40),
    **_layer("messages", 2_000_000, 129, 64),
}
_IN_BFLOAT16: dict[str, Typed] = {
    # Llama 2 7B on 2048 tokens, and then on one token of 1 and of 16 sequences.
    **_layer("llama_up", 2048, 4096, 11008, bias=False),
    "llama_out": _product("nt", 2048, 4096, 4096),
    "llama_decode_up": _product("nt", 1, 4096, 11008),
    "llama_decode_down": _product("nt", 1, 11008, 4096),
    "llama_decode16_out": _product("nt", 16, 4096, 4096),
    "llama_decode_scores": _product("nt", 1, 128, 2048, 32),
    "llama_decode_mix": _product("nn", 1, 2048, 128, 32),
    "lora_down": _product("nt", 2048, 4096, 16),
    # ViT-B/16 on 64 images of 197 patches, and the first stage of Swin-T on 32.
    **_layer("vit_up", 12608, 768, 3072),
    "vit_scores": _product("nt", 197, 64, 197, 768),
    "vit_mix": _product("nn", 197, 197, 64, 768),
    "swin_qkv": _biased("nt", 100_352, 96, 288),
    "swin_scores": _product("nt", 49, 32, 49, 6144),
}
_MATMUL = {
    f"{name}_{suffix}": typed(dtype)
    for shapes, short in ((_IN_FLOAT16, ("f16", f16)), (_IN_BFLOAT16, ("bf16", bf16)))
    for name, typed in shapes.items()
    for suffix, dtype in (("f32", f32), short)
}


def _convolution(
    dtype: torch.dtype,
    shape: Shape,
    outputs: int,
    window: int,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    transposed: bool = False,
    channels_last: bool = False,
    backward: bool = False,
) -> Workload:
    """An odd window is padded to keep the size. `backward` gives the input's and the weight's."""
    batch, inputs, *extents = shape
    padding = (window - 1) // 2 * dilation
    steps = ([n] * len(extents) for n in (stride, padding, dilation))
    options = (*steps, transposed, [0] * len(extents), groups)
    channels = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
    memory_format = torch.channels_last if channels_last else torch.contiguous_format

    def forward(x: Tensor, weight: Tensor) -> Tensor:
        y: Tensor = aten.convolution(x, weight, None, *options)
        return y

    def gradients(grad: Tensor, x: Tensor, weight: Tensor) -> object:
        return aten.convolution_backward(grad, x, weight, None, *options, [True, True, False])[:2]

    def make_case(make: Maker) -> Case:
        less = (_less(make, batch), inputs, *(_less(make, n) for n in extents))
        tensors = [
            make.values(each, dtype).contiguous(memory_format=memory_format)
            for each in (less, (*channels, *[window] * len(extents)))
        ]
        if backward:
            return case_of(gradients, [torch.randn_like(forward(*tensors)), *tensors])
        return case_of(forward, tensors)

    return make_case


_nhwc = partial(_convolution, channels_last=True)
_CONV = {
    "stem_f32": _convolution(f32, (32, 3, 224, 224), 64, 7, stride=2),
    "stem_back_nhwc_f16": _nhwc(f16, (64, 3, 224, 224), 64, 7, stride=2, backward=True),
    "1x1_f32": _convolution(f32, (32, 256, 56, 56), 64, 1),
    "1x1_nhwc_f16": _nhwc(f16, (64, 1024, 14, 14), 256, 1),
    "1x1_back_f16": _convolution(f16, (64, 128, 28, 28), 512, 1, backward=True),
    "3x3_f32": _convolution(f32, (32, 64, 56, 56), 64, 3),
    "3x3_f16": _convolution(f16, (64, 512, 7, 7), 512, 3),
    "3x3_nhwc_f16": _nhwc(f16, (64, 128, 28, 28), 128, 3),
    "3x3_back_f32": _convolution(f32, (32, 256, 14, 14), 256, 3, backward=True),
    "3x3_back_nhwc_bf16": _nhwc(bf16, (64, 128, 28, 28), 128, 3, backward=True),
    "strided_nhwc_f32": _nhwc(f32, (32, 128, 56, 56), 128, 3, stride=2),
    "strided_back_f16": _convolution(f16, (64, 256, 28, 28), 256, 3, stride=2, backward=True),
    "dilated_f32": _convolution(f32, (8, 256, 65, 65), 256, 3, dilation=2),
    "depthwise7_nhwc_bf16": _nhwc(bf16, (64, 96, 56, 56), 96, 7, groups=96),
    "depthwise7_back_f32": _convolution(f32, (32, 192, 28, 28), 192, 7, groups=192, backward=True),
    "grouped_f32": _convolution(f32, (32, 256, 28, 28), 256, 3, groups=32),
    "grouped4_back_nhwc_f16": _nhwc(f16, (64, 128, 56, 56), 128, 3, groups=32, backward=True),
    "transposed_f32": _convolution(f32, (16, 256, 32, 32), 128, 4, stride=2, transposed=True),
    "1d_f16": _convolution(f16, (8, 512, 3000), 512, 3, stride=2),
    "3d_f32": _convolution(f32, (2, 32, 32, 64, 64), 32, 3),
}


def _attention(
    dtype: torch.dtype,
    shape: Shape,
    *,
    keys: int | None = None,
    groups: int | None = None,
    causal: bool = False,
    masked: bool = False,
) -> Workload:
    """`shape` is the batch, heads, queries and width. Each token's heads lie side by side."""
    batch, heads, queries, width = shape
    run = partial(
        functional.scaled_dot_product_attention, is_causal=causal, enable_gqa=bool(groups)
    )

    def operand(make: Maker, heads: int, length: int) -> Tensor:
        less = (_less(make, batch), _less(make, length), heads, width)
        return make.values(less, dtype).transpose(1, 2)

    def make_case(make: Maker) -> Case:
        query = operand(make, heads, queries)
        key, value = (operand(make, groups or heads, keys or queries) for _ in range(2))
        tensors, length = [query, key, value], key.size(2)
        if masked:  # Of padding, which is up to half of a sequence.
            ends = torch.randint(length // 2, length, (len(key), 1, 1, 1), device=make.device)
            tensors.append(torch.arange(length, device=make.device) <= ends)
        return case_of(run, tensors, is_near_float64_by_rows)

    return make_case


_ATTENTION = {
    "gpt2_causal_f32": _attention(f32, (8, 12, 512, 64), causal=True),
    "gpt2_causal_f16": _attention(f16, (8, 12, 1024, 64), causal=True),
    "bert_masked_f32": _attention(f32, (16, 16, 384, 64), masked=True),
    "bert_masked_f16": _attention(f16, (16, 16, 384, 64), masked=True),
    "vit_bf16": _attention(bf16, (64, 12, 197, 64)),
    "whisper_cross_f32": _attention(f32, (8, 8, 100, 64), keys=1500),
    "llama_grouped_bf16": _attention(bf16, (1, 32, 2048, 128), groups=8, causal=True),
    "llama_decode_bf16": _attention(bf16, (1, 32, 1, 128), keys=4096, groups=8),
    "gpt2_decode_f32": _attention(f32, (4, 12, 1, 64), keys=777),
}

WORKLOADS: dict[str, Workload] = {
    f"{family}/{name}": workload
    for family, workloads in {"matmul": _MATMUL, "conv": _CONV, "attention": _ATTENTION}.items()
    for name, workload in workloads.items()
}
