"""The thread that gives a GPU a bad index gets the error before it gets a value."""

import contextlib
import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import strew
import strew.torch as st
from support.processes import run_python

BOUNDS = "index 7 is out of bounds for dimension 0 with size 4"


@pytest.fixture(params=["cuda", pytest.param("vk", marks=pytest.mark.vk)])
def gpu(request):
    module = request.getfixturevalue(request.param)
    with st.enabled() if request.param == "cuda" else module.fallback("allow"):
        yield request.param
    strew.synchronize()


def operands(gpu):
    return torch.arange(1.0, 5).to(gpu), torch.tensor([1, 7]).to(gpu)


def stall(gpu):
    """The host then runs ahead of the GPU, as in a real program."""
    if gpu == "cuda":
        torch.cuda._sleep(50_000_000)


WAYS = {
    "cpu": lambda y: y.cpu(),
    "a cast on the way": lambda y: y.to("cpu", torch.float16),
    "a fill of the host": lambda y: torch.empty(3).fill_(y[0]),
    "item": lambda y: y.max().item(),
    "save": lambda y: torch.save(y, io.BytesIO()),
    "equal": lambda y: torch.equal(y, y + 1),
    "nonzero": lambda y: y.nonzero().shape,
    "where": lambda y: torch.where(y)[0].shape,
    "a mask": lambda y: y[y > 0].shape,
    "masked_select": lambda y: y.masked_select(y > 0).shape,
    "unique": lambda y: y.unique().shape,
    "unique bools": lambda y: y.bool().unique().shape,
    "unique rows": lambda y: y[:, None].unique(dim=0).shape,
    "unique_consecutive": lambda y: y.unique_consecutive().shape,
    "bincount": lambda y: y.long().bincount().shape,
    "repeat_interleave": lambda y: y.long().repeat_interleave(y.long()).shape,
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_raises_and_work_goes_on(gpu, way):
    x, index = operands(gpu)
    WAYS[way](x.index_select(0, index % 4))
    stall(gpu)
    with pytest.raises(IndexError, match=BOUNDS):
        WAYS[way](x.index_select(0, index))
    assert x.index_select(0, index % 4).tolist() == [2, 4]


def test_the_size_of_a_sparse_result(cuda):
    def count(index):
        with st.enabled():
            where = x.long().index_select(0, index)
        return torch.sparse_coo_tensor(where[None], x[:2], (9,)).coalesce().values().shape

    x, index = operands(cuda)
    assert count(index % 4) == (2,)
    stall(cuda)
    with pytest.raises(IndexError, match=BOUNDS):
        count(index)


def test_a_quantized_copy(cuda):
    if not hasattr(torch, "quantize_per_tensor"):
        pytest.skip("this PyTorch has no quantized tensors")
    x, index = operands(cuda)
    assert torch.quantize_per_tensor(x, 1, 0, torch.qint8).cpu().int_repr().tolist() == [1, 2, 3, 4]
    stall(cuda)
    with st.enabled():
        y = x.index_select(0, index)
    with pytest.raises(IndexError, match=BOUNDS):
        torch.quantize_per_tensor(y, 1, 0, torch.qint8).cpu()


def test_a_graph_operators_error_is_an_index_error(gpu):
    x, index = operands(gpu)
    for function in (st.scatter_sum, st.scatter_softmax):
        with pytest.raises(IndexError, match=BOUNDS):
            function(x[:2], index, dim_size=4).cpu()


@pytest.mark.usefixtures("cuda")
def test_the_graph_operators_watch_without_the_drop_in():
    out, _ = run_python("""
        import torch, strew.torch as st
        x, index = torch.ones(2, device="cuda"), torch.tensor([1, 7], device="cuda")
        for way in (torch.Tensor.cpu, lambda y: y.sum().item(), torch.nonzero):
            way(st.scatter_sum(x, index % 4, dim_size=4))
            torch.cuda._sleep(50_000_000)
            try:
                way(st.scatter_sum(x, index, dim_size=4))
            except IndexError as error:
                print(error)
    """)
    assert out.count(BOUNDS) == 3


@contextlib.contextmanager
def bystander(x):
    """A thread that keeps reading values of its own."""
    stop = threading.Event()

    def read():
        while not stop.is_set():
            with contextlib.suppress(IndexError, RuntimeError):
                x.clone().cpu()

    (thread := threading.Thread(target=read)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_another_thread_does_not_use_up_the_error(gpu):
    x, index = operands(gpu)
    with bystander(x):
        for _ in range(200):
            with pytest.raises(IndexError, match=BOUNDS):
                x.index_select(0, index)[0].item()


def test_a_thread_that_is_handed_the_tensor_gets_the_error_too(gpu):
    x, index = operands(gpu)
    with ThreadPoolExecutor(1) as pool:
        y = pool.submit(x.index_select, 0, index).result()
        with pytest.raises(IndexError, match=BOUNDS):
            y.cpu()
        with pytest.raises(IndexError, match=BOUNDS):
            pool.submit(y.cpu).result()
        assert pool.submit(x.tolist).result() == x.tolist() == [1, 2, 3, 4]


def test_a_bystander_does_not_use_up_the_error_of_a_thread_which_has_ended(gpu):
    x, index = operands(gpu)
    with bystander(x):
        for _ in range(100):
            with ThreadPoolExecutor(1) as pool:
                y = pool.submit(x.index_select, 0, index).result()
            with pytest.raises(IndexError, match=BOUNDS):
                y.cpu()


class BadGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, index):
        ctx.index = index
        return x.view(4)

    @staticmethod
    def backward(ctx, grad):
        assert threading.current_thread() is not threading.main_thread()
        return grad.index_select(0, ctx.index), None


def test_the_error_of_a_backward_pass_belongs_to_the_thread_that_started_it(gpu):
    # Autograd has a thread for "vk" only in a process that imports it before any backward pass.
    run_python(f"""
        import strew.torch{".vulkan" if gpu == "vk" else ""}
        from robustness import test_ways_to_host
        strew.torch.enable()
        test_ways_to_host.start_backward_passes("{gpu}")
    """)


def start_backward_passes(gpu):
    x, index = operands(gpu)
    y = BadGradient.apply(x.requires_grad_(), index.repeat(2))
    good = BadGradient.apply(x, index.repeat(2) % 4)
    seed = x.detach()

    def gradient(result):
        return torch.autograd.grad(result, x, seed, retain_graph=True)[0].tolist()

    with bystander(seed):
        for _ in range(50):
            with pytest.raises(IndexError, match=BOUNDS):
                gradient(y)
    # It is used up, so neither autograd's thread nor any other is left with it.
    assert gradient(good) == [2, 4, 2, 4]
    with ThreadPoolExecutor(1) as stranger:  # Its first call of strew's is within the pass.
        with pytest.raises(IndexError, match=BOUNDS):
            stranger.submit(gradient, y).result()
        assert gradient(good) == stranger.submit(gradient, good).result() == [2, 4, 2, 4]


def test_a_value_that_leaves_through_another_gpu(cuda):
    if torch.cuda.device_count() < 2:
        pytest.skip("there is one GPU")
    x, index = operands(cuda)
    with st.enabled():
        y = x.index_select(0, index)
    with pytest.raises(IndexError, match=BOUNDS):
        y.to("cuda:1").cpu()


LEAVING = """
    import ctypes, os, torch, strew.torch
    strew.torch.enable()
    x, index = torch.ones(4, device="cuda"), torch.tensor([1, 7], device="cuda")
    side, host = torch.cuda.Stream(), torch.empty(2).pin_memory()

    def on_a_side_stream(y):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            host.copy_(y, non_blocking=True)

    def leave(index):
        torch.cuda._sleep(500_000_000)
        y = x.index_select(0, index)
        {way}
        print("waited" if torch.cuda.current_stream().query() else "ran ahead")
        torch.cuda.synchronize()

    for each in (index % 4, index % 4, index):
        try:
            leave(each)
            print("delivered")
        except RuntimeError as error:
            print(error, flush=True)
    ctypes.CDLL(None).fflush(None)
    os._exit(0)  # PyTorch aborts as it frees pinned memory after an assert.
"""


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize(
    "way",
    [
        "y.to('cpu', non_blocking=True)",
        "on_a_side_stream(y)",
        "y.__dlpack__()",
        "torch.utils.dlpack.to_dlpack(y)",
        "y.__cuda_array_interface__",
    ],
)
def test_a_way_that_may_not_wait_asserts_as_pytorch_does(way):
    out, _ = run_python(LEAVING.format(way=way))
    assert "ran ahead\ndelivered\n" in out
    assert out.count("delivered") == 2
    assert BOUNDS in out
    assert "device-side assert" in out


@pytest.mark.parametrize(
    "way",
    [lambda y: y.to("cpu", non_blocking=True), lambda y: y.__dlpack__()],
    ids=["copy", "export"],
)
def test_a_way_that_may_not_wait_raises_what_is_known_already(cuda, way):
    x, index = operands(cuda)
    with st.enabled():
        y = x.index_select(0, index)
    torch.cuda.synchronize()
    with pytest.raises(IndexError, match=BOUNDS):
        way(y)
    host = x.to("cpu", non_blocking=True)
    torch.cuda.synchronize()
    assert host.tolist() == [1, 2, 3, 4]


def test_a_replayed_graph_raises_each_time(cuda):
    x, index = operands(cuda)
    host, chosen = torch.empty(4).pin_memory(), index % 4
    with st.enabled(), torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        x.index_select(0, chosen)
        host.copy_(x, non_blocking=True)
    graph.replay()
    torch.cuda.synchronize()
    assert host.tolist() == [1, 2, 3, 4]

    with st.enabled(), torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = x.index_select(0, index)
    with ThreadPoolExecutor(1) as server:
        for _ in range(3):
            with pytest.raises(IndexError, match=BOUNDS):
                server.submit(lambda: graph.replay() or y.cpu()).result()
    with pytest.raises(IndexError, match=BOUNDS):
        y.cpu()
