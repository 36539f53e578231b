"""Times `scatter_add_` of rows, in place on a GPU, over a grid of sizes and index patterns."""

import argparse
import dataclasses
import itertools
import json
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import torch

import strew.torch
from strew._bench.inputs import Law, ids
from strew._bench.timing import Runner, median_times

ENTRIES = [10**power for power in range(3, 9)]
WIDTHS = [1, 3, 16, 47, 128, 300, 4096]
DESTINATIONS = [1, 100, 10**4, 10**6, 10**7]
MOST_BYTES = 4 << 30
DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}
GPU = torch.device("cuda")


@dataclass
class Point:
    dtype: str
    entries: int
    width: int
    destinations: int
    law: Law
    eager_us: float = 0
    strew_us: float = 0
    correct: bool = False

    @property
    def speedup(self) -> float:
        return self.eager_us / self.strew_us


def grid(dtype: str) -> Iterator[Point]:
    """With one destination, every law makes all the indices equal."""
    for entries, width, destinations in itertools.product(ENTRIES, WIDTHS, DESTINATIONS):
        if max(entries, destinations) * width * torch.float32.itemsize <= MOST_BYTES:
            for law in get_args(Law)[: None if destinations > 1 else 1]:
                yield Point(dtype, entries, width, destinations, law)


def measure(point: Point) -> Point:
    """The values are 1 and -1, so that every sum in float32 is exact."""
    shape, dtype = (point.entries, point.width), DTYPES[point.dtype]
    src = torch.randint(2, shape, dtype=dtype, device=GPU).mul_(2).sub_(1)
    index = ids(point.entries, point.destinations, point.law, GPU)[:, None].expand(shape)
    out = src.new_zeros(point.destinations, point.width)
    expected = out.to(torch.float32, copy=True).scatter_add_(0, index, src.float()).to(dtype)
    before = strew.torch.report()
    with strew.torch.enabled():
        point.correct = torch.equal(out.scatter_add_(0, index, src), expected)
    point.correct &= not (strew.torch.report() - before).declined

    eager = Runner(lambda: out.scatter_add_(0, index, src))
    runners = [eager, dataclasses.replace(eager, context=strew.torch.enabled)]
    point.eager_us, point.strew_us = median_times(runners, GPU, batch_seconds=0.002)
    return point


def summarise(points: list[Point]) -> None:
    speedups = [point.speedup for point in points]
    mean = statistics.geometric_mean(speedups)
    print(
        f"{points[0].dtype}: {len(points)} points, {mean:.2f}x eager,"
        f" {sum(speedup < 0.9 for speedup in speedups)} under 0.9x. The worst:"
    )
    for point in sorted(points, key=lambda point: (point.correct, point.speedup))[:10]:
        print(
            f"{point.entries:>11} x {point.width:<5} into {point.destinations:<9}{point.law:<8}"
            f"{point.eager_us:>10.1f} us{point.strew_us:>10.1f} us{point.speedup:>7.2f}x",
            "" if point.correct else "WRONG OR DECLINED",
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", choices=DTYPES, action="append", help="default: both")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every point here")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this needs a GPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    torch.manual_seed(0)
    # Growing its pool bit by bit is slow.
    torch.empty(8 * MOST_BYTES, dtype=torch.uint8, device=GPU)
    everything: list[Point] = []
    for dtype in arguments.dtype or DTYPES:
        points = [measure(point) for point in grid(dtype)]
        summarise(points)
        everything += points
        if arguments.json is not None:
            arguments.json.write_text(json.dumps([dataclasses.asdict(p) for p in everything]))
    return 0 if all(point.correct for point in everything) else 1


if __name__ == "__main__":
    sys.exit(main())
