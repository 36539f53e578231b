"""Times calls by the wall clock."""

import contextlib
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

BATCH_SECONDS = 0.01
_BATCHES = {"cpu": 9, "cuda": 5, "vk": 5}
_SLOW_BATCHES = {"cpu": 100, "cuda": 10, "vk": 10}
"""A call that lasts this many batches is timed once, since noise no longer shows in it. A CPU
shares its caches and its memory with other programs, and so is noisier."""


@dataclass
class Runner:
    call: Callable[[], Any]
    wait: Callable[[Any], object] = lambda _result: None
    """Waits for a result that the device's own synchronisation could miss."""
    context: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    device: torch.device | None = None
    """Where it runs, if not where the others do."""

    def seconds_a_call(self, calls: int, device: torch.device) -> float:
        device = self.device or device
        synchronize = torch.get_device_module(device).synchronize
        with self.context():
            synchronize(device)
            start = time.perf_counter()
            for _ in range(calls - 1):
                self.call()
            self.wait(self.call())
            synchronize(device)
            return (time.perf_counter() - start) / calls


def median_times(
    runners: Sequence[Runner], device: torch.device, batch_seconds: float = BATCH_SECONDS
) -> list[float]:
    """Each warm runner's microseconds a call, in batches made back to back. They take turns."""
    first = [runner.seconds_a_call(1, device) for runner in runners]
    slow = _SLOW_BATCHES[device.type] * batch_seconds
    samples = [[seconds] if seconds >= slow else [] for seconds in first]
    for _ in range(_BATCHES[device.type]):
        for runner, seconds, own in zip(runners, first, samples, strict=True):
            if seconds < slow:
                calls = 1 + int(batch_seconds / min([seconds, *own]))
                own.append(runner.seconds_a_call(calls, device))
    return [statistics.median(own) * 1e6 for own in samples]
