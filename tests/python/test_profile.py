import json
import pickle
import threading
import time

import numpy as np
import pytest
import torch

import strew
import strew.torch
from support.processes import run_python


def test_a_profile_sees_pytorchs_calls_and_only_those_within_it(device):
    x = torch.randn(300, 200, device=device)
    with strew.torch.enabled():
        x.log_softmax(1)
        with strew.profile() as profile:
            x.t().contiguous()
            x.softmax(1)
        x.log_softmax(1)

    calls = profile.calls()
    assert [(call.op, call.device, call.bytes) for call in calls] == [
        ("copy", str(x.device), 2 * x.nbytes),
        ("softmax", str(x.device), 2 * x.nbytes),
    ]
    for call in calls:
        assert [kernel.name.partition("_")[0] for kernel in call.kernels] == [call.op]
        assert call.gigabytes_per_second == pytest.approx(call.bytes / call.device_seconds / 1e9)
    assert pickle.loads(pickle.dumps(calls)) == calls


def test_the_table_adds_up_like_calls_and_puts_the_slowest_first():
    with strew.profile() as profile:
        for length in (1000, 250, 1000):
            strew.softmax(np.zeros(length, np.float32), 0)
    header, *rows = (line.split() for line in str(profile).splitlines())
    assert " ".join(header) == "operator device calls MB ms GB/s misses plan kernels"
    assert sorted(row[:4] for row in rows) == [
        ["softmax", "cpu", "1", "0.002"],
        ["softmax", "cpu", "2", "0.016"],
    ]
    assert float(rows[0][4]) >= float(rows[1][4])


def test_a_thread_that_follows_another_has_its_own_number():
    with strew.profile() as profile:
        for _ in range(3):
            (thread := threading.Thread(target=strew.fill, args=[np.zeros(4), 1])).start()
            thread.join()
            time.sleep(0.01)  # Until the system can give out its identifier again.
    assert [call.thread for call in profile.calls()] == [0, 1, 2]


def test_a_bincount_that_outgrows_its_minlength_shows_every_pass():
    with strew.profile() as profile:
        strew.bincount(np.arange(100), minlength=5)
    (call,) = profile.calls()
    passes = [plan.split()[0] for plan in call.plan.split("; ")]
    assert passes == ["count", "fill", "largest", "count", "fill"]


def test_an_error_ends_the_profile():
    x = np.zeros(4, np.float32)
    with pytest.raises(IndexError), strew.profile() as profile:
        strew.index_select(x, 0, [4])
    strew.fill(x, 1)
    assert [call.op for call in profile.calls()] == ["index_select"]


def check_trace(device, path):
    x = torch.zeros(64, 32, device=device)
    with strew.torch.enabled(), strew.profile() as profile:
        x.fill_(2).softmax(1)
    profile.export_chrome_trace(path)

    events = json.loads(path.read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    track = "thread 0" if device == "cpu" else f"{x.device} stream 0"
    expected = []
    for call in profile.calls():
        (kernel,) = call.kernels
        expected.append((call.op, "thread 0", call.start, call.host_seconds))
        expected.append((kernel.name, track, kernel.start, kernel.seconds))
    assert len(expected) == 4
    assert [
        (event["name"], tracks[event["tid"]], event["ts"] / 1e6, event["dur"] / 1e6)
        for event in events
        if event["ph"] == "X"
    ] == [pytest.approx(span, abs=1e-9) for span in expected]


def test_the_trace_has_each_call_and_kernel_on_its_track(device, tmp_path):
    check_trace(device, tmp_path / "trace.json")


def test_the_trace_has_each_call_and_kernel_on_its_track_on_vulkan(vk, tmp_path):
    check_trace("vk", tmp_path / "trace.json")


MISSES = """
    import warnings; warnings.simplefilter("ignore")
    import torch, strew.torch{module}
    strew.torch.enable()
    x = torch.empty(8, 8, device="{device}")
    with strew.profile() as profile:
        x.softmax(1), x.softmax(1)
    print([call.cache_misses for call in profile.calls()])
"""


def test_a_kernel_misses_the_cache_once_on_cuda(cuda):
    assert run_python(MISSES.format(module="", device="cuda"))[0] == "[1, 0]\n"


def test_a_kernel_misses_the_cache_once_on_vulkan(vk):
    assert run_python(MISSES.format(module=".vulkan", device="vk"))[0] == "[1, 0]\n"


def test_a_forked_child_records_only_in_its_own_profiles():
    out, _ = run_python("""
        import os, numpy, strew
        x = numpy.zeros(4)
        with strew.profile() as parents:
            strew.fill(x, 1)
            if os.fork() == 0:
                with strew.profile() as own:
                    strew.softmax(x, 0)
                print([[call.op for call in p.calls()] for p in (parents, own)], flush=True)
                os._exit(0)
            os.wait()
    """)
    assert out == "[['fill'], ['softmax']]\n"


def test_a_captured_kernel_is_listed_with_no_time_and_still_replays(cuda):
    x = torch.randn(8, 64, device=cuda)
    graph = torch.cuda.CUDAGraph()
    with strew.torch.enabled(), strew.profile() as profile, torch.cuda.graph(graph):
        y = x.softmax(1)
    graph.replay()
    torch.testing.assert_close(y, x.softmax(1))
    (call,) = (call for call in profile.calls() if call.op == "softmax")
    assert (len(call.kernels), call.device_seconds) == (1, None)


def test_pytorchs_profiler_shows_a_kernel_by_the_same_name(cuda):
    x = torch.randn(8, 64, device=cuda)
    with strew.torch.enabled(), torch.profiler.profile() as theirs, strew.profile() as ours:
        x.softmax(1)
        torch.cuda.synchronize()
    name = ours.calls()[0].kernels[0].name.partition("<")[0]
    assert any(f"strew::kernels::{name}<" in event.name for event in theirs.events())
