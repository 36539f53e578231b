"""`torch.compile` on "vk", for which Inductor, the default backend, generates no code."""

import functools
import warnings
from collections.abc import Callable

import torch
from torch.utils._pytree import tree_leaves


def divert_graphs() -> None:
    """Gives `aot_eager` each graph that has a "vk" tensor. It imports neither compiler."""
    inductor: Callable[..., object] = torch._TorchCompileInductorWrapper.__call__

    @functools.wraps(inductor)
    def compile_graph(
        backend: object,
        graph: "torch.fx.GraphModule",
        inputs: list[torch.Tensor],
        **options: object,
    ) -> object:
        values = tree_leaves([inputs, [n.meta.get("example_value") for n in graph.graph.nodes]])
        if not any(isinstance(x, torch.Tensor) and x.device.type == "vk" for x in values):
            return inductor(backend, graph, inputs, **options)
        _warn_once()
        aot_eager: Callable[..., object] = torch._dynamo.lookup_backend("aot_eager")
        return aot_eager(graph, inputs, fw_compiler=_with_reshapes, bw_compiler=_with_reshapes)

    torch._TorchCompileInductorWrapper.__call__ = compile_graph  # type: ignore[method-assign,assignment]


def _with_reshapes(graph: "torch.fx.GraphModule", inputs: list[torch.Tensor]) -> object:
    """Tracing takes an added device's convolutions for row-major, so a view may not be possible."""
    aten = torch.ops.aten
    for node in graph.graph.nodes:
        if node.target in (aten.view.default, aten._unsafe_view.default):
            node.target = aten.reshape.default
    graph.recompile()
    return torch._dynamo.backends.debugging.boxed_nop(graph, inputs)


@functools.cache
def _warn_once() -> None:
    warnings.warn(
        'torch.compile generates no kernels for "vk", so its graphs run under backend="aot_eager", '
        "which is no faster than eager PyTorch.",
        stacklevel=1,
    )
