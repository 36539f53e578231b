"""Streams, graphs, memory, kernel caches, and kernels that only CUDA has."""

from contextlib import nullcontext
from functools import partial

import pytest
import torch
from torch.nn import functional

from strew._bench.inputs import ids
from strew._bench.measure import determinism
from support.processes import run_python
from support.watching import taking, watched


def program(x, index):
    rows = x.t().contiguous().index_select(0, index)
    sums = rows.new_zeros(64, rows.shape[1]).index_add_(0, index, rows)
    return sums.float().softmax(1)


def operands(cuda):
    x = torch.randint(-1, 2, (40_000, 64), device=cuda).half()
    return x, torch.randint(64, (90,), device=cuda)


def test_work_is_queued_on_the_current_stream(cuda):
    x, index = operands(cuda)
    expected, late = program(x, index), torch.zeros_like(x)
    with taking("index_add_"):
        program(x, index)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            actual = program(late.add_(x), index).cpu()
    torch.testing.assert_close(actual, expected.cpu())


def test_two_streams_may_add_to_different_rows_of_one_table(cuda):
    table = torch.zeros(2, 1 << 22, device=cuda).half()
    ones, rows = torch.ones_like(table[:1]), torch.arange(2, device=cuda).split(1)
    streams = [torch.cuda.Stream() for _ in rows]
    torch.cuda.synchronize()
    with taking("index_add_"):
        for _ in range(200):
            for stream, row in zip(streams, rows, strict=True):
                with torch.cuda.stream(stream):
                    table.index_add_(0, row, ones)
    torch.cuda.synchronize()
    assert table.unique().tolist() == [200]


def test_a_graph_replays_kernels_first_met_during_its_capture(cuda):
    x, index = operands(cuda)
    x, index, graph = x.bfloat16(), index.int(), torch.cuda.CUDAGraph()
    with taking("index_add_", "_softmax"), torch.cuda.graph(graph):
        actual = program(x, index)
    for _ in range(2):
        x.neg_()
        graph.replay()
        torch.testing.assert_close(actual, program(x, index))


@pytest.mark.usefixtures("cuda")
def test_a_graph_replays_every_operator_from_a_process_that_has_run_none():
    out, _ = run_python("""
        import torch, strew.torch
        def program(x, index):
            wide = index[:, None].expand_as(x)
            results = [x.t().contiguous(), x.double(), x[:, 1:].clone(), torch.zeros_like(x)]
            results += [x.clone()[:, 3:].fill_(2), torch.empty_like(x).fill_(x[0, 0])]
            results += [x.gather(0, wide), x.index_select(1, index), x.index_add(0, index, x)]
            results += [x.scatter(0, wide, x), x.scatter_add(0, wide, x)]
            results += [x.scatter_reduce(0, wide, x, "mean"), x.view(-1, 3).softmax(1)]
            results += [x.view(4, -1).softmax(1), x.view(-1).log_softmax(0)]
            results += [torch._softmax_backward_data(x, x, 0, x.dtype)]
            results += [torch._log_softmax_backward_data(x, x * 0, 1, x.dtype)]
            return results
        x, index = torch.zeros(600, 1200, device="cuda"), torch.randperm(600, device="cuda")
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph), strew.torch.enabled():
            actual = program(x, index)
        for _ in range(2):
            x.random_(9)
            graph.replay()
            torch.testing.assert_close(actual, program(x, index), rtol=1e-5, atol=1e-9)
        calls = strew.torch.report()
        print(len(calls.taken), len(calls.declined))
    """)
    assert out == "13 0\n"


def test_a_graph_replays_indexing_joins_and_losses_since_none_waits(cuda):
    def step(table, i, mask):
        rows = table[i].masked_fill(mask, 2)
        rows[i[:7] % 9, 3] = 5.0
        joined = functional.pad(
            torch.cat([rows, table[i - 30].flip(1)], 1)[None], (2, 1), "reflect"
        )
        bags = functional.embedding_bag(i.view(-1, 4), table, mode="sum")
        loss = functional.nll_loss(joined[0].roll(1, 0), i % 9, reduction="sum") + bags.sum()
        return loss, *torch.autograd.grad(loss + functional.embedding(i, table).sum(), table)

    table = torch.zeros(30, 8, device=cuda, requires_grad=True)
    i, mask = torch.zeros(400, dtype=torch.long, device=cuda), torch.arange(8, device=cuda) > 5
    graph = torch.cuda.CUDAGraph()
    operators = ["index", "_index_put_impl_", "cat", "_embedding_bag", "nll_loss_backward"]
    with taking(*operators, "reflection_pad1d_backward"), torch.cuda.graph(graph):
        actual = step(table, i, mask)
    for _ in range(2):
        table.detach().random_(9)
        i.random_(30)
        graph.replay()
        torch.testing.assert_close(
            actual, step(table.detach().requires_grad_(), i, mask), rtol=0, atol=0
        )


