import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch
from watching import run_python

import strew
import strew.torch
from strew._bench.measure import Result, measure
from strew._bench.peers import PEERS
from strew._bench.workloads import WORKLOADS, Case, Maker

ROOT = Path(__file__).parents[2]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_importing_loads_no_torch_and_no_driver_and_starts_no_thread():
    out, _ = run_python("""
        import os, pathlib, sys, strew
        maps = pathlib.Path("/proc/self/maps").read_text()
        print("torch" in sys.modules, "libcuda" in maps, "libvulkan" in maps)
        print(len(os.listdir("/proc/self/task")))
    """)
    assert out == "False False False\n1\n"


def test_info_names_each_device_or_why_there_is_none():
    out = python("-m", "strew", "info").stdout
    assert strew.__version__ in out
    assert all(f"  {device} " in out for device in strew.devices())
    assert ("sm_" in out) == torch.cuda.is_available()
    assert ("CUDA is unavailable" in out or "CUDA error" in out) != torch.cuda.is_available()


def test_info_says_why_there_is_no_vulkan_device(monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", "absent.json")
    monkeypatch.setenv("VK_ICD_FILENAMES", "absent.json")
    out = python("-m", "strew", "info").stdout
    assert "vk:0" not in out
    assert "Vulkan is unavailable: no " in out or "needs glslc" in out


def test_bench_filters_and_writes_json(device, tmp_path):
    path = tmp_path / "results.json"
    done = python("-m", "strew", "bench", "tiny", "--device", device, "--json", path)
    assert done.returncode == 0, done.stderr
    assert "2/2" in done.stdout
    results = json.loads(path.read_text())["results"]
    assert [(row["workload"], row["correct"], row["declined"]) for row in results] == [
        ("latency/tiny_transpose", True, []),
        ("latency/tiny_scatter_sum", True, []),
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["transposs"], "no workload's name contains 'transposs'"),
        (["--device", "tpu"], "'tpu' is not one of the usable devices"),
        (["--peer", "triton"], "'triton' is not one of the peers"),
        (["--json", "absent/results.json"], "cannot write to absent/results.json"),
    ],
)
def test_bench_rejects_bad_arguments_before_measuring(arguments, words):
    done = python("-m", "strew", "bench", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_the_chart_shows_each_familys_share_of_memory_speed(tmp_path):
    results = [
        Result("copy/a", 9, 100, 10, {"jax": 25}, True, []),
        Result("copy/b", 4, 25, 10, {}, True, []),
        Result("latency/c", 0, 1, 1, {}, True, []),
    ]
    run = {"torch": "2", "device": "cuda:0: <a> $b$", "results": list(map(vars, results))}
    (tmp_path / "run.json").write_text(json.dumps(run))
    done = python(ROOT / "bench/chart.py", tmp_path / "run.json", tmp_path / "chart.svg")
    assert done.returncode == 0, done.stderr
    texts = {x.text for x in ElementTree.parse(tmp_path / "chart.svg").findall(".//{*}text")}
    assert texts >= {"12", "24", "60", "copy", "best of eager, JAX"}
    assert "Share of memory speed on <a> $b$, with PyTorch 2" in texts
    assert "latency" not in texts


def test_every_workload_passes_its_check_in_miniature():
    maker = Maker(torch.device("cpu"), shrink=512)
    assert len(WORKLOADS) == 60
    assert [
        name for name, make in WORKLOADS.items() if not measure(name, make(maker), 1).correct
    ] == []


@pytest.mark.parametrize("magnitude", [None, torch.abs])
def test_bench_notices_a_wrong_result(magnitude):
    def off_under_strew(x):
        before = strew.torch.report()
        return x.clone() + 0.001 * (strew.torch.report() - before).taken["copy_"]

    assert not measure("wrong", Case(off_under_strew, (torch.ones(3),), 1, magnitude), 1).correct


@pytest.mark.parametrize("peer", PEERS)
def test_a_peer_is_timed_where_it_gives_the_result(peer, device):
    pytest.importorskip(PEERS[peer][0])
    if peer in (("compile", "cupy") if device == "cpu" else ("numpy",)):
        pytest.skip("cupy needs a GPU, numpy a CPU, and compiling for a CPU takes half a minute")
    case = Maker(torch.device(device), shrink=1).scatter((999, 8), 20, torch.float32)
    assert measure("right", case, 1, [peer]).peer_us[peer] > 0
    case.jax = case.cupy = case.numpy = lambda _module, src, _index: src[:20] + 1
    assert peer == "compile" or not measure("wrong", case, 1, [peer]).peer_us


def test_the_demo_agrees_with_itself():
    done = python(ROOT / "examples/demo.py")
    assert done.returncode == 0, done.stderr
    assert "The losses agree." in done.stdout
    assert "index_add_" in done.stdout
