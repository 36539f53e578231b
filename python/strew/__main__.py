"""`python -m strew info | check | run | prepare | bench`."""

import argparse
import importlib.util
import sys

from strew import _bench, _run, devices
from strew._check import check
from strew._info import describe_installation


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m strew")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show devices and versions, and why a backend is unavailable")

    check = commands.add_parser("check", help="compare each device's results with a reference")
    check.add_argument("devices", nargs="*", metavar="DEVICE", help="such as vk:0 (default: all)")
    check.add_argument("--seed", type=int, default=0, help="draws other inputs")

    run = commands.add_parser("run", help="run a PyTorch program on strew, and report its calls")
    run.add_argument("-m", action="store_true", help="SCRIPT names a module, as for python -m")
    run.add_argument("script", metavar="SCRIPT")
    run.add_argument("rest", nargs="*", default=[], metavar="ARGS", help="passed on as they are")

    commands.add_parser("prepare", help="build the bridge to PyTorch now, for use with no compiler")

    bench = commands.add_parser("bench", help="time strew beside eager PyTorch and the floor")
    _bench.add_arguments(bench)
    return parser


def _own_words(words: list[str]) -> list[str]:
    """Whatever follows a script is the script's, `--help` and `--` too."""
    if words[:1] != ["run"]:
        return words
    return words[: 3 if words[1:2] == ["-m"] else 2]


def _check(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    if not 0 <= arguments.seed < 2**32:
        parser.error(f"the seed is {arguments.seed}; it must lie in [0, 2^32)")
    usable, chosen = devices(), []
    for name in arguments.devices:
        matches = [device for device in usable if name in (device, device.partition(":")[0])]
        if not matches:
            parser.error(
                f"{name!r} is none of {', '.join(usable)}; `python -m strew info` says why"
            )
        chosen += matches
    return 0 if check(list(dict.fromkeys(chosen)) or usable, arguments.seed) else 1


def _prepare() -> int:
    from strew.torch._build import prepare

    try:
        print(f"The bridge is ready in {prepare()}")
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))
    return 0


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args(_own_words(sys.argv[1:]))
    if arguments.command == "info":
        print(describe_installation())
        return 0
    if arguments.command == "check":
        return _check(arguments, parser)
    if importlib.util.find_spec("torch") is None:
        parser.error(f"{arguments.command} needs PyTorch: pip install torch")
    if arguments.command == "run":
        if obstacle := _run.obstacle():
            parser.error(obstacle)
        _run.become(sys.argv[2:])
    return _prepare() if arguments.command == "prepare" else _bench.main(arguments, parser)


if __name__ == "__main__":
    sys.exit(main())
