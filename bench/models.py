"""Times other people's models on a GPU, with strew off and on."""

import argparse
import gc
import math
import os
import sys
from collections.abc import Callable
from functools import partial

import timm
import torch
import torch_geometric
import torchmetrics
import transformers
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE
from training import CLASSES, FEATURES, GPU, Step, Training, announce_gpu, random_graph

import strew.torch
from strew._bench.inputs import Pattern, ids, values
from strew._bench.measure import determinism
from strew._bench.results import Table
from strew._bench.timing import Runner, median_times

STEPS, REPEATS = 12, 20

Change = Callable[[Module], object]


class Replay:
    """A capturable step as a CUDA graph, so that the host's speed does not count."""

    def __init__(self, training: Training) -> None:
        self.training, self.graph = training, torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            training()  # Makes the optimiser's state.
        with torch.cuda.graph(self.graph, stream=stream):
            self.loss = training()

    def __call__(self) -> Tensor:
        self.graph.replay()
        return self.loss.clone()


def graph_network(network: Callable[..., Module]) -> Training:
    features, labels, edges = random_graph()
    model = network(FEATURES, 256, num_layers=3, out_channels=CLASSES).to(GPU)
    return Training(model, lambda: cross_entropy(model(features, edges), labels))


def llama() -> Training:
    """Four layers of 1024 with eager attention, on 8 x 2048 tokens in bfloat16."""
    config = transformers.LlamaConfig(
        vocab_size=128_256,
        hidden_size=1024,
        intermediate_size=4096,
        num_hidden_layers=4,
        num_attention_heads=16,
        num_key_value_heads=4,
        attn_implementation="eager",  # type: ignore[call-arg]
        use_cache=False,
    )
    with GPU:
        model = transformers.LlamaForCausalLM(config).bfloat16()
    tokens = ids(8 * 2048, config.vocab_size, "zipf", GPU).view(8, 2048)
    return Training(model, lambda: model(tokens, labels=tokens).loss)


def swin(capturable: bool = False) -> Training:
    """Swin-T on 128 images, with weights in float32 and arithmetic in bfloat16."""
    model = timm.create_model("swin_tiny_patch4_window7_224").to(GPU)
    images, labels = values((128, 3, 224, 224), device=GPU), ids(128, 1000, "uniform", GPU)
    in_bfloat16 = torch.autocast("cuda", torch.bfloat16)
    return Training(model, in_bfloat16(lambda: cross_entropy(model(images), labels)), capturable)


def segmentation_metric(pattern: Pattern) -> Step:
    """The IoU of 16 maps of 1024 x 2048 pixels, 90% of them right. Classes follow `pattern`."""
    regions = ids(16 * 16 * 32, 19, pattern, GPU).view(16, 16, 32)
    truth = regions.repeat_interleave(64, 1).repeat_interleave(64, 2)
    wrong = torch.rand(truth.shape, device=GPU) < 0.1
    guess = torch.where(wrong, torch.randint_like(truth, 19), truth)
    iou = torchmetrics.functional.classification.multiclass_jaccard_index
    return lambda: iou(guess, truth, 19, validate_args=False)


MODELS: dict[str, Callable[[], Step]] = {
    "gcn": partial(graph_network, GCN),
    "graphsage": partial(graph_network, GraphSAGE),
    "gin": partial(graph_network, GIN),
    "gat": partial(graph_network, partial(GAT, heads=4)),
    "deterministic-gcn": partial(graph_network, GCN),
    "llama": llama,
    "swin": swin,
    "swin-replayed": lambda: Replay(swin(capturable=True)),
    "segmentation-hot": partial(segmentation_metric, "hot"),
    "segmentation-zipf": partial(segmentation_metric, "zipf"),
}

# What is done to the stock model, and to the one that runs with strew on.
ROUTES: dict[str, tuple[Change, Change]] = {
    "enable": (Module.train, Module.train),
    "fuse": (Module.train, strew.torch.fuse),
    "compile": (Module.compile, Module.compile),
}


def run(make: Callable[[], Step], change: Change) -> tuple[list[float], float, float]:
    """Returns the results of the first steps, and a later one's milliseconds and peak MiB."""
    torch.compiler.reset()
    gc.collect()
    torch.manual_seed(0)
    step = make()
    if isinstance(step, Training):
        change(step.model)
    results = [step().item() for _ in range(STEPS)]
    torch.cuda.reset_peak_memory_stats()
    ms = median_times([Runner(step)], GPU, batch_seconds=0.3)[0] / 1e3
    return results, ms, torch.cuda.max_memory_allocated() / 2**20


def compare(table: Table, name: str, route: str) -> bool:
    """Prints one model's times. Returns whether strew's results were right."""
    deterministic = name.startswith("deterministic")
    for_stock, for_strew = ROUTES[route]
    with determinism(deterministic):
        expected, stock_ms, stock_peak = run(MODELS[name], for_stock)
        with strew.torch.enabled():
            actual, strew_ms, strew_peak = run(MODELS[name], for_strew)
            repeats = not deterministic or gradients_repeat()
    agree = all(map(partial(math.isclose, rel_tol=1e-3), actual, expected))
    notes = [f"result {expected[-1]:.5f} and {actual[-1]:.5f}" + ("" if agree else " DIFFER")]
    if deterministic:
        notes.append(f"gradients {'identical' if repeats else 'DIFFER'} over {REPEATS} runs")
    table.add(
        name, stock_ms, strew_ms, stock_ms / strew_ms, stock_peak, strew_peak, note=", ".join(notes)
    )
    return agree and repeats


def gradients_repeat() -> bool:
    training = graph_network(GCN)
    first = training.gradient_bits()
    return all(torch.equal(training.gradient_bits(), first) for _ in range(REPEATS - 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, action="append", help="default: all of them")
    parser.add_argument("--route", choices=ROUTES, default="enable")
    options = parser.parse_args()
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # Deterministic mode asks for it.
    announce_gpu(timm, torch_geometric, torchmetrics, transformers)
    times = {"stock ms": "{:.2f}", "strew ms": "{:.2f}", "speedup": "{:.2f}x"}
    table = Table("A step", 18, times | {"stock MiB": "{:.0f}", "strew MiB": "{:.0f}"})
    right = [compare(table, name, options.route) for name in options.model or MODELS]
    print(f"\n{strew.torch.report()}")
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
