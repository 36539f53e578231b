"""`aggregate`, and all the operators under autograd, `torch.compile` and CUDA graphs."""

import pytest
import torch
from torch.autograd import functional, gradcheck, gradgradcheck
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import strew.torch as st
from graph import reference
from graph.reference import assert_matches
from support.watching import run_python

NODES, GROUPS = 4, 5
SOURCE = [0, 1, 3, 3, 0, 1, 1]
TARGET = [2, 0, 2, -1, 2, 3, 0]
# A function of float64 tensors in the given shapes. It also gets the means to make an index.
FUNCTIONS = {
    **{
        f"scatter_{name}": (
            lambda ints, x, name=name: getattr(st, f"scatter_{name}")(
                x, ints(TARGET), 0, dim_size=GROUPS, skip_padding=True
            ),
            (7, 2),
        )
        for name in [*reference.REDUCTIONS, "softmax"]
    },
    **{
        f"{name} with out": (
            lambda ints, x, out, name=name: getattr(st, f"scatter_{name}")(
                x, ints(TARGET), out=out.clone(), skip_padding=True
            ),
            (7,),
            (GROUPS,),
        )
        for name in ("sum", "mul", "mean", "max", "logsumexp")
    },
    **{
        f"aggregate {name}": (
            lambda ints, x, weight, name=name: st.aggregate(
                x, ints(SOURCE), st.Grouping(ints(TARGET), GROUPS, skip_padding=True), weight, name
            ),
            (NODES, 2, 2),
            (7, 2) if name != "mean" else (7,),
        )
        for name in ("sum", "mean", "max")
    },
    "aggregate by two groupings": (
        lambda ints, x, weight: st.aggregate(
            x, st.Grouping(ints(SOURCE), NODES), st.Grouping(ints(TARGET).abs(), GROUPS), weight
        ),
        (NODES, 3),
        (7,),
    ),
    "aggregate without weights": (
        lambda ints, x: st.aggregate(
            x, ints(SOURCE), st.Grouping(ints(SOURCE), NODES), reduce="min"
        ),
        (NODES,),
    ),
    "log_softmax of lanes": (
        lambda ints, x: st.scatter_log_softmax(x, ints([[0, 1, 0], [1, 1, 1]]), dim_size=2),
        (2, 3),
    ),
    "log_softmax with padding": (
        lambda ints, x: st.scatter_log_softmax(x, ints(TARGET), dim_size=4, skip_padding=True)[:3],
        (7,),
    ),
    "min of lanes": (
        lambda ints, x: st.scatter_min(x, ints([[0, 1], [0, 1], [0, 2]]), 0, dim_size=3),
        (3, 2),
    ),
    "segment_coo": (lambda ints, x: st.segment_coo(x, ints([0, 0, 2]), None, 3, "mean"), (3, 2)),
    "segment_csr": (lambda ints, x: st.segment_csr(x, ints([1, 3, 3, 4]), reduce="mean"), (5, 2)),
    "segment_max_csr": (lambda ints, x: st.segment_max_csr(x, ints([[0, 2], [1, 3]])), (2, 3)),
    "gather_coo": (lambda ints, x: st.gather_coo(x, ints([0, 0, 2])), (3, 2)),
    "gather_csr": (lambda ints, x: st.gather_csr(x, ints([1, 3, 4]), x.new_ones(5, 2)), (2, 2)),
    "bincount": (lambda ints, w: st.bincount(ints(TARGET), w, length=4, skip_padding=True), (7,)),
    "softmax": (lambda ints, x: st.softmax(x, 0, safe=True), (3, 2)),
}
functions = pytest.mark.parametrize("name", FUNCTIONS)


def prepared(name, device):
    function, *shapes = FUNCTIONS[name]
    inputs = [torch.randn(shape).to(device, torch.float64).requires_grad_() for shape in shapes]
    return lambda *x: function(lambda values: torch.tensor(values, device=device), *x), inputs


