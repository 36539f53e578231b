"""Whole programs with random weights and inputs of real sizes, for bench/device.py.

Each is made on the CPU, so that a seed gives every device the same one. Each imports its own
libraries, which take seconds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, max_pool2d, mse_loss, silu
from training import CLASSES, FEATURES, Step, Training, random_graph

from strew._bench.inputs import bf16, f16, f32, ids


@dataclass
class Program:
    model: nn.Module
    inputs: tuple[Tensor, ...]
    loss: Callable[..., Tensor]
    """Of the model and the inputs."""
    dtype: torch.dtype = f32
    trains: bool = True

    def step_on(self, device: torch.device) -> Step:
        model = self.model.to(device, self.dtype).train(self.trains)
        inputs = [
            x.detach()
            .to(device, self.dtype if x.is_floating_point() else None)
            .requires_grad_(x.requires_grad)
            for x in self.inputs
        ]
        loss = partial(self.loss, model, *inputs)
        if not self.trains:
            return loss
        optimiser = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
        return Training(model, loss, optimiser=optimiser)


class Potential(nn.Module):
    """An interatomic potential, written with x[i] as most such code is."""

    def __init__(self, width: int = 64, layers: int = 3) -> None:
        super().__init__()
        self.element = nn.Embedding(100, width)
        self.message = nn.ModuleList(nn.Linear(2 * width + 1, width) for _ in range(layers))
        self.energy = nn.Linear(width, 1)

    def forward(self, kind: Tensor, position: Tensor, i: Tensor, j: Tensor) -> Tensor:
        h, distance = self.element(kind), (position[i] - position[j]).norm(dim=1, keepdim=True)
        for layer in self.message:
            h = h.index_add(0, i, silu(layer(torch.cat([h[i], h[j], distance], 1))) / 32)
        energy: Tensor = self.energy(h)
        return energy


class Recommender(nn.Module):
    def __init__(self, items: int, sizes: list[int], width: int = 64) -> None:
        super().__init__()
        self.fields = nn.ModuleList(nn.Embedding(size, width) for size in sizes)
        self.history = nn.EmbeddingBag(items, width)
        joined = (len(sizes) + 1) * width
        self.top = nn.Sequential(nn.Linear(joined, 256), nn.ReLU(), nn.Linear(256, 1))

    def forward(self, history: Tensor, *fields: Tensor) -> Tensor:
        rows = [table(field) for table, field in zip(self.fields, fields, strict=True)]
        score: Tensor = self.top(torch.cat([*rows, self.history(history)], 1))
        return score


class UNet(nn.Module):
    """One level, around all those below it. It returns `width` channels."""

    def __init__(self, channels: int, width: int, levels: int) -> None:
        super().__init__()
        self.before = self._block(channels, width)
        below = UNet(width, 2 * width, levels - 1) if levels > 1 else self._block(width, 2 * width)
        self.below = nn.Sequential(below, nn.ConvTranspose2d(2 * width, width, 2, stride=2))
        self.after = self._block(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        y: Tensor = self.after(torch.cat([x, self.below(max_pool2d(x, 2))], 1))
        return y

    @staticmethod
    def _block(channels: int, width: int) -> nn.Module:
        layers = (
            (nn.Conv2d(n, width, 3, padding=1), nn.GroupNorm(8, width), nn.SiLU())
            for n in (channels, width)
        )
        return nn.Sequential(*(part for layer in layers for part in layer))


def classification(model: nn.Module, *inputs: Tensor) -> Tensor:
    return cross_entropy(model(*inputs[:-1]), inputs[-1])


def mean_square(model: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    return model(*inputs).square().mean()


def less(count: int, shrink: int) -> int:
    return max(1, count // shrink)


def perceptron(shrink: int) -> Program:
    batch = less(4096, shrink)
    layers = [(nn.Linear(n, 2048), nn.LayerNorm(2048), nn.GELU()) for n in (1024, 2048, 2048)]
    model = nn.Sequential(*(part for layer in layers for part in layer), nn.Linear(2048, 1000))
    return Program(model, (torch.randn(batch, 1024), ids(batch, 1000)), classification)


def gpt2(dtype: torch.dtype, shrink: int) -> Program:
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(n_layer=6, resid_pdrop=0.0, embd_pdrop=0.0, attn_pdrop=0.0)
    tokens = ids(8 * max(2, 512 // shrink), config.vocab_size, "zipf").view(8, -1)
    return Program(GPT2LMHeadModel(config), (tokens,), lambda m, x: m(x, labels=x).loss, dtype)


def vision(name: str, batch: int, dtype: torch.dtype, shrink: int) -> Program:
    import timm

    batch = less(batch, shrink)
    inputs = torch.randn(batch, 3, 224, 224), ids(batch, 1000)
    return Program(timm.create_model(name), inputs, classification, dtype)


def gcn(shrink: int) -> Program:
    # PyTorch 2.16 has dropped the public names of TorchScript, which PyTorch Geometric 2.8 imports.
    vars(torch.jit).setdefault("script", torch.jit._script.script)
    from torch_geometric.nn import GCN

    features, labels, edges = random_graph(torch.device("cpu"), shrink)
    return Program(GCN(FEATURES, 256, 3, CLASSES), (features, edges, labels), classification)


def potential(shrink: int) -> Program:
    atoms = max(200, 50_000 // shrink)
    i = torch.arange(atoms).repeat_interleave(40)
    j = (i + torch.randint(1, 200, i.shape)) % atoms
    inputs = ids(atoms, 100, "zipf"), torch.randn(atoms, 3, requires_grad=True), i, j
    return Program(Potential(), inputs, mean_square)


def recommender(shrink: int) -> Program:
    batch, items = less(65_536, shrink), less(1 << 19, shrink)
    sizes = [less(items, 16 ** (field % 4)) for field in range(8)]
    history = ids(batch * 50, items, "zipf").view(batch, 50)
    fields = (ids(batch, size, "zipf") for size in sizes)
    return Program(Recommender(items, sizes), (history, *fields), mean_square)


def unet(shrink: int) -> Program:
    """It removes noise from 16 images of 256 x 256."""
    clean = torch.randn(less(16, shrink), 3, *[16 * less(16, less(shrink, 16))] * 2)
    model = nn.Sequential(UNet(3, 32, levels=4), nn.Conv2d(32, 3, 1))
    inputs = clean + torch.randn_like(clean), clean
    return Program(model, inputs, lambda m, noisy, clean: mse_loss(m(noisy), clean))


def whisper(shrink: int) -> Program:
    """Of whisper-tiny's size, on 8 clips of 30 seconds and 64 tokens."""
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    config, batch = WhisperConfig(), less(8, shrink)
    sound = torch.randn(batch, config.num_mel_bins, 3000)
    tokens = ids(batch * 64, config.vocab_size, "zipf").view(batch, 64)
    model = WhisperForConditionalGeneration(config)
    return Program(model, (sound, tokens), lambda m, x, y: m(x, labels=y).loss)


