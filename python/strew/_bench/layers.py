"""Makes the jobs that compute: their operands, a layer's backward pass, an optimiser's step.

A backward pass calls the operator that autograd would, since PyTorch can run no pass on CUDA in a
process that has "vk".
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from strew._bench.cases import Case, Maker
from strew._bench.checks import is_near_float64
from strew._bench.inputs import Shape

aten = torch.ops.aten
EPS = 1e-5

Operand = Callable[[Maker], Tensor]
Workload = Callable[[Maker], Case]
Check = Callable[[Case, list[Tensor]], bool]


def dense(dtype: torch.dtype, *shape: int) -> Operand:
    return lambda make: make.values(make.shrunk(shape), dtype)


def fixed(dtype: torch.dtype, *shape: int) -> Operand:
    """One that is never shrunk, such as a bias."""
    return lambda make: make.values(shape, dtype)


def then(operand: Operand, change: Callable[[Tensor], Tensor]) -> Operand:
    return lambda make: change(operand(make))


def transposed(dtype: torch.dtype, *shape: int) -> Operand:
    return then(dense(dtype, *shape), lambda x: x.mT.contiguous().mT)


def channels_last(dtype: torch.dtype, *shape: int) -> Operand:
    return then(dense(dtype, *shape), lambda x: x.contiguous(memory_format=torch.channels_last))


def mask(operand: Operand) -> Operand:
    return then(operand, lambda x: x > 0)


def job(run: Callable[..., object], *operands: Operand, check: Check = is_near_float64) -> Workload:
    return lambda make: case_of(run, [operand(make) for operand in operands], check)


def draw(run: Callable[..., Tensor], count: int, dtype: torch.dtype, check: Check) -> Workload:
    """`run` is a factory such as `torch.rand`. The case's one argument only names the device."""

    def make_case(make: Maker) -> Case:
        shape, like = make.shrunk((count,)), torch.empty(0, device=make.device)
        return case_of(lambda like: run(shape, dtype=dtype, device=like.device), [like], check)

    return make_case


