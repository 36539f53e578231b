"""What a PyTorch tensor carries beside its memory: gradients, lazy bits and a version."""

import warnings

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.flop_counter import FlopCounterMode

import strew

CALLS = {
    "softmax: x": lambda t: strew.softmax(t),
    "softmax: out": lambda t: strew.softmax(t.detach(), out=t),
    "contiguous: x": lambda t: strew.contiguous(t),
    "fill: value": lambda t: strew.fill(t.detach().clone(), t[0]),
    "scatter: src": lambda t: strew.scatter(t.detach().clone(), 0, [0, 1], t),
    "bincount: weights": lambda t: strew.bincount([0, 1], t),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_gradient_is_never_dropped(device, name):
    parameter = torch.nn.Parameter(torch.ones(2, device=device))
    with pytest.raises(ValueError, match=rf"{name} requires grad.*detach\(\).*strew\.torch"):
        CALLS[name](parameter)
    with torch.no_grad():
        CALLS[name](parameter)
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(parameter.detach(), parameter.detach().clone())
            with pytest.raises(ValueError, match=f"{name} has a forward-mode tangent"):
                CALLS[name](dual)


@pytest.mark.parametrize(
    "transform", [torch.vmap, torch.func.grad, torch.func.jacfwd, torch.func.functionalize]
)
def test_a_transform_is_an_error(transform):
    with pytest.raises(ValueError, match="softmax: "):
        transform(lambda x: strew.softmax(x[1:]).sum())(torch.ones(2, 3))


def traced_by_a_mode(function, x):
    with FlopCounterMode(display=False):
        return function(x)


TRACERS = {
    "make_fx": lambda function, x: make_fx(function)(x),
    "before dispatch": lambda function, x: make_fx(function, pre_dispatch=True)(x),
    "fake tensors": lambda function, x: make_fx(function, tracing_mode="fake")(x),
    "functionalize": lambda function, x: torch.func.functionalize(function)(x),
    "torch.jit": lambda function, x: torch._C._create_function_from_trace(
        "traced", function, (x,), lambda _: "", False, False, ["x"]
    ),
    "a mode": traced_by_a_mode,
}


@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("is_traced", [True, False], ids=["its input", "a constant"])
def test_a_tracer_is_refused_rather_than_given_unfilled_memory(tracer, is_traced):
    constant = torch.ones(3)
    with pytest.raises(ValueError, match="softmax: x "):
        TRACERS[tracer](lambda x: x + strew.softmax(x if is_traced else constant), torch.zeros(3))


def test_a_custom_operator_may_be_traced():
    @torch.library.custom_op("strew_tests::softmax", mutates_args=())
    def softmax(x: torch.Tensor) -> torch.Tensor:
        return strew.softmax(x)

    x = torch.tensor([0.0, 1, 2])
    torch.testing.assert_close(make_fx(lambda t: softmax(t))(torch.zeros(3))(x), x.softmax(0))


def test_dynamo_runs_it_outside_its_graph():
    compiled = torch.compile(lambda x: strew.softmax(x + 1) * 2, backend="aot_eager")
    for x in torch.randn(2, 3):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.testing.assert_close(compiled(x), x.softmax(0) * 2)


def test_a_write_is_seen_by_autograd():
    x = torch.ones(2, requires_grad=True)
    factor = torch.ones(2)
    loss = (x * factor).sum()
    strew.softmax(factor)
    loss.backward(retain_graph=True)
    with pytest.raises(IndexError):
        strew.scatter(factor, 0, [0, 2], 5)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_mode(device):
    with torch.inference_mode():
        assert strew.fill(torch.zeros(2, device=device), 3).tolist() == [3, 3]


def test_lazy_conjugates_and_negations(device):
    z = torch.tensor([1 + 2j, 3 + 4j], device=device)
    result = strew.contiguous(z.conj())
    assert not result.is_conj()
    assert result.tolist() == [1 - 2j, 3 - 4j]
    assert strew.gather(z.conj(), 0, [1]).tolist() == [3 - 4j]
    negated = z.conj().imag
    assert negated.is_neg()
    assert strew.contiguous(negated).tolist() == [-2, -4]

    assert strew.scatter(negated, 0, [0], 10, "sum") is negated
    assert z.tolist() == [1 - 8j, 3 + 4j]
    strew.fill(z.conj(), 1j)
    assert z.tolist() == [-1j, -1j]


def test_the_default_device_does_not_move_a_result():
    x = torch.ones(2)
    with torch.device("meta"):
        assert strew.gather(x, 0, [1]).tolist() == [1]
