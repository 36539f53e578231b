"""Times strew's array functions beside NumPy, and beside CuPy if it is installed."""

import importlib
import importlib.util
from types import ModuleType
from typing import Any

import numpy as np
import torch

import strew
from strew._bench.devices import announce, choose_device
from strew._bench.inputs import ids, values
from strew._bench.results import Table
from strew._bench.timing import Runner, median_times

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


def without_waiting(cases: dict[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
    """On a GPU these wait to raise a bad index, unless told not to. CuPy never checks one."""
    return {
        f"{name}, no wait": (ours.removesuffix(")") + ", wait=False)", theirs)
        for name, (ours, theirs) in cases.items()
        if name.startswith(("gather", "index_", "scatter"))
    }


def operands(xp: ModuleType, side: int) -> dict[str, Any]:
    x = values((side, side)).numpy()
    index = ids(side * side, side).view(side, side).numpy()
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


def warm_runner(statement: str, names: dict[str, Any]) -> Runner:
    exec(f"def call(): {statement}", names)
    names["call"]()
    return Runner(names["call"])


def compare(xp: ModuleType, device: torch.device) -> None:
    announce(device, xp)
    for side, cases in ((4, TINY), (2048, LARGE)):
        names = operands(xp, side)
        columns = {"strew us": "{:.2f}", f"{xp.__name__} us": "{:.2f}", "extra us": "{:+.2f}"}
        table = Table(f"{side} x {side} float32", 22, columns | {"speedup": "{:.1f}x"})
        for name, statements in (cases if xp is np else cases | without_waiting(cases)).items():
            runners = [warm_runner(statement, names) for statement in statements]
            ours, theirs = median_times(runners, device)
            table.add(name, ours, theirs, ours - theirs, theirs / ours, note=statements[1])


def main() -> None:
    torch.manual_seed(0)
    compare(np, choose_device("cpu"))
    if importlib.util.find_spec("cupy") and (device := choose_device()).type == "cuda":
        print()
        compare(importlib.import_module("cupy"), device)


if __name__ == "__main__":
    main()
