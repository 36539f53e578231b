"""Times strew's array functions beside NumPy, and beside CuPy if it is installed."""

import importlib
import importlib.util
import platform
import re
import statistics
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import strew
from strew import _core

BATCHES = 9
BATCH_SECONDS = 0.02

# Each case is strew's statement and the peer's. `xp` is the peer.
TINY = {
    "copy": ("strew.copy(out, x)", "xp.copyto(out, x)"),
    "contiguous": ("strew.contiguous(x.T)", "xp.ascontiguousarray(x.T)"),
    "fill": ("strew.fill(out, 1.0)", "out.fill(1.0)"),
    "gather": ("strew.gather(x, 1, index)", "xp.take_along_axis(x, index, 1)"),
    "index_select": ("strew.index_select(x, 0, rows)", "x.take(rows, 0)"),
    "scatter": ("strew.scatter(bins, 0, keys, weights)", "bins[keys] = weights"),
    "scatter, sum": (
        "strew.scatter(bins, 0, keys, weights, reduce='sum')",
        "xp.add.at(bins, keys, weights)",
    ),
    "index_add": ("strew.index_add(out, 0, rows, x)", "xp.add.at(out, rows, x)"),
    # The peers have no softmax, so a single elementwise call stands for the bare one.
    "softmax": ("strew.softmax(x)", "xp.exp(x)"),
    "log_softmax": ("strew.log_softmax(x)", "xp.exp(x)"),
    "softmax_backward": ("strew.softmax_backward(x, x)", "xp.multiply(x, x)"),
    "log_softmax_backward": ("strew.log_softmax_backward(x, x)", "xp.multiply(x, x)"),
    "bincount": ("strew.bincount(keys)", "xp.bincount(keys)"),
}
LARGE = {
    **{name: case for name, case in TINY.items() if "softmax" not in name},
    "softmax": (
        "strew.softmax(x)",
        "y = xp.exp(x - x.max(1, keepdims=True)); y /= y.sum(1, keepdims=True)",
    ),
}


def operands(xp: ModuleType, side: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    x = random.standard_normal((side, side), np.float32)
    index = random.integers(side, size=(side, side))
    arrays = {
        "x": x,
        "out": np.zeros_like(x),
        "index": index,
        "rows": index[0],
        "keys": index.ravel(),
        "weights": x.ravel(),
        "bins": np.zeros(side, np.float32),
    }
    return {"strew": strew, "xp": xp} | {name: xp.asarray(a) for name, a in arrays.items()}


def median_times(
    statements: tuple[str, str], names: dict[str, Any], wait: Callable[[], object]
) -> list[float]:
    """Microseconds a call, in warm batches that take turns."""

    def clock() -> float:
        wait()
        return time.perf_counter()

    timers = [timeit.Timer(statement, timer=clock, globals=names) for statement in statements]
    counts = [1 + int(BATCH_SECONDS / min(timer.repeat(3, 1))) for timer in timers]
    batches = [
        [timer.timeit(count) / count for timer, count in zip(timers, counts, strict=True)]
        for _ in range(BATCHES)
    ]
    return [statistics.median(times) * 1e6 for times in zip(*batches, strict=True)]


def compare(xp: ModuleType, device: str, wait: Callable[[], object]) -> None:
    print(f"\n{xp.__name__} {xp.__version__} on {device}, {dict(_core.devices())[device]}")
    print(f"strew's backend: {_core.backends()[device.partition(':')[0]][1]}")
    for side, cases in ((4, TINY), (2048, LARGE)):
        names = operands(xp, side)
        title = f"{side} x {side} float32, µs"
        print(
            f"\n{title:<26}{'strew':>10}{xp.__name__:>10}{'extra' if side == 4 else 'speedup':>9}"
        )
        for name, statements in cases.items():
            ours, theirs = median_times(statements, names, wait)
            verdict = f"{ours - theirs:+.2f}" if side == 4 else f"{theirs / ours:.1f}x"
            print(f"{name:<26}{ours:>10.2f}{theirs:>10.2f}{verdict:>9}  {statements[1]}")


def processor() -> str:
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return model[1] if model else platform.machine()


def main() -> None:
    print(f"strew {strew.__version__}, Python {platform.python_version()}, {processor()}")
    compare(np, "cpu", lambda: None)
    if importlib.util.find_spec("cupy") and "cuda:0" in strew.devices():
        cupy = importlib.import_module("cupy")
        compare(cupy, "cuda:0", cupy.cuda.runtime.deviceSynchronize)


if __name__ == "__main__":
    main()
