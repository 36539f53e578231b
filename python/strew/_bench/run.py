"""Runs the chosen workloads, printing each result as it comes."""

import argparse
import dataclasses
import importlib.util
import json
import math
import os
from functools import partial
from pathlib import Path
from types import ModuleType

from strew import _core
from strew._bench import UsageError
from strew._bench.devices import announce, choose_device, disable_tf32, is_cpu
from strew._bench.measure import measure, measure_copy_rate
from strew._bench.peers import PEERS
from strew._bench.results import (
    MAIN_FAMILIES,
    PRODUCT_FAMILIES,
    VK_FAMILIES,
    Ratio,
    Result,
    Table,
    Times,
    by_precision,
    family_of,
    mean,
)
from strew._bench.workloads import CPU_SHRINK, WORKLOADS, build

# These move so few bytes, or compute so much on each, that their floor says nothing.
FLOORLESS = ("latency", "update", "small", "call", "launch", *PRODUCT_FAMILIES)


def run(arguments: argparse.Namespace) -> bool:
    """Returns whether every workload ran, and no result was wrong."""
    on_vk = (arguments.device or "").startswith("vk")
    names = _choose_workloads(arguments.filters, on_vk)
    peers = list(dict.fromkeys(arguments.peer or []))
    libraries = [_library_of(peer) for peer in peers]
    baseline = _read_baseline(arguments.baseline) if arguments.baseline else {}
    if arguments.shrink is not None and arguments.shrink <= 0:
        raise UsageError(f"--shrink is {arguments.shrink}; it must be positive")
    if arguments.json is not None:
        _check_writable(arguments.json)
    if arguments.plain and not on_vk:
        raise UsageError("--plain limits a Vulkan device; add --device vk")
    if arguments.plain:
        _core.limit_vulkan()
    device = choose_device(arguments.device)
    disable_tf32()
    # PyTorch has no kernels of its own for Vulkan, so eager runs on the best device that it has.
    vk, eager = (device, choose_device()) if device.type == "vk" else (None, device)
    shrink = arguments.shrink or (CPU_SHRINK if is_cpu(device) else 1)
    rate = measure_copy_rate(device)
    limits = {"limits": "Apple's GPUs"} if arguments.plain else {}
    setting = announce(
        device,
        *libraries,
        **limits,
        eager=str(eager),
        shrink=int(shrink) if shrink % 1 == 0 else float(shrink),
        copy_gb_per_s=round(rate / 1e9),
    )

    timed = ["floor", *([] if arguments.only_strew else ["eager"]), *peers, "strew"]
    compared: dict[str, Ratio] = {} if arguments.only_strew else {"speedup": Times.speedup}
    compared |= {"over best peer": Times.speedup_over_best} if peers else {}
    compared |= {"time over baseline": Times.over_baseline} if baseline else {}
    columns = {f"{name} us": "{:.1f}" for name in timed} | dict.fromkeys(compared, "{:.2f}x")
    table = Table("Workload", 39, columns)
    results: list[Result] = []
    rows: dict[str, Times] = {}
    measure_here = partial(measure, peers=peers, vk=vk, only_strew=arguments.only_strew)
    for number, name in enumerate(names, start=1):
        label = f"{number}/{len(names)} {name}"
        try:
            result = measure_here(name, build(name, eager, shrink), rate)
        except Exception as error:  # Such as too little memory. The other workloads still count.
            table.add(label, *[math.nan] * len(columns), note=f"FAILED: {error!r}")
            continue
        results.append(result)
        times = rows[name] = Times(result.times, baseline=baseline.get(name, math.nan))
        cells = [*(times[key] for key in timed), *(ratio(times) for ratio in compared.values())]
        table.add(label, *cells, note=result.faults)
        if arguments.json:  # After each workload, so that an interrupted run leaves its rows.
            text = json.dumps({**setting, "results": results}, indent=1, default=dataclasses.asdict)
            arguments.json.write_text(text + "\n")
    _summarise(by_precision(rows), compared)
    return len(results) == len(names) and all(result.correct is not False for result in results)


def _summarise(rows: dict[str, Times], compared: dict[str, Ratio]) -> None:
    table = Table("Geometric mean", 0, dict.fromkeys([*compared, "time over floor"], "{:.3f}x"))
    groups: dict[str, tuple[str, ...]] = {family: (family,) for family in map(family_of, rows)}
    if groups.keys() >= set(MAIN_FAMILIES):
        groups["main families"] = MAIN_FAMILIES
    for label, families in groups.items():
        floors = (
            math.nan if label.split()[0] in FLOORLESS else mean(Times.over_floor, rows, families)
        )
        table.add(label, *(mean(ratio, rows, families) for ratio in compared.values()), floors)


def _choose_workloads(filters: list[str], on_vk: bool) -> list[str]:
    names = [name for name in WORKLOADS if on_vk or family_of(name) not in VK_FAMILIES]
    for word in filters:
        if not any(word in name for name in WORKLOADS):
            raise UsageError(f"no workload's name contains {word!r}: {', '.join(names)}")
        if not any(word in name for name in names):
            raise UsageError(f"{word!r} names operators that only vk has; add --device vk")
    return [name for name in names if any(word in name for word in filters or [""])]


def _library_of(peer: str) -> ModuleType:
    if peer not in PEERS:
        raise UsageError(f"{peer!r} is not one of the peers: {', '.join(PEERS)}")
    if importlib.util.find_spec(PEERS[peer][0]) is None:
        raise UsageError(f"the peer {peer} is not installed")
    return importlib.import_module(PEERS[peer][0])


def _read_baseline(path: Path) -> dict[str, float]:
    try:
        return {row["workload"]: row["strew_us"] for row in json.loads(path.read_text())["results"]}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UsageError(f"cannot read a run from {path}: {error!r}") from None


def _check_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"cannot write to {path}")
