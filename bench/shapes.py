"""Times many shapes that no workload has, on a GPU if there is one."""

import argparse
import dataclasses
import itertools
import json
import math
import random
import statistics
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from strew._bench.cases import Case, Maker
from strew._bench.devices import announce, choose_device
from strew._bench.inputs import M, Shape, bf16, f32, f64, u8
from strew._bench.measure import measure, measure_copy_rate
from strew._bench.results import Result, Table

MAKER = Maker(choose_device(), shrink=1)
BYTES = 8 * M if MAKER.device.type == "cpu" else 256 * M
SIZES = {1: u8, 2: bf16, 4: f32, 8: f64, 16: torch.complex128}

Cases = Iterator[tuple[str, Case]]


def filled(dtype: torch.dtype, *rest: int) -> Shape:
    """The shape of about `BYTES` whose later extents are `rest`."""
    return (max(1, round(BYTES / dtype.itemsize / math.prod(rest))), *rest)


def random_permutations() -> Iterator[tuple[Shape, Shape, torch.dtype]]:
    """Each extent takes a random share of the logarithm of the count, so half of them are odd."""
    draw = random.Random(0)
    for _ in range(200):
        rank, size = draw.randint(2, 12), draw.choice(list(SIZES))
        shares = sorted(draw.uniform(1, 4) for _ in range(rank))
        rest = [max(2, round((BYTES / size) ** (share / sum(shares)))) for share in shares[:-1]]
        order = list(range(rank))
        while order == sorted(order):
            draw.shuffle(order)
        yield tuple(draw.sample(filled(SIZES[size], *rest), rank)), tuple(order), SIZES[size]


def permutations() -> Cases:
    for shape, order, dtype in random_permutations():
        yield f"{dtype} {shape} to {order}", MAKER.permute(shape, order, dtype)


def copy_in_slices(dst: Tensor, src: Tensor) -> Tensor:
    """PyTorch's kernel refuses more than 25 axes, so eager copies such a tensor slice by slice."""
    try:
        return dst.copy_(src)
    except RuntimeError as error:
        if "too many" not in str(error):
            raise
    for slices in zip(dst, src, strict=True):
        copy_in_slices(*slices)
    return dst


def ranks() -> Cases:
    """Extents of 2, as in a quantum state. The first brings a small job up to `BYTES`."""
    draw = random.Random(0)

    def permute(x: Tensor, order: list[int]) -> Tensor:
        return copy_in_slices(x.new_empty(x.permute(order).shape), x.permute(order))

    for rank, dtype in itertools.product((14, 18, 22, 26, 30), SIZES.values()):
        if dtype.itemsize << rank > 16 * BYTES:
            continue
        first, *rest = filled(dtype, *[2] * (rank - 1))
        backwards, shuffled = [*reversed(range(rank))], draw.sample(range(rank), rank)
        keeping_rows = [*draw.sample(range(rank - 8), rank - 8), *range(rank - 8, rank)]
        for order in (backwards, shuffled, keeping_rows):
            case = MAKER.permute((max(first, 2), *rest), tuple(order), dtype)
            case.run = partial(permute, order=order)
            yield f"{dtype} to {order}", case


def widths() -> Cases:
    near_powers = {2**power + step for power in range(1, 19) for step in (-1, 0, 1)}
    for dtype in (f32, bf16):
        for width in sorted((near_powers - {1}) | {77, 197, 577, 1500, 50257}):
            yield f"{dtype} {width}", MAKER.softmax(filled(dtype, width), -1, dtype)
            yield f"{dtype} {width} back", MAKER.softmax_backward(filled(dtype, width), -1, dtype)


def columns() -> Cases:
    for dtype in (f32, bf16):
        for length in (2, 21, 150, 1000, 8192, 50_000):
            for inner in (3, 49, 1024, 1025):
                shape = filled(dtype, length, inner)
                yield f"{dtype} {shape}", MAKER.softmax(shape, 1, dtype)
                yield f"{dtype} {shape} back", MAKER.softmax_backward(shape, 1, dtype)


