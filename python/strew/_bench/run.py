"""Runs the chosen workloads, printing each result as it comes."""

import dataclasses
import json
import os
import statistics
from pathlib import Path

import torch

from strew import _core
from strew._bench.measure import Result, measure, measure_copy_rate
from strew._bench.workloads import WORKLOADS, build


class UsageError(Exception):
    pass


def run(filters: list[str], device_name: str | None, json_path: Path | None) -> bool:
    """Returns whether every result was right."""
    names = _choose_workloads(filters)
    device_name, hardware = _choose_device(device_name)
    if json_path is not None:
        _check_writable(json_path)
    device = torch.device(device_name)
    copy_rate = measure_copy_rate(device)
    setting = {
        "strew": _core.version,
        "torch": str(torch.__version__),
        "device": f"{device_name}: {hardware}",
        "backend": _core.backends()[device.type][1],
        "copy_gb_per_s": round(copy_rate / 1e9),
    }
    print(*(f"{key:<15}{value}" for key, value in setting.items()), sep="\n")
    print(f"\n{'':<38}{'floor us':>10}{'eager us':>10}{'strew us':>10}{'speedup':>9}", flush=True)

    results: list[Result] = []
    for number, name in enumerate(names, start=1):
        results.append(measure(name, build(name, device), copy_rate))
        print(f"{number:>2}/{len(names):<4}{_row(results[-1])}", flush=True)
    print("\nGeometric means", *_summary(results), sep="\n")

    if json_path is not None:
        rows = [dataclasses.asdict(result) for result in results]
        json_path.write_text(json.dumps({**setting, "results": rows}, indent=1) + "\n")
    return all(result.correct for result in results)


def _choose_workloads(filters: list[str]) -> list[str]:
    for word in filters:
        if not any(word in name for name in WORKLOADS):
            raise UsageError(f"no workload's name contains {word!r}: {', '.join(WORKLOADS)}")
    return [name for name in WORKLOADS if any(word in name for word in filters or [""])]


def _choose_device(wanted: str | None) -> tuple[str, str]:
    usable = dict(_core.devices()) if torch.cuda.is_available() else {}
    usable["cpu"] = f"{torch.get_num_threads()} threads"
    name = wanted or ("cuda" if "cuda:0" in usable else "cpu")
    name = "cuda:0" if name == "cuda" else name
    if name not in usable:
        raise UsageError(f"{wanted!r} is not one of the usable devices: {', '.join(usable)}")
    return name, usable[name]


def _check_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"cannot write to {path}")


def _row(result: Result) -> str:
    notes = [f"declined: {reason}" for reason in result.declined]
    notes += [] if result.correct else ["WRONG RESULT"]
    return (
        f"{result.workload:<31}{result.floor_us:>10.1f}{result.eager_us:>10.1f}"
        f"{result.strew_us:>10.1f}{result.speedup:>8.2f}x  {', '.join(notes)}"
    ).rstrip()


def _summary(results: list[Result]) -> list[str]:
    families: dict[str, list[Result]] = {}
    for result in results:
        families.setdefault(result.workload.partition("/")[0], []).append(result)
    lines = []
    for family, members in {**families, "all": results}.items():
        speedup = statistics.geometric_mean(result.speedup for result in members)
        lines.append(f"  {family:<10}{speedup:>6.2f}x eager")
        if family not in ("latency", "all"):  # A floor of almost nothing says nothing.
            floors = statistics.geometric_mean(r.strew_us / r.floor_us for r in members)
            lines[-1] += f"{floors:>8.2f}x the floor"
    return lines
