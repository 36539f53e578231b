"""Long runs stay flat, and no run of errors harms the call that follows."""

import contextlib
import gc
import random
import resource
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import strew
import strew.torch
from support import chains
from support.heap import heap_bytes
from support.kinds import WRITABLE, each_kind, get
from support.watching import counted, taking, watched

_kind = each_kind(WRITABLE)
MIB = 1 << 20


def assert_flat(chain, put, calls, device):
    """After a tenth as many calls, `calls` more on shapes of any kind must keep no memory."""
    x, index = put(np.ones((256, 64), np.float32)), put(np.arange(256) % 100)
    draw = random.Random(0)

    def usage_after(count):
        for _ in range(count // chains.CALLS):
            rows = draw.randint(129, 256)
            result = chain(x[:rows, : draw.randint(33, 64)], index[:rows])
        assert get(result)[:100].min() > 0
        del result
        gc.collect()
        module = torch.get_device_module(device)
        on_device = 0 if device == "cpu" else module.memory_reserved()
        return np.array([heap_bytes(), sys.getallocatedblocks(), on_device, compiled()])

    compiled = strew._core.kernels_compiled
    before = usage_after(calls // 10)
    heap, objects, on_device, kernels = usage_after(calls) - before
    # A rare shape may still need a kernel, which stays loaded and is one more file in the cache.
    assert heap < (MIB // 8 if device == "cpu" else 16 * MIB)
    assert objects < 500
    assert on_device <= 2 * MIB
    assert kernels <= 4


def test_a_hundred_thousand_array_calls_leave_memory_flat(kind, request):
    if kind.name != "numpy":
        request.getfixturevalue("big")
    on_gpu = kind.name in ("torch-cuda", "cupy")
    assert_flat(chains.on_arrays, kind.put, 100_000, "cuda" if on_gpu else "cpu")


def test_a_hundred_thousand_calls_of_pytorch_leave_memory_flat(device):
    with taking("index_add_", "bincount"):
        assert_flat(chains.on_tensors, lambda x: torch.from_numpy(x).to(device), 100_000, device)


def test_the_graph_operators_leave_memory_flat(device, pytestconfig):
    calls = 100_000 if pytestconfig.getoption("big") else 10_000
    assert_flat(chains.on_graphs, lambda x: torch.from_numpy(x).to(device), calls, device)


@pytest.mark.usefixtures("big", "vk")
def test_a_hundred_thousand_calls_on_vk_leave_memory_flat():
    with counted() as calls:
        assert_flat(chains.on_tensors, lambda x: torch.from_numpy(x).to("vk"), 100_000, "vk")
    assert calls.taken.total() > 100_000


def test_scratch_from_strews_own_pool_is_given_back(cuda):
    """A copy onto its own source takes scratch of that size, and these outgrow the GPU."""
    x = torch.zeros(256 * MIB, dtype=torch.uint8, device=cuda)
    x[0] = 7
    calls = 2 * torch.cuda.mem_get_info()[1] // len(x)
    for _ in range(calls):
        strew.copy(x[1:], x[:-1])
    assert x[calls : calls + 2].tolist() == [7, 0]


def test_a_thousand_bad_indices_in_a_row_are_each_raised_once(device):
    x, good = torch.ones(4, 4, device=device), torch.tensor([3, 1, 0, 2], device=device)
    programs = [
        lambda i: x.index_select(0, i),
        lambda i: x.gather(0, i.expand(4, 4)),
        lambda i: x.index_add(0, i, x),
        lambda i: x.scatter_reduce(1, i.expand(4, 4), x, "mean"),
        lambda i: strew.index_select(x, 1, i),
        lambda i: strew.bincount(i, length=4),
        lambda i: strew.torch.scatter_max(x, i, dim_size=4)[0],
        lambda i: strew.torch.aggregate(x, i, strew.torch.Grouping(good, 4)),
    ]
    expected, bad = [program(good) for program in programs], good.clone()
    with taking("index_select", "gather", "index_add", "scatter_reduce"):
        for number in range(1000):
            bad[2] = value = (4 + number) * (-1) ** (number // len(programs))
            with pytest.raises((IndexError, RuntimeError), match=rf"(index|is) {value}\b"):
                programs[number % len(programs)](bad), strew.synchronize()
        actual = [program(good) for program in programs]
    torch.testing.assert_close(actual, expected)


@contextlib.contextmanager
def room_for(more):
    """Caps the address space, as a container or a batch system may."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + more, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def test_a_call_without_room_for_its_scratch_writes_nothing():
    """Untouched pages cost nothing, and the scratch is larger than any hole in the heap."""
    x = np.zeros(1 << 32, np.uint8)
    x[0] = 7
    with room_for(64 * MIB), pytest.raises(MemoryError, match=r"out of memory .* scratch"):
        strew.copy(x[1:], x[:-1])
    assert strew.copy(x[2:4], x[:2]).tolist() == [7, 0]


VAST = 2**62
# Each call, and a part of its message.
IMPOSSIBLE = {
    "strew.softmax(torch.ones([1] * 65))": "x has rank 65",
    "strew.contiguous(np.broadcast_to(np.int8(1), (2**31, 2**31)))": "cannot be allocated",
    "strew.softmax(torch.ones(1).expand(2**31, 2**31))": "cannot be allocated",
    "strew.index_select(np.broadcast_to(1, (2, 2**40)), 0, np.broadcast_to(1, 2**40))": (
        "cannot be allocated"
    ),
    "strew.gather(np.ones(2), 0, np.broadcast_to(np.int8(1), VAST))": "index cannot be read",
    "strew.fill(np.lib.stride_tricks.as_strided(np.ones(1), [4], [VAST]), 0)": (
        "fill: x cannot be addressed: .* overflows"
    ),
    "strew.bincount([VAST])": f"bincount: x holds {VAST}",
    "strew.bincount([2**32])": "cannot be allocated",
    "strew.bincount([2**63 - 1])": "overflows",
    "strew.bincount([1], minlength=VAST)": "bincount: minlength",
    "strew.bincount([1], length=VAST)": "cannot be allocated",
    "torch.tensor([VAST]).bincount()": f"bincount: x holds {VAST}",
    "torch.tensor([2**32]).bincount()": "allocate",
    "torch.tensor([2**63 - 1]).bincount()": "overflow",
    "index.bincount(minlength=VAST)": "overflow",
    "x[:1].expand(2**31, 2**31).softmax(0)": "overflow",
    "x[:1].expand(2, 2**40).index_select(0, index[:1].expand(2**40))": "overflow",
    "x.gather(0, index[:1].expand(2**40))": "allocate",
    "graph.softmax(x.view(2, *[1] * 64))": "rank 65",
    "graph.scatter_sum(x.view(2, *[1] * 64), index, 0)": "rank 65",
    "graph.bincount(torch.tensor([VAST]))": "bincount: ",
    "graph.bincount(index, length=2**40)": "allocate",
    "graph.scatter_sum(x, index * VAST)": f"scatter_sum: index holds {VAST}",
    "graph.scatter_sum(x, index * (2**63 - 1))": "scatter_sum: ",
    "graph.scatter_max(x, index, dim_size=2**40)": "number of groups",
    "graph.scatter_softmax(x.expand(2, 2), index.repeat(2, 1) * 2**30)": "number of groups",
    "graph.scatter_softmax(x[:1].expand(2**40), index[:1].expand(2**40), dim_size=1)": "entries",
    "graph.Grouping(index * 2**40)": "number of groups",
    "graph.Grouping(index * (2**63 - 1))": "Grouping: ",
    "graph.segment_csr(x[:1].expand(2**40), index)": "number of entries",
    "graph.gather_csr(x[:1], index * 2**40)": "number of entries",
    "graph.gather_csr(x[:1], index * VAST)": "gather_csr: indptr holds",
}


@pytest.mark.parametrize("call", IMPOSSIBLE)
def test_an_impossible_size_is_refused_without_the_memory_for_it(call):
    x, index = torch.ones(2), torch.arange(2)
    names = {"np": np, "torch": torch, "strew": strew, "graph": strew.torch, "VAST": VAST}
    with watched():
        chains.on_graphs(x[:, None], index)  # The compiler needs more room.
        errors = ValueError, MemoryError, RuntimeError
        with room_for(64 * MIB), pytest.raises(errors, match=IMPOSSIBLE[call]):
            eval(call, names | {"x": x, "index": index})
        assert chains.on_tensors(x[:, None], index).tolist() == [1, 1]


def test_lanes_with_many_groups_take_no_memory_for_the_empty_ones():
    x, index = torch.zeros(2, 3), torch.tensor([[0, 2**29, 0], [5, 5, 2**29]])
    strew.torch.softmax(x)  # The compiler needs more room.
    with room_for(64 * MIB):
        assert strew.torch.scatter_softmax(x, index).tolist() == [[0.5, 1, 0.5], [0.5, 0.5, 1]]


def test_a_full_gpu_is_an_error_and_the_next_call_works(cuda):
    x, index = torch.ones(4096, 4096, device=cuda), torch.arange(4096, device=cuda)
    with watched(), contextlib.ExitStack() as stack:
        expected = [chain(x, index) for chain in (chains.on_tensors, chains.on_graphs)]
        torch.cuda.empty_cache()
        stack.callback(torch.cuda.set_per_process_memory_fraction, 1.0)
        torch.cuda.set_per_process_memory_fraction(0.0)
        for chain in (chains.on_tensors, chains.on_graphs):
            with pytest.raises(torch.OutOfMemoryError):
                chain(x, index)
        with pytest.raises(MemoryError, match="cannot be allocated"):
            chains.on_arrays(x, index)
        stack.close()
        actual = [chain(x, index) for chain in (chains.on_tensors, chains.on_graphs)]
    torch.testing.assert_close(actual, expected)
