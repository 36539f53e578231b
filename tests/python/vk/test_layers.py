"""The layers of torch.nn against the CPU. Several take a path of their own on an added device."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.checkpoint import checkpoint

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


class Checkpointed(nn.Sequential):
    def forward(self, x):
        return checkpoint(super().forward, x, use_reentrant=False)


MODULES = {
    "convolution": lambda: nn.Sequential(nn.Conv1d(4, 6, 3), nn.BatchNorm1d(6), nn.MaxPool1d(2)),
    "instance norm": lambda: nn.InstanceNorm1d(4, affine=True, track_running_stats=True),
    "lstm": lambda: nn.LSTM(8, 5),
    "gru": lambda: nn.GRU(8, 5),
    "gru without bias": lambda: nn.GRU(8, 5, bias=False),
    "transformer": lambda: nn.TransformerEncoderLayer(8, 2, 16, dropout=0),
    "checkpoint": lambda: Checkpointed(nn.Linear(8, 8), nn.GELU(), nn.RMSNorm(8)),
}


@pytest.mark.parametrize("name", MODULES)
def test_a_module_learns_and_infers_as_on_the_cpu(name):
    original, x = MODULES[name](), torch.randn(3, 4, 8)

    def outcome(device):
        module = copy.deepcopy(original).to(device)
        tree_leaves(module(x.to(device)))[0].sin().sum().backward()
        torch.optim.SGD(module.parameters(), lr=0.01, momentum=0.9).step()
        with torch.inference_mode():
            inferred = module.eval()(x.to(device))
        return [y.cpu() for y in tree_leaves([inferred, list(module.state_dict().values())])]

    torch.testing.assert_close(outcome("vk"), outcome("cpu"), rtol=1e-4, atol=1e-5)


def test_moving_a_module_keeps_its_parameters_tied_and_lazy():
    module = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2), nn.LazyLinear(3))
    weight = module[1].weight = module[0].weight
    for device in ("vk", "cpu"):
        module.to(device)(torch.ones(2, device=device)).sum().backward()
        assert module[0].weight is module[1].weight is weight
        assert weight.device.type == weight.grad.device.type == device
    assert module[2].weight.shape == (3, 2)


def test_a_transformer_infers_with_a_padding_mask():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    x, padding = torch.randn(2, 3, 8), torch.tensor([[0, 0, 1], [0, 0, 0]]).bool()
    with torch.no_grad():
        dense = nn.TransformerEncoder(layer, 1, enable_nested_tensor=False).eval()
        ours = nn.TransformerEncoder(layer, 1).eval().to("vk")
        actual = ours(x.to("vk"), src_key_padding_mask=padding.to("vk"))
        torch.testing.assert_close(actual.cpu(), dense(x, src_key_padding_mask=padding))
