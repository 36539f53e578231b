"""What bench/device.py and bench/models.py measure, and the tables of it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from strew._bench.results import Table

HELD_OUT = ("convnext", "vit_bf16", "unet", "whisper", "llama_generate")
"""The programs that the kernels were not first tuned on. They have a mean of their own."""
_FAULTS = ("FAILED", "DIFFER")


@dataclass
class Measured:
    ms: float
    peak_mib: float | None
    losses: list[float]
    """Of the first steps."""
    tolerance: float
    """How far another side's losses may be from them, relative to their size."""

    def agrees_with(self, other: "Measured") -> bool:
        pairs = zip(self.losses, other.losses, strict=True)
        return all(abs(x - y) <= self.tolerance * abs(x) < math.inf for x, y in pairs)


Steps = dict[str, dict[str, Measured | None]]
"""By program and then by side, which is a device or a way to run. None is a failure."""


def write_steps(path: Path, setting: dict[str, object], steps: Steps) -> None:
    """Called after each measurement, so that an interrupted run leaves its rows."""
    path.write_text(json.dumps({**setting, "steps": steps}, indent=1, default=vars) + "\n")


def read_steps(path: Path) -> Steps:
    try:
        programs = json.loads(path.read_text())["steps"].items()
        return {
            name: {device: fields and Measured(**fields) for device, fields in sides.items()}
            for name, sides in programs
        }
    except (LookupError, TypeError) as error:
        raise ValueError(f"{path} is not from bench/device.py or models.py: {error!r}") from None


def print_steps(steps: Steps) -> bool:
    """A ratio is the last device's over the first's. Returns whether all ran and agreed."""
    devices = sorted({device for sides in steps.values() for device in sides})
    columns = {f"{device} ms": "{:.2f}" for device in devices} | {"time ratio": "{:.2f}"}
    columns |= {f"{device} MiB": "{:.0f}" for device in devices} | {"memory ratio": "{:.2f}"}
    table = Table("A step", 24, columns | {"losses": "{}"})
    means: dict[str, list[float]] = {}
    verdicts = []
    for name, sides in steps.items():
        row = [sides.get(device) for device in devices]
        ms = [side.ms if side else math.nan for side in row]
        mib = [(side and side.peak_mib) or math.nan for side in row]
        verdicts.append(_verdict(sides))
        table.add(name, *ms, _ratio(ms), *mib, _ratio(mib), verdicts[-1])
        means.setdefault("held out" if name in HELD_OUT else "tuned on", []).append(_ratio(ms))
    blanks = [math.nan] * len(devices)
    for group, ratios in means.items():
        mean = math.nan if any(map(math.isnan, ratios)) else geometric_mean(ratios)
        table.add(f"geometric mean, {group}", *blanks, mean, *blanks, math.nan, "")
    return not any(verdict.startswith(_FAULTS) for verdict in verdicts)


def speedup_of(way: str, sides: dict[str, Measured | None]) -> float:
    stock, other = sides.get("stock"), sides.get(way)
    return stock.ms / other.ms if stock and other else math.nan


def print_models(steps: Steps) -> bool:
    """Returns whether all ran, and strew's results agreed with those without it."""
    ways = {
        "strew": "strew",
        "fused": "with fuse",
        "compiled": "compiled",
        "both": "compiled, strew",
    }
    columns = {"stock ms": "{:.2f}"} | dict.fromkeys(ways.values(), "{:.2f}x")
    columns |= {"stock MiB": "{:.0f}", "fused MiB": "{:.0f}", "results": "{}"}
    table, right = Table("Speedup of a step", 18, columns), True
    for name, sides in steps.items():
        groups = ("stock", "strew", "fused"), ("compiled", "both")
        verdicts = [_verdict({way: sides[way] for way in each if way in sides}) for each in groups]
        faults = [verdict for verdict in verdicts if verdict.startswith(_FAULTS)]
        stock, fused = sides["stock"], sides.get("fused")
        mib = [(side and side.peak_mib) or math.nan for side in (stock, fused)]
        speedups = [speedup_of(way, sides) for way in ways]
        table.add(name, stock.ms if stock else math.nan, *speedups, *mib, (faults or verdicts)[0])
        right &= not faults
    return right


def _ratio(figures: list[float]) -> float:
    return figures[-1] / figures[0] if len(figures) > 1 else math.nan


def _verdict(sides: dict[str, Measured | None]) -> str:
    if failed := [device for device, side in sides.items() if side is None]:
        return f"FAILED on {' and '.join(failed)}"
    ran = list(filter(None, sides.values()))
    losses = " and ".join(", ".join(f"{loss:.5g}" for loss in side.losses) for side in ran)
    if not all(ran[0].agrees_with(side) for side in ran):
        return f"DIFFER: {losses}"
    return "agree" if len(ran) > 1 else losses
