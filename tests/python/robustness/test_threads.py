"""Many threads, a switch that is thrown under them, `fork`, and an exit in the middle of work."""

import contextlib
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import strew.torch
from strew._bench.measure import determinism
from support import chains
from support.kinds import WRITABLE, each_kind, get, side_stream
from support.processes import run_python
from support.watching import is_on, taking, watched

_kind = each_kind(WRITABLE)
THREADS = 16


def operands(number, put):
    """Large enough for a call on the CPU to use threads of its own."""
    random, rows = np.random.default_rng(number), 300 + number
    return put(random.random((rows, 400), np.float32)), put(random.integers(rows, size=rows))


def assert_threads_agree(chain, put, own_stream):
    """Each thread must get the bits that its operands give when nothing else runs."""
    jobs = [operands(number, put) for number in range(THREADS)]
    expected = [get(chain(*job)) for job in jobs]
    start = threading.Barrier(THREADS, timeout=60)

    def work(job):
        with own_stream():
            start.wait()
            return [get(chain(*job)) for _ in range(3)]

    with ThreadPoolExecutor(THREADS) as pool:
        for results, alone in zip(pool.map(work, jobs), expected, strict=True):
            np.testing.assert_array_equal(results, [alone] * 3)


def test_sixteen_threads_call_the_array_functions(kind):
    on_gpu = kind.name in ("torch-cuda", "cupy")
    own_stream = (lambda: side_stream(kind)) if on_gpu else contextlib.nullcontext
    assert_threads_agree(chains.on_arrays, kind.put, own_stream)


@pytest.mark.parametrize("chain", [chains.on_tensors, chains.on_graphs])
def test_sixteen_threads_call_pytorch(chain, device):
    module = torch.get_device_module(device)
    with determinism(True), watched() as calls:
        assert_threads_agree(
            chain, lambda x: torch.from_numpy(x).to(device), lambda: module.stream(module.Stream())
        )
    assert calls.taken["index_add_"] == (4 * THREADS if chain is chains.on_tensors else 0)


@contextlib.contextmanager
def repeating(*programs):
    """Runs each program on a thread, again and again. Yields a function that awaits a round."""
    stop, rounds = threading.Event(), [threading.Event() for _ in programs]

    def repeat(program, done):
        while not stop.is_set():
            program()
            done.set()

    def await_a_round():
        for done in rounds:
            done.clear()
        assert all(done.wait(60) for done in rounds)

    with ThreadPoolExecutor(len(programs)) as pool:
        results = pool.map(repeat, programs, rounds)
        try:
            yield await_a_round
        finally:
            stop.set()
            list(results)


def checked_chain(device):
    job = operands(0, lambda x: torch.from_numpy(x).to(device))
    expected = chains.on_tensors(*job)
    return lambda: torch.testing.assert_close(chains.on_tensors(*job), expected)


def switch_on_and_off():
    with strew.torch.enabled():
        pass


def test_switching_while_other_threads_compute(device):
    switch_on_and_off()  # The first time must come before the threads.
    with repeating(*[checked_chain(device)] * 3) as await_a_round:
        for _ in range(10):
            with taking("_softmax"):
                await_a_round()
                await_a_round()
            for _ in range(100):
                switch_on_and_off()
            await_a_round()
    assert not is_on()


def test_blocks_on_two_threads_may_end_in_the_order_that_they_began():
    first, second = strew.torch.enabled(), strew.torch.enabled()
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with second:
            other.submit(first.__exit__, None, None, None).result()
            assert is_on()
    assert not is_on()


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_child_that_is_forked_amid_other_threads_computes_and_switches():
    job = operands(0, np.asarray)
    expected = chains.on_arrays(*job)

    def in_the_child():
        torch.set_num_threads(1)  # As a DataLoader does, since PyTorch's own threads are gone.
        with taking("_softmax"):
            np.testing.assert_allclose(chains.on_tensors(*map(torch.tensor, job)), expected, 1e-5)
        np.testing.assert_array_equal(chains.on_arrays(*job), expected)

    switch_on_and_off()
    with repeating(lambda: chains.on_arrays(*job), switch_on_and_off) as await_a_round:
        for _ in range(8):
            await_a_round()
            child = multiprocessing.get_context("fork").Process(target=in_the_child)
            child.start()
            child.join(30)
            child.kill()
            assert child.exitcode == 0


@pytest.mark.parametrize("index_dtype", ["int64", "uint16"], ids=["read", "converted-by-numpy"])
def test_a_process_may_end_while_daemon_threads_compute(index_dtype):
    _, err = run_python(f"""
        import threading, time, numpy as np, strew

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)

        class SlowZero:
            def __index__(self, sleep=time.sleep):
                return sleep(0.01) or 0

        def work(index):
            while True:
                with strew.profile():
                    strew.bincount(index), strew.gather(np.ones(2), SlowZero(), index)
                strew.synchronize()
                working.set()

        working, slow = threading.Event(), SlowExit()
        for index in np.ones((16, 100_000), {index_dtype!r}):
            threading.Thread(target=work, args=[index], daemon=True).start()
        working.wait()
    """)
    assert err == ""


@pytest.mark.usefixtures("cuda")
def test_a_process_may_end_while_the_gpu_computes():
    out, _ = run_python("""
        import torch, strew.torch
        from support import chains
        x, index = torch.ones(300, 400, device="cuda"), torch.arange(300, device="cuda")
        torch.cuda.synchronize()
        strew.torch.enable()
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            chains.on_graphs(x, index), x.softmax(0)  # Loading a kernel may wait for the GPU.
            torch.cuda._sleep(2_000_000_000)
            chains.on_graphs(x, index), x.softmax(0)
        print(stream.query())
    """)
    assert out == "False\n"
