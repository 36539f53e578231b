"""The graph functions under `torch.compile`, `torch.export`, `opcheck` and CUDA graphs."""

import pytest
import torch
from torch.utils._pytree import tree_map_only

import strew.torch as st
from graph.samples import FUNCTIONS, Calls, distinct, prepared
from support.gradients import with_gradients
from support.processes import run_python


def test_an_export_has_dynamic_sizes_and_gradients():
    class Model(torch.nn.Module):
        def forward(self, x, index):
            total = st.scatter_sum(x, index, out=torch.zeros_like(x))
            return total + st.scatter(x, index, dim_size=x.shape[0], reduce="max")

    length = {0: torch.export.Dim("length")}
    exported = torch.export.export(
        Model(), (torch.ones(3), torch.arange(3)), dynamic_shapes=(length, length)
    ).module()
    x = torch.tensor([1.0, 2, 3, 4], requires_grad=True)
    y = exported(x, torch.tensor([0, 0, 1, 1]))
    assert y.tolist() == [5, 11, 0, 0]
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [1, 2, 1, 2]


def test_every_primitive_passes_opcheck(device):
    src = torch.randn(7, device=device)
    with Calls() as calls:
        for name in (
            "scatter_max",
            "scatter_softmax",
            "aggregate sum",
            "segment_csr",
            "bincount",
            "softmax",
        ):
            function, inputs = prepared(name, device)
            with_gradients(function, distinct)(*inputs)
        st.scatter(src, src.gt(0).long(), reduce="min")
        st.scatter(src, src.gt(0).long(), out=src.new_zeros(2))
    samples = dict(calls.ours)
    declared = [
        name
        for name in torch._C._dispatch_get_all_op_names()
        if name.startswith("strew::")
        and torch._C._dispatch_has_kernel_for_dispatch_key(name, "CPU")
    ]
    assert sorted(op.name() for op in samples) == sorted(declared)
    for op, arguments in samples.items():
        if not op._schema.is_mutable:
            arguments = tree_map_only(
                torch.Tensor, lambda x: x.clone().requires_grad_(x.is_floating_point()), arguments
            )
        torch.library.opcheck(op, arguments)


def test_every_function_compiles_whole(device):
    jobs = [prepared(name, device) for name in FUNCTIONS]
    inputs = [x for _, own in jobs for x in own]

    def run_all(*flat):
        results, start = [], 0
        for function, own in jobs:
            result = function(*flat[start : start + len(own)])
            results.append((result[0] if isinstance(result, tuple) else result).flatten())
            start += len(own)
        return torch.cat(results)

    compiled = torch.compile(run_all, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(*(with_gradients(f, distinct)(*inputs) for f in (compiled, run_all)))


def attention(x, scores, source, target):
    grouping = st.Grouping(target, x.shape[0])
    y = st.aggregate(x, source, grouping, st.scatter_softmax(scores, grouping, 0))
    return y + st.scatter_mean(scores, target, 0, dim_size=x.shape[0]).unsqueeze(2)


def test_one_compilation_serves_every_size(device):
    compiled = torch.compile(
        attention,
        backend="inductor" if device == "cuda" else "aot_eager",
        fullgraph=True,
        dynamic=True,
    )
    for stance, nodes, edges in [("default", 6, 20), ("fail_on_recompile", 9, 33)]:
        index = [torch.randint(nodes, (edges,), device=device) for _ in range(2)]
        inputs = [torch.randn(shape, device=device) for shape in [(nodes, 2, 3), (edges, 2)]]
        with torch.compiler.set_stance(stance):
            actual = with_gradients(compiled, distinct)(*inputs, *index)
        torch.testing.assert_close(actual, with_gradients(attention, distinct)(*inputs, *index))


# Of values, their targets and their sources, all of which one mask has selected.
MASKED = {
    **{
        name: lambda x, i, j, name=name: getattr(st, name)(x, i, 0, dim_size=3)
        for name in ["scatter_sum", "scatter_mean", "scatter_max", "scatter_softmax", "scatter_std"]
    },
    "scatter_logsumexp": lambda x, i, j: st.scatter_logsumexp(x, i, 0, dim_size=3),
    "with out": lambda x, i, j: st.scatter_sum(x, i, 0, x.new_ones(3, 2)),
    "masked lanes": lambda x, i, j: st.scatter_sum(x, torch.stack([i, j], 1) % 2, 1, dim_size=2),
    "segment_coo": lambda x, i, j: st.segment_coo(x, i, dim_size=3),
    "gather_coo": lambda x, i, j: st.gather_coo(x.sum(0).expand(3, 2), i),
    "grouping": lambda x, i, j: st.scatter_sum(x, st.Grouping(i, 3), 0),
    "aggregate": lambda x, i, j: st.aggregate(x.new_ones(3, 2), j, st.Grouping(i, 3), x[:, 0]),
    "bincount": lambda x, i, j: st.bincount(i, x[:, 0], length=3),
}


@pytest.mark.parametrize("name", MASKED)
@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)
def test_masked_edges_compile_whole(name):
    def step(x, i, j):
        result = MASKED[name](x[i > 0], i[i > 0], j[i > 0])
        return result[0] if isinstance(result, tuple) else result

    torch.compiler.reset()
    compiled = torch.compile(step, backend="aot_eager", fullgraph=True)
    x, sources = torch.randn(4, 2, requires_grad=True), torch.tensor([1, 2, 0, 1])
    for targets in torch.tensor([[0, 2, 2, 1], [0, 0, 0, 1], [0, 0, 0, 0]]):
        actual, expected = (function(x, targets, sources) for function in (compiled, step))
        torch.testing.assert_close(actual, expected)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (actual, expected)))


