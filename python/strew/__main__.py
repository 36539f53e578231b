"""`python -m strew info | bench`."""

import argparse
import importlib.util
import sys
from pathlib import Path

from strew._info import describe_installation


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m strew")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show devices and versions, and why a backend is unavailable")
    bench = commands.add_parser("bench", help="time strew beside eager PyTorch and the floor")
    bench.add_argument(
        "filters", nargs="*", metavar="FILTER", help="run only workloads whose name contains one"
    )
    bench.add_argument("--device", help="cpu, cuda[:N] or vk[:N] (default: cuda if there is one)")
    bench.add_argument("--json", type=Path, metavar="FILE", help="write the results here too")
    bench.add_argument(
        "--peer",
        action="append",
        default=[],
        help="time compile, jax, cupy or numpy too (repeatable)",
    )
    arguments = parser.parse_args()

    if arguments.command == "info":
        print(describe_installation())
        return 0
    if importlib.util.find_spec("torch") is None:
        bench.error("the benchmark needs PyTorch: pip install torch")
    from strew._bench.run import UsageError, run

    try:
        peers = list(dict.fromkeys(arguments.peer))
        return 0 if run(arguments.filters, arguments.device, arguments.json, peers) else 1
    except UsageError as error:
        bench.error(str(error))


if __name__ == "__main__":
    sys.exit(main())