def batch_norm(operand: Operand, training: bool = True) -> Workload:
    """Its parameters and statistics are float32, as under autocast."""

    def run(x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        return torch.nn.functional.batch_norm(x, mean, variance, weight, bias, training)

    return lambda make: case_of(run, _with_channels(make, operand(make)))


def batch_norm_backward(operand: Operand) -> Workload:
    def make_case(make: Maker) -> Case:
        x, weight, *rest = _with_channels(make, operand(make))
        forward = aten._batch_norm_impl_index(x, weight, *rest, True, 0.1, EPS, True)
        _, mean, rstd, reserve, backend = forward
        uses_cudnn, dtype = backend == 1, x.dtype

        def run(grad: Tensor, x: Tensor, weight: Tensor, *saved: Tensor) -> object:
            others = (weight, None, None, *saved)
            if uses_cudnn and x.is_cuda and x.dtype == dtype:
                return aten.cudnn_batch_norm_backward(x, grad, *others, EPS, reserve)
            return aten.native_batch_norm_backward(grad, x, *others, True, EPS, [True] * 3)

        return case_of(run, [operand(make), x, weight, mean, rstd])

    return make_case


def layer_norm_backward(operand: Operand) -> Workload:
    def run(grad: Tensor, x: Tensor, *others: Tensor) -> object:
        return aten.native_layer_norm_backward(grad, x, x.shape[-1:], *others, [True] * 3)

    def make_case(make: Maker) -> Case:
        x = operand(make)
        affine = [make.values(x.shape[-1:], x.dtype) for _ in range(2)]
        _, *saved = aten.native_layer_norm(x, x.shape[-1:], *affine, EPS)
        return case_of(run, [operand(make), x, *saved, *affine])

    return make_case


def rms_norm_backward(operand: Operand) -> Workload:
    def run(grad: Tensor, x: Tensor, rstd: Tensor, weight: Tensor) -> object:
        if not x.is_cpu:
            return aten._fused_rms_norm_backward(grad, x, x.shape[-1:], rstd, weight, [True] * 2)
        # The CPU has no such kernel.
        unit, scaled = x * rstd, grad.to(rstd.dtype) * weight
        of_x = (scaled - unit * (scaled * unit).mean(-1, keepdim=True)) * rstd
        return of_x.to(x.dtype), (grad * unit).sum(0).to(x.dtype)

    def make_case(make: Maker) -> Case:
        x = operand(make)
        rstd = (x.float().square().mean(-1, keepdim=True) + EPS).rsqrt()
        return case_of(run, [operand(make), x, rstd, make.values(x.shape[-1:], x.dtype)])

    return make_case


def group_norm_backward(operand: Operand, groups: int) -> Workload:
    def make_case(make: Maker) -> Case:
        x = operand(make)
        weight, sizes = make.values(x.shape[1:2], x.dtype), (*x.shape[:2], x[0, 0].numel(), groups)
        _, *saved = aten.native_group_norm(x, weight, weight, *sizes, EPS)
        return case_of(
            lambda *tensors: aten.native_group_norm_backward(*tensors, *sizes, [True] * 3),
            [operand(make), x, *saved, weight],
        )

    return make_case


def pool_backward(
    forward: Callable[[Tensor], object], run: Callable[..., object], operand: Operand
) -> Workload:
    """`run` takes the gradient, the input and any indices. Of the input it needs only the shape."""

    def make_case(make: Maker) -> Case:
        x = operand(make)
        y, *indices = tree_leaves(forward(x))
        case = case_of(run, [torch.randn_like(y), x, *indices])
        case.traffic -= x.nbytes
        return case

    return make_case


def resnet50() -> list[Shape]:
    """The shapes of its 161 parameters, 25.6 million numbers."""
    filters, channels = [(64, 3, 7, 7)], 64
    for n, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        filters.append((4 * n, channels, 1, 1))
        for _ in range(blocks):
            filters += [(n, channels, 1, 1), (n, n, 3, 3), (4 * n, n, 1, 1)]
            channels = 4 * n
    return [*(x for shape in filters for x in (shape, shape[:1], shape[:1])), (1000, 2048), (1000,)]


def gpt2(layers: int) -> list[Shape]:
    """The shapes of that many layers' parameters, each 7.1 million numbers."""
    weights = [(768, 2304), (768, 768), (768, 3072), (3072, 768)]
    return [*weights, *(shape[1:] for shape in weights), *[(768,)] * 4] * layers


def step(
    kind: Callable[..., torch.optim.Optimizer],
    shapes: Sequence[Shape],
    dtype: torch.dtype,
    states: int,
) -> Workload:
    """An optimiser that keeps `states` tensors for each parameter. A first run takes two steps."""

    def make_case(make: Maker) -> Case:
        optimisers: dict[Tensor, torch.optim.Optimizer] = {}

        def run(*tensors: Tensor) -> object:
            parameters = tensors[: len(shapes)]
            if tensors[0] not in optimisers:
                for parameter, grad in zip(parameters, tensors[len(shapes) :], strict=True):
                    parameter.grad = grad
                # The rate is high enough for a step to show in bfloat16.
                optimisers[tensors[0]] = kind(parameters, lr=0.1)
                optimisers[tensors[0]].step()
            optimisers[tensors[0]].step()
            return parameters

        tensors = _parameters(make, [*shapes, *shapes], dtype)
        traffic = _bytes_of(tensors) // 2 * (3 + 2 * states)
        return Case(run, tensors, traffic, check=is_near_float64)

    return make_case


def clip(shapes: Sequence[Shape], dtype: torch.dtype) -> Workload:
    def make_case(make: Maker) -> Case:
        owners: dict[Tensor, list[Tensor]] = {}

        def run(*grads: Tensor) -> object:
            if grads[0] not in owners:
                owners[grads[0]] = [grad.detach() for grad in grads]
                for owner, grad in zip(owners[grads[0]], grads, strict=True):
                    owner.grad = grad
            return torch.nn.utils.clip_grad_norm_(owners[grads[0]], 1.0), grads

        grads = _parameters(make, shapes, dtype)
        return Case(run, grads, 2 * _bytes_of(grads), check=is_near_float64)

    return make_case


def case_of(
    run: Callable[..., object], arguments: Sequence[Tensor], check: Check = is_near_float64
) -> Case:
    return Case(run, tuple(arguments), _bytes_of([arguments, run(*arguments)]), check=check)


def _parameters(make: Maker, shapes: Sequence[Shape], dtype: torch.dtype) -> tuple[Tensor, ...]:
    """Biases are too short to shrink."""
    return tuple(make.values(make.shrunk(x) if len(x) > 1 else x, dtype) for x in shapes)


def _bytes_of(tensors: object) -> int:
    return sum(x.nbytes for x in tree_leaves(tensors))


def _with_channels(make: Maker, x: Tensor) -> list[Tensor]:
    """`x`, then a weight, a bias, a mean and a variance for each of its channels."""
    channels = partial(make.values, x.shape[1:2], torch.float32)
    return [x, channels(), channels(), channels(), channels().exp()]
