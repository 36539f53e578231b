"""The map and its lists, on both sides of each choice of packs and tiles."""

import re
from pathlib import Path

import pytest
import torch
import torchgen

from support.exact import (
    assert_close,
    channels_last,
    check,
    check_into,
    kernels_of,
    on_vk,
    shifted,
    transposed,
    values,
    with_gaps,
)
from support.watching import counted

pytestmark = pytest.mark.usefixtures("vk")

LAYOUTS = [torch.clone, shifted, transposed, with_gaps, lambda x: x[..., :1], lambda x: x[:1]]
DTYPES = [torch.float32, torch.bfloat16, torch.int64, torch.uint8, torch.complex64]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(7, 31), (8, 32), (132, 72), (131, 67), (3, 12, 40)], ids=str)
def test_every_pair_of_layouts(shape, dtype):
    a, b = values(*shape, dtype=dtype), values(*shape, dtype=dtype)
    for out_layout in LAYOUTS[:4]:
        for layout in LAYOUTS:
            check_into(torch.mul, out_layout(a), a, layout(b))


def test_terms_of_other_dtypes_and_layouts():
    a, b = values(4, 16, 8, 8, dtype=torch.float16), values(4, 16, 8, 8, dtype=torch.int8)
    check(torch.addcmul, channels_last(a), b, values(16, 1, 1), terms=30)
    check(torch.where, b > 0, transposed(a), a[0, 0])
    check(lambda a: a.add_(a), transposed(a))
    check(torch.tril, transposed(values(2, 70, 64)), -3)
    check(torch.triu, values(5, 300, dtype=torch.bfloat16), 290)
    check(torch.tril, values(3, 3), 2**62)


def test_a_number_is_rounded_for_a_comparison_but_not_for_arithmetic():
    x = torch.tensor([0.1, 1000], dtype=torch.float16)
    assert (x.to("vk") == 0.1).tolist() == [True, False]
    assert (x.float().to("vk") == torch.tensor(0.1, dtype=torch.float64).to("vk")).tolist() == [
        False
    ] * 2
    assert (torch.tensor([0.1]).to("vk") == torch.tensor(0.1, dtype=torch.float64).to("vk")).item()
    assert_close(x.to("vk") * 1e-6 * 1e5, (x * 1e-6).double() * 1e5)


def test_integers_at_their_ends():
    ends = torch.tensor([-(2**63), -7, -1, 1, 7, 2**63 - 1])
    for operator in (
        torch.floor_divide,
        torch.remainder,
        torch.fmod,
        torch.gcd,
        torch.bitwise_right_shift,
    ):
        check(operator, ends[1:, None], ends[1:] if operator is torch.gcd else ends)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        ends.to("vk") // 0
    with pytest.raises(NotImplementedError, match=r"bitwise_and: .* not implemented for float32"):
        torch.ones(2, device="vk") & torch.ones(2, device="vk")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_neighbours_of_16_bit_floats(dtype):
    x = torch.tensor([0.0, -0.0, 1, -1, torch.finfo(dtype).max, torch.inf, torch.nan]).to(dtype)
    torch.testing.assert_close(
        x[:, None].to("vk").nextafter(x.to("vk")).cpu(),
        x[:, None].nextafter(x),
        rtol=0,
        atol=0,
        equal_nan=True,
    )


def test_ranges():
    assert torch.arange(2**40, 2**40 + 5, device="vk").tolist() == list(range(2**40, 2**40 + 5))
    assert_close(torch.arange(-3, 900, 0.25, device="vk"), torch.arange(-3, 900, 0.25).double())
    assert (
        torch.linspace(0.1, 0.7, 1001, device="vk")[[0, -1]].tolist()
        == torch.tensor([0.1, 0.7]).tolist()
    )


def test_a_launch_waits_for_each_kind_of_hazard():
    x = torch.zeros(2, 1 << 18, device="vk")
    for turn in range(1, 40):
        before = x[0] + 0  # Read, and then written.
        x[0].add_(1)
        x[1].fill_(-1)  # Written twice.
        torch.sub(x[0], before, out=x[1])
        assert (x[0].min().item(), x[1].min().item(), x[1].max().item()) == (turn, 1, 1)


