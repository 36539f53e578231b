"""Draws the tables of docs/performance.md and README.md, and the charts, from the data in docs/."""

import argparse
import contextlib
import io
import json
import math
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean

import chart
from runs import FACTS, Run, load, read_json, save
from steps import print_models, print_steps, read_steps

from strew._bench.results import (
    ARITHMETIC_FAMILIES,
    MAIN_FAMILIES,
    PRODUCT_FAMILIES,
    VK_FAMILIES,
    Ratio,
    Table,
    Times,
    by_precision,
    family_of,
    mean,
    ratios,
)

ROOT = Path(__file__).parents[1]
DATA, CHART = ROOT / "docs/performance.csv", ROOT / "docs/speed.svg"
STEPS, MODELS = ROOT / "docs/steps.json", ROOT / "docs/models.json"
"""What `bench/device.py --json` and `bench/models.py --json` wrote."""
PAGES = (ROOT / "README.md", ROOT / "docs/performance.md")
BLOCK = re.compile(r"(<!-- bench/publish.py: (\w+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
NOISE = 1.03

Runs = dict[str, Run]
Groups = dict[str, tuple[str, ...]]
MAIN: Groups = {family: (family,) for family in MAIN_FAMILIES}
OTHERS: Groups = {family: (family,) for family in ("latency", "update", "awkward", "call")}
SPELLINGS: Groups = {
    family: (family,) for family in ("index", "put", "embedding", "join", "loss", "count")
}
SMALL: Groups = {"small": ("small",)}
ARITHMETIC: Groups = {family: (family,) for family in ARITHMETIC_FAMILIES}
PRODUCTS: Groups = {
    name: (name,) for family in PRODUCT_FAMILIES for name in (f"{family} f32", f"{family} 16-bit")
}


def headline(runs: Runs) -> Run:
    return max(runs.values(), key=lambda run: len(run.peers))


def having(groups: Groups, runs: Runs) -> Runs:
    return {name: run for name, run in runs.items() if groups.keys() & map(family_of, run.rows)}


def means(title: str, lines: Mapping[str, tuple[Ratio, Run]], groups: Groups, unit: str) -> None:
    """A row for each line, and a column for each group that some line has figures for."""
    columns = {
        name: [mean(ratio, run.rows, families) for ratio, run in lines.values()]
        for name, families in groups.items()
    }
    columns = {name: cells for name, cells in columns.items() if not all(map(math.isnan, cells))}
    table = Table(title, max(map(len, lines), default=0), dict.fromkeys(columns, unit))
    for row in zip(lines, *columns.values(), strict=True):
        table.add(*row)


def print_runs(runs: Runs) -> None:
    table = Table("Run", max(map(len, runs)), dict.fromkeys(FACTS, "{}"))
    for name, run in runs.items():
        table.add(name, *(run.facts.get(fact, math.nan) for fact in FACTS))


def speedups(runs: Runs, groups: Groups) -> None:
    lines: dict[str, tuple[Ratio, Run]] = {}
    for name, run in runs.items():
        lines[name] = (Times.speedup, run)
        lines |= (
            {f"{name}, over the best peer": (Times.speedup_over_best, run)} if run.peers else {}
        )
    means("Speedup", lines, groups, "{:.2f}x")


def floors(runs: Runs, groups: Groups) -> None:
    table = Table("Time over floor", max(map(len, runs)), dict.fromkeys(groups, "{}"))
    for name, run in runs.items():
        each = [ratios(Times.over_floor, run.rows, families) for families in groups.values()]
        cells = (f"{geometric_mean(one):.2f} ({max(one):.1f})" if one else math.nan for one in each)
        table.add(name, *cells)


def print_speedups(runs: Runs) -> None:
    together = {"main": MAIN_FAMILIES, "all nine": (*MAIN_FAMILIES, "latency", "update")}
    speedups(having(MAIN, runs), {**MAIN, **OTHERS, **together})


def print_floors(runs: Runs) -> None:
    floors(having(MAIN, runs), MAIN)


def print_spellings(runs: Runs) -> None:
    runs = having(SPELLINGS, runs)
    speedups(runs, SPELLINGS | SMALL)
    floors(runs, SPELLINGS)


def print_arithmetic(runs: Runs) -> None:
    if runs := having(ARITHMETIC, runs):
        speedups(runs, ARITHMETIC)
        floors(runs, {name: group for name, group in ARITHMETIC.items() if name != "launch"})


def print_products(runs: Runs) -> None:
    split = {name: Run(rows=by_precision(run.rows)) for name, run in runs.items()}
    lines = {name: (Times.speedup, run) for name, run in having(PRODUCTS, split).items()}
    means("Share of eager's speed", lines, PRODUCTS, "{:.0%}")


def print_programs(_runs: Runs) -> None:
    if not print_steps(read_steps(STEPS)):
        raise ValueError(f"in {STEPS.name}, a program failed or its losses differ")


def print_ways(_runs: Runs) -> None:
    if not print_models(read_steps(MODELS)):
        raise ValueError(f"in {MODELS.name}, a model failed or its results differ")


def print_vulkan(runs: Runs) -> None:
    """Each run named "Vulkan" goes with the one whose name has "CUDA" in its place."""
    lines: dict[str, tuple[Ratio, Run]] = {}
    for name, run in having(MAIN, runs).items():
        if "Vulkan" in name and (cuda := runs.get(name.replace("Vulkan", "CUDA"))):
            both = [job for job in run.rows if job in cuda.rows]
            rows = {job: Times(run.rows[job], baseline=cuda.rows[job]["strew"]) for job in both}
            lines[name] = (Times.over_baseline, Run(rows=rows))
    means("Time over CUDA's", lines, MAIN | OTHERS | SPELLINGS | SMALL, "{:.2f}")


def print_losses(runs: Runs) -> None:
    """Without the products, which are given as a share of eager's speed."""
    table = Table("Run", max(map(len, runs)), {"Workloads, with strew's speedup": "{}"})
    for name, run in runs.items():
        jobs = [job for job in run.rows if family_of(job) not in PRODUCT_FAMILIES]
        if not jobs:
            continue
        ranked = sorted((run.rows[job].speedup_over_best(), job) for job in jobs)
        losses = [f"`{job}` {speedup:.2f}x" for speedup, job in ranked if speedup < 1 / NOISE]
        table.add(name, ", ".join(losses) or "none")


def print_headline(runs: Runs) -> None:
    run = headline(runs)
    lines = {label: (ratio, run) for label, ratio in run.rivals.items()}
    groups = {chart.title_of(family): MAIN[family] for family in MAIN}
    means(f"Speedup on {run.brief('Hardware')} over", lines, groups, "{:.1f}x")


def drawn_files(runs: Runs) -> dict[Path, str]:
    """A block that a page marks NAME gets what `print_NAME` prints."""

    def redraw(block: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            globals()[f"print_{block[2]}"](runs)
        return f"{block[1]}{printed.getvalue()}\n"

    pages = {page: BLOCK.sub(redraw, page.read_text()) for page in PAGES}
    hardware = re.split("[:,] ", json.loads(MODELS.read_text())["device"])[1]
    models = chart.draw_models(read_steps(MODELS), hardware)
    return {**pages, CHART: chart.draw_families(headline(runs)), MODELS.with_suffix(".svg"): models}


def recorded(path: Path, runs: Runs) -> Run:
    """Means are comparable only over the same workloads, so a run must have whole families.

    It must have the main ones too, unless it has only those that run on "vk" alone.
    """
    run = read_json(path)
    families = set(map(family_of, run.rows))
    if not families or families - set(VK_FAMILIES):
        families |= MAIN.keys()
    wanted = {name for other in runs.values() for name in other.rows if family_of(name) in families}
    if missing := sorted(wanted - run.rows.keys()):
        raise ValueError(f"{path} lacks {', '.join(missing)}")
    return run


def main() -> None:
    runs, parser = load(DATA), argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--drop", action="append", choices=list(runs), help="first remove this run")
    add("--record", nargs=2, action="append", metavar=("RUN", "JSON"), help="add or replace a run")
    add("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    arguments = parser.parse_args()
    runs = {name: run for name, run in runs.items() if name not in (arguments.drop or ())}
    try:
        runs |= {name: recorded(Path(path), runs) for name, path in arguments.record or ()}
        files = drawn_files(runs)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if not arguments.check:
        save(DATA, runs)
        for path, text in files.items():
            path.write_text(text)
    elif stale := [path.name for path, text in files.items() if path.read_text() != text]:
        sys.exit(f"{DATA.name} disagrees with {', '.join(stale)}; run bench/publish.py")


if __name__ == "__main__":
    main()
