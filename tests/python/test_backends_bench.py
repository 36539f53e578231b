import subprocess
import sys
from pathlib import Path

import pytest

from strew._bench.workloads import WORKLOADS

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "build/bench/strew_bench"
pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="strew_bench is not built")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def test_cpp_and_python_have_the_same_workloads():
    names = run(PROGRAM, "--list").stdout.split()
    assert [name for name in names if not name.startswith(("awkward/", "call/"))] == list(WORKLOADS)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["transposs"], "no workload's name contains 'transposs'"),
        (["--device", "tpu"], "tpu is not one of the usable devices"),
        (["--shrink", "0"], "--shrink is '0'; it must be a positive integer"),
        (["--shrink"], "--shrink needs a value"),
        (["--fast"], "--fast is not an option"),
        (["--device", "cpu", "--json", "absent/run.json"], "cannot write to absent/run.json"),
    ],
)
def test_bad_arguments_are_rejected_before_measuring(arguments, words):
    done = run(PROGRAM, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_the_tables_follow_from_the_times():
    arguments = ["--device", "cpu", "--device", "cpu", "--shrink", "64", "fill"]
    done = run(sys.executable, ROOT / "bench/backends.py", *arguments)
    assert done.returncode == 0, done.stderr
    lines = [line[2:-2].split(" | ") for line in done.stdout.splitlines() if line.startswith("| ")]
    rows = {name: cells for name, *cells in lines}
    times = [list(map(float, cells)) for name, cells in rows.items() if name.startswith("fill/")]
    eager, first, second = ((a * b * c) ** (1 / 3) for a, b, c in zip(*times, strict=True))
    assert [float(cell.removesuffix("x")) for cell in rows["fill"]] == pytest.approx(
        [3, second / first, eager / first, eager / second], rel=0.01, abs=0.01
    )
    assert rows["copy, fill, gather, softmax"] == rows["fill"]
    assert rows["call/fill"][0] == "-"
