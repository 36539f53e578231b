"""Looks for calls on which strew is slower than its peer, among seeded random ones of any layout.

The slowest are printed as source, to paste into a profile.
"""

import argparse
import importlib
import math
import random
import re
import statistics
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

import strew.torch
from strew._bench.devices import announce, choose_device
from strew._bench.results import Table
from strew._bench.timing import Runner, median_times

EXTENTS = [1, 2, 3, 3, 4, 5, 7, 8, 10, 12, 16, 21, 24, 32, 49, 64, 77, 100, 128, 196, 256, 300]
EXTENTS += [512, 768, 1000, 1024, 4096, 10_000, 32_000, 100_000, 1_000_000]
FLOATS = ["float32"] * 5 + ["float64", "bfloat16", "float16"]
DTYPES = [*FLOATS, "int64", "int64", "int32", "uint8", "bool"]
LAYOUTS = ["dense"] * 4 + ["permuted"] * 2 + ["cropped", "strided", "expanded"]


def values(shape: list[int], dtype: torch.dtype) -> Tensor:
    return (torch.randn(shape) if dtype.is_floating_point else torch.randint(2, shape)).to(dtype)


class Draw(random.Random):
    """The source of one call's tensors. `x` has `shape`, and an index moves slices along `dim`."""

    def __init__(self, seed: str, scale: int) -> None:
        super().__init__(seed)
        while True:
            wanted = scale * 10 ** self.uniform(2, 6)
            shapes = (self.choices(EXTENTS, k=self.randint(1, 4)) for _ in range(500))
            self.shape = next((s for s in shapes if 0.5 <= math.prod(s) / wanted <= 2), [])
            if not self.shape:
                continue
            self.dim = self.randrange(len(self.shape))
            self.bound = self.shape[self.dim]
            self.entries = max(1, int(self.bound * self.choice([0.01, 0.1, 0.5, 1, 1, 2, 10])))
            self.moved = self._with(self.shape, self.dim, self.entries)
            if math.prod(self.moved) <= 2e6 * scale:
                break
        self.real, self.dtype = self.choice(FLOATS), self.choice(DTYPES)
        self.subscript = ":, " * self.dim + "i"

    @staticmethod
    def _with(shape: list[int], dim: int, extent: int) -> list[int]:
        return [*shape[:dim], extent, *shape[dim + 1 :]]

    def tensor(self, shape: list[int], dtype: str, written: bool = False) -> str:
        stored, view = shape, ""
        match self.choice(LAYOUTS[:-1] if written else LAYOUTS):
            case "permuted":
                order = self.sample(range(len(shape)), len(shape))
                long = [d for d in order if shape[d] > 1]
                # If only extents of 1 move, PyTorch's index_put_ on CUDA can write out of bounds.
                order = sorted(order) if written and long == sorted(long) else order
                stored = [shape[d] for d in order]
                view = f".permute({sorted(range(len(order)), key=order.__getitem__)})"
            case "cropped":
                stored = [*shape[:-1], shape[-1] + self.choice([1, 3, shape[-1]])]
                view = f"[..., :{shape[-1]}]"
            case "strided":
                stored, view = [*shape, self.randint(2, 4)], "[..., 0]"
            case "expanded":
                stored, view = self._with(shape, self.randrange(len(shape)), 1), f".expand({shape})"
        return f"values({stored}, torch.{dtype}){view}"

    def listed(self) -> str:
        ordered = ".sort()[0]" if self.random() < 1 / 3 else ""
        return f"i = torch.randint({self.bound}, [{self.entries}]){ordered}"

    def full(self) -> str:
        """An index for each element, or a list that is expanded."""
        if self.random() < 0.5:
            return f"i = torch.randint({self.bound}, {self.moved})"
        lifted = self._with([1] * len(self.shape), self.dim, self.entries)
        return f"{self.listed()}.view({lifted}).expand({self.moved})"

    def read(self, dtype: str) -> str:
        return f"x = {self.tensor(self.shape, dtype)}"

    def write(self, dtype: str) -> str:
        table, src = self.tensor(self.shape, dtype, written=True), self.tensor(self.moved, dtype)
        return f"x = {table}; y = {src}"

    def line(self) -> int:
        return self.choice([self.dim, -1])


def softmax_backward(d: Draw) -> str:
    dim = d.line()
    call = f"torch._softmax_backward_data(x, y, {dim}, y.dtype)"
    return f"{d.read(d.real)}; y = x.softmax({dim}); {call}"


