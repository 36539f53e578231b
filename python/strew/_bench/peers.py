"""The other libraries that a workload can be timed in. Each is imported only when asked for."""

import importlib
import os
from collections.abc import Callable
from functools import partial

import torch

from strew._bench.cases import Case
from strew._bench.timing import Runner


def _compile(case: Case) -> Runner | None:
    torch.compiler.reset()  # Workloads share their code, and would use up its recompilations.
    return Runner(partial(torch.compile(case.run, dynamic=False), *case.arguments))


def _jax(case: Case) -> Runner | None:
    if case.jax is None:
        return None
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch needs memory too.
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)  # Or it would narrow the indices.
    arrays = [jax.numpy.from_dlpack(x) for x in case.arguments]
    return Runner(partial(jax.jit(partial(case.jax, jax)), *arrays), jax.block_until_ready)


def _cupy(case: Case) -> Runner | None:
    if case.cupy is None or not case.arguments[0].is_cuda:
        return None
    cupy = importlib.import_module("cupy")
    return Runner(partial(case.cupy, cupy, *map(cupy.from_dlpack, case.arguments)))


def _numpy(case: Case) -> Runner | None:
    if case.numpy is None or not case.arguments[0].is_cpu:
        return None
    arrays = [x.view(torch.int16) if x.dtype == torch.bfloat16 else x for x in case.arguments]
    numpy = importlib.import_module("numpy")
    return Runner(partial(case.numpy, numpy, *(x.numpy() for x in arrays)))


PEERS: dict[str, tuple[str, Callable[[Case], Runner | None]]] = {
    "compile": ("torch", _compile),
    "jax": ("jax", _jax),
    "cupy": ("cupy", _cupy),
    "numpy": ("numpy", _numpy),
}
"""Each one's package, and its way to run a case, if it has one."""