def test_a_graph_replays_a_sort_of_whatever_the_index_then_holds(cuda):
    src = torch.randint(-9, 9, (30_000, 8), device=cuda).float()
    index, graph = torch.zeros(len(src), dtype=torch.long, device=cuda), torch.cuda.CUDAGraph()
    with determinism(True), taking("index_add_"), torch.cuda.graph(graph):
        actual = src.new_zeros(70_000, 8).index_add_(0, index, src)
    for law in ["sorted", "zipf", "hot", "sorted"]:
        index.copy_(ids(len(src), len(actual), law, torch.device(cuda)))
        graph.replay()
        assert torch.equal(actual, torch.zeros_like(actual).index_add_(0, index, src))


def test_a_graph_replays_a_bincount_that_needs_no_length(cuda):
    x, graph = torch.zeros(99_999, dtype=torch.uint8, device=cuda), torch.cuda.CUDAGraph()
    with taking("bincount"), torch.cuda.graph(graph):
        actual = torch.bincount(x, minlength=256)
    for _ in range(2):
        x.random_()
        graph.replay()
        assert torch.equal(actual, torch.bincount(x, minlength=256))


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize(
    ("entries", "width", "rows"),
    [(1 << 17, 4096, 999), (1 << 21, 300, 99_999), ((1 << 25) + 5, 16, 7_000_000)],
    ids=["slabs", "odd-slabs", "chunks-and-windows"],
)
def test_a_job_beyond_its_scratch_goes_in_pieces(cuda, entries, width, rows, deterministic):
    src = torch.randint(1, 8, (entries, width), device=cuda, dtype=torch.int8)
    index = ids(entries, rows, "zipf", torch.device(cuda))[:, None].expand_as(src)
    out = torch.ones(rows, width, device=cuda).bfloat16()
    expected = out.float().scatter_reduce_(0, index, src.float(), "mean", include_self=False)
    src = src.bfloat16()
    torch.cuda.reset_peak_memory_stats()
    with determinism(deterministic), taking("scatter_reduce_"):
        out.scatter_reduce_(0, index, src, "mean", include_self=False)
    scratch = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    assert scratch <= min(32 * entries + (16 << 20), 1 << 30)
    assert torch.equal(out, expected.bfloat16())


def test_rows_are_added_to_a_table_beyond_the_cache(cuda):
    src = torch.randint(-9, 9, (1 << 20, 47), device=cuda).float()
    index = torch.randint(len(src), (len(src),), device=cuda)
    with taking("index_add"):
        actual = src.index_add(0, index, src)
    assert torch.equal(actual, src.index_add(0, index, src))


def test_scratch_comes_from_pytorchs_allocator(cuda):
    src = torch.ones(1 << 21, 128, device=cuda).half()
    out, index = torch.zeros_like(src), torch.arange(len(src), device=cuda)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    with taking("index_add_"):
        out.index_add_(0, index, src)
    assert 8 <= (torch.cuda.max_memory_allocated() - before) / len(index) <= 32
    assert torch.cuda.memory_allocated() == before


@pytest.mark.usefixtures("cuda")
def test_a_call_whose_scratch_cannot_be_had_is_declined():
    # In a new process, where PyTorch's allocator has no spare blocks.
    out, _ = run_python("""
        import torch, strew.torch
        src = torch.ones(1 << 20, 64, device="cuda", dtype=torch.half)
        out, index = torch.zeros_like(src), torch.arange(len(src), device="cuda")
        torch.cuda.set_per_process_memory_fraction(0.0)
        with strew.torch.enabled():
            out.index_add_(0, index, src)
        torch.cuda.set_per_process_memory_fraction(1.0)
        print(*strew.torch.report().declined, torch.equal(out, src))
    """)
    assert out == "('index_add_', 'out of memory') True\n"


