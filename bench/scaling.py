"""Times jobs at three sizes, each ten times the last, on a GPU if there is one.

The inputs are those on which a careless method is quadratic. A step may cost more than ten times
where the job outgrows a cache, but a quadratic method would cost a hundred.
"""

import argparse
import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
from torch import Tensor

import strew
import strew.torch
from strew._bench.devices import announce, choose_device
from strew._bench.inputs import ids, values
from strew._bench.results import Table
from strew._bench.timing import Runner, median_times

DEVICE = choose_device()
LARGEST = 10**8 if DEVICE.type == "cuda" else 10**7

Job = Callable[[], object]
Reduce = Literal["sum", "prod", "mean"]
Index = Callable[[int], Tensor]

# Each gives `n` indices below `n`.
INDICES: dict[str, Index] = {
    "random": lambda n: ids(n, n),
    "all equal": lambda n: ids(n, 1),
    "falling": lambda n: torch.arange(n).flip(0),
    "multiples of 4096": lambda n: ids(n, n) // 4096 * 4096,
}


def transpose(n: int) -> Job:
    x = values((math.isqrt(n),) * 2)
    return partial(strew.copy, torch.empty_like(x), x.t())


def reverse_many_axes(n: int) -> Job:
    rank = n.bit_length() - 4
    x = values((n >> rank, *[2] * rank)).permute(*range(rank, -1, -1))
    return partial(strew.copy, torch.empty(x.shape), x)


def shift_in_place(n: int) -> Job:
    x = values((math.isqrt(n),) * 2)
    return partial(strew.copy, x[:, 1:], x[:, :-1])


def copy_between_interleaved_views(n: int) -> Job:
    """Their spans meet but their elements do not, which the check for overlap must prove."""
    side = math.isqrt(n)
    x = values((side * (2 * side + 2),))
    left = x.as_strided((side, side), (2 * side + 2, 1))
    return partial(strew.copy, left, x.as_strided((side, side), (1, 2 * side + 2), side + 1))


def softmax(shape: Callable[[int], tuple[int, int]], dim: int, n: int) -> Job:
    x = values(shape(n))
    return partial(strew.softmax, x, dim, out=torch.empty_like(x))


def scatter(reduce: Reduce, dtype: torch.dtype, deterministic: bool, index: Index, n: int) -> Job:
    out, src = torch.ones(2, n, dtype=dtype)
    return partial(strew.scatter, out, 0, index(n), src, reduce, deterministic=deterministic)


def add_rows(index: Index, n: int) -> Job:
    out, src = torch.zeros(2, n // 16, 16)
    return partial(strew.index_add, out, 0, index(n // 16), src, deterministic=True)


def by_groups(function: Callable[..., object], index: Index, n: int) -> Job:
    return partial(function, values((n,)), index(n), dim_size=n)


def mean_of_few_into_a_large_table(n: int) -> Job:
    """Lanes and bins both grow, so the cost must follow the entries and not the table."""
    lanes = n // 10_000
    out = torch.zeros(lanes, 10 * lanes, dtype=torch.bfloat16)
    index = ids(lanes * 100, out.shape[1]).view(lanes, 100)
    return partial(strew.scatter, out, 1, index, 1, "mean")


def softmax_of_lanes_with_sparse_groups(n: int) -> Job:
    lanes = n // 10_000
    index = ids(lanes * 100, lanes).view(lanes, 100)
    return partial(strew.torch.scatter_softmax, values(index.shape), index, dim_size=lanes)


def segments(offsets: Index, n: int) -> Job:
    return partial(strew.torch.segment_csr, values((n,)), offsets(n))


BY_INDEX: dict[str, Callable[[Index, int], Job]] = {
    "gather": lambda index, n: partial(strew.gather, values((n,)), 0, index(n), out=torch.empty(n)),
    "sum": partial(scatter, "sum", torch.float32, False),
    "repeatable sum": partial(scatter, "sum", torch.float32, True),
    "bfloat16 mean": partial(scatter, "mean", torch.bfloat16, False),
    "product": partial(scatter, "prod", torch.float32, False),
    "sum of rows": add_rows,
    "bincount": lambda index, n: partial(strew.bincount, index(n), minlength=n),
    "scatter_max": partial(by_groups, strew.torch.scatter_max),
    "scatter_softmax": partial(by_groups, strew.torch.scatter_softmax),
}
JOBS: dict[str, Callable[[int], Job]] = {
    "transpose": transpose,
    "reverse many axes": reverse_many_axes,
    "shift in place": shift_in_place,
    "copy between interleaved views": copy_between_interleaved_views,
    "fill short rows": lambda n: partial(strew.fill, torch.empty(n // 3, 4)[:, :3], 1),
    "mean of few into a large table": mean_of_few_into_a_large_table,
    "softmax of lanes with sparse groups": softmax_of_lanes_with_sparse_groups,
    "softmax of one row": partial(softmax, lambda n: (1, n), 1),
    "softmax of pairs": partial(softmax, lambda n: (n // 2, 2), 1),
    "softmax of three columns": partial(softmax, lambda n: (n // 3, 3), 0),
    "segments of one": partial(segments, lambda n: torch.arange(n + 1)),
    "segments, all but one empty": partial(segments, lambda n: torch.arange(n + 1) // n * n),
}
JOBS |= {
    f"{name}, {pattern}": partial(job, index)
    for (name, job), (pattern, index) in itertools.product(BY_INDEX.items(), INDICES.items())
}


def microseconds(make: Callable[[int], Job], n: int) -> float:
    with DEVICE:
        job = make(n)
    job()
    return median_times([Runner(job)], DEVICE)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="?", default="", help="only the jobs named with these")
    parser.add_argument("--largest", type=int, default=LARGEST, help="elements; at least 10^6")
    arguments = parser.parse_args()
    names = [name for name in JOBS if arguments.words in name]
    if not names or arguments.largest < 10**6:
        parser.error("--largest must be at least 1000000" if names else "no job has such a name")
    sizes = [arguments.largest // 100, arguments.largest // 10, arguments.largest]
    torch.manual_seed(0)
    announce(DEVICE)
    columns = {f"us for {n:,}": "{:,.0f}" for n in sizes}
    table = Table("Job", 36, columns | {"step 1": "{:.1f}x", "step 2": "{:.1f}x"})
    for name in names:
        small, medium, large = (microseconds(JOBS[name], n) for n in sizes)
        table.add(name, small, medium, large, medium / small, large / medium)


if __name__ == "__main__":
    main()
