"""Restates a bad index in the terms of the function that was called.

The library knows only its own operators, and the index as it was broadcast or joined for them.
"""

import torch
from torch import Tensor


class Indexing:
    """A context in which `op` follows its argument `name`, whose values must lie in [0, `bound`).

    An entry is not followed where `labels` is negative. A GPU's error is left as it is, since it
    may come from an earlier call.
    """

    def __init__(
        self,
        op: str,
        name: str,
        index: object,
        bound: int,
        skip_padding: bool = False,
        labels: Tensor | None = None,
    ) -> None:
        self.op, self.name, self.index = op, name, index
        self.bound, self.skip_padding, self.labels = bound, skip_padding, labels

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        index = self.index
        if kind is not IndexError or not isinstance(index, Tensor) or not index.is_cpu:
            return
        if torch._C._are_functorch_transforms_active():  # Under `vmap`, no value can be read.
            return
        is_bad, rule = self._faults(index.long())
        if is_bad.any():
            place = [int(x) for x in torch.unravel_index(is_bad.byte().argmax(), index.shape)]
            value = int(index[tuple(place)])
            raise IndexError(f"{self.op}: {self.name}{place or ''} is {value}; {rule}") from None

    def _faults(self, index: Tensor) -> tuple[Tensor, str]:
        is_bad = (index < (-1 if self.skip_padding else 0)) | (index >= self.bound)
        if self.labels is not None:
            is_bad &= self.labels >= 0
        return is_bad, f"it must lie in [0, {self.bound}){' or be -1' if self.skip_padding else ''}"


class Offsetting(Indexing):
    """The same for offsets into `bound` entries."""

    def _faults(self, index: Tensor) -> tuple[Tensor, str]:
        is_bad = (index < 0) | (index > self.bound)
        if is_bad.any():
            return is_bad, f"it must lie in [0, {self.bound}]"
        return index.diff(append=index[..., -1:]) < 0, "it may not exceed the next one"