def test_a_tensor_on_another_gpu_is_computed_there(cuda):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    x, index = operands("cuda:1")
    with taking("index_add_"):
        actual = program(x, index)
    assert torch.cuda.current_device() == 0
    torch.testing.assert_close(actual, program(x, index))


@pytest.mark.usefixtures("cuda")
def test_a_thousand_shapes_compile_few_kernels_and_a_second_process_none(tmp_path):
    source = f"""
        import os, random, torch, strew.torch
        with strew.torch.enabled():  # Loads the bridge, so that only kernels use the empty cache.
            os.environ["STREW_CACHE_DIR"] = {str(tmp_path)!r}
            torch.ones(50, 70, device="cuda").t().contiguous()
        draw = random.Random(0)
        for _ in range(1000):
            shape = [draw.randint(1, 2 ** draw.randint(1, 7)) for _ in range(draw.randint(1, 3))]
            x, dim = torch.randn(shape, device="cuda"), draw.randrange(len(shape))
            with strew.torch.enabled():
                actual = x.softmax(dim)
            torch.testing.assert_close(actual, x.softmax(dim))
        calls = strew.torch.report()
        assert calls.taken["_softmax"] == 1000 and not calls.declined, calls
        print(strew._core.kernels_compiled())
    """
    assert 0 < int(run_python(source)[0]) <= 36
    assert run_python(source) == ("0\n", "")


IN_A_GREEN_CONTEXT = """
    import torch, strew, strew.torch as st
    from torch.cuda.green_contexts import GreenContext
    torch.ones(1, device="cuda")
    context = GreenContext.create(num_sms=16, device_id=0)
    context.set_context()
    st.enable()
    index = torch.arange(4096, device="cuda")
    with strew.profile() as profile:
        for _ in range(5):
            x = torch.zeros(4096, 4096, device="cuda")
            torch.cuda.synchronize()
            torch.cuda._sleep(20_000_000)
            y = x.add_(1).t().contiguous()
            sums = st.scatter_sum(y, st.Grouping(index // 2, 2048), 0)
            rows = y.view(32, -1).softmax(1)
            strew.scatter(x, 0, index[:, None].expand_as(y), y, "mean", deterministic=True)
            halves = y[0, :64].half().index_add(0, index.repeat(16) % 64, y[:16].flatten().half())
            assert halves.eq(1025).all()
            print(y.min().item(), sums.min().item(), rows.min().item() * 2**19, x.min().item())
    assert all(call.device_seconds > 0 for call in profile.calls())
    assert not st.report().declined.keys() - {("copy_", "between devices")}
"""


@pytest.mark.usefixtures("cuda")
def test_work_stays_in_order_inside_a_green_context():
    pytest.importorskip("torch.cuda.green_contexts")
    out, _ = run_python(IN_A_GREEN_CONTEXT)
    assert out == "1.0 2.0 1.0 1.0\n" * 5


@pytest.mark.parametrize("length", [256, 257])
@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_long_bags_pair_with_pytorchs_other_pass(length, mode, cuda):
    """Up to a mean of 256 entries, CUDA has a kernel for the whole forward pass."""
    table = torch.randperm(4000, device=cuda).double().view(500, 8).requires_grad_()
    index = torch.randint(500, (12 * length,), device=cuda)
    offsets = torch.tensor([0, 0, *range(5, 14), 700], device=cuda)

    def run(forward, backward):
        with forward():
            y = functional.embedding_bag(index, table, offsets, mode=mode, padding_idx=7)
        with backward():
            return y, *torch.autograd.grad(y, table, torch.ones_like(y))

    expected = run(nullcontext, nullcontext)
    ours = [partial(taking, name) for name in ("_embedding_bag", "_embedding_bag_backward")]
    for passes in (ours, (ours[0], nullcontext), (nullcontext, ours[1])):
        torch.testing.assert_close(run(*passes), expected)


def test_bags_that_bad_offsets_make_overlap_do_not_each_read_every_entry(cuda):
    index = torch.zeros(1 << 21, dtype=torch.long, device=cuda)
    offsets = torch.arange(len(index), device=cuda) % 2 * len(index)
    with watched(), pytest.raises(RuntimeError, match="offsets: index"):
        functional.embedding_bag(index, torch.ones(1, 4, device=cuda), offsets).cpu()
