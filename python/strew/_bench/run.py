"""Runs the chosen workloads, printing each result as it comes."""

import dataclasses
import importlib.util
import json
import os
import statistics
import warnings
from pathlib import Path

import torch

from strew import _core
from strew._bench.measure import Result, is_cpu, measure, measure_copy_rate
from strew._bench.peers import PEERS
from strew._bench.workloads import WORKLOADS, build

FLOORLESS = ("latency", "update")
"""The families whose floor is almost nothing, and so says nothing."""


class UsageError(Exception):
    pass


def run(
    filters: list[str], device_name: str | None, json_path: Path | None, peers: list[str]
) -> bool:
    """Returns whether every result was right."""
    names = _choose_workloads(filters)
    device_name, hardware = _choose_device(device_name)
    versions = _peer_versions(peers)
    if json_path is not None:
        _check_writable(json_path)
    if on_vk := device_name.startswith("vk"):
        # The warning is about backward passes on CUDA, and no workload has one.
        warnings.filterwarnings("ignore", "PyTorch has one accelerator")
        importlib.import_module("strew.torch.vulkan")
    device = torch.device(device_name)
    # PyTorch has no kernels of its own for Vulkan, so eager runs on the best device that it has.
    eager_name, eager_hardware = _choose_device(None if on_vk else device_name)
    copy_rate = measure_copy_rate(device)
    setting = {
        "strew": _core.version,
        "torch": str(torch.__version__),
        **versions,
        "device": f"{device_name}: {hardware}",
        **({"eager": f"{eager_name}: {eager_hardware}"} if on_vk else {}),
        "backend": _core.backends()[device.type][1],
        "copy_gb_per_s": round(copy_rate / 1e9),
    }
    print(*(f"{key:<15}{value}" for key, value in setting.items()), sep="\n")
    columns = "".join(f"{name + ' us':>11}" for name in ["floor", "eager", *peers, "strew"])
    print(f"\n{'':<38}{columns}{'speedup':>9}", flush=True)

    results: list[Result] = []
    for number, name in enumerate(names, start=1):
        case = build(name, torch.device(eager_name), is_cpu(device))
        results.append(measure(name, case, copy_rate, peers, vk=device if on_vk else None))
        del case  # Or two workloads would hold memory at once.
        print(f"{number:>2}/{len(names):<4}{_row(results[-1], peers)}", flush=True)
    print("\nGeometric means", *_summary(results), sep="\n")

    if json_path is not None:
        rows = [dataclasses.asdict(result) for result in results]
        json_path.write_text(json.dumps({**setting, "results": rows}, indent=1) + "\n")
    return all(result.correct for result in results)


def by_family(results: list[Result]) -> dict[str, list[Result]]:
    families: dict[str, list[Result]] = {}
    for result in results:
        families.setdefault(result.family, []).append(result)
    return families


def _choose_workloads(filters: list[str]) -> list[str]:
    for word in filters:
        if not any(word in name for name in WORKLOADS):
            raise UsageError(f"no workload's name contains {word!r}: {', '.join(WORKLOADS)}")
    return [name for name in WORKLOADS if any(word in name for word in filters or [""])]


def _choose_device(wanted: str | None) -> tuple[str, str]:
    kinds = ("cuda", "vk") if torch.cuda.is_available() else ("vk",)
    usable = {name: what for name, what in _core.devices() if name.startswith(kinds)}
    usable["cpu"] = f"{torch.get_num_threads()} threads"
    name = wanted or ("cuda" if "cuda:0" in usable else "cpu")
    name = f"{name}:0" if name in kinds else name
    if name not in usable:
        raise UsageError(f"{wanted!r} is not one of the usable devices: {', '.join(usable)}")
    return name, usable[name]


def _peer_versions(peers: list[str]) -> dict[str, str]:
    packages = []
    for peer in peers:
        if peer not in PEERS:
            raise UsageError(f"{peer!r} is not one of the peers: {', '.join(PEERS)}")
        packages.append(PEERS[peer][0])
        if importlib.util.find_spec(packages[-1]) is None:
            raise UsageError(f"the peer {peer} is not installed")
    return {name: str(importlib.import_module(name).__version__) for name in packages}


def _check_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"cannot write to {path}")


def _row(result: Result, peers: list[str]) -> str:
    notes = [f"declined: {reason}" for reason in result.declined]
    notes += [] if result.correct else ["WRONG RESULT"]
    times = [result.floor_us, result.eager_us, *map(result.peer_us.get, peers), result.strew_us]
    columns = "".join(f"{'-':>11}" if us is None else f"{us:>11.1f}" for us in times)
    return f"{result.workload:<31}{columns}{result.speedup:>8.2f}x  {', '.join(notes)}".rstrip()


def _summary(results: list[Result]) -> list[str]:
    lines = []
    for family, members in {**by_family(results), "all": results}.items():
        speedup = statistics.geometric_mean(result.speedup for result in members)
        lines.append(f"  {family:<10}{speedup:>6.2f}x eager")
        if any(result.peer_us for result in results):
            best = statistics.geometric_mean(result.speedup_over_best for result in members)
            lines[-1] += f"{best:>8.2f}x the best peer"
        if family not in (*FLOORLESS, "all"):
            floors = statistics.geometric_mean(result.over_floor for result in members)
            lines[-1] += f"{floors:>8.2f}x the floor"
    return lines
