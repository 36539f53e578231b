"""strew's operators on "vk" against the CPU. The fixture makes any fallback an error."""

import re

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from bridge.test_bad_index import BOUNDS, PROGRAMS, operands
from bridge.test_drop_in import DECLINED, PAST_LIMITS, TAKEN, model
from bridge.test_drop_in import outcome as worded_outcome
from strew._bench.measure import determinism
from support.exact import on_vk
from support.opinfo import (
    GROUPED,
    OPERATORS,
    OPS,
    assert_right,
    call,
    is_among,
    name_of,
    samples_of,
)
from support.watching import counted

pytestmark = [pytest.mark.usefixtures("vk"), pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("op", OPS, ids=name_of)
def test_samples_give_the_cpus_results(op, vk):
    computes = op.name in GROUPED or op.name == "histc"  # That may have to find its range.
    for dtype in sorted(op.supported_dtypes("cpu"), key=str):
        taken = set()
        for sample in samples_of(op, "cpu", dtype):
            with counted() as calls, vk.fallback("allow" if computes else "error"):
                results = [call(op.op, sample, on_vk)]
                if op.inplace_variant and not sample.broadcasts_input:
                    results.append(call(op.inplace_variant, sample, on_vk))
                if op.supports_out:
                    outs = [torch.empty_like(results[0]), results[0].new_empty(0)]
                    results += [call(op.op, sample, on_vk, out=out) for out in outs]
            stock = call(op.op, sample)
            assert results[0].stride() == stock.stride()
            for result in results:
                assert result.is_vk
                assert_right(op, result.cpu(), stock, sample, is_among(op, calls.fallbacks))
            taken |= set(calls.taken)
        assert is_among(op, taken)


@pytest.mark.parametrize("op", [op for op in OPS if op.supports_autograd], ids=name_of)
def test_samples_give_the_cpus_gradients(op, vk):
    def gradients(sample, move):
        first, args, kwargs = tree_map_only(
            torch.Tensor,
            lambda x: move(x.detach()).requires_grad_(x.requires_grad),
            (sample.input, sample.args, sample.kwargs),
        )
        y = op.op(tree_map_only(torch.Tensor, torch.clone, first), *args, **kwargs)
        seed = torch.linspace(1, 2, y.numel(), dtype=y.dtype).view(y.shape).to(y.device)
        leaves = [x for x in tree_leaves((first, args)) if getattr(x, "requires_grad", False)]
        return [x.cpu() for x in torch.autograd.grad(y, leaves, seed, materialize_grads=True)]

    names = tree_leaves([name for info, name in OPERATORS.items() if info not in GROUPED])
    ours = ("log_softmax_backward_data", *(name.strip("_") for name in names))
    for sample in op.sample_inputs("cpu", torch.float32, requires_grad=True):
        # PyTorch's formulas also compare, multiply and sum.
        with counted() as calls, vk.fallback("allow"):
            actual = gradients(sample, on_vk)
        assert not {re.sub(r"\dd.*", "", name.strip("_")) for name in calls.fallbacks} & {*ours}
        torch.testing.assert_close(actual, gradients(sample, torch.clone), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("op", [op for op in OPS if op.error_inputs_func], ids=name_of)
def test_error_inputs_give_pytorchs_types(op, vk):
    with vk.fallback("allow"):
        inputs = list(op.error_inputs("vk"))
    for bad in inputs:
        with pytest.raises(bad.error_type) as raised:
            call(op.op, bad.sample_input).cpu()
        assert "does not run on vk" not in str(raised.value)


def outcome(program, device):
    """A program's values and strides or the type of its error, and how often it warns."""
    result, messages = worded_outcome(program, device)
    failed = isinstance(result[0], type)
    # PyTorch warns of a dropped imaginary part only the first time.
    warned = sum(not message.startswith("Casting complex values") for message in messages)
    return result[0] if failed else repr(result), warned


def negated(x):
    return x._neg_view()


EDGES = [
    lambda x, i: x.index_select(5, i[0]),
    lambda x, i: x[0, 0].index_select(0, i[0, :1].expand(2)),
    lambda x, i: x.index_select(0, x[0]),
    lambda x, i: x.index_add(0, i, x),
    lambda x, i: x.index_add(-3, i[0], x),
    lambda x, i: x.index_add(1, i[0], x, alpha=1j),
    lambda x, i: x.scatter(0, i, i),
    lambda x, i: x.scatter(7, i[:0], x),
    lambda x, i: x.cfloat().scatter_reduce(0, i, x.cfloat(), "amax"),
    lambda x, i: x.bool().scatter_reduce(0, i, x.bool(), "mean"),
    lambda x, i: x[:0].softmax(7),
    lambda x, i: torch._softmax_backward_data(x, x.double(), 0, x.dtype),
    lambda x, i: i.bincount(),
    lambda x, i: i[0].bool().bincount(),
    lambda x, i: i[0].bincount(minlength=-1),
    lambda x, i: x.fill_(2**63),
    lambda x, i: x.fill_(1j),
    lambda x, i: x.fill_(torch.tensor(2 + 1j).to(x.device)),
    lambda x, i: x[:1].expand(3, 4).fill_(i[0, 1]),
    lambda x, i: torch.zeros(2).fill_(x[1, 1]),
    lambda x, i: torch.gather(x, 0, i, out=x.new_ones(2, 9)[:, ::2]),
    lambda x, i: negated(x).half(),
    lambda x, i: negated(x).t().cpu().clone(),
    lambda x, i: negated(negated(x).copy_(i)),
    lambda x, i: negated(negated(x).copy_(i.cpu())),
    lambda x, i: x.copy_(negated(x.cpu().double())),
    lambda x, i: negated(x).fill_(2),
    lambda x, i: negated(x).softmax(0).bool(),
    lambda x, i: x.copy_(torch._efficientzerotensor(3, 4)),
    lambda x, i: x.copy_(torch.ones(1, 1, 4)),
    lambda x, i: x[:1].expand(3, 4).copy_(torch.ones(4, dtype=torch.int64)),
]


@pytest.mark.parametrize("program", EDGES)
def test_an_edge_gives_the_cpus_result_warning_or_type_of_error(program):
    assert outcome(program, "vk") == outcome(program, "cpu")


@pytest.mark.parametrize("program", [row[-1] for row in DECLINED + TAKEN])
def test_an_edge_of_the_drop_in_ends_as_on_the_cpu(program, vk):
    with counted() as calls, vk.fallback("allow"):
        assert outcome(program, "vk") == outcome(program, "cpu")
    assert set(calls.fallbacks) <= {"copy_"}  # For float8.


@pytest.mark.parametrize("program", [row[-1] for row in PAST_LIMITS])
def test_a_call_past_the_limits_is_an_error(program):
    assert outcome(program, "vk") == (RuntimeError, 0)


def test_a_conjugate_is_converted_in_one_copy():
    z = torch.randn(3, 5, dtype=torch.complex64)
    ours = z.to("vk")
    with counted() as calls:
        actual = ours.mH.to(torch.complex128)
    assert calls.taken == {"copy_": 1}
    assert torch.equal(actual.cpu(), z.mH.to(torch.complex128))


@pytest.mark.parametrize("operator", PROGRAMS)
def test_a_bad_index_raises_as_on_the_cpu_and_work_goes_on(operator):
    error, words, program = PROGRAMS[operator]
    x, index = operands("vk")
    with pytest.raises(error, match=words):
        program(x, index).cpu()
    good = index.cpu() % 4
    assert torch.equal(program(x, good.to("vk")).cpu(), program(x.cpu(), good))


@pytest.mark.parametrize(
    "look",
    [
        repr,
        torch.Tensor.tolist,
        lambda y: y[0].item(),
        torch.i0,
        lambda y: (y + 1).cpu(),
        lambda y: torch.vk.synchronize(),
        lambda y: torch.vk.current_stream().synchronize(),
        lambda y: torch.vk.current_stream().record_event().synchronize(),
    ],
)
def test_nothing_on_the_host_gets_past_a_bad_index(look, vk):
    x, index = operands("vk")
    y = x.gather(0, index)
    with vk.fallback("allow"), pytest.raises(RuntimeError, match=BOUNDS):
        look(y)
    assert y.tolist() == [[1], [0]]


def test_tensors_of_two_devices_are_named():
    x, index = torch.ones(3, device="vk"), torch.zeros(3, dtype=torch.int64)
    with pytest.raises(RuntimeError, match="same device, but index is on cpu and others are on vk"):
        x.gather(0, index)
    with pytest.raises(RuntimeError, match="same device, but self is on cpu"):
        torch.softmax(x.cpu(), 0, out=x)


@pytest.mark.parametrize("bytes_left", [0, 16])
@pytest.mark.parametrize(
    "use", [torch.clone, torch.Tensor.cpu, torch.sin, torch.i0, torch.Tensor.zero_]
)
def test_a_view_past_a_shrunken_storage_is_refused(bytes_left, use, vk):
    view = torch.ones(8, device="vk")[2:]
    view.untyped_storage().resize_(bytes_left)
    with vk.fallback("allow"), pytest.raises(RuntimeError, match=f"resized to {bytes_left}"):
        use(view)


def test_an_error_leaves_a_misshapen_out_as_it_was():
    x, index = torch.arange(4.0).to("vk"), torch.tensor([3, 2, 1, 0, 3]).to("vk")
    with pytest.raises(RuntimeError, match="shares memory with an input"):
        torch.index_select(x, 0, index, out=x)
    with pytest.raises(IndexError, match="dim 1 is out of range"):
        torch.gather(x.clone(), 1, index, out=x)
    assert x.tolist() == [0, 1, 2, 3]


def test_backward_passes_stay_on_the_device():
    x, index = torch.randn(6, 8), torch.randint(8, (20,))

    def gradient(device):
        leaf, rows = x.to(device).requires_grad_(), index.to(device)
        y = leaf.t().log_softmax(0).index_select(0, rows).softmax(1).gather(0, rows.view(10, 2))
        return torch.autograd.grad(y, leaf, x.flatten()[:20].view(10, 2).to(device))[0].cpu()

    with counted() as calls:
        actual = gradient("vk")
    assert {"_softmax_backward_data", "_log_softmax_backward_data"} <= set(calls.taken)
    torch.testing.assert_close(actual, gradient("cpu"))


def compiled(f):
    def with_a_constant(x, index):
        return f(x, index) * torch.ones((), device=x.device.type)

    return torch.compile(with_a_constant, backend="aot_eager", fullgraph=True)


@pytest.mark.parametrize("transform", [torch.func.jacrev, torch.func.jacfwd, compiled])
def test_transforms_sit_above_the_device(transform, vk):
    x, index = torch.randn(6, 8), torch.randint(8, (20,))
    with vk.fallback("allow"):
        actual = transform(model)(x.to("vk"), index.to("vk"))
    torch.testing.assert_close(actual.cpu(), transform(model)(x, index))


def test_the_deterministic_flag_is_followed():
    src, index = torch.randn(20_000, 4), torch.randint(9, (20_000, 4))
    with determinism(True):
        actual = torch.zeros(9, 4, device="vk").scatter(0, index.to("vk"), src.to("vk"))
    assert torch.equal(actual.cpu(), torch.zeros(9, 4).scatter(0, index, src))
