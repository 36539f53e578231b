"""Times a step of models on a GPU: stock, compiled, and each of those with strew."""

import argparse
import contextlib
import gc
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import timm
import torch
import torch_geometric
import torchmetrics
import transformers
from programs import PROGRAMS
from steps import Measured, Steps, print_models, write_steps
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE
from training import CLASSES, FEATURES, GPU, Step, Training, announce_gpu, random_graph

import strew.torch
from strew._bench.inputs import Pattern, ids, values
from strew._bench.measure import determinism
from strew._bench.timing import Runner, median_times

STEPS, REPEATS = 12, 20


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


def program(name: str) -> Step:
    return PROGRAMS[name](1).step_on(GPU)


EAGER = ("stock", "strew")
COMPILED = (*EAGER, "compiled", "both")
FUSED = (*COMPILED, "fused")

# Each with the ways to run it.
MODELS: dict[str, tuple[Callable[[], Step], tuple[str, ...]]] = {
    "gcn": (partial(graph_network, GCN), FUSED),
    "graphsage": (partial(graph_network, GraphSAGE), FUSED),
    "gin": (partial(graph_network, GIN), FUSED),
    "gat": (partial(graph_network, partial(GAT, heads=4)), FUSED),
    "potential": (partial(program, "potential"), COMPILED),
    "recommender": (partial(program, "recommender"), COMPILED),
    "llama": (llama, COMPILED),
    "swin": (swin, COMPILED),
    "swin-replayed": (lambda: Replay(swin(capturable=True)), EAGER),
    "deterministic-gcn": (partial(graph_network, GCN), EAGER),
    "segmentation-hot": (partial(segmentation_metric, "hot"), EAGER),
    "segmentation-zipf": (partial(segmentation_metric, "zipf"), EAGER),
}

# For each way: whether strew is on, and what is done to the model.
WAYS: dict[str, tuple[bool, Callable[[Module], object]]] = {
    "stock": (False, Module.train),
    "strew": (True, Module.train),
    "fused": (True, strew.torch.fuse),
    "compiled": (False, Module.compile),
    "both": (True, Module.compile),
}


def measure(name: str, way: str) -> Measured:
    (is_on, change), deterministic = WAYS[way], name.startswith("deterministic")
    torch.compiler.reset()
    gc.collect()
    torch.manual_seed(0)
    with determinism(deterministic), strew.torch.enabled() if is_on else contextlib.nullcontext():
        step = MODELS[name][0]()
        if isinstance(step, Training):
            change(step.model)
        results = [step().item() for _ in range(STEPS)]
        torch.cuda.reset_peak_memory_stats()
        ms = median_times([Runner(step)], GPU, batch_seconds=0.1)[0] / 1e3
        measured = Measured(ms, torch.cuda.max_memory_allocated() / 2**20, results, 1e-3)
        if deterministic and is_on and not gradients_repeat():
            raise RuntimeError(f"the gradients differ over {REPEATS} runs")
    return measured


def gradients_repeat() -> bool:
    training = graph_network(GCN)
    first = training.gradient_bits()
    return all(torch.equal(training.gradient_bits(), first) for _ in range(REPEATS - 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, action="append", help="default: all of them")
    parser.add_argument("--way", choices=WAYS, action="append", help="default: all of them")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results here too")
    options = parser.parse_args()
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # Deterministic mode asks for it.
    setting = announce_gpu(timm, torch_geometric, torchmetrics, transformers)
    ways = {"stock", *(options.way or WAYS)}
    ways |= {"compiled"} if "both" in ways else set()  # Its results are the reference.
    steps: Steps = {}
    for name in options.model or MODELS:
        steps[name] = {way: None for way in MODELS[name][1] if way in ways}
        for way in steps[name]:
            try:
                steps[name][way] = measure(name, way)
            except Exception:  # Such as too little memory. The others still count.
                traceback.print_exc()
        if options.json:
            write_steps(options.json, setting, steps)
    right = print_models(steps)
    print(f"\n{strew.torch.report()}")
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
