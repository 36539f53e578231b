"""The operators that leave "vk" for the CPU."""

import copy
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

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
def test_tensors_of_two_devices_are_refused(mix):
    with pytest.raises(RuntimeError, match="Expected all tensors to be on the same device"):
        mix(torch.ones(3, device="vk"), torch.ones(3))


@pytest.mark.parametrize("mix", [torch.add, torch.dot, lambda x, y: y.sum().add_(x.sum())])
def test_so_they_are_without_a_fallback(mix):
    with pytest.raises(RuntimeError, match=r"on the (same|expected) device"):
        mix(torch.ones(3, device="vk"), torch.ones(3))


def test_what_the_device_cannot_hold_is_named():
    with pytest.raises(NotImplementedError, match="vk has no sparse"):
        torch.ones(3, device="vk").to_sparse()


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


class Checkpointed(nn.Sequential):
    def forward(self, x):
        return checkpoint(super().forward, x, use_reentrant=False)


MODULES = {
    "convolution": lambda: nn.Sequential(nn.Conv1d(4, 6, 3), nn.BatchNorm1d(6), nn.MaxPool1d(2)),
    "instance norm": lambda: nn.InstanceNorm1d(4, affine=True, track_running_stats=True),
    "lstm": lambda: nn.LSTM(8, 5),
    "gru": lambda: nn.GRU(8, 5),
    "gru without bias": lambda: nn.GRU(8, 5, bias=False),
    "transformer": lambda: nn.TransformerEncoderLayer(8, 2, 16, dropout=0),
    "checkpoint": lambda: Checkpointed(nn.Linear(8, 8), nn.GELU(), nn.RMSNorm(8)),
}


@pytest.mark.parametrize("name", MODULES)
def test_a_module_learns_and_infers_as_on_the_cpu(name):
    original, x = MODULES[name](), torch.randn(3, 4, 8)

    def outcome(device):
        module = copy.deepcopy(original).to(device)
        tree_leaves(module(x.to(device)))[0].sin().sum().backward()
        torch.optim.SGD(module.parameters(), lr=0.01, momentum=0.9).step()
        with torch.inference_mode():
            inferred = module.eval()(x.to(device))
        return [y.cpu() for y in tree_leaves([inferred, list(module.state_dict().values())])]

    torch.testing.assert_close(outcome("vk"), outcome("cpu"), rtol=1e-4, atol=1e-5)


def test_moving_a_module_keeps_its_parameters_tied_and_lazy():
    module = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2), nn.LazyLinear(3))
    weight = module[1].weight = module[0].weight
    for device in ("vk", "cpu"):
        module.to(device)(torch.ones(2, device=device)).sum().backward()
        assert module[0].weight is module[1].weight is weight
        assert weight.device.type == weight.grad.device.type == device
    assert module[2].weight.shape == (3, 2)


def test_a_transformer_infers_with_a_padding_mask():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    x, padding = torch.randn(2, 3, 8), torch.tensor([[0, 0, 1], [0, 0, 0]]).bool()
    with torch.no_grad():
        dense = nn.TransformerEncoder(layer, 1, enable_nested_tensor=False).eval()
        ours = nn.TransformerEncoder(layer, 1).eval().to("vk")
        actual = ours(x.to("vk"), src_key_padding_mask=padding.to("vk"))
        torch.testing.assert_close(actual.cpu(), dense(x, src_key_padding_mask=padding))


def test_the_example_trains_to_the_cpus_loss():
    example = Path(__file__).parents[3] / "examples/train_on_vk.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "The losses agree." in done.stdout
