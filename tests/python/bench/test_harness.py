import json
import sys

import pytest
import torch
from torch.utils._pytree import tree_leaves

import strew.torch
from strew.__main__ import main
from strew._bench.cases import Case, Maker
from strew._bench.measure import measure
from strew._bench.peers import PEERS
from strew._bench.results import VK_FAMILIES, family_of
from strew._bench.workloads import WORKLOADS, build


@pytest.fixture
def bench(monkeypatch, capsys, tmp_path):
    """Runs the command in `tmp_path`. Returns its status and its tables' rows, by first cell."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["strew", "bench", *arguments])
        # Importing PyTorch's OpInfos, as other tests do, freezes the flags that this sets.
        with torch.backends.__allow_nonbracketed_mutation():
            status = main()
        lines = [line.split("|") for line in capsys.readouterr().out.splitlines() if "|" in line]
        return status, {name.strip(): list(map(str.strip, cells)) for _, name, *cells in lines}

    return run


def test_it_filters_and_writes_json(bench, device, tmp_path):
    status, rows = bench("tiny", "--device", device, "--json", "run.json")
    assert (status, "2/2 latency/tiny_scatter_sum" in rows) == (0, True)
    run = json.loads((tmp_path / "run.json").read_text())
    assert run["device"].startswith(device)
    assert run["backend"]
    assert [(row["workload"], row["correct"], row["declined"]) for row in run["results"]] == [
        ("latency/tiny_transpose", True, []),
        ("latency/tiny_scatter_sum", True, []),
    ]


def test_strew_alone_is_compared_with_a_baseline(bench, tmp_path):
    earlier = {"results": [{"workload": "call/fill", "strew_us": 0.01}]}
    (tmp_path / "old.json").write_text(json.dumps(earlier))
    status, rows = bench("call/fill", "--only-strew", "--baseline=old.json", "--json=new.json")
    (result,) = json.loads((tmp_path / "new.json").read_text())["results"]
    assert (status, result["eager_us"], result["correct"]) == (0, None, None)
    assert rows["call"][0] == f"{result['strew_us'] / 0.01:.3f}x"


def test_it_goes_on_after_a_workload_that_raises(bench, monkeypatch):
    monkeypatch.setitem(WORKLOADS, "latency/tiny_transpose", lambda maker: 1 / 0)
    status, rows = bench("tiny")
    assert status == 1
    assert rows["1/2 latency/tiny_transpose"][-1].startswith("FAILED: ZeroDivisionError")
    assert rows["2/2 latency/tiny_scatter_sum"][-1] == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["transposs"], "no workload's name contains 'transposs'"),
        (["norm/"], "'norm/' names operators that only vk has"),
        (["--plain"], "--plain limits a Vulkan device"),
        (["--device", "tpu"], "'tpu' is not one of the usable devices"),
        (["--peer", "triton"], "'triton' is not one of the peers"),
        (["--peer", "numpy", "--only-strew"], "not allowed with argument --peer"),
        (["--shrink", "0"], "--shrink is 0; it must be positive"),
        (["--json", "absent/run.json"], "cannot write to absent/run.json"),
        (["--baseline", "absent.json"], "cannot read a run from absent.json"),
    ],
)
def test_bad_arguments_are_rejected_before_measuring(bench, capsys, arguments, words):
    with pytest.raises(SystemExit, match="2"):
        bench(*arguments)
    out, err = capsys.readouterr()
    assert out == ""
    assert words in err


def test_every_workload_passes_its_check_in_miniature():
    cpu, results = torch.device("cpu"), []
    for name in WORKLOADS:
        vk = cpu if family_of(name) in VK_FAMILIES else None  # Stock PyTorch stands in for it.
        results.append(measure(name, build(name, cpu, shrink=512), 1, batch_seconds=1e-6, vk=vk))
    assert [(row.workload, row.faults) for row in results if row.faults] == []


@pytest.mark.parametrize("magnitude", [None, torch.abs])
def test_it_notices_a_wrong_result(magnitude):
    def off_under_strew(x):
        before = strew.torch.report()
        return x.clone() + 0.001 * (strew.torch.report() - before).taken["copy_"]

    assert not measure("wrong", Case(off_under_strew, (torch.ones(3),), 1, magnitude), 1).correct


@pytest.mark.parametrize(
    "name",
    [
        "launch/add",
        "sort/rows_bf16",
        "random/rand_f32",
        "random/dropout_bf16",
        "optimiser/sgd_f32",
        "attention/gpt2_causal_f16",
    ],
)
def test_a_check_notices_a_wrong_last_result(name):
    case = build(name, torch.device("cpu"), shrink=512)
    *results, last = tree_leaves(case.run(*map(torch.clone, case.arguments)))
    assert case.check(case, [*results, last])
    assert not case.check(case, [*results, last.flatten().sort().values.view_as(last)])


@pytest.mark.parametrize("peer", PEERS)
def test_a_peer_is_timed_where_it_gives_the_result(peer, device):
    pytest.importorskip(PEERS[peer][0])
    if peer in (("compile", "cupy") if device == "cpu" else ("numpy",)):
        pytest.skip("cupy needs a GPU, numpy a CPU, and compiling for a CPU takes half a minute")
    case = Maker(torch.device(device), shrink=1).scatter((999, 8), 20, torch.float32)
    assert measure("right", case, 1, [peer]).peer_us[peer] > 0
    case.jax = case.cupy = case.numpy = lambda _module, src, _index: src[:20] + 1
    assert peer == "compile" or not measure("wrong", case, 1, [peer]).peer_us
