"""Checks and times one workload, with strew off and on, and in any peers."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

import strew.torch
from strew._bench.case import Case
from strew._bench.peers import PEERS
from strew._bench.timing import BATCH_SECONDS, Runner, median_times


@dataclass
class Result:
    workload: str
    floor_us: float
    eager_us: float
    strew_us: float
    peer_us: dict[str, float]
    """Without the peers that lack the job, or that gave another result."""
    correct: bool
    declined: list[str]
    """Why PyTorch's own kernels did some of the work in strew's run."""

    @property
    def family(self) -> str:
        return self.workload.partition("/")[0]

    @property
    def best_peer_us(self) -> float:
        return min([self.eager_us, *self.peer_us.values()])

    @property
    def speedup(self) -> float:
        return self.eager_us / self.strew_us

    @property
    def over_floor(self) -> float:
        return self.strew_us / self.floor_us

    @property
    def speedup_over_best(self) -> float:
        return self.best_peer_us / self.strew_us


def measure(
    name: str,
    case: Case,
    copy_rate: float,
    peers: Sequence[str] = (),
    batch_seconds: float = BATCH_SECONDS,
    vk: torch.device | None = None,
) -> Result:
    """Given `vk`, strew runs there, beside eager PyTorch on the case's own device."""
    device = case.arguments[0].device
    own = case.moved_to(vk) if vk else case
    ours = Runner(partial(own.run, *own.arguments), device=vk)
    if not vk:
        ours.context = strew.torch.enabled
    with determinism(case.deterministic):
        before, arguments = strew.torch.report(), own.fresh_arguments()
        # strew goes first, so that an in-place job finds nothing already done.
        with ours.context():
            result = own.run(*arguments)
        calls = strew.torch.report() - before
        result = result.to(device, copy=True)
        correct = torch.equal(result, case.run(*case.fresh_arguments())) or _is_close(result, case)
        others = {} if case.deterministic or case.accumulates else _peers(case, peers, result)
        eager_us, strew_us, *peer_us = median_times(
            [Runner(partial(case.run, *case.arguments)), ours, *others.values()],
            device,
            batch_seconds,
        )
    return Result(
        name,
        case.traffic / copy_rate * 1e6,
        eager_us,
        strew_us,
        dict(zip(others, peer_us, strict=True)),
        correct,
        sorted({*(reason for _, reason in calls.declined), *calls.fallbacks}),
    )


def is_cpu(device: torch.device) -> bool:
    """Also if the CPU only acts as a GPU."""
    if device.type == "vk":
        return bool(torch.get_device_module(device).is_emulation(device))
    return device.type == "cpu"


def measure_copy_rate(device: torch.device) -> float:
    """The bytes read plus written each second by the device's dense copy, far beyond any cache."""
    src = torch.ones(1 << (26 if is_cpu(device) else 28), device=device)
    dst = torch.zeros_like(src).copy_(src)  # On "vk", this compiles the kernel.
    return 2 * src.nbytes / median_times([Runner(lambda: dst.copy_(src))], device)[0] * 1e6


@contextlib.contextmanager
def determinism(wanted: bool) -> Iterator[None]:
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.use_deterministic_algorithms(wanted)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def _peers(case: Case, names: Sequence[str], result: Tensor) -> dict[str, Runner]:
    """The warm runners whose result is roughly `result`: some round after every addition."""
    runners = {}
    for name in names:
        if (runner := PEERS[name][1](case)) is None:
            continue
        theirs = runner.call()
        theirs = theirs if isinstance(theirs, Tensor) else from_dlpack(theirs)
        if (theirs.dtype, result.dtype) == (torch.int16, torch.bfloat16):
            theirs = theirs.view(result.dtype)
        if theirs.shape == result.shape and _size(theirs - result) <= _size(result) / 20:
            runners[name] = runner
    return runners


def _size(x: Tensor) -> float:
    return x.abs().sum(dtype=torch.float32).item()


def _is_close(result: Tensor, case: Case) -> bool:
    """Compares with float64, allowing one rounding after a few float32 errors in each term."""
    if case.magnitude is None:
        return False
    wide = [x.double() if x.is_floating_point() else x for x in case.arguments]
    limits = torch.finfo(result.dtype)
    allowance = case.magnitude(*wide) * 32 * torch.finfo(torch.float32).eps
    exact = case.run(*wide)
    allowance += limits.eps * (exact.abs() + limits.tiny)
    return bool(((result - exact).abs() <= allowance).all())
