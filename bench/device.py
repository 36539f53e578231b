"""Times a step of whole programs on "vk" and on CUDA, with TF32 off and no fallback allowed.

PyTorch has one accelerator in a process, so each program has a process for each device. All are
built and warmed up side by side, and then timed one at a time.
"""

import argparse
import contextlib
import importlib
import math
import multiprocessing
import sys
from collections import Counter
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import torch
from programs import PROGRAMS
from steps import Measured, Steps, print_steps, read_steps, write_steps
from training import Step

import strew
from strew._bench import UsageError
from strew._bench.devices import announce, choose_device, disable_tf32
from strew._bench.results import Table
from strew._bench.timing import Runner, median_times

LOSSES, BATCH_SECONDS, PROFILE_ROWS = 3, 0.06, 25


def stages(name: str, kind: str, shrink: int, profile: bool) -> Iterator[object]:
    """Builds a program, warms it up and times it, with a pause after each."""
    torch.set_num_threads(1)
    disable_tf32()
    if kind == "vk":
        importlib.import_module("strew.torch.vulkan").set_fallback("error")
    device = torch.device(kind)
    torch.manual_seed(0)
    program = PROGRAMS[name](shrink)
    step, is_gpu = program.step_on(device), kind != "cpu"
    yield None

    losses = [step().item() for _ in range(LOSSES)]
    if is_gpu:
        torch.accelerator.empty_cache()  # The GPU cannot hold every program's activations.
    yield None

    step().item()
    if is_gpu:
        torch.accelerator.reset_peak_memory_stats()
    ms = median_times([Runner(step)], device, BATCH_SECONDS)[0] / 1e3
    mib = torch.accelerator.max_memory_allocated() / 2**20 if is_gpu else None
    if profile and kind == "vk":
        print_profile(name, step)
    yield Measured(ms, mib, losses, max(1e-3, 4 * torch.finfo(program.dtype).eps))


def print_profile(name: str, step: Step) -> None:
    with strew.profile() as profile:
        step().item()
    calls = profile.calls()
    total = sum(call.device_seconds or 0 for call in calls) or math.nan
    print(f"\n{name}: {len(calls)} calls, {total * 1e3:.2f} ms on the device")
    by_kernel = [(f"{c.op}: {k.name}", k.seconds) for c in calls for k in c.kernels]
    by_plan = [(f"{c.op}: {c.plan}", c.device_seconds) for c in calls]
    for title, entries in (("Operator: kernel", by_kernel), ("Operator: plan", by_plan)):
        counts = Counter(label for label, _ in entries)
        sums = dict.fromkeys(counts, 0.0)
        for label, seconds in entries:
            sums[label] += seconds or 0
        longest = sorted(sums, key=lambda label: -sums[label])[:PROFILE_ROWS]
        columns = {"count": "{:d}", "ms": "{:.3f}", "share": "{:.1%}"}
        table = Table(title, max(map(len, longest)), columns)
        for label in longest:
            table.add(label, counts[label], sums[label] * 1e3, sums[label] / total)


def serve(pipe: Connection, name: str, device: str, shrink: int, profile: bool) -> None:
    """Sends each stage's result, and waits for a word before the next."""
    for result in stages(name, device, shrink, profile):
        pipe.send(result)
        if result is None:
            pipe.recv()


class Worker:
    """One program on one device. If it fails, it prints why, and the others go on."""

    def __init__(self, name: str, device: str, shrink: int, profile: bool) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["torch"])
        self.name, self.device = name, device
        self.pipe, theirs = context.Pipe()
        arguments = (theirs, name, device, shrink, profile)
        title = f"{name} on {device}"
        self.process = context.Process(target=serve, name=title, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def resume(self) -> None:
        with contextlib.suppress(OSError):  # `result` reports it.
            self.pipe.send(None)

    def result(self) -> Measured | None:
        try:
            result: Measured | None = self.pipe.recv()
        except (EOFError, OSError):
            return None
        return result


def warm_up(workers: list[Worker], jobs: int) -> None:
    """Takes each through its first two stages, with at most `jobs` in the second."""
    building, warming = {w.pipe: w for w in workers}, dict[object, Worker]()
    while building or warming:
        watched: list[Any] = [*warming, *(building if len(warming) < jobs else ())]
        pipe: Any = wait(watched)[0]
        if pipe in warming:
            warming.pop(pipe).result()
        else:
            worker = warming[pipe] = building.pop(pipe)
            worker.result()
            worker.resume()


def parse() -> tuple[argparse.Namespace, list[str], Steps]:
    """The options, the chosen programs, and what `--baseline` has of them."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", metavar="FILTER", help="run only programs whose name contains one")
    add("--device", action="append", choices=["cpu", "cuda", "vk"], help="default: cuda and vk")
    add("--shrink", type=int, default=1, metavar="N", help="divide each program's inputs by N")
    add("--jobs", type=int, default=4, metavar="N", help="how many warm up at once (default: 4)")
    add("--json", type=Path, metavar="FILE", help="write the results here too")
    add("--baseline", type=Path, metavar="FILE", help="take other devices' results from a --json")
    add("--profile", action="store_true", help='show where the time of a step on "vk" goes')
    options = parser.parse_args()
    options.device = list(dict.fromkeys(options.device or ["cuda", "vk"]))
    for word in options.filters:
        if not any(word in name for name in PROGRAMS):
            parser.error(f"no program's name contains {word!r}: {', '.join(PROGRAMS)}")
    if min(options.shrink, options.jobs) < 1:
        parser.error("--shrink and --jobs must be at least 1")
    try:
        # Choosing "vk" builds the bridge, once for all the workers.
        options.chosen = [choose_device(device) for device in options.device]
        earlier = read_steps(options.baseline) if options.baseline else {}
    except (UsageError, OSError, ValueError) as error:
        parser.error(str(error))
    names = [name for name in PROGRAMS if any(word in name for word in options.filters or [""])]
    return options, names, {name: earlier.get(name, {}) for name in names}


def main() -> int:
    options, names, steps = parse()
    workers = [
        Worker(name, device, options.shrink, options.profile)
        for name in names
        for device in options.device
    ]
    setting = announce(options.chosen[-1], shrink=options.shrink)
    warm_up(workers, options.jobs)
    for worker in workers:
        worker.resume()
        steps[worker.name][worker.device] = worker.result()
        worker.process.join()
        if options.json:
            write_steps(options.json, setting, steps)
    return 0 if print_steps(steps) else 1


if __name__ == "__main__":
    sys.exit(main())
