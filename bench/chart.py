"""Draws how near each family comes to memory speed, from the JSON of `python -m strew bench`."""

import argparse
import json
import statistics
from collections.abc import Callable
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from strew._bench.measure import Result
from strew._bench.run import FLOORLESS, by_family

PEER_NAMES = {"compile": "torch.compile", "jax": "JAX", "cupy": "CuPy"}
FAMILY_NAMES = {"ordered": "deterministic\nscatter"}

Bars = dict[str, tuple[str, Callable[[Result], float]]]


def bars_for(results: list[Result]) -> Bars:
    """Each bar's label, with its colour and its time on a workload."""
    bars: Bars = {"eager PyTorch": ("#c4c9d0", lambda result: result.eager_us)}
    peers = [name for peer, name in PEER_NAMES.items() if any(peer in r.peer_us for r in results)]
    if peers:
        bars[f"best of eager, {', '.join(peers)}"] = ("#7d8590", lambda result: result.best_peer_us)
    return {**bars, "strew": ("#0969da", lambda result: result.strew_us)}


def draw(results: list[Result], title: str) -> Figure:
    families, bars = by_family(results), bars_for(results)
    figure = Figure(figsize=(8.5, 3.2), layout="constrained")
    axes = figure.subplots()
    width = 1 / (len(bars) + 0.7)
    for place, (label, (colour, time)) in enumerate(bars.items()):
        shares = [
            statistics.geometric_mean(100 * result.floor_us / time(result) for result in members)
            for members in families.values()
        ]
        centres = [n + (place - (len(bars) - 1) / 2) * width for n in range(len(families))]
        axes.bar_label(axes.bar(centres, shares, width, color=colour, label=label), fmt="%.0f")
    axes.set_xticks(range(len(families)), [FAMILY_NAMES.get(name, name) for name in families])
    axes.yaxis.set_major_formatter(PercentFormatter(decimals=0))
    axes.set_ylim(0, max(105, axes.get_ylim()[1]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, loc="left", fontsize="medium")
    figure.legend(loc="outside lower center", ncols=len(bars), frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="what --json wrote")
    parser.add_argument("svg", type=Path, help="the chart to write")
    arguments = parser.parse_args()
    run = json.loads(arguments.json.read_text())
    results = [Result(**row) for row in run["results"]]
    results = [result for result in results if result.family not in FLOORLESS]
    if not results or not all(result.correct for result in results):
        parser.error("the run needs workloads that have a floor, and no wrong result")
    hardware = run["device"].partition(": ")[2].partition(",")[0]
    title = f"Share of memory speed on {hardware}, with PyTorch {run['torch']}"
    # Text stays text, and the same figures give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "strew", "text.parse_math": False}):
        draw(results, title).savefig(arguments.svg, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
