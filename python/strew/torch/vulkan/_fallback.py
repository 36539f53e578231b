"""What becomes of an operator that does not run on "vk"."""

import contextlib
from collections.abc import Iterator
from typing import Literal, NoReturn

import torch

from strew.torch import _bridge

Policy = Literal["warn", "allow", "error"]
_POLICIES: tuple[Policy, ...] = ("warn", "allow", "error")


def as_policy(text: str, source: str = "the policy") -> Policy:
    if text not in _POLICIES:
        raise ValueError(f"{source} is {text!r}; it must be 'warn', 'allow' or 'error'")
    return text


def set_fallback(policy: Policy) -> Policy:
    """Sets, for every thread, what an operator that "vk" lacks does. Returns the earlier policy.

    Under "warn" it runs on the CPU and warns the first time, under "allow" it runs there silently,
    and under "error" it raises `NotImplementedError`.
    """
    earlier: int = _bridge.install("vk").strew_set_policy(_POLICIES.index(as_policy(policy)))
    return _POLICIES[earlier]


@contextlib.contextmanager
def fallback(policy: Policy) -> Iterator[None]:
    """Sets the policy, for every thread, and puts the earlier one back on leaving."""
    earlier = set_fallback(policy)
    try:
        yield
    finally:
        set_fallback(earlier)


def refuse_sparse_tensors() -> torch.library.Library:
    """PyTorch's own error would list every backend that has them, over pages."""
    library = torch.library.Library("_", "IMPL")
    for key in ("SparsePrivateUse1", "SparseCsrPrivateUse1"):
        library.fallback(_refuse, key)
    return library


def _refuse(operator: torch._ops.OpOverload, *_arguments: object, **_options: object) -> NoReturn:
    raise NotImplementedError(f"{operator.name()}: vk has no sparse tensors")
