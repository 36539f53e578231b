"""`python -m strew info | run | prepare | bench`."""

import argparse
import importlib.util
import sys
from pathlib import Path

from strew import _run
from strew._info import describe_installation


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m strew")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show devices and versions, and why a backend is unavailable")

    run = commands.add_parser("run", help="run a PyTorch program on strew, and report its calls")
    run.add_argument("-m", action="store_true", help="SCRIPT names a module, as for python -m")
    run.add_argument("script", metavar="SCRIPT")
    run.add_argument("rest", nargs="*", default=[], metavar="ARGS", help="passed on as they are")

    commands.add_parser("prepare", help="build the bridge to PyTorch now, for use with no compiler")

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
    return parser


def _own_words(words: list[str]) -> list[str]:
    """Whatever follows a script is the script's, `--help` and `--` too."""
    if words[:1] != ["run"]:
        return words
    return words[: 3 if words[1:2] == ["-m"] else 2]


def _prepare() -> int:
    from strew.torch._build import prepare

    try:
        print(f"The bridge is ready in {prepare()}")
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))
    return 0


def _bench(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    from strew._bench.run import UsageError, run

    try:
        peers = list(dict.fromkeys(arguments.peer))
        return 0 if run(arguments.filters, arguments.device, arguments.json, peers) else 1
    except UsageError as error:
        parser.error(str(error))


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args(_own_words(sys.argv[1:]))
    if arguments.command == "info":
        print(describe_installation())
        return 0
    if importlib.util.find_spec("torch") is None:
        parser.error(f"{arguments.command} needs PyTorch: pip install torch")
    if arguments.command == "run":
        if obstacle := _run.obstacle():
            parser.error(obstacle)
        _run.become(sys.argv[2:])
    return _prepare() if arguments.command == "prepare" else _bench(arguments, parser)


if __name__ == "__main__":
    sys.exit(main())
