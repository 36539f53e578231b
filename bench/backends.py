"""Compares strew's backends with each other and with eager PyTorch, as Markdown tables.

It runs strew_bench, which gets every argument not named below, and then times eager PyTorch on the
same workloads: on CUDA, or else on the CPU.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from strew._bench.maker import Maker
from strew._bench.measure import determinism
from strew._bench.timing import Runner, median_times
from strew._bench.workloads import WORKLOADS

PROGRAM = Path(__file__).parents[1] / "build/bench/strew_bench"
GROUPS = (("copy", "fill", "gather", "softmax"), ("scatter", "ordered", "bincount"))


@dataclass
class Row:
    workload: str
    eager_us: float | None
    """None for the workloads that only strew_bench has."""
    us: list[float]
    """One for each device."""

    @property
    def family(self) -> str:
        return self.workload.partition("/")[0]


def time_eager(name: str, maker: Maker) -> float | None:
    if name not in WORKLOADS:
        return None
    torch.manual_seed(0)
    case = WORKLOADS[name](maker)
    run = partial(case.run, *case.arguments)
    with determinism(case.deterministic):
        run()
        return median_times([Runner(run)], maker.device)[0]


def table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    rule = "|---|" + "--:|" * (len(header) - 1)
    first, *rest = (f"| {' | '.join(cells)} |" for cells in [header, *lines])
    return "\n".join([first, rule, *rest])


def means_of(rows: list[Row], yardstick: Callable[[Row], float | None]) -> list[float]:
    """Each device's time over the yardstick. Nothing if no row has one."""
    ratios = [[us / base for us in row.us] for row in rows if (base := yardstick(row))]
    return [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]


def family_table(rows: list[Row], devices: list[str]) -> str:
    header = ["Family", "Workloads", *(f"{name} time over {devices[0]}" for name in devices[1:])]
    header += [f"{name} speedup over eager" for name in devices]
    lines = []
    for families in [*dict.fromkeys((row.family,) for row in rows), *GROUPS]:
        if members := [row for row in rows if row.family in families]:
            over_first = [f"{x:.2f}" for x in means_of(members, lambda row: row.us[0])[1:]]
            speedups = [f"{1 / x:.2f}x" for x in means_of(members, lambda row: row.eager_us)]
            cells = [*over_first, *(speedups or ["-"] * len(devices))]
            lines.append([", ".join(families), str(len(members)), *cells])
    return table(header, lines)


def workload_table(rows: list[Row], devices: list[str]) -> str:
    lines = [
        [row.workload, *("-" if us is None else f"{us:.1f}" for us in [row.eager_us, *row.us])]
        for row in rows
    ]
    return table(["Workload", *(f"{name}, µs" for name in ["Eager", *devices])], lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--program", type=Path, default=PROGRAM, help="where strew_bench is")
    parser.add_argument("--json", type=Path, help="where to keep strew_bench's results")
    arguments, others = parser.parse_known_args()
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} is missing; ./dev test builds it")
    with tempfile.TemporaryDirectory() as folder:
        path = arguments.json or Path(folder, "run.json")
        status = subprocess.run([arguments.program.resolve(), "--json", path, *others]).returncode
        if status not in (0, 1) or not (path.exists() and (text := path.read_text())):
            return status
    run = json.loads(text)

    maker = Maker(torch.device("cuda" if torch.cuda.is_available() else "cpu"), run["shrink"])
    rows = []
    for result in run["results"]:
        name, outcomes = result["workload"], result["outcomes"]
        if any(outcome["failure"] for outcome in outcomes):
            print(f"{name} failed, and is left out")
        else:
            rows.append(Row(name, time_eager(name, maker), [outcome["us"] for outcome in outcomes]))
    devices = [device["name"] for device in run["devices"]]
    print(f"\nEager is PyTorch {torch.__version__} on {maker.device}.")
    print("", family_table(rows, devices), "", workload_table(rows, devices), sep="\n")
    return status


if __name__ == "__main__":
    raise SystemExit(main())