def bincount(d: Draw) -> str:
    count, bins = math.prod(d.shape), d.choice([2, 10, 256, 50_000, 1_000_000])
    weights = d.choice(["None", f"torch.randn({count})"])
    return f"i = torch.randint({bins}, [{count}]); w = {weights}; i.bincount(w)"


def scatter_reduce(d: Draw) -> str:
    how = f"{d.choice(['amax', 'amin', 'mean', 'sum'])!r}, include_self={d.random() < 0.5}"
    return f"{d.write(d.real)}; {d.full()}; x.scatter_reduce_({d.dim}, i, y, {how})"


def accumulate(d: Draw) -> str:
    call = f"aten.index_put_(x, [{'None, ' * d.dim}i], y, True)"
    return f"{d.write(d.real)}; {d.listed()}; {call}"


def embedding_gradient(d: Draw) -> str:
    grad = f"y = values([{d.entries}, {math.prod(d.shape) // d.bound}], torch.{d.real})"
    return f"{grad}; {d.listed()}; aten.embedding_dense_backward(y, i, {d.bound}, -1, False)"


Kind = Callable[[Draw], str]
"""Gives statements, of which the last is the call. On arrays it is NumPy's, `OR`, and strew's."""
OR = "  # or "

KERNELS: list[Kind] = [
    lambda d: f"{d.read(d.dtype)}; y = {d.tensor(d.shape, d.dtype, True)}; y.copy_(x)",
    lambda d: f"{d.read(d.dtype)}; x.to(torch.{d.choice(DTYPES)}, copy=True)",
    lambda d: f"{d.read(d.dtype)}; x.clone(memory_format=torch.contiguous_format)",
    lambda d: f"x = {d.tensor(d.shape, d.dtype, True)}; x.{d.choice(['fill_(1)', 'zero_()'])}",
    lambda d: f"{d.read(d.dtype)}; {d.full()}; x.gather({d.dim}, i)",
    *[lambda d: f"{d.read(d.dtype)}; {d.listed()}; x.index_select({d.dim}, i)"] * 2,
    lambda d: f"{d.write(d.dtype)}; {d.full()}; x.scatter_({d.dim}, i, {d.choice('y1')})",
    lambda d: f"{d.write(d.real)}; {d.full()}; x.scatter_add_({d.dim}, i, y)",
    scatter_reduce,
    *[lambda d: f"{d.write(d.real)}; {d.listed()}; x.index_add_({d.dim}, i, y)"] * 2,
    lambda d: f"{d.read(d.real)}; x.softmax({d.line()})",
    lambda d: f"{d.read(d.real)}; x.log_softmax({d.line()})",
    softmax_backward,
    bincount,
]
SPELLINGS: list[Kind] = [
    *[lambda d: f"{d.read(d.dtype)}; {d.listed()}; x[{d.subscript}]"] * 2,
    lambda d: f"{d.read(d.dtype)}; i = values({d.shape[: d.dim + 1]}, torch.bool); x[i]",
    lambda d: f"{d.write(d.dtype)}; {d.listed()}; x[{d.subscript}] = y",
    *[accumulate] * 2,
    embedding_gradient,
    lambda d: f"{d.read(d.dtype)}; y = {d.tensor(d.moved, d.dtype)}; torch.cat([x, y], {d.dim})",
    lambda d: f"{d.read(d.dtype)}; torch.stack([x] * {d.choice([2, 3, 8])}, {d.line()})",
    lambda d: f"{d.read(d.dtype)}; x.roll(3, {d.dim})",
    lambda d: f"{d.read(d.dtype)}; x.flip({d.dim})",
    lambda d: f"{d.read(d.dtype)}; torch.constant_pad_nd(x, (1, 2))",
]


def array_bincount(d: Draw) -> str:
    set_up = bincount(d).rsplit("; ", 1)[0]
    return f"{set_up}; np.bincount(i, w){OR}strew.bincount(i, w)"


def array_softmax(d: Draw) -> str:
    dim = d.line()
    return f"{d.read(d.real)}; softmax(x, {dim}){OR}strew.softmax(x, {dim})"


def array_fill(d: Draw) -> str:
    return f"x = {d.tensor(d.shape, d.dtype, True)}; x.fill(1){OR}strew.fill(x, 1)"


