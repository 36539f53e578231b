"""Streams, graphs and devices. A stalled stream exposes whatever is queued on the wrong one."""

import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import strew
from support.kinds import each_kind, get, kind_named, side_stream
from support.processes import run_python

_kind = each_kind(["torch-cuda", "cupy"])
_source = each_kind(["torch-cuda", "cupy", "jax-gpu"], "source")

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def stall(stream):
    with torch.cuda.stream(stream):
        torch.cuda._sleep(200_000_000)


def test_a_call_runs_on_the_current_stream(kind):
    x = kind.put(X)
    with side_stream(kind) as stream:
        # The first round compiles and allocates, which could outlast the stall.
        for step in (1, 2, 3):
            stall(stream)
            x += 1
            result = strew.contiguous(x.T)
            stream.synchronize()
            assert_array_equal(get(result), X.T + step)


@pytest.mark.parametrize("names", [("cupy", "torch-cuda"), ("torch-cuda", "cupy")])
def test_a_call_waits_for_another_librarys_stream(names):
    producer, consumer = map(kind_named, names)
    src, dst = producer.put(X), consumer.put(X)
    with side_stream(producer) as stream, side_stream(consumer):
        for step in (1, 2):
            stall(stream)
            src += 1
            assert_array_equal(get(strew.copy(dst, src)), X + step)


def test_a_call_waits_for_jax(kind):
    x = kind_named("jax-gpu").put(np.eye(2048, dtype=np.float32))
    jax = pytest.importorskip("jax")
    slow = jax.jit(lambda x, n: jax.lax.fori_loop(0, 50, lambda _, y: y @ x, x * n, unroll=True))
    dst = kind.put(np.zeros(x.shape, np.float32))
    with side_stream(kind):
        for n in (1, 2):
            assert_array_equal(get(strew.copy(dst, slow(x, n))), n * np.eye(2048))


def test_another_librarys_input_is_free_on_return(kind, source):
    if source is kind:
        pytest.skip("one library")
    src, dst = source.put(X), kind.put(X)
    with side_stream(kind) as stream:
        for _ in range(2):
            stall(stream)
            strew.copy(dst, src)
            assert stream.query()


def test_graph_capture(kind):
    x, index = kind.put(X), kind.put(np.array([2, 0, 2]))
    total, one = kind.put(0 * X), kind.put(np.array(1, np.float32))

    def step():
        strew.fill(total, one)
        strew.index_add(total, 0, index, strew.index_select(x, 0, index), deterministic=True)
        return strew.softmax(x), strew.bincount(index, length=4)

    with side_stream(kind) as stream:
        step()
        stream.synchronize()
        if kind.name == "cupy":
            own = sys.modules["cupy"].cuda.get_current_stream()
            own.begin_capture()
            y, counts = step()
            replay = own.end_capture().launch
        else:
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
                y, counts = step()
            replay = graph.replay
        strew.fill(x, 5)
        strew.fill(index, 1)
        replay()
        stream.synchronize()
        assert get(total)[:, 0].tolist() == [1, 16, 1]
        assert get(counts).tolist() == [0, 3, 0, 0]
        np.testing.assert_allclose(get(y), np.full(X.shape, 0.25), rtol=1e-6)


def test_only_copies_cross_between_host_and_gpu(kind, source):
    assert_array_equal(strew.copy(np.empty((4, 3)).T, source.put(X)), X)
    x = strew.copy(kind.put(0 * X), X[::-1])
    assert_array_equal(get(x), X[::-1])
    assert_array_equal(get(strew.fill(x, np.array(2.0))), 0 * X + 2)
    with pytest.raises(ValueError, match="index_select: index is on cpu, but x is on cuda:0"):
        strew.index_select(x, 0, np.arange(2))
    with pytest.raises(ValueError, match="fill: value is on cuda:0, but x is on cpu"):
        strew.fill(X.copy(), source.put(np.array(1, np.float32)))


