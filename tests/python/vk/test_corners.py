"""Calls at the edges of PyTorch's rules, where "vk" must do just what the CPU does."""

import math

import pytest
import torch
from torch.nn import functional

pytestmark = pytest.mark.usefixtures("vk")


def shuffled_apart(t):
    x = t([[[[0.0]], [[0.0]]]])
    functional.channel_shuffle(x, 1).add_(1)
    return x


def tangent_beside_infinity(t):
    x, factors = t([-math.inf, 1, 2]), t([1.0, 1, 1])
    return torch.func.jvp(lambda x: (x * factors).softmax(0), (x,), (t([1.0, 1, 0]),))[1]


def renormalised(t):
    return torch.embedding_renorm_(t([[3.0, 4], [1, 0]]), t([0, 1]), 1.0, 0.0)


RESULTS = {
    "shuffle": shuffled_apart,
    "tangent": tangent_beside_infinity,
    "renorm": renormalised,
    "nearest": lambda t: functional.interpolate(t([[[[0.0, 1, 2, 3, 4]]]]), scale_factor=1.1),
    "logspace": lambda t: torch.logspace(0, 2, 3, base=-2, out=t([0.0] * 3)),
    "variance": lambda t: t([1e20, -1e20, 0]).var(),
    "remainder": lambda t: t([1.0]).half() % 0.1,
    "hardshrink": lambda t: t([0.3]).half().hardshrink(0.3),
    "list_root": lambda t: torch._foreach_pow([t([-math.inf])], 0.5)[0],
    "list_number": lambda t: torch._foreach_mul([t(1.0).half()], t(2.0))[0],
    "list_norms": lambda t: torch.stack(
        [n for p in (1, math.inf) for n in torch._foreach_norm([t([1.0, -3]), t([math.nan, 2])], p)]
    ),
}
ERRORS = {
    "expanded_out": lambda t: torch.mean(t([[1.0, 2], [3, 4]]), 0, out=t([0.0]).expand(2)),
    "unpool": lambda t: functional.max_unpool1d(t([[1.0]]), t([[-1]]), 2).cpu(),
    "cross": lambda t: torch.linalg.cross(t([1.0, 2, 3]), t([1.0, 2, 3]).half()),
    "float_alpha": lambda t: t([1]).add(1, alpha=1.5),
    "huge_alpha": lambda t: t([1]).char().add(1, alpha=300),
    "huge_power": lambda t: t([2]).byte() ** 256,
    "wrapped_divisor": lambda t: t([2]).byte() // 256,
    "complex_alpha": lambda t: torch.addmm(*[t([[1.0]])] * 3, alpha=1j),
}


def on(device):
    return lambda data: torch.tensor(data).to(device)


@pytest.mark.parametrize("name", RESULTS)
def test_the_result_is_the_cpus(name):
    ours, theirs = RESULTS[name](on("vk")), RESULTS[name](on("cpu"))
    torch.testing.assert_close(ours.cpu(), theirs, equal_nan=True)


@pytest.mark.parametrize("device", ["cpu", "vk"])
@pytest.mark.parametrize("name", ERRORS)
def test_both_raise(name, device):
    with pytest.raises(RuntimeError):
        ERRORS[name](on(device))


def test_a_fused_optimiser_refuses_a_parameter_with_gaps():
    parameter = torch.nn.Parameter(torch.zeros(3, 4, device="vk")[:, :2])
    parameter.grad = torch.ones(3, 2, device="vk")
    with pytest.raises(RuntimeError, match="dense"):
        torch.optim.SGD([parameter], lr=1, fused=True).step()
    assert not parameter.any()


def test_a_half_embedding_is_renormalised_under_autocast():
    t = on("vk")
    with torch.autocast("vk"):
        rows = functional.embedding(t([0, 1]), t([[3.0, 4], [0.5, 0]]).half(), max_norm=1)
    torch.testing.assert_close(rows.cpu(), torch.tensor([[0.6, 0.8], [0.5, 0]]).half())


def test_long_windows_are_right_wherever_they_run(vk):
    x = torch.ones(1, 1, 1, 48000, device="vk", requires_grad=True)
    with vk.fallback("allow"):
        functional.interpolate(x, size=(1, 8), mode="bicubic", antialias=True).sum().backward()
        means = [functional.avg_pool3d(x.new_ones(1, 1, n, 1, 1), (n, 1, 1)) for n in (8000, 14000)]
    assert [x.grad.sum().item(), *(y.item() for y in means)] == pytest.approx([8, 1, 1], rel=1e-3)


def test_each_norm_of_a_list_has_its_own_storage():
    first, second = torch._foreach_norm([torch.tensor([3.0, x], device="vk") for x in (4, 0)])
    assert first.resize_(2)[0].item() == 5
    first.zero_()
    del first
    assert (second.item(), second.untyped_storage().nbytes()) == (3, 4)
