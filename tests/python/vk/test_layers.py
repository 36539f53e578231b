"""The layers of torch.nn that take a path of their own on an added device."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils._pytree import tree_map_only

pytestmark = pytest.mark.usefixtures("vk")

HIDDEN = torch.arange(5) >= torch.tensor([[5], [3], [2]])
CAUSAL = torch.ones(5, 5, dtype=torch.bool).triu(1)
MASKS = {
    "none": (None, None),
    "padding": (None, HIDDEN),
    "causal": (CAUSAL, None),
    "both": (CAUSAL, HIDDEN),
}


def moved(tensors, device):
    return tree_map_only(torch.Tensor, lambda x: x.to(device), tensors)


def compare_inference(layer, operator, run, *inputs):
    """With the CPU in training mode, which has no fast path."""
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=0.3)
    with torch.no_grad():
        expected = run(layer, *inputs)
        with torch.autograd.profiler.profile() as profile:
            actual = run(layer.eval().to("vk"), *moved(inputs, "vk"))
    assert f"aten::{operator}" in {event.name for event in profile.function_events}
    torch.testing.assert_close(moved(actual, "cpu"), expected)


@pytest.mark.parametrize("masks", MASKS)
@pytest.mark.parametrize(("needs", "averages"), [(False, True), (True, True), (True, False)])
def test_multi_head_attention_infers(masks, needs, averages):
    def run(layer, x, mask, padding):
        return layer(x, x, x, padding, needs, mask, averages)

    layer = nn.MultiheadAttention(8, 2, batch_first=True)
    x = torch.randn(3, 5, 8)
    compare_inference(layer, "_native_multi_head_attention", run, x, *MASKS[masks])


@pytest.mark.parametrize("masks", [*MASKS.values(), (torch.arange(25.0).view(5, 5).sin(), None)])
@pytest.mark.parametrize(("activation", "norm_first"), [("relu", False), ("gelu", True)])
def test_an_encoder_layer_infers(masks, activation, norm_first):
    layer = nn.TransformerEncoderLayer(8, 2, 16, 0, activation, 1e-2, True, norm_first)
    x = torch.randn(3, 5, 8)
    compare_inference(layer, "_transformer_encoder_layer_fwd", nn.Module.__call__, x, *masks)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("kind", "options"),
    [(nn.LSTM, {}), (nn.LSTM, {"proj_size": 3}), (nn.GRU, {}), (nn.RNN, {"nonlinearity": "relu"})],
)
def test_a_recurrent_network_trains_and_infers(kind, options, packed):
    def run(layer, x):
        def forward():
            if not packed:
                return layer(x)[0]
            sequences = pack_padded_sequence(x, [2, 4, 3], enforce_sorted=False)
            return pad_packed_sequence(layer(sequences)[0])[0]

        gradients = torch.autograd.grad(forward().square().sum(), [x, *layer.parameters()])
        with torch.inference_mode():
            return forward(), gradients

    layer, x = kind(6, 5, 2, bidirectional=True, **options), torch.randn(4, 3, 6).requires_grad_()
    actual = run(copy.deepcopy(layer).to("vk"), x.to("vk"))
    torch.testing.assert_close(moved(actual, "cpu"), run(layer, x))
