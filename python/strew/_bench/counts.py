"""The jobs that count or repeat, and a classifier's loss."""

import torch
from torch import Tensor
from torch.nn import functional

from strew._bench.cases import Case, Maker
from strew._bench.inputs import Shape


def cross_entropy(make: Maker, shape: Shape, dtype: torch.dtype) -> Case:
    """Both ways. Its floor reads the logits once each way, and writes their gradient."""
    x = make.values(make.shrunk(shape), dtype)
    labels = torch.randint(shape[1], (len(x), *shape[2:]), device=make.device)

    def run(x: Tensor, labels: Tensor) -> Tensor:
        x = x.detach().requires_grad_()
        with torch.enable_grad():
            return torch.autograd.grad(functional.cross_entropy(x, labels), x)[0]

    def magnitude(x: Tensor, labels: Tensor) -> Tensor:
        """The logarithms are rounded to the dtype between the passes."""
        logs = x.log_softmax(1)
        terms = logs.exp() * (1 - logs) / labels.numel() + run(x, labels).abs()
        return terms * max(torch.finfo(dtype).eps / torch.finfo(torch.float32).eps / 16, 1)

    return Case(run, (x, labels), 3 * x.nbytes, magnitude, differentiates=True)


def histogram(make: Maker, count: int, bins: int, dtype: torch.dtype) -> Case:
    x = make.values(make.shrunk((count,)), dtype)
    return Case(lambda x: torch.histc(x, bins, -4, 4), (x,), x.nbytes)


def repeat_rows(make: Maker, shape: Shape, mean: int, dtype: torch.dtype) -> Case:
    x = make.values(make.shrunk(shape), dtype)
    repeats = torch.randint(2 * mean + 1, (len(x),), device=make.device)
    total = int(repeats.sum())

    def run(x: Tensor, repeats: Tensor) -> Tensor:
        return x.repeat_interleave(repeats, 0, output_size=total)

    return Case(run, (x, repeats), x.nbytes + total * x[0].nbytes)
