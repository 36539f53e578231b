"""Checks and times one workload, with strew off and on, and in any peers."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves
from torch.utils.dlpack import from_dlpack

import strew.torch
from strew._bench.cases import Case
from strew._bench.devices import is_cpu
from strew._bench.peers import PEERS
from strew._bench.results import Result
from strew._bench.timing import BATCH_SECONDS, Runner, median_times


def measure(
    name: str,
    case: Case,
    copy_rate: float,
    peers: Sequence[str] = (),
    batch_seconds: float = BATCH_SECONDS,
    vk: torch.device | None = None,
    only_strew: bool = False,
) -> Result:
    """Given `vk`, strew runs there, beside eager PyTorch on the case's own device."""
    device = case.arguments[0].device
    own = case.moved_to(vk or device) if vk or case.check else case
    # Once "vk" is registered, PyTorch can run no backward pass on CUDA.
    only_strew |= bool(vk) and case.differentiates and not is_cpu(device)
    ours = Runner(partial(own.run, *own.arguments), device=vk)
    if not vk:
        ours.context = strew.torch.enabled
    runners: dict[str, Runner] = {}
    correct = None
    with determinism(case.deterministic):
        before, arguments = strew.torch.report(), own.fresh_arguments()
        # strew goes first, so that an in-place job finds nothing already done.
        with ours.context():
            result = own.run(*arguments)
        calls = strew.torch.report() - before
        if only_strew:
            del result, arguments  # The timed calls reuse their memory, so the pool is warm.
        elif case.check:
            correct = case.check(case, [x.to(device) for x in tree_leaves(result)])
            del result
            runners["eager"] = Runner(partial(case.run, *case.arguments))
            runners["eager"].call()
        else:
            result = result.to(device, copy=True)
            equal = torch.equal(result, case.run(*case.fresh_arguments()))
            correct = equal or _is_close(result, case)
            runners["eager"] = Runner(partial(case.run, *case.arguments))
            if not (case.deterministic or case.accumulates):
                runners |= _peers(case, peers, result)
        runners["strew"] = ours
        times = median_times([*runners.values()], device, batch_seconds)
    us = dict(zip(runners, times, strict=True))
    eager_us, strew_us = us.pop("eager", None), us.pop("strew")
    reasons = {reason for _, reason in calls.declined} - {"faster in PyTorch"}
    declined = sorted({*reasons, *calls.fallbacks})
    return Result(name, case.traffic / copy_rate * 1e6, eager_us, strew_us, us, correct, declined)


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
