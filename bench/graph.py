"""Times strew's graph operators on a GPU, beside stock PyTorch Geometric and PyTorch."""

import gc
import math
import sys
from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch_geometric
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GCN
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter, softmax
from training import CLASSES, EDGES, FEATURES, GPU, NODES, Training, announce_gpu, random_graph

import strew.torch as st
from strew._bench.inputs import Pattern, ids, values
from strew._bench.results import Table
from strew._bench.timing import Runner, median_times

Function = Callable[..., Tensor]
# A name, the inputs that get gradients, the peer and strew.
Row = tuple[str, list[Tensor], Function, Function]


def by_aggregate(edges: Tensor) -> Function:
    (source, target), weight = gcn_norm(edges, num_nodes=NODES)
    sources, targets = st.Grouping(source, NODES), st.Grouping(target, NODES)
    return lambda x: st.aggregate(x, sources, targets, weight)


def by_sparse_mm(edges: Tensor) -> Function:
    edges, weight = gcn_norm(edges, num_nodes=NODES)
    matrix = torch.sparse_coo_tensor(edges.flip(0), weight, (NODES, NODES)).to_sparse_csr()
    return partial(torch.sparse.mm, matrix)


def gcn(prepare: Callable[[Tensor], Function] | None, cached: bool) -> Training:
    """PyG's model, or its layers with another propagation. `cached` prepares the graph once."""
    torch.manual_seed(0)
    features, labels, edges = random_graph()
    model = GCN(FEATURES, 256, num_layers=3, out_channels=CLASSES, cached=cached).to(GPU)
    if prepare is None:
        return Training(model, lambda: cross_entropy(model(features, edges), labels))
    prepared = prepare(edges) if cached else None

    def loss() -> Tensor:
        propagate, x = prepared or prepare(edges), features
        for depth, layer in enumerate(model.convs):
            x = propagate(layer.lin(x.relu() if depth else x)) + layer.bias
        return cross_entropy(x, labels)

    return Training(model, loss)


def compare_gcns() -> bool:
    columns = {"ms": "{:.2f}", "speedup": "{:.2f}x", "peak MiB": "{:.0f}", "third loss": "{:.5f}"}
    table = Table("A step of the GCN", 44, columns)
    times, losses = [], []
    for name, prepare, cached in [
        ("PyTorch Geometric", None, False),
        ("PyTorch Geometric, cached=True", None, True),
        ("torch.sparse.mm, on a CSR matrix made once", by_sparse_mm, True),
        ("aggregate, sorting at every step", by_aggregate, False),
        ("aggregate, sorting once", by_aggregate, True),
    ]:
        step = gcn(prepare, cached)
        torch.cuda.reset_peak_memory_stats()
        losses.append([step().item() for _ in range(3)][-1])
        peak = torch.cuda.max_memory_allocated() / 2**20
        times += median_times([Runner(step)], GPU, 0.1)
        table.add(name, times[-1] / 1e3, times[0] / times[-1], peak, losses[-1])
        del step
        gc.collect()
    return all(math.isclose(loss, losses[0], rel_tol=1e-3) for loss in losses)


def noise(*shape: int) -> Tensor:
    return values(shape, device=GPU).requires_grad_()


def softmax_rows(pattern: Pattern, heads: int, edges: int = EDGES) -> Iterator[Row]:
    nodes = NODES * edges // EDGES
    index, name = ids(edges, nodes, pattern, GPU), f"softmax of {edges:,} x {heads}, {pattern}"
    grouping = st.Grouping(index, nodes)
    peer = partial(softmax, index=index, num_nodes=nodes)
    yield name, [noise(edges, heads)], peer, lambda x: st.scatter_softmax(x, index, 0, nodes)
    yield (
        "  by a Grouping",
        [noise(edges, heads)],
        peer,
        lambda x: st.scatter_softmax(x, grouping, 0),
    )


def scatter_row(name: str, index: Tensor, size: int, reduce: str) -> Row:
    return (
        name,
        [noise(len(index), 64)],
        lambda x: scatter(x, index, 0, size, reduce),
        lambda x: st.scatter(x, index, 0, None, size, reduce),
    )


def reduction_rows(pattern: Pattern) -> Iterator[Row]:
    source, target = ids(EDGES, NODES, "uniform", GPU), ids(EDGES, NODES, pattern, GPU)
    sources, targets = st.Grouping(source, NODES), st.Grouping(target, NODES)
    for reduce in ("sum", "mean", "max"):
        yield scatter_row(f"scatter {reduce} of 64 features, {pattern}", target, NODES, reduce)
    for width, heads in [(256, 1), (16, 1), (64, 4), (8, 8), (1, 64)]:
        yield (
            f"aggregate {heads} x {width}, learnt weights, {pattern}",
            [noise(NODES, heads, width), noise(EDGES, heads)],
            lambda x, w: scatter(x.index_select(0, source) * w[..., None], target, 0, NODES),
            lambda x, w: st.aggregate(x, sources, targets, w),
        )


def rows() -> Iterator[Row]:
    for pattern in ("zipf", "uniform", "sorted"):
        yield from softmax_rows(pattern, 4)
    yield from softmax_rows("uniform", 1)
    yield from softmax_rows("uniform", 64)
    yield from softmax_rows("uniform", 4, 10_000)
    yield from reduction_rows("zipf")
    yield from reduction_rows("uniform")
    yield scatter_row("scatter sum of 10,000 x 64", ids(10_000, 1000, "uniform", GPU), 1000, "sum")
    offsets = torch.nn.functional.pad(ids(EDGES, NODES, "zipf", GPU).bincount().cumsum(0), (1, 0))
    peer = partial(torch.segment_reduce, reduce="sum", offsets=offsets, unsafe=True)
    yield (
        "segment_csr of 64 features, zipf",
        [noise(EDGES, 64)],
        peer,
        partial(st.segment_csr, indptr=offsets),
    )


def compare_operator(
    table: Table, name: str, inputs: list[Tensor], peer: Function, ours: Function
) -> bool:
    grad = torch.randn_like(peer(*inputs))

    def both_passes(function: Function) -> list[Tensor]:
        result = function(*inputs)
        return [result.detach(), *torch.autograd.grad(result, inputs, grad)]

    pairs = zip(both_passes(ours), both_passes(peer), strict=True)
    agree = all((actual - expected).norm() <= 2e-3 * expected.norm() for actual, expected in pairs)
    theirs, own = median_times([Runner(partial(both_passes, f)) for f in (peer, ours)], GPU)
    table.add(name, theirs, own, theirs / own, note="" if agree else "DIFFER")
    return agree


def main() -> int:
    announce_gpu(torch_geometric)
    # Beside strew-scatter, the peer would run strew's maximum.
    torch_geometric.typing.WITH_TORCH_SCATTER = False
    right = [compare_gcns()]
    columns = {"peer us": "{:.0f}", "strew us": "{:.0f}", "speedup": "{:.2f}x"}
    table = Table("Forward and backward", 44, columns)
    right += [compare_operator(table, *row) for row in rows()]
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
