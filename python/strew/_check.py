"""`python -m strew check`: are this machine's devices computing correctly?"""

import itertools
import platform
import time
from typing import NamedTuple

from strew import _core
from strew._info import describe_installation


class Failure(NamedTuple):
    device: str
    sample: str
    cause: str
    kernels: set[str]


def check(devices: list[str], seed: int) -> bool:
    """Prints its progress, and then all that a bug report needs if anything was wrong."""
    failures = [failure for device in devices for failure in _check_device(device, seed)]
    if not failures:
        print(f"Every result was right on {', '.join(devices)}.")
        return True
    print("\nSome results were wrong. A bug report needs all that follows.\n")
    for device, sample, cause, kernels in failures:
        print(f"{device}: {sample}\n  {cause}")
        if kernels:
            print(f"  kernels: {'; '.join(sorted(kernels))}")
    print(f"\n{describe_installation()}\n{'system':<14}{platform.platform()}")
    wrong = dict.fromkeys(failure.device for failure in failures)
    print(f"\nTo repeat it: python -m strew check --seed {seed} {' '.join(wrong)}")
    return False


def _check_device(device: str, seed: int) -> list[Failure]:
    print(f"{device}: {dict(_core.devices())[device]}", flush=True)
    start, names = time.monotonic(), _core.sample_names(device)
    try:
        _core.start(device)
    except (MemoryError, RuntimeError) as error:
        print("  it does not start", flush=True)
        return [Failure(device, "starting the device", str(error), set())]

    failures, skipped = [], 0
    for family, samples in itertools.groupby(enumerate(names), lambda each: each[1].split()[0]):
        print(f"  {family:<10}", end="", flush=True)
        for number, name in samples:
            cause, is_skipped, kernels = _core.run_sample(number, device, seed)
            if cause is not None:
                failures.append(Failure(device, name, cause, kernels))
            skipped += is_skipped
            print("s" if is_skipped else "." if cause is None else "X", end="", flush=True)
        print()
    counts = [f"{len(names) - skipped - len(failures)} right", f"{len(failures)} wrong"]
    if skipped:
        counts.append(f"{skipped} skipped for want of float64")
    print(f"  {', '.join(counts)}, in {time.monotonic() - start:.0f} s", flush=True)
    return failures
