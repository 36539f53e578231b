"""Checks and times one workload, with strew off and on."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

import strew.torch
from strew._bench.workloads import Case

_BATCHES = 5
_BATCH_SECONDS = 0.01


@dataclass
class Result:
    workload: str
    floor_us: float
    eager_us: float
    strew_us: float
    correct: bool
    declined: list[str]
    """Why PyTorch's own kernels did some of the work in strew's run."""

    @property
    def speedup(self) -> float:
        return self.eager_us / self.strew_us


def measure(name: str, case: Case, copy_rate: float) -> Result:
    def run() -> Tensor:
        return case.run(*case.arguments)

    device = case.arguments[0].device
    with _determinism(case.deterministic):
        before = strew.torch.report()
        # strew goes first, so that an in-place job finds nothing already done.
        with strew.torch.enabled():
            result = run()
        declined = (strew.torch.report() - before).declined
        correct = torch.equal(result := result.clone(), run())
        eager_batch = _batch_timer(run, device)
        with strew.torch.enabled():
            strew_batch = strew.torch.enabled()(_batch_timer(run, device))
        batches = [(eager_batch(), strew_batch()) for _ in range(_BATCHES)]
    eager_us, strew_us = map(statistics.median, zip(*batches, strict=True))
    return Result(
        name,
        case.traffic / copy_rate * 1e6,
        eager_us,
        strew_us,
        correct or _is_close(result, case),
        sorted({reason for _, reason in declined}),
    )


def measure_copy_rate(device: torch.device) -> float:
    """The bytes read plus written each second by PyTorch's dense copy, far beyond any cache."""
    src = torch.ones(1 << (26 if device.type == "cpu" else 28), device=device)
    dst = torch.zeros_like(src)
    batch = _batch_timer(lambda: dst.copy_(src), device)
    return 2 * src.nbytes / statistics.median(batch() for _ in range(_BATCHES)) * 1e6


def _batch_timer(run: Callable[[], Tensor], device: torch.device) -> Callable[[], float]:
    """A function that times a batch of calls, back to back, and returns microseconds a call."""

    def seconds_a_call(calls: int) -> float:
        torch.get_device_module(device).synchronize(device)
        start = time.perf_counter()
        for _ in range(calls):
            run()
        torch.get_device_module(device).synchronize(device)
        return (time.perf_counter() - start) / calls

    calls = 1 + int(_BATCH_SECONDS / seconds_a_call(2))
    return lambda: seconds_a_call(calls) * 1e6


def _is_close(result: Tensor, case: Case) -> bool:
    """Compares with float64, allowing one rounding after a few float32 errors in each term."""
    if case.magnitude is None:
        return False
    wide = [x.double() if x.is_floating_point() else x for x in case.arguments]
    exact = case.run(*wide)
    limits = torch.finfo(result.dtype)
    allowance = case.magnitude(*wide) * 32 * torch.finfo(torch.float32).eps
    allowance += limits.eps * (exact.abs() + limits.tiny)
    return bool(((result - exact).abs() <= allowance).all())


@contextlib.contextmanager
def _determinism(wanted: bool) -> Iterator[None]:
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.use_deterministic_algorithms(wanted)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