@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)
def test_masks_that_select_different_numbers_are_an_error_when_compiled():
    def step(x, index):
        return st.scatter_sum(x[x > 0], index[index > 0], 0, dim_size=3)

    with pytest.raises(RuntimeError, match="Runtime assertion failed"):
        torch.compile(step, backend="aot_eager", fullgraph=True)(torch.ones(3), torch.arange(3))


@pytest.mark.parametrize("captures", [False, True])
def test_a_size_may_come_from_the_index_when_compiled(captures):
    def step(x, index):
        return st.scatter_sum(x, index).sum() + st.scatter_softmax(x, st.Grouping(index)).sum()

    torch.compiler.reset()
    with torch._dynamo.config.patch(capture_scalar_outputs=captures):
        compiled = torch.compile(step, backend="aot_eager")
        assert [compiled(torch.ones(3), torch.tensor(i)) for i in ([0, 0, 1], [4, 2, 0])] == [5, 6]


@pytest.mark.parametrize(
    "first_use",
    [
        "torch.compile(step, backend='eager', fullgraph=True)(x, index)",
        "torch.export.load(saved).module()(x, index)",
        "sum(ThreadPoolExecutor(8).map(lambda _: step(x, index), range(64))) / 64",
    ],
    ids=["compiled", "exported", "on many threads"],
)
def test_the_first_use_in_a_process(first_use, tmp_path):
    class Step(torch.nn.Module):
        def forward(self, x, index):
            return st.scatter_sum(x, index, dim_size=2)

    exported = torch.export.export(Step(), (torch.ones(3), torch.tensor([0, 1, 1])))
    torch.export.save(exported, tmp_path / "step.pt2")
    script = f"""
        import torch, strew.torch as st
        from concurrent.futures import ThreadPoolExecutor
        saved, x, index = {str(tmp_path / "step.pt2")!r}, torch.ones(3), torch.tensor([0, 1, 1])
        step = lambda x, index: st.scatter_sum(x, index, dim_size=2)
        print(({first_use}).tolist())
    """
    assert run_python(script)[0] == "[1.0, 2.0]\n"


def test_routing_and_attention_replay_in_a_cuda_graph(cuda):
    experts = torch.zeros(5000, dtype=torch.int64, device=cuda)
    x, scores = torch.randn(8, 2, 3, device=cuda), torch.randn(5000, 2, device=cuda)

    def step():
        counts = st.bincount(experts, length=8, skip_padding=True)
        return counts, attention(x, scores, experts.abs(), experts.abs())

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        counts, y = step()
    experts.random_(-1, 8)
    graph.replay()
    assert torch.equal(counts, torch.bincount(experts[experts >= 0], minlength=8))
    torch.testing.assert_close(y, step()[1])
