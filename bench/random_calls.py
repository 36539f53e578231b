"""Looks for calls on which strew is slower than its peer, among seeded random ones of any layout.

The slowest are printed as source, to paste into a profile.
"""

import argparse
import importlib
import math
import re
import statistics
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from draws import ARRAYS, KERNELS, NUMPY, OR, SPELLINGS, Draw, values
from torch import Tensor

import strew.numpy
import strew.torch
from strew._bench.devices import announce, choose_device
from strew._bench.results import Table
from strew._bench.timing import Runner, median_times


def softmax(x: np.ndarray, axis: int) -> np.ndarray:
    y: np.ndarray = np.exp(x - x.max(axis, keepdims=True))
    y /= y.sum(axis, keepdims=True)
    return y


@dataclass
class Timed:
    source: str
    elements: int
    peer_us: float
    strew_us: float

    def speedup(self) -> float:
        return self.peer_us / self.strew_us

    def is_slow(self) -> bool:
        if "snp." in self.source:  # It is Python, and may cost a call more.
            return self.strew_us > 1.1 * self.peer_us + 2
        return self.strew_us > max(1.25 * self.peer_us, self.peer_us + 0.5)


def moved(x: Tensor, device: torch.device) -> Tensor:
    """A copy with the same strides."""
    stored = x.new_empty(0).set_(x.untyped_storage()).to(device)
    return stored.as_strided(x.shape, x.stride(), x.storage_offset())


def runners_for(source: str, device: torch.device) -> list[Runner]:
    """The peer's call and strew's. The peer of "vk" is strew on CUDA."""
    on_arrays = OR in source
    if on_arrays:  # NumPy has no bfloat16.
        source = source.replace("bfloat16", "float16")
    set_up, call = source.rsplit("; ", 1)
    names: dict[str, Any] = {"torch": torch, "aten": torch.ops.aten, "values": values}
    home = torch.device("cuda") if device.type == "vk" else device
    with home:
        exec(set_up, names)
    tensors = {name: x for name, x in names.items() if isinstance(x, Tensor)}

    def bound(call: str, **more: object) -> Callable[[], object]:
        scope = names | more
        exec(f"def call(): {call}", scope)
        return cast(Callable[[], object], scope["call"])

    if on_arrays:
        xp = importlib.import_module("numpy" if device.type == "cpu" else "cupy")
        names |= {name: xp.from_dlpack(x) for name, x in tensors.items()}
        names |= {"np": xp, "strew": strew, "softmax": softmax, "s_": np.s_}
        if "snp." in call:
            special = importlib.import_module(
                "scipy.special" if xp is np else "cupyx.scipy.special"
            )
            names |= {"snp": strew.numpy, "special": special}
        if device.type == "cuda":  # CuPy does not wait to learn of a bad index either.
            call = re.sub(r"(strew\.\w+\(x, \d+, i.*)\)$", r"\1, wait=False)", call)
        return [Runner(bound(each)) for each in call.split(OR)]
    ours = Runner(bound(call), context=strew.torch.enabled, device=home)
    if device.type != "vk":
        return [Runner(bound(call)), ours]
    return [ours, Runner(bound(call, **{name: moved(x, device) for name, x in tensors.items()}))]


def time_call(source: str, elements: int, device: torch.device) -> Timed | None:
    """A call that seems slow is timed again, for longer. None if the peer lacks it."""
    runners = runners_for(source, device)
    try:
        runners[0].seconds_a_call(1, device)
    except (NotImplementedError, TypeError):  # CuPy's `at` has few dtypes, and no product.
        return None
    runners[1].seconds_a_call(1, device)
    for seconds in (3e-4, 2e-3):
        timed = Timed(source, elements, *median_times(runners, device, seconds))
        if not timed.is_slow():
            break
    return timed


def print_by_function(calls: list[Timed]) -> None:
    groups: dict[str, list[Timed]] = {}
    for call in calls:
        function = call.source.rpartition("snp.")[2].partition("(")[0]
        groups.setdefault(re.sub(r"^\w+\.at$", "ufunc.at", function), []).append(call)
    columns = {"calls": "{}", "up to 10^5": "{:.2f}x", "above": "{:.2f}x", "slow calls": "{}"}
    table = Table("Speedup", 17, columns)
    for name, group in [*sorted(groups.items()), ("all", calls)]:
        sizes = (
            [c.speedup() for c in group if (c.elements > 1e5) == large] for large in (False, True)
        )
        means = [statistics.geometric_mean(speedups or [math.nan]) for speedups in sizes]
        table.add(name, len(group), *means, sum(call.is_slow() for call in group))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda", "vk"])
    drawn = parser.add_mutually_exclusive_group()
    drawn.add_argument("--indexing", action="store_true", help="draw x[i], cat and their kin")
    drawn.add_argument(
        "--arrays", action="store_true", help="draw array functions, beside NumPy or CuPy"
    )
    drawn.add_argument("--numpy", action="store_true", help="draw strew.numpy, up to 10^7 elements")
    parser.add_argument("--calls", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the 10^2 to 10^6 elements")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="PyTorch's")
    arguments = parser.parse_args()
    if min(arguments.calls, arguments.scale, arguments.threads) < 1:
        parser.error("--calls, --scale and --threads must be at least 1")
    on_arrays = arguments.arrays or arguments.numpy
    if arguments.device == "vk" and (on_arrays or not torch.cuda.is_available()):
        parser.error('"vk" is timed on tensors, beside CUDA')
    warnings.simplefilter("ignore")
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(arguments.seed)
    device = choose_device(arguments.device or ("cpu" if on_arrays else None))
    announce(device)

    kinds = ARRAYS if arguments.arrays else SPELLINGS if arguments.indexing else KERNELS
    kinds, decades = (NUMPY, 5) if arguments.numpy else (kinds, 4)
    draws = (
        Draw(f"{arguments.seed} {n}", arguments.scale, decades) for n in range(arguments.calls)
    )
    timed = [time_call(d.choice(kinds)(d), math.prod(d.shape), device) for d in draws]
    calls = sorted(filter(None, timed), key=Timed.speedup)
    if None in timed:
        print(f"\nThe peer lacks {timed.count(None)} of the calls.")
    if arguments.numpy:
        print_by_function(calls)
    slow = [call for call in calls if call.is_slow()]
    table = Table("Speedup", 7, {"peer us": "{:.1f}", "strew us": "{:.1f}", "Slow call": "{}"})
    for call in slow[:20]:
        table.add(f"{call.speedup():.2f}x", call.peer_us, call.strew_us, call.source)
    mean = statistics.geometric_mean(map(Timed.speedup, calls))
    print(f"\n{len(slow) / len(calls):.1%} of the calls are slow. The mean speedup is {mean:.2f}x.")


if __name__ == "__main__":
    main()