def test_a_pinned_source_is_free_on_return(kind):
    src, dst = torch.from_numpy(X).pin_memory(), kind.put(0 * X)
    with side_stream(kind) as stream:
        stall(stream)
        strew.copy(dst, src)
        src.zero_()
        assert_array_equal(get(dst), X)


FOLLOWING = {
    "gather": lambda x, i, **options: strew.gather(x, 0, i, **options),
    "index_select": lambda x, i, **options: strew.index_select(x, 0, i, **options),
    "scatter": lambda x, i, **options: strew.scatter(x, 0, i, 1, "sum", **options),
    "index_add": lambda x, i, **options: strew.index_add(x, 0, i, x[:2] + 1, **options),
    "bincount": lambda x, i, **options: strew.bincount(i, length=3, **options),
}


@pytest.mark.parametrize("name", FOLLOWING)
def test_a_bad_index_is_raised_in_the_call_unless_it_may_not_wait(kind, name):
    call, x = FOLLOWING[name], kind.put(X[:, 0].copy())
    good, bad = kind.put(np.array([1, 2])), kind.put(np.array([1, 3]))
    with side_stream(kind) as stream:
        call(x, good)
        stall(stream)
        with pytest.raises(IndexError, match=f"{name}: index 3 is out of bounds"):
            call(x, bad)
        stall(stream)
        call(x, good, wait=False)
        assert not stream.query()
        stream.synchronize()


def test_a_call_that_follows_no_index_does_not_wait(kind):
    x = kind.put(X)
    with side_stream(kind) as stream:
        strew.softmax(x)
        stall(stream)
        strew.softmax(x)
        assert not stream.query()
        stream.synchronize()


def test_cupys_per_thread_stream_waits_for_pytorch():
    src, dst = kind_named("torch-cuda").put(X), kind_named("cupy").put(X)
    with side_stream(kind_named("torch-cuda")) as stream, sys.modules["cupy"].cuda.Stream.ptds:
        for step in (1, 2):
            stall(stream)
            src += 1
            assert_array_equal(get(strew.copy(dst, src)), X + step)


def test_managed_memory_is_on_its_arrays_device():
    kind_named("cupy")
    cupy = sys.modules["cupy"]
    last = cupy.cuda.Device(torch.cuda.device_count() - 1)
    with last, cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        x = cupy.asarray(X)
    result = strew.contiguous(x.T)
    assert result.device == last
    assert_array_equal(get(result), X.T)


def test_without_waiting_a_bad_index_is_raised_later(kind):
    x = kind.put(X)
    result = strew.index_select(x, 0, [1, 3], wait=False)
    with pytest.raises(IndexError, match="index_select: index 3 is out of bounds"):
        strew.synchronize()
    assert_array_equal(get(result), [X[1], 0 * X[1]])


def test_jax_alone_needs_cupy_or_out():
    kind_named("jax-gpu")
    out, _ = run_python("""
        import sys
        sys.modules["cupy"] = None
        import jax.numpy, strew
        try:
            strew.softmax(jax.numpy.ones(2))
        except TypeError as error:
            print(error)
    """)
    assert out.startswith("softmax: the result cannot be allocated")
    assert out.endswith("install it, or pass out=\n")


def test_cupy_needs_no_torch():
    kind_named("cupy")
    out, _ = run_python("""
        import sys
        sys.modules["torch"] = None
        import cupy, strew
        print(strew.bincount(cupy.asarray([0, 2, 2])))
    """)
    assert out == "[1 0 2]\n"


def test_a_gpu_that_is_not_the_current_one(kind):
    if torch.cuda.device_count() < 2:
        pytest.skip("there is one GPU")
    x = torch.from_numpy(X).to("cuda:1")
    if kind.name == "cupy":
        with (cupy := sys.modules["cupy"]).cuda.Device(1):
            x = cupy.asarray(X)
    result = strew.index_select(x, 0, [2])
    assert result.device == x.device
    assert_array_equal(get(result), X[[2]])
    with pytest.raises(ValueError, match="copy: src is on cuda:1, but dst is on cuda:0"):
        strew.copy(kind.put(X), x)