SIZES = [0, 1, 5, 1024, 4099, *range(2, 70)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize("layout", [torch.clone, shifted])
def test_lists_take_few_launches(dtype, layout):
    def program(*xs):
        a, b = xs[: len(SIZES)], xs[len(SIZES) :]
        weights = [n / 64 for n in range(len(a))]
        made = [
            torch._foreach_lerp(a, b, weights),
            torch._foreach_sub(a, b, alpha=2),
            torch._foreach_pow(2.0, a),
        ]
        made += [torch._foreach_mul(a, b[1][0]), torch._foreach_norm(a)]
        torch._foreach_addcmul_(a, b, b, value=-0.5)
        torch._foreach_zero_(b)
        return made, xs

    tensors = [layout(values(n, dtype=dtype)) for n in SIZES * 2]
    check(lambda *xs: program(*(x.clone() if x.is_cpu else x for x in xs)), *tensors, terms=10)
    assert (
        kernels_of(lambda *xs: torch._foreach_sqrt(xs), *tensors[: len(SIZES)]) == ["map_lists"] * 3
    )


def test_lists_that_overlap_or_differ_are_taken_in_order():
    def program(x, y):
        x, y = x.clone(), y.clone()
        torch._foreach_add_([x, x, x[1:]], 1)
        torch._foreach_add_([x, y], [y, x])
        return x, y, torch._foreach_mul([x[::2], y.long()], 3)

    check(program, values(5000), values(5000, dtype=torch.int8).float(), terms=30)


def test_a_list_changed_in_place_is_noticed_by_autograd():
    x = torch.ones(3, device="vk", requires_grad=True)
    y = x.exp()
    with torch.no_grad():
        torch._foreach_mul_([y], 2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


OPTIMISERS = [
    (torch.optim.SGD, {}),
    (torch.optim.SGD, {"momentum": 0.9, "dampening": 0.1, "weight_decay": 0.1}),
    (torch.optim.SGD, {"momentum": 0.9, "nesterov": True, "maximize": True}),
    (torch.optim.Adam, {"weight_decay": 0.1, "betas": (0.0, 0.99999)}),
    (torch.optim.AdamW, {"amsgrad": True, "maximize": True}),
]


@pytest.mark.parametrize("fused", [None, True])
@pytest.mark.parametrize(("optimiser", "options"), OPTIMISERS)
def test_optimisers(optimiser, options, fused):
    def train(*starts):
        parameters = [x.clone().requires_grad_() for x in starts]
        steps = optimiser(parameters, 0.05, fused=fused if starts[0].is_vk else None, **options)
        for turn in range(3):
            for parameter, start in zip(parameters, starts, strict=True):
                parameter.grad = start * (turn - 0.75)
            steps.step()
        return parameters

    starts = [*(values(n) for n in SIZES), channels_last(values(2, 3, 4, 5))]
    with counted() as calls:
        check(train, *starts, terms=8)
    assert any(name.startswith("_fused" if fused else "_foreach") for name in calls.taken)


def test_a_fused_step_unscales_gradients_unless_one_overflowed():
    for overflowed, expected in ((0.0, [0.5, 2.0]), (1.0, [1.0, 8.0])):
        x = torch.ones(3, device="vk", requires_grad=True)
        x.grad = torch.full_like(x, 8)
        steps = torch.optim.SGD([x], torch.tensor(0.25).to("vk"), fused=True)
        steps.grad_scale, steps.found_inf = (on_vk(torch.tensor(n)) for n in (4.0, overflowed))
        steps.step()
        assert [x[2].item(), x.grad[2].item()] == expected


def test_every_borrowed_front_also_serves_cuda():
    """Only then does it touch no element. The CPU's own fronts for these have been read."""
    vetted = {"arange.start_out", "linspace.out"}
    text = Path(torchgen.__path__[0], "packaged/ATen/native/native_functions.yaml").read_text()
    borrowed = 0
    for name, entry in re.findall(r"^- func: ([\w.]+)(.*?)(?=^- func)", text, re.M | re.S):
        if "PrivateUse1: strew (borrowed)" not in torch._C._dispatch_dump(f"aten::{name}"):
            continue
        borrowed += 1
        lines = re.findall(r"^    ([\w, ]+): (\w+)$", entry, re.M)
        kernels = {key: kernel for keys, kernel in lines for key in re.split(", *", keys)}
        is_shared = re.search("structured_delegate|ufunc_inner_loop", entry) or (
            kernels["CPU"] == kernels.get("CUDA")
        )
        assert is_shared or name in vetted, name
    assert borrowed > 300
