"""`torch.distributed` on "vk" tensors, which pass through the host to the group's CPU backend.

A collective has finished when it returns, even under `async_op`. A send or a receive has not, since
two processes may each start one before they wait.
"""

import warnings
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

if TYPE_CHECKING or torch.distributed.is_available():
    from torch._C._distributed_c10d import Work, _create_work_from_future
else:
    Work = object

# Each writes to its first argument, and reads any other tensors.
_IN_PLACE = "allreduce_ allreduce_coalesced_ barrier broadcast_ reduce_"
_INTO = """
    _allgather_base_ _reduce_scatter_base_ allgather_ allgather_coalesced_
    allgather_into_tensor_coalesced_ alltoall_ alltoall_base_ gather_ gather_into_tensor_
    reduce_scatter_ reduce_scatter_tensor_coalesced_ scatter_
"""


def register() -> torch.library.Library:
    """The kernels last as long as the result does."""
    library = torch.library.Library("c10d", "IMPL")
    kernels: dict[str, Any] = dict.fromkeys(f"{_IN_PLACE} {_INTO}".split(), _collective)
    kernels |= {"send": _send, "recv_": _receive, "recv_any_source_": _receive}
    with warnings.catch_warnings():
        # PyTorch's own kernels ask the group for a backend of "vk", which has none.
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name, kernel in kernels.items():
            if hasattr(torch.ops.c10d, name):
                operator = getattr(torch.ops.c10d, name).default
                library.impl(name, partial(kernel, operator), "PrivateUse1")
    return library


def _collective(operator: torch._ops.OpOverload, outputs: object, *others: object) -> object:
    staged = _on_host(outputs)
    result = operator(staged, *map(_on_host, others))
    has_outputs = isinstance(result, tuple)
    Work.unbox(result[1] if has_outputs else result).wait()
    future: torch.futures.Future[list[Tensor]] = torch.futures.Future()
    future.set_result(_copy_back(outputs, staged))
    work = _create_work_from_future(future).boxed()
    return (outputs, work) if has_outputs else work


def _send(operator: torch._ops.OpOverload, tensors: object, *others: object) -> object:
    return operator(_on_host(tensors), *others)


def _receive(operator: torch._ops.OpOverload, tensors: object, *others: object) -> object:
    staged = _on_host(tensors)
    return _Receipt(Work.unbox(operator(staged, *others)), tensors, staged).boxed()


class _Receipt(Work):
    """A receive on the host, which `wait` copies to the device."""

    def __init__(self, work: Work, tensors: object, staged: object) -> None:
        super().__init__()
        self._work, self._tensors, self._staged = work, tensors, staged
        _unfinished.add(self)

    def wait(self, timeout: timedelta = timedelta(0)) -> bool:
        if self in _unfinished:
            _unfinished.remove(self)
            self._work.wait(timeout)
            _copy_back(self._tensors, self._staged)
        return True

    def is_completed(self) -> bool:
        return self not in _unfinished

    def _source_rank(self) -> int:
        return self._work._source_rank()


_unfinished: set[_Receipt] = set()
"""PyTorch holds only the C++ half of each."""


def _on_host(tensors: object) -> object:
    def download(x: Tensor) -> Tensor:
        return x.detach().to("cpu", memory_format=torch.contiguous_format)

    return tree_map_only(Tensor, download, tensors)


def _copy_back(tensors: object, staged: object) -> list[Tensor]:
    """As on other devices, autograd does not see the write."""
    leaves = tree_leaves(tensors)
    for x, source in zip(leaves, tree_leaves(staged), strict=True):
        x.data.copy_(source)
    return leaves