def llama(shrink: int) -> Program:
    """It adds 32 tokens to a prompt of 64. The chosen tokens' mean logit stands for a loss."""
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        hidden_size=1024,
        intermediate_size=2816,
        num_hidden_layers=less(8, shrink),
        num_attention_heads=16,
        num_key_value_heads=4,
    )

    def generate(model: Any, prompt: Tensor) -> Tensor:  # noqa: ANN401
        output = model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            min_new_tokens=32,
            max_new_tokens=32,
            output_logits=True,
            return_dict_in_generate=True,
            pad_token_id=0,
        )
        return torch.cat(output.logits).amax(1).mean()

    prompt = ids(64, config.vocab_size, "zipf").view(1, 64)
    return Program(LlamaForCausalLM(config), (prompt,), generate, trains=False)


# Each takes the number to divide its inputs by. No tensor passes 4 GiB.
PROGRAMS: dict[str, Callable[[int], Program]] = {
    "perceptron": perceptron,
    "gpt2": partial(gpt2, f32),
    "gpt2_f16": partial(gpt2, f16),
    "resnet": partial(vision, "resnet50", 32, f32),
    "resnet_f16": partial(vision, "resnet50", 64, f16),
    "gcn": gcn,
    "potential": potential,
    "recommender": recommender,
    "convnext": partial(vision, "convnext_tiny", 32, f32),
    "vit_bf16": partial(vision, "vit_base_patch16_224", 64, bf16),
    "unet": unet,
    "whisper": whisper,
    "llama_generate": llama,
}
