"""Measured times, the ratios and means that follow from them, and the table that prints them.

A figure that is not known is NaN, and so is every ratio and mean of it.
"""

import math
import statistics
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

PEER_TITLES = {"compile": "torch.compile", "jax": "JAX", "cupy": "CuPy", "numpy": "NumPy"}
MAIN_FAMILIES = ("copy", "fill", "gather", "scatter", "ordered", "softmax", "bincount")
ARITHMETIC_FAMILIES = (
    "elementwise",
    "reduce",
    "norm",
    "pool",
    "sort",
    "random",
    "optimiser",
    "launch",
)
PRODUCT_FAMILIES = ("matmul", "conv", "attention")
VK_FAMILIES = ARITHMETIC_FAMILIES + PRODUCT_FAMILIES
"""strew has their operators only on "vk"."""


class Times(dict[str, float]):
    """One workload's microseconds, under "floor", "eager", "strew", "baseline" and peers' names."""

    def __missing__(self, key: str) -> float:
        return math.nan

    def speedup(self) -> float:
        return self["eager"] / self["strew"]

    def speedup_over_best(self) -> float:
        """Over the fastest of eager PyTorch and the peers."""
        peers = (self[peer] for peer in PEER_TITLES if peer in self)
        return min([self["eager"], *peers]) / self["strew"]

    def over_floor(self) -> float:
        return self["strew"] / self["floor"]

    def over_baseline(self) -> float:
        return self["strew"] / self["baseline"]


Ratio = Callable[[Times], float]


@dataclass
class Result:
    """One workload, as `--json` writes it. If only strew ran, eager's fields are None."""

    workload: str
    floor_us: float
    eager_us: float | None
    strew_us: float
    peer_us: dict[str, float]
    """Without the peers that lack the job, or that gave another result."""
    correct: bool | None
    declined: list[str]
    """Why PyTorch's own kernels did some of the work in strew's run."""

    @property
    def times(self) -> Times:
        eager = {} if self.eager_us is None else {"eager": self.eager_us}
        return Times(floor=self.floor_us, **eager, **self.peer_us, strew=self.strew_us)

    @property
    def faults(self) -> str:
        wrong = ["WRONG RESULT"] if self.correct is False else []
        return ", ".join([*wrong, *(f"declined: {reason}" for reason in self.declined)])


def family_of(workload: str) -> str:
    return workload.partition("/")[0]


def ratios(ratio: Ratio, rows: Mapping[str, Times], families: Collection[str]) -> list[float]:
    return [ratio(times) for name, times in rows.items() if family_of(name) in families]


def mean(ratio: Ratio, rows: Mapping[str, Times], families: Collection[str]) -> float:
    """The geometric mean over those families' workloads."""
    return statistics.geometric_mean(ratios(ratio, rows, families) or [math.nan])


def by_precision(rows: Mapping[str, Times]) -> dict[str, Times]:
    """The rows, with each of `PRODUCT_FAMILIES` split into two, as "conv f32" and "conv 16-bit"."""

    def renamed(name: str) -> str:
        precision = "f32" if name.endswith("_f32") else "16-bit"
        return name.replace("/", f" {precision}/") if family_of(name) in PRODUCT_FAMILIES else name

    return {renamed(name): times for name, times in rows.items()}


class Table:
    """A Markdown table that also lines up in a terminal. Each row prints as it is added."""

    def __init__(self, title: str, width: int, columns: Mapping[str, str]) -> None:
        """The first column has `title` and `width`. `columns` maps the others' titles to formats
        such as "{:.2f}x"; one of "{}" holds text, and is aligned left."""
        self._formats = ["{}", *columns.values()]
        self._widths = [max(width, len(title), 3), *(max(len(name), 8) for name in columns)]
        print()
        self._print([title, *columns])
        rules = zip(self._formats, self._widths, strict=True)
        self._print(["-" * (n - 1) + ("-" if form == "{}" else ":") for form, n in rules])

    def add(self, *values: float | str, note: str = "") -> None:
        pairs = zip(self._formats, values, strict=True)
        self._print(["-" if value != value else form.format(value) for form, value in pairs], note)

    def _print(self, cells: list[str], note: str = "") -> None:
        columns = zip(cells, self._formats, self._widths, strict=True)
        padded = (cell.ljust(n) if form == "{}" else cell.rjust(n) for cell, form, n in columns)
        print(f"| {' | '.join(padded)} | {note}".rstrip(), flush=True)