def with_gradients(function, inputs):
    results = tree_leaves(function(*inputs))
    weights = torch.arange(1, results[0].numel() + 1).to(results[0]).view(results[0].shape)
    return [*results, *torch.autograd.grad(results[0], inputs, weights)]


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.ours, self.largest = [], 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "strew":
            self.ours.append((op, tree_map_only(torch.Tensor, torch.Tensor.detach, args)))
        result = op(*args, **(kwargs or {}))
        sizes = [x.numel() for x in tree_leaves(result) if isinstance(x, torch.Tensor)]
        self.largest = max([self.largest, *sizes])
        return result


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize(
    ("features", "heads"),
    [((), None), ((5,), ()), ((2, 3), ()), ((2, 3), (2,)), ((4,), (4,)), ((0,), ())],
    ids=str,
)
def test_aggregate(device, reduce, features, heads):
    x = torch.randn(9, *features).to(device).requires_grad_()
    source, target = torch.randint(9, (40,)).int(), torch.randint(-1, 6, (40,))
    source[target < 0] = -1
    weights = [] if heads is None else [torch.randn(40, *heads).to(device).requires_grad_()]
    grouping = st.Grouping(target.to(device), 7, skip_padding=True)

    def ours(x, weight=None):
        return st.aggregate(x, source.to(device), grouping, weight, reduce)

    def theirs(x, weight=None):
        return (
            reference.aggregate(x, source, target, 7, weight, reduce)
            + 0 * (x.sum() + sum(w.sum() for w in weights)).cpu()
        )

    for pair in zip(
        with_gradients(ours, [x, *weights]), with_gradients(theirs, [x, *weights]), strict=True
    ):
        torch.testing.assert_close(
            *pair, rtol=1e-5, atol=1e-4, check_device=False, check_dtype=False
        )


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_aggregate_makes_nothing_of_edges_by_features(device, reduce):
    x = torch.randn(10, 32, device=device, requires_grad=True)
    weight = torch.randn(1000, device=device, requires_grad=True)
    source, target = torch.randint(10, (2, 1000), device=device)
    with Calls() as calls:
        y = st.aggregate(x, source, st.Grouping(target, 10), weight, reduce)
        first = torch.autograd.grad(y.square().sum(), (x, weight), create_graph=True)
        sum(gradient.square().sum() for gradient in first).backward()
    assert calls.largest == 1000


def test_a_sorted_source_is_not_sorted_again(device):
    x = torch.randn(NODES, 2, device=device, requires_grad=True)
    grouping = st.Grouping(torch.tensor(SOURCE, device=device), NODES)
    with Calls() as calls:
        st.aggregate(x, grouping, grouping).sum().backward()
    assert [op for op, _ in calls.ours] == [torch.ops.strew.aggregate.default] * 2


@pytest.mark.parametrize("heads", [(), (1,), (3,)], ids=str)
@pytest.mark.parametrize("dim", [1, -3])
def test_aggregate_along_any_dim_by_a_plain_index(device, dim, heads):
    x, weight = torch.randn(2, 9, 3, 4), torch.randn(40, *heads)
    source, target = torch.randint(9, (40,)), torch.arange(40) % 6
    expected = torch.zeros(2, 6, 3, 4).double()
    expected.index_add_(1, target, x[:, source].double() * weight.view(40, -1, 1))
    given = [t.to(device) for t in (x, source, target, weight)]
    torch.testing.assert_close(st.aggregate(*given, dim=dim).cpu(), expected.float())
    assert st.aggregate(*given, dim=dim, dim_size=8).shape == (2, 8, 3, 4)


def test_aggregate_promotes_as_a_product_does(device):
    x = torch.ones(1, 2, device=device, dtype=torch.bfloat16)
    index = torch.zeros(1, device=device, dtype=torch.int64)
    y = st.aggregate(x, index, st.Grouping(index), torch.full((1,), 257.0, device=device))
    assert (y.dtype, y.tolist()) == (torch.float32, [[257, 257]])


@functions
def test_gradients_of_both_orders(device, name):
    function, inputs = prepared(name, device)
    assert gradcheck(function, inputs, nondet_tol=1e-12, check_forward_ad=True)
    assert gradgradcheck(function, inputs, nondet_tol=1e-12, check_fwd_over_rev=True)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
def test_a_product_with_zeros_has_gradients(device, dtype):
    src = torch.tensor([2, 0, 3, 0, 0, 5, 0, 0, 0, 7], dtype=dtype, device=device)
    src = (src * (1 + 2j) if dtype.is_complex else src).requires_grad_()
    index = torch.tensor([0, 0, 0, 1, 1, 1, 2, 2, 2, 3], device=device)
    assert gradcheck(lambda x: st.scatter_mul(x, index), src, nondet_tol=1e-12)
    assert gradgradcheck(lambda x: st.scatter_mul(x, index), src, nondet_tol=1e-12)


