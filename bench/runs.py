"""The published figures: docs/performance.csv, and the harness's JSON that updates it.

The file has a row for each workload, and a column "RUN: FIGURE" for each figure of each run. The
rows of `FACTS` come first, and describe a run in its first column.
"""

import csv
import json
from dataclasses import dataclass, field
from pathlib import Path

from strew._bench.results import PEER_TITLES, Ratio, Result, Times

FACTS = ("Hardware", "Software", "Dense copy, GB/s", "Timed from")


@dataclass
class Run:
    facts: dict[str, str] = field(default_factory=dict)
    rows: dict[str, Times] = field(default_factory=dict)

    @property
    def figures(self) -> list[str]:
        return list(dict.fromkeys(figure for times in self.rows.values() for figure in times))

    @property
    def peers(self) -> list[str]:
        return [title for peer, title in PEER_TITLES.items() if peer in self.figures]

    @property
    def rivals(self) -> dict[str, Ratio]:
        """What strew is shown beside, and that one's time over strew's."""
        best = {f"best of eager, {', '.join(self.peers)}": Times.speedup_over_best}
        return {"eager PyTorch": Times.speedup, **(best if self.peers else {})}

    def brief(self, fact: str) -> str:
        return self.facts[fact].partition(",")[0]


def read_json(path: Path) -> Run:
    """What `--json` wrote, to four digits. Raises `ValueError` unless it is fit to publish."""
    run = json.loads(path.read_text())
    results = [Result(**row) for row in run["results"]]
    if unfit := [row.workload for row in results if row.faults or row.correct is None]:
        raise ValueError(f"these were wrong, declined or not checked: {', '.join(unfit)}")
    device, _, hardware = run["device"].partition(": ")
    software = [f"PyTorch {run['torch']}", run["backend"]]
    software += [f"{title} {run[peer]}" for peer, title in PEER_TITLES.items() if peer in run]
    method = "Python" if run["eager"] == device else f"Python, beside eager on {run['eager']}"
    method += f", on 1/{run['shrink']} of each job" if run["shrink"] != 1 else ""
    method += f", within the limits of {run['limits']}" if "limits" in run else ""
    facts = (hardware, ", ".join(software), str(run["copy_gb_per_s"]), method)
    rows = {
        row.workload: Times({figure: float(f"{us:.4g}") for figure, us in row.times.items()})
        for row in results
    }
    return Run(dict(zip(FACTS, facts, strict=True)), rows)


def load(path: Path) -> dict[str, Run]:
    runs: dict[str, Run] = {}
    with path.open(newline="") as file:
        (_, *columns), *lines = csv.reader(file)
    for label, *cells in lines:
        for column, cell in zip(columns, cells, strict=True):
            name, _, figure = column.rpartition(": ")
            run = runs.setdefault(name, Run())
            if cell and label in FACTS:
                run.facts[label] = cell
            elif cell:
                run.rows.setdefault(label, Times())[figure] = float(cell)
    return runs


def save(path: Path, runs: dict[str, Run]) -> None:
    lines = {label: {"Workload": label} for label in FACTS}
    header = ["Workload"]
    for name, run in runs.items():
        header += [f"{name}: {figure}" for figure in run.figures]
        for label, fact in run.facts.items():
            lines[label][f"{name}: {run.figures[0]}"] = fact
        for workload, times in run.rows.items():
            cells = {f"{name}: {figure}": f"{value:.10g}" for figure, value in times.items()}
            lines.setdefault(workload, {"Workload": workload}).update(cells)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, header, lineterminator="\n")
        writer.writeheader()
        writer.writerows(lines.values())
