"""The operators that leave "vk" for the CPU."""

import re
import warnings

import pytest
import torch
from torch.utils._pytree import tree_leaves

from support.watching import counted


@pytest.fixture(autouse=True)
def _allowed(vk):
    with vk.fallback("allow"):
        yield


def test_each_operator_warns_once_and_every_call_is_counted(vk):
    x = torch.ones(3, device="vk")
    x.i0()
    with counted() as calls, vk.fallback("warn"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        x.i0(), x.i0(), torch.special.i1(x), x.softmax(0)
    assert [str(w.message).partition(".")[0] for w in caught] == [
        "strew: i0 does not run on vk",
        "strew: special_i1 does not run on vk",
    ]
    assert (calls.taken, calls.fallbacks) == ({"_softmax": 1}, {"i0": 2, "special_i1": 1})
    assert re.search(r"^i0 +0  2 \(fell back to the CPU\)$", str(calls), re.MULTILINE)


def test_an_error_leaves_the_tensor_and_the_policy_comes_back(vk):
    x = torch.zeros(3, device="vk")
    with pytest.raises(NotImplementedError, match="i0 does not run on vk"), vk.fallback("error"):
        torch.i0(x, out=x)
    assert x.tolist() == [0, 0, 0]
    assert x.i0_().tolist() == pytest.approx([1, 1, 1])
    with pytest.raises(ValueError, match="'never'; it must be"):
        vk.set_fallback("never")
    assert vk.set_fallback("allow") == "allow"


def test_a_dtype_beyond_the_library_is_a_fallback_like_any_other(vk):
    x = torch.ones(3, device="vk")
    with vk.fallback("error"), pytest.raises(NotImplementedError, match="from Float to UInt16"):
        x.to(torch.uint16)
    with counted() as calls:
        assert x.to(torch.uint16).tolist() == [1, 1, 1]
    assert calls.fallbacks == {"copy_": 1}


FALLING_BACK = [
    lambda x: x.t()[::2].igamma_(x.t()[1::2]),
    lambda x: x.t().i0(),
    lambda x: torch.igamma(torch.tensor(2.0), x + 1),
    lambda x: torch.i0(x.t(), out=x.new_empty(0)),
    lambda x: torch.i0(x[0], out=x[2]),
    lambda x: torch.histogram(x, 3, out=(x.new_empty(0), x.new_empty(0))),
    lambda x: torch.fft.fft(torch.view_as_complex(x.view(3, 2, 2)).mH),
    lambda x: x[0, 1].expand(3, 4).i0(),
    lambda x: torch.linalg.inv(x[:2, :2] * 0),
]
STAYING = [
    lambda x: x.t()[::2].add_(x.t()[1::2]),
    lambda x: x[:1].expand(3, 4).add_(1),
    lambda x: torch.tensor(2.0) * x,
    lambda x: torch.add(x.t(), 1, out=x.new_empty(0)),
    lambda x: torch.sort(x, out=(x.new_empty(0), x.new_empty(0, dtype=torch.int64))),
    lambda x: torch.mode(x, out=(x.new_empty(0), x.new_empty(0, dtype=torch.int64))),
    lambda x: x[torch.tensor([2, 0]), [1, 1]],
    lambda x: x.index_put_((x > 5,), torch.tensor(0.0)),
    lambda x: torch.cat([x, x[:0], -x]).nonzero(),
    lambda x: torch._foreach_mul_([x[0], x[2]], 2),
    lambda x: torch.view_as_complex(x.view(3, 2, 2)).conj_physical_(),
    lambda x: torch.view_as_complex(x.view(3, 2, 2)).mH @ x.cfloat(),
    lambda x: x[0, 1].expand(2**20, 2**20).diagonal().sum(),
    lambda x: x @ x,
]


@pytest.mark.parametrize("program", FALLING_BACK + STAYING)
def test_results_strides_writes_and_errors_are_the_cpus(program):
    def outcome(device):
        x = torch.arange(12.0).view(3, 4).to(device)
        try:
            results = [y for y in tree_leaves([program(x), x]) if y is not None]
        except RuntimeError as error:
            return type(error), str(error)
        assert {y.device.type for y in results} == {device}
        return [(y.dtype, y.stride(), y.tolist()) for y in results]

    with counted() as calls:
        assert outcome("vk") == outcome("cpu")
    assert bool(calls.fallbacks) == (program in FALLING_BACK)


def test_random_numbers_follow_the_devices_generator():
    def draw(**options):
        return torch.poisson(torch.full((20,), 50.0, device="vk"), **options).tolist()

    torch.vk.manual_seed(3)
    state = torch.get_rng_state()
    with counted() as calls:
        first, second = draw(), draw()
    assert calls.fallbacks == {"poisson": 2}
    assert second != first == draw(generator=torch.Generator("vk").manual_seed(3))
    assert torch.equal(torch.get_rng_state(), state)


def test_an_expanded_tensor_is_not_written_out():
    huge = torch.ones(1, device="vk").expand(2**50)
    assert huge[torch.tensor([2**49])].tolist() == [1]
    library = torch.library.Library("expanded", "DEF")
    library.define("halve(Tensor x) -> Tensor")
    library.impl("halve", lambda x: (x[:1] / 2).expand(len(x)), "CPU")
    assert torch.ops.expanded.halve(huge)[-1].item() == 0.5


@pytest.mark.parametrize(
    "mix", [torch.igamma, torch.histogram, lambda x, y: y.sum().igamma_(x.sum())]
)
def test_a_fallback_refuses_tensors_of_two_devices(mix):
    with pytest.raises(RuntimeError, match="Expected all tensors to be on the same device"):
        mix(torch.ones(3, device="vk"), torch.ones(3))


@pytest.mark.parametrize("mix", [torch.add, torch.dot, lambda x, y: y.sum().add_(x.sum())])
def test_a_kernel_refuses_tensors_of_two_devices(mix):
    with pytest.raises(RuntimeError, match=r"on the (same|expected) device"):
        mix(torch.ones(3, device="vk"), torch.ones(3))


def sparse_gradient():
    table = torch.nn.Embedding(5, 3, sparse=True, device="vk")
    table(torch.tensor([1], device="vk")).sum().backward()


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.ones(3, device="vk").to_sparse(),
        lambda: torch.eye(2).to_sparse().to("vk"),
        lambda: torch.eye(2).to_sparse_csr().to("vk").to_dense(),
        sparse_gradient,
    ],
)
def test_what_the_device_cannot_hold_is_named(call):
    with pytest.raises(NotImplementedError, match="vk has no sparse"):
        call()


def test_another_librarys_operator_falls_back_unless_it_is_a_view():
    library = torch.library.Library("other", "DEF")
    library.define("twice(Tensor[] xs) -> Tensor[]")
    library.impl("twice", lambda xs: [2 * x for x in xs], "CPU")
    library.define("tail(Tensor(a) x) -> Tensor(a)")
    library.impl("tail", lambda x: x[1:], "CPU")
    x = torch.ones(2, device="vk")
    with counted() as calls:
        (y,) = torch.ops.other.twice([x])
    assert (y.device, y.tolist(), calls.fallbacks) == (x.device, [2, 2], {"other::twice": 1})
    with pytest.raises(NotImplementedError, match="returns a view"):
        torch.ops.other.tail(x)