def array_copy(d: Draw) -> str:
    target = d.tensor(d.shape, d.choice([d.dtype, d.real]), True)
    return f"{d.read(d.dtype)}; y = {target}; np.copyto(y, x, 'unsafe'){OR}strew.copy(y, x)"


def array_gather(d: Draw) -> str:
    calls = f"np.take_along_axis(x, i, {d.dim}){OR}strew.gather(x, {d.dim}, i)"
    return f"{d.read(d.dtype)}; {d.full()}; {calls}"


def array_select(d: Draw) -> str:
    calls = f"x.take(i, {d.dim}){OR}strew.index_select(x, {d.dim}, i)"
    return f"{d.read(d.dtype)}; {d.listed()}; {calls}"


def array_scatter(d: Draw) -> str:
    calls = f"np.put_along_axis(x, i, y, {d.dim}){OR}strew.scatter(x, {d.dim}, i, y)"
    return f"{d.write(d.dtype)}; {d.full()}; {calls}"


def array_add(d: Draw) -> str:
    calls = f"np.add.at(x, s_[{d.subscript}], y){OR}strew.index_add(x, {d.dim}, i, y)"
    return f"{d.write(d.real)}; {d.listed()}; {calls}"


ARRAYS: list[Kind] = [
    *(array_copy, array_fill, array_gather, array_select),
    *(array_scatter, array_add, array_softmax, array_bincount),
]


def softmax(x: np.ndarray, axis: int) -> np.ndarray:
    y: np.ndarray = np.exp(x - x.max(axis, keepdims=True))
    y /= y.sum(axis, keepdims=True)
    return y


@dataclass
class Timed:
    source: str
    peer_us: float
    strew_us: float

    def speedup(self) -> float:
        return self.peer_us / self.strew_us

    def is_slow(self) -> bool:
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
        if device.type == "cuda":  # CuPy does not wait to learn of a bad index either.
            call = re.sub(r"(strew\.\w+\(x, \d+, i.*)\)$", r"\1, wait=False)", call)
        return [Runner(bound(each)) for each in call.split(OR)]
    ours = Runner(bound(call), context=strew.torch.enabled, device=home)
    if device.type != "vk":
        return [Runner(bound(call)), ours]
    return [ours, Runner(bound(call, **{name: moved(x, device) for name, x in tensors.items()}))]


def time_call(source: str, device: torch.device) -> Timed:
    """A call that seems slow is timed again, for longer."""
    runners = runners_for(source, device)
    for runner in runners:
        runner.seconds_a_call(1, device)
    timed = Timed(source, *median_times(runners, device, 3e-4))
    return Timed(source, *median_times(runners, device, 2e-3)) if timed.is_slow() else timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda", "vk"])
    drawn = parser.add_mutually_exclusive_group()
    drawn.add_argument("--indexing", action="store_true", help="draw x[i], cat and their kin")
    drawn.add_argument(
        "--arrays", action="store_true", help="draw array functions, beside NumPy or CuPy"
    )
    parser.add_argument("--calls", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the 10^2 to 10^6 elements")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="PyTorch's")
    arguments = parser.parse_args()
    if min(arguments.calls, arguments.scale, arguments.threads) < 1:
        parser.error("--calls, --scale and --threads must be at least 1")
    if arguments.device == "vk" and (arguments.arrays or not torch.cuda.is_available()):
        parser.error('"vk" is timed on tensors, beside CUDA')
    warnings.simplefilter("ignore")
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(arguments.seed)
    device = choose_device(arguments.device or ("cpu" if arguments.arrays else None))
    announce(device)

    kinds = ARRAYS if arguments.arrays else SPELLINGS if arguments.indexing else KERNELS
    draws = (Draw(f"{arguments.seed} {n}", arguments.scale) for n in range(arguments.calls))
    calls = sorted((time_call(d.choice(kinds)(d), device) for d in draws), key=Timed.speedup)
    slow = [call for call in calls if call.is_slow()]
    table = Table("Speedup", 7, {"peer us": "{:.1f}", "strew us": "{:.1f}", "Slow call": "{}"})
    for call in slow[:20]:
        table.add(f"{call.speedup():.2f}x", call.peer_us, call.strew_us, call.source)
    mean = statistics.geometric_mean(map(Timed.speedup, calls))
    print(f"\n{len(slow) / len(calls):.1%} of the calls are slow. The mean speedup is {mean:.2f}x.")


if __name__ == "__main__":
    main()