def layouts() -> Cases:
    for dtype in (f32, bf16, u8):
        for short in (2, 3, 5, 12, 33, 100):
            planes, pixels = filled(dtype, short, 224 * 224), filled(dtype, 224 * 224, short)
            yield f"{dtype} {short} channels last", MAKER.permute(planes, (0, 2, 1), dtype)
            yield f"{dtype} {short} channels first", MAKER.permute(pixels, (0, 2, 1), dtype)
            squares = filled(dtype, short, short)
            yield f"{dtype} squares of {short}", MAKER.permute(squares, (0, 2, 1), dtype)
        for side in (5, 16, 59, 1001):
            yield f"{dtype} crop of {side}", MAKER.crop(filled(dtype, side, side), dtype)
            yield f"{dtype} paste into {side}", MAKER.paste(filled(dtype, side, side), dtype)
            yield f"{dtype} fill of {side}", MAKER.fill(filled(dtype, side + 3), side, dtype)


def gathers() -> Cases:
    for dtype in (f32, bf16, u8):
        for width in (3, 7, 33, 99, 257, 4099):
            shape = filled(dtype, width)
            yield f"{dtype} rows of {width}", MAKER.gather_rows(shape, shape[0] // 2, dtype)
        for width in (64, 1000, 50_257, 300_000):
            shape = filled(f32, width)
            yield f"{dtype} along {width}", MAKER.gather_last(shape, dtype)


def scatters() -> Cases:
    jobs = ((f32, "sum"), (bf16, "sum"), (f32, "amax"))
    for (dtype, reduce), row in itertools.product(jobs, ((), (2,), (4,), (12,), (47,), (1000,))):
        shape = filled(f32, *row)
        for bins in (10, shape[0] // 16, 2 * shape[0]):
            yield (
                f"{dtype} {reduce} of {shape} into {bins}",
                MAKER.scatter(shape, bins, dtype, reduce),
            )


SWEEPS: dict[str, Callable[[], Cases]] = {
    sweep.__name__: sweep
    for sweep in (permutations, ranks, widths, columns, layouts, gathers, scatters)
}


def summarise(sweep: str, results: list[Result]) -> None:
    floors = [result.times.over_floor() for result in results]
    speedups = [result.times.speedup() for result in results]
    print(
        f"\n{sweep}: {len(results)} shapes."
        f" Time over floor: median {statistics.median(floors):.2f},"
        f" worst {max(floors):.2f}. Speedup: mean {statistics.geometric_mean(speedups):.2f}x,"
        f" worst {min(speedups):.2f}x, {sum(x < 0.9 for x in speedups)} under 0.9x."
    )
    shown = sorted(results, key=lambda result: -result.times.over_floor())[:3]
    shown += sorted(results, key=lambda result: (not result.faults, result.times.speedup()))[:5]
    columns = {"strew us": "{:.1f}", "time over floor": "{:.2f}x", "speedup": "{:.2f}x"}
    table = Table("The worst by each ratio", max(len(row.workload) for row in shown), columns)
    for row in shown:
        cells = (row.strew_us, row.times.over_floor(), row.times.speedup())
        table.add(row.workload, *cells, note=row.faults)


def run_sweeps(
    description: str | None, option: str, sweeps: Mapping[str, Callable[[], Cases]], pool_bytes: int
) -> int:
    """A whole command, on which `option` chooses among `sweeps`. Returns its exit status."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(option, dest="names", choices=sweeps, action="append", help="default: all")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every shape here")
    arguments = parser.parse_args()
    announce(MAKER.device)
    torch.manual_seed(0)
    torch.empty(pool_bytes, dtype=u8, device=MAKER.device)  # Growing the pool bit by bit is slow.
    rate = measure_copy_rate(MAKER.device)
    swept: dict[str, list[Result]] = {}
    for name in arguments.names or sweeps:
        swept[name] = [measure(*named, rate, batch_seconds=0.002) for named in sweeps[name]()]
        summarise(name, swept[name])
        if arguments.json is not None:
            arguments.json.write_text(json.dumps(swept, default=dataclasses.asdict))
    return 1 if any(result.faults for results in swept.values() for result in results) else 0


if __name__ == "__main__":
    sys.exit(run_sweeps(__doc__, "--sweep", SWEEPS, pool_bytes=64 * BYTES))