def test_the_first_of_equal_maxima_gets_the_gradient(device):
    src = torch.ones(3, device=device, requires_grad=True)
    st.scatter(src, torch.zeros(3, device=device).long(), reduce="max").backward()
    assert src.grad.tolist() == [1, 0, 0]


def test_a_product_that_overflows_beside_a_zero_has_zero_gradients(device):
    src = torch.tensor(
        [0, 1e30, 1e30, 0, 0, 1e30, 1e30, torch.nan], device=device, requires_grad=True
    )
    index = torch.tensor([0, 0, 0, 1, 1, 1, 1, -1], device=device)
    st.scatter_mul(src, index, skip_padding=True).sum().backward()
    assert src.grad.tolist() == [torch.inf] + [0] * 7


@pytest.mark.parametrize("learns", [False, True])
def test_a_sum_into_out_makes_no_table_and_rounds_once(device, learns):
    src = torch.full((2,), 60_000.0, device=device).half().requires_grad_(learns)
    index, out = (
        torch.zeros(2, device=device).long(),
        torch.full((99,), -60_000.0, device=device).half(),
    )
    with Calls() as calls:
        st.scatter_sum(src, index, out=out)
    assert out[0].item() == 60_000
    assert calls.largest <= 2


@functions
@pytest.mark.filterwarnings("ignore:There is a performance drop", "ignore:.*torch.jit.script")
def test_function_transforms(name):
    function, inputs = prepared(name, "cpu")
    first, *rest = (x.detach() for x in inputs)

    def loss(x):
        return tree_leaves(function(x, *rest))[0].sin().sum()

    gradient, hessian = functional.jacobian(loss, first), functional.hessian(loss, first)
    torch.testing.assert_close(torch.func.grad(loss)(first), gradient)
    torch.testing.assert_close(
        torch.func.jvp(loss, (first,), (first,))[1], (gradient * first).sum()
    )
    if (
        "out" in name or name == "gather_csr"
    ):  # A batch cannot be written to an `out` that has none.
        return
    torch.testing.assert_close(torch.func.hessian(loss)(first), hessian)
    both = torch.vmap(torch.func.grad(loss))(torch.stack([first, -first]))
    torch.testing.assert_close(both, torch.stack([gradient, functional.jacobian(loss, -first)]))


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
            with_gradients(*prepared(name, device))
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
    torch.testing.assert_close(with_gradients(compiled, inputs), with_gradients(run_all, inputs))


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
        inputs = [
            torch.randn(shape, device=device, requires_grad=True)
            for shape in [(nodes, 2, 3), (edges, 2)]
        ]
        with torch.compiler.set_stance(stance):
            actual = with_gradients(lambda *x, index=index: compiled(*x, *index), inputs)
        torch.testing.assert_close(
            actual, with_gradients(lambda *x, index=index: attention(*x, *index), inputs)
        )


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


def test_they_run_on_vk(vk):
    x, scores = torch.randn(6, 2, 4), torch.randn(20, 2)
    source, target = torch.randint(6, (2, 20))
    grouping = st.Grouping(target.to("vk"), 6)
    inputs = [x.to("vk").requires_grad_(), scores.to("vk").requires_grad_()]
    y = st.aggregate(
        inputs[0],
        st.Grouping(source.to("vk"), 6),
        grouping,
        st.scatter_softmax(inputs[1], grouping, 0),
    )
    actual = [y, *torch.autograd.grad(y, inputs, y.detach())]

    inputs = [x.double().requires_grad_(), scores.double().requires_grad_()]
    y = reference.aggregate(
        inputs[0], source, target, 6, reference.softmax(inputs[1], target, 0), "sum"
    )
    for ours, theirs in zip(actual, [y, *torch.autograd.grad(y, inputs, y.detach())], strict=True):
        assert_matches(ours, theirs)


@pytest.mark.parametrize(("reduce", "expected"), [("amin", [1, 4]), ("amax", [7, 4])])
def test_amin_and_amax_are_min_and_max(reduce, expected):
    src, index = torch.tensor([1.0, 7, 4]), torch.tensor([0, 0, 1])
    results = [
        st.scatter(src, index, reduce=reduce),
        st.segment_coo(src, index, reduce=reduce),
        st.segment_csr(src, torch.tensor([0, 2, 3]), reduce=reduce),
        st.aggregate(src, torch.arange(3), st.Grouping(index, 2), reduce=reduce),
    ]
    assert [result.tolist() for result in results] == [expected] * 4
