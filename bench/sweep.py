"""Times `scatter_add_` of rows, in place, over a grid of sizes and index patterns."""

import itertools
import sys
from functools import partial
from typing import get_args

import torch
from shapes import BYTES, MAKER, Cases, run_sweeps

from strew._bench.cases import Case
from strew._bench.inputs import Pattern, bf16, f32, ids

ENTRIES = [10**power for power in range(3, 9)]
WIDTHS = [1, 3, 16, 47, 128, 300, 4096]
DESTINATIONS = [1, 100, 10**4, 10**6, 10**7]
MOST_BYTES = 16 * BYTES


def add_rows(entries: int, width: int, rows: int, pattern: Pattern, dtype: torch.dtype) -> Case:
    """The values are 1 and -1, so sums are exact in float32: only the result may be rounded."""
    src = torch.randint(2, (entries, width), dtype=dtype, device=MAKER.device).mul_(2).sub_(1)
    index = ids(entries, rows, pattern, MAKER.device)
    return Case(
        lambda out, index, src: out.scatter_add_(0, index, src),
        (src.new_zeros(rows, width), index[:, None].expand_as(src), src),
        src.nbytes + index.nbytes + 2 * min(entries, rows) * width * dtype.itemsize,
        magnitude=lambda out, _index, _src: torch.zeros_like(out),
        accumulates=True,
    )


def grid(dtype: torch.dtype) -> Cases:
    """With one destination, every pattern makes all the indices equal."""
    for entries, width, rows in itertools.product(ENTRIES, WIDTHS, DESTINATIONS):
        if max(entries, rows) * width * f32.itemsize <= MOST_BYTES:
            for pattern in get_args(Pattern)[: None if rows > 1 else 1]:
                name = f"{entries} x {width} into {rows}, {pattern}"
                yield name, add_rows(entries, width, rows, pattern, dtype)


if __name__ == "__main__":
    sweeps = {"float32": partial(grid, f32), "bfloat16": partial(grid, bf16)}
    sys.exit(run_sweeps(__doc__, "--dtype", sweeps, pool_bytes=8 * MOST_BYTES))
