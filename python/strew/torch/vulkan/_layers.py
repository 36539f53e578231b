"""What torch.nn's layers expect of an added device, and cannot get by falling back."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def _lstm_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _biased(input_gates, input_bias) + _biased(hidden_gates, hidden_bias)
    input_gate, forget_gate, candidate, output_gate = gates.chunk(4, 1)
    cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
    return output_gate.sigmoid() * cell.tanh(), cell, cell.new_empty(0)


def _gru_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    input_reset, input_update, input_new = _biased(input_gates, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(hidden_gates, hidden_bias).chunk(3, 1)
    new = (input_new + (input_reset + hidden_reset).sigmoid() * hidden_new).tanh()
    return new + (input_update + hidden_update).sigmoid() * (hidden - new), hidden.new_empty(0)


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    needs_weights: bool = True,
    averages_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`mask` is true where a key is hidden, or else is added to the scores."""
    if query is key and key is value:
        parts = functional.linear(query, in_weight, in_bias).chunk(3, -1)
    else:
        inputs = (query, key, value)
        parts = tuple(map(functional.linear, inputs, in_weight.chunk(3), in_bias.chunk(3)))
    query, key, value = (x.unflatten(-1, (heads, width // heads)).transpose(1, 2) for x in parts)
    if mask is not None:
        if mask.dtype == torch.bool:
            mask = query.new_zeros(mask.shape).masked_fill_(mask, -math.inf)
        is_of_padding = mask.dim() == 2 and mask_type != 0
        mask = (mask[:, None, None] if is_of_padding else mask).to(query.dtype)
    weights = None
    if needs_weights:
        weights = _biased(query * (width // heads) ** -0.5 @ key.mT, mask).softmax(-1)
        mixed = weights @ value
        weights = weights.mean(1) if averages_weights else weights
    else:
        mixed = functional.scaled_dot_product_attention(query, key, value, mask)
    return functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias), weights


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    uses_gelu: bool,
    norm_first: bool,
    eps: float,
    norm1_weight: Tensor,
    norm1_bias: Tensor,
    norm2_weight: Tensor,
    norm2_bias: Tensor,
    up_weight: Tensor,
    up_bias: Tensor,
    down_weight: Tensor,
    down_bias: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    def attend(x: Tensor) -> Tensor:
        layer = (width, heads, in_weight, in_bias, out_weight, out_bias)
        return _multi_head_attention(x, x, x, *layer, mask, False, False, mask_type)[0]

    def feed_forward(x: Tensor) -> Tensor:
        x = functional.linear(x, up_weight, up_bias)
        x = functional.gelu(x) if uses_gelu else x.relu_()
        return functional.linear(x, down_weight, down_bias)

    for block, weight, bias in (
        (attend, norm1_weight, norm1_bias),
        (feed_forward, norm2_weight, norm2_bias),
    ):
        if norm_first:
            x = x + block(torch.layer_norm(x, (width,), weight, bias, eps))
        else:
            x = torch.layer_norm(x + block(x), (width,), weight, bias, eps)
    return x


KERNELS: dict[str, Callable[..., Any]] = {
    # No mask is fit for a nested tensor, which keeps TransformerEncoder from making one.
    "_nested_tensor_from_mask_left_aligned": lambda _x, _mask: False,
    "_native_multi_head_attention": _multi_head_attention,
    "_transformer_encoder_layer_fwd": _encoder_layer,
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_gru_cell": _gru_cell,
}
DIFFERENTIATED = ("_thnn_fused_lstm_cell", "_thnn_fused_gru_cell")
"""The CPU has no fused cells. These get their gradients from autograd, so need no workspace."""
