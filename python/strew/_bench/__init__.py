"""The benchmark harness, behind `python -m strew bench` and the scripts in bench/."""

import argparse
from fractions import Fraction
from pathlib import Path


class UsageError(Exception):
    """An argument that is refused before anything is measured."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("filters", nargs="*", metavar="FILTER", help="run only workloads whose name contains one")
    add("--device", help="cpu, cuda[:N] or vk[:N] (default: cuda if there is one)")
    add(
        "--shrink",
        type=Fraction,
        metavar="N",
        help="divide each job by N, which may be 0.1 (default: 8 on a CPU)",
    )
    add("--plain", action="store_true", help="limit vk to the features of Apple's GPUs")
    add("--json", type=Path, metavar="FILE", help="write the results here too")
    add("--baseline", type=Path, metavar="FILE", help="compare with an earlier run's --json")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--peer", action="append", help="time compile, jax, cupy or numpy too (repeatable)")
    add("--only-strew", action="store_true", help="run no eager PyTorch, and so check no result")


def main(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    from strew._bench.run import run  # It needs PyTorch, which `add_arguments` must not.

    try:
        return 0 if run(arguments) else 1
    except UsageError as error:
        parser.error(str(error))
