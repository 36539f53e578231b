import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from strew._bench.results import VK_FAMILIES, Result
from strew._bench.workloads import WORKLOADS
from support import ROOT
from support.processes import python


def write_run(path, results):
    setting = {"torch": "2", "device": "cuda:0: <a> & b, sm_90", "backend": "NVRTC 13"}
    setting |= {"eager": "cuda:0", "shrink": 1, "copy_gb_per_s": 9}
    path.write_text(json.dumps({**setting, "results": list(map(vars, results))}))


def test_the_chart_shows_each_familys_share_of_memory_speed(tmp_path):
    results = [
        Result("copy/a", 9, 100, 10, {"jax": 25}, True, []),
        Result("copy/b", 4, 25, 10, {}, True, []),
        Result("latency/c", 0, 1, 1, {}, True, []),
    ]
    write_run(tmp_path / "run.json", results)
    done = python(ROOT / "bench/chart.py", tmp_path / "run.json", tmp_path / "chart.svg")
    assert done.returncode == 0, done.stderr
    texts = {x.text for x in ElementTree.parse(tmp_path / "chart.svg").findall(".//{*}text")}
    assert texts >= {"12", "24", "60", "copy", "best of eager, JAX"}
    assert "Percent of memory speed on <a> & b, with PyTorch 2" in texts
    assert "latency" not in texts


@pytest.fixture
def publish(tmp_path):
    """Runs publish.py in a copy of the pages."""
    for folder in ("bench", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "README.md", tmp_path)
    return lambda *arguments: python(tmp_path / "bench/publish.py", *arguments)


def test_the_pages_agree_with_the_data():
    done = python(ROOT / "bench/publish.py", "--check")
    assert done.returncode == 0, done.stderr
    lines = (ROOT / "docs/performance.csv").read_text().splitlines()
    assert {line.partition(",")[0] for line in lines if re.match(r"\w+/", line)} <= set(WORKLOADS)


def test_a_run_is_recorded_compared_and_dropped(publish, tmp_path):
    for name, us in [("CUDA", 4), ("Vulkan", 5)]:
        write_run(tmp_path / name, [Result(job, 2, 12, us, {}, True, []) for job in WORKLOADS])
    page, data = tmp_path / "docs/performance.md", tmp_path / "docs/performance.csv"
    before = page.read_text(), data.read_text()
    done = publish(
        "--record", "X CUDA", tmp_path / "CUDA", "--record", "X Vulkan", tmp_path / "Vulkan"
    )
    assert done.returncode == 0, done.stderr
    cells = re.findall(r"^\| X Vulkan +\| +([^|]+?) +\|", page.read_text(), re.MULTILINE)
    speeds = ["2.40x", "2.50 (2.5)"]
    assert cells == ["<a> & b, sm_90", *speeds, "none", "1.25", *speeds, "240%", *speeds]
    assert publish("--check").returncode == 0
    page.write_text(before[0])
    assert "disagrees with performance.md" in publish("--check").stderr
    assert publish("--drop", "X CUDA", "--drop", "X Vulkan").returncode == 0
    assert page.read_text() == before[0]
    assert set(data.read_text().splitlines()) == set(before[1].splitlines())


def test_the_families_of_vk_may_be_recorded_alone(publish, tmp_path):
    jobs = [job for job in WORKLOADS if job.startswith(VK_FAMILIES)]
    write_run(tmp_path / "run.json", [Result(job, 2, 12, 5, {}, True, []) for job in jobs])
    page = tmp_path / "docs/performance.md"
    done = publish("--record", "X", tmp_path / "run.json")
    assert done.returncode == 0, done.stderr
    cells = re.findall(r"^\| X +\| +([^|]+?) +\|", page.read_text(), re.MULTILINE)
    assert set(cells) == {"<a> & b, sm_90", "none", "2.40x", "2.50 (2.5)", "240%"}


@pytest.mark.parametrize(
    ("correct", "words"), [(True, "lacks bincount/"), (False, "wrong"), (None, "not checked")]
)
def test_a_partial_wrong_or_unchecked_run_is_refused(publish, tmp_path, correct, words):
    write_run(tmp_path / "run.json", [Result("fill/dense_f32", 1, 1, 1, {}, correct, [])])
    done = publish("--record", "X", tmp_path / "run.json")
    assert (done.returncode, words in done.stderr) == (2, True)
