"""`enable()` under `torch.compile`."""

import pytest
import torch
from torch._inductor import config
from torch._inductor.utils import run_and_get_code
from torch.nn import functional

import strew.torch as st
from strew.torch._inductor import rewrite
from support.geometric import gnn
from support.processes import run_python

NODES, EDGES = 50, 700


@pytest.fixture(autouse=True)
def _rewrite_small_sums(monkeypatch):
    monkeypatch.setattr(rewrite, "_FEWEST", {"cpu": 99, "cuda": 99})
    torch.compiler.reset()
    with config.patch(force_disable_caches=True):
        yield


def compiled_calls(function, *inputs, **options):
    """Checks both passes, and counts strew's operators in their code."""
    leaves = [x for x in inputs if x.requires_grad]

    def both_ways(run):
        y = run(*inputs)
        return y, *torch.autograd.grad(y, leaves, y.detach().cos())

    with st.enabled():
        actual, codes = run_and_get_code(both_ways, torch.compile(function, **options))
    torch.testing.assert_close(actual, both_ways(function))
    code = "".join(codes)
    return [code.count(f"= torch.ops.strew.{op}.default(") for op in ("aggregate", "scatter")]


def values(device, *shape):
    return torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_gather_a_product_and_a_sum_become_one_call(device, dynamic):
    def step(x, weight, i, j):
        return x.index_put((i,), x[j] * weight.unsqueeze(2), accumulate=True)

    ends = [torch.randint(-NODES, NODES, (EDGES,), device=device) for _ in range(2)]
    inputs = values(device, NODES, 3, 6), values(device, EDGES, 3), *ends
    assert compiled_calls(step, *inputs, dynamic=dynamic) == [2, 0]


def test_the_layers_of_pytorch_geometric(device):
    sage, gat = (m.to(device).double() for m in (gnn.SAGEConv(20, 20), gnn.GATConv(20, 20, 2)))
    gat.add_self_loops = False
    edges = torch.randint(NODES, (2, EDGES), device=device)
    calls = compiled_calls(lambda x, e: gat(sage(x, e), e), values(device, NODES, 20), edges)
    assert calls[0] == 4
    assert calls[1] >= 4


def test_no_tensor_of_edges_by_features_is_saved(device):
    gat = gnn.GATConv(20, 20, 2, add_self_loops=False).to(device).double()
    edges, sizes = torch.randint(NODES, (2, EDGES), device=device), []
    watch = torch.autograd.graph.saved_tensors_hooks(
        lambda x: sizes.append(x.untyped_storage().nbytes() // x.itemsize) or x, lambda x: x
    )
    with st.enabled(), watch:
        torch.compile(gat)(values(device, NODES, 20), edges)
    assert max(sizes) < EDGES * 20


def test_an_embeddings_gradient_skips_its_padding(device):
    def step(table, tokens):
        return functional.embedding(tokens, table, padding_idx=3)

    tokens = torch.randint(NODES, (7, 100), device=device)
    assert compiled_calls(step, values(device, NODES, 20), tokens) == [0, 1]


def test_equal_sums_do_not_share_memory(device):
    tables = [values(device, NODES, 8) for _ in range(2)]
    tokens = torch.randint(NODES, (EDGES,), device=device)
    step = torch.compile(lambda: sum(functional.embedding(tokens, table) for table in tables))
    with st.enabled():
        step().sin().sum().backward()
    assert tables[0].grad.data_ptr() != tables[1].grad.data_ptr()


def test_rows_of_an_overwritten_table_are_not_gathered_again(device):
    def step(memory, gate, i, j):
        rows = memory[j]
        y = torch.zeros_like(memory).index_add(0, i, rows * (rows @ gate).sigmoid()[:, :1])
        memory.add_(1)
        return y

    memory, gate = values(device, NODES, 20).detach(), values(device, 20, 20)
    ends = [torch.randint(NODES, (EDGES,), device=device) for _ in range(2)]
    with st.enabled():
        sums = [run(memory.clone(), gate, *ends).sum() for run in (torch.compile(step), step)]
        torch.testing.assert_close(*(torch.autograd.grad(y, gate) for y in sums))


def test_as_strided_finds_a_sum_in_its_usual_order(device):
    def step(x, i, j):
        return (torch.zeros_like(x).index_add(1, i, x[:, j]) + 1).as_strided((9, 9), (7, 1)) * 2

    ends = [torch.randint(NODES, (EDGES,), device=device) for _ in range(2)]
    inputs = values(device, 3, NODES, 20).detach(), *ends
    with st.enabled():
        torch.testing.assert_close(torch.compile(step)(*inputs), step(*inputs))


def test_it_leaves_what_inductor_does_better(device):
    def step(table, rows, i):
        fused = torch.zeros(NODES, 20).to(rows).index_add(0, i, rows.sin())
        return fused.sum() + table.index_add(0, i, rows).sum()

    inputs = values(device, 9999, 20), values(device, EDGES, 20)
    before = st.report()
    assert compiled_calls(step, *inputs, torch.randint(NODES, (EDGES,), device=device)) == [0, 0]
    reasons = {reason for op, reason in (st.report() - before).declined if op == "torch.compile"}
    assert reasons == {"Inductor fuses what it sums", "a sparse update"}


def test_the_users_pass_runs_too_and_the_cache_knows_whether_strew_is_on(tmp_path):
    script = """
        import torch, strew, strew.torch as st
        st.enable()
        from torch._inductor import config, custom_graph_pass

        class Own(custom_graph_pass.CustomGraphPass):
            def __call__(self, graph):
                print("own", end=" ")
            def uuid(self):
                return "own"

        config.post_grad_custom_post_pass = Own()
        x, i = torch.ones(999, 32), torch.arange(999)
        for switch in (st.enable, st.disable, st.enable):
            switch(), torch.compiler.reset()
            step = torch.compile(lambda x, i: torch.zeros_like(x).index_add(0, i, x[i]))
            step(x, i)
            with strew.profile() as profile:
                assert torch.equal(step(x, i), x)
            print(any(call.op == "reduce_groups" for call in profile.calls()))
    """
    out, _ = run_python(script, TORCHINDUCTOR_CACHE_DIR=tmp_path)
    assert out == "own True\nown False\nTrue\n"


def test_unknown_hooks_are_reported():
    script = """
        import torch, torch._inductor.compile_fx, strew.torch as st
        del torch._inductor.codegen.common.custom_backend_passes
        st.enable()
        print(*st.report().declined)
    """
    assert run_python(script)[0] == "('torch.compile', \"this PyTorch's hooks are unknown\")\n"
