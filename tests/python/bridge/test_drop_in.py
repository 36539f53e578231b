"""What the bridge takes and declines, and how it lives with the rest of PyTorch."""

import itertools
import warnings

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import strew.torch
from strew._bench.measure import determinism
from support.processes import run_python
from support.watching import is_on, taking, watched


def test_switching_nests_and_survives_errors():
    assert not is_on()
    with strew.torch.enabled():
        with pytest.raises(KeyError), strew.torch.enabled():
            raise KeyError
        assert is_on()
    assert not is_on()
    strew.torch.enable()
    strew.torch.enable()
    assert is_on()
    strew.torch.disable()
    assert not is_on()


def test_the_report_counts_and_prints():
    x, y = torch.ones(4), torch.ones(4, dtype=torch.float8_e5m2)
    with watched() as calls:
        x.softmax(0), x.softmax(0), x.copy_(y), x.copy_(x.neg())
    assert calls.taken == {"_softmax": 2, "copy_": 1}
    assert calls.declined == {("copy_", "dtype"): 1}
    assert str(calls).splitlines() == [
        "operator      taken  declined",
        "_softmax          2",
        "copy_             1  1 (dtype)",
    ]


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128, torch.bool])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.preserve_format])
@pytest.mark.filterwarnings("ignore:Casting complex values")
def test_a_conjugate_is_converted_in_one_copy(device, dtype, memory_format):
    z = torch.randn(30, 50, dtype=torch.complex64, device=device).conj()[::2].t()
    expected = z.to(dtype, memory_format=memory_format, copy=True)
    with watched() as calls:
        actual = z.to(dtype, memory_format=memory_format, copy=True)
    assert calls.taken.total() + calls.declined.total() == 1
    assert bool(calls.taken) == dtype.is_complex
    assert (actual.stride(), actual.is_conj()) == (expected.stride(), expected.is_conj())
    assert torch.equal(actual, expected)


@pytest.mark.usefixtures("big")
@pytest.mark.parametrize(("rank", "dtype"), [(26, torch.int64), (30, torch.uint8)])
def test_a_permutation_may_have_more_axes_than_pytorch_takes(device, rank, dtype):
    x = torch.empty([2] * rank, dtype=dtype, device=device).random_()
    keeping_rows = [*torch.randperm(rank - 8).tolist(), *range(rank - 8, rank)]
    for order in (range(rank - 1, -1, -1), torch.randperm(rank).tolist(), keeping_rows):
        view = x.permute(*order)
        with taking("copy_"):
            actual = view.contiguous()
        for at in itertools.product((0, 1), repeat=rank - 25):
            assert torch.equal(actual[at], view[at])


def test_a_conjugate_is_still_resolved_for_a_dispatch_mode_or_another_device(device):
    class Spy(TorchDispatchMode):
        def __torch_dispatch__(self, op, _types, args=(), kwargs=None):
            if op is torch.ops.aten._to_copy.default:
                lazy.append(args[0].is_conj())
            return op(*args, **(kwargs or {}))

    z, lazy = torch.randn(5, dtype=torch.complex64, device=device).conj(), []
    with Spy():
        expected = z.to(torch.complex128)
    with taking("copy_"):
        with Spy():
            actual = z.to(torch.complex128)
        assert torch.equal(z.to("cpu", torch.complex128), expected.cpu())
    assert lazy == [False, False]
    assert torch.equal(actual, expected)


def outcome(program, device):
    """A program's values and strides or its error, and its warnings."""
    x = torch.arange(12.0).view(3, 4).to(device)
    index = torch.tensor([[0, 2, 1, 0]]).to(device)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            y = program(x, index)
            result = y.dtype, y.stride(), y.tolist()
        except (RuntimeError, IndexError) as error:
            result = type(error), str(error)
    return result, [str(warning.message) for warning in caught]


e4m3, e5m2 = torch.float8_e4m3fn, torch.float8_e5m2
DECLINED = [
    ("copy_", "overlap", lambda x, i: x[1:].copy_(x[:-1])),
    ("copy_", "overlap", lambda x, i: x[:1].expand(3, 4).copy_(x.clone())),
    ("copy_", "shape", lambda x, i: x[0].copy_(x[1:2])),
    ("copy_", "dtype", lambda x, i: x.to(e4m3).to(e5m2).float()),
    ("copy_", "negated or zero tensor", lambda x, i: x.copy_(x.clone()._neg_view())),
    ("fill_", "value", lambda x, i: i.to(torch.int8).fill_(300)),
    ("fill_", "value", lambda x, i: i.fill_(2**63)),
    ("fill_", "value", lambda x, i: x.half().fill_(65504.001)),
    ("fill_", "shape", lambda x, i: x.fill_(x[0])),
    ("fill_", "dtype", lambda x, i: i.to(torch.uint16).fill_(7)),
    ("gather", "shape", lambda x, i: x.gather(2, i)),
    ("gather", "shape", lambda x, i: x.gather(2**32, i)),
    ("gather", "dtype", lambda x, i: x.gather(0, i.short())),
    ("gather", "dtype", lambda x, i: torch.gather(x, 0, i, out=i.double())),
    ("gather", "resizing out", lambda x, i: torch.gather(x, 0, i, out=x.new_ones(2))),
    ("index_select", "shape", lambda x, i: x.index_select(0, i)),
    ("index_add_", "shape", lambda x, i: x.index_add_(0, i[0], x.clone())),
    ("scatter_", "overlap", lambda x, i: x.scatter_(0, i, x)),
    ("scatter_add", "overlap", lambda x, i: torch.scatter_add(x[:2], 0, i % 2, -x, out=x[1:])),
    ("scatter", "value", lambda x, i: x.scatter(0, i, 1, reduce="sum")),
    ("scatter_reduce", "value", lambda x, i: x.scatter_reduce(0, i, x, "add")),
    ("_softmax", "dtype", lambda x, i: i.softmax(0)),
    ("_softmax", "dtype", lambda x, i: torch._softmax(x, 0, True)),
    ("bincount", "value", lambda x, i: (-i[0]).bincount()),
    ("bincount", "dtype", lambda x, i: x[0].bincount()),
]
# strew rejects these, though some or all releases of PyTorch take them.
PAST_LIMITS = [
    ("copy_", "shape", lambda x, i: x.view(12, *[1] * 70).clone()),
    ("fill_", "value", lambda x, i: i.fill_(2.0**63)),
]


@pytest.mark.parametrize(("operator", "reason", "program"), DECLINED + PAST_LIMITS)
def test_a_declined_call_is_just_as_without_strew(operator, reason, program, device):
    with watched() as calls:
        actual = outcome(program, device)
    assert (operator, reason) in calls.declined
    assert actual == outcome(program, device)


TAKEN = [
    ("copy_", lambda x, i: x.to(e4m3).t().contiguous().float()),
    ("copy_", lambda x, i: x._lazy_clone().copy_(i) + x),
    ("fill_", lambda x, i: x.fill_(torch.tensor(3))),
    ("fill_", lambda x, i: x.fill_(i[0, 1])),
    ("scatter_", lambda x, i: x.scatter_(0, i, 2, reduce="multiply")),
    ("scatter_add", lambda x, i: torch.scatter_add(x, 0, i, x.clone(), out=x)),
    ("scatter_reduce", lambda x, i: x.t().scatter_reduce(1, i.t(), x.t(), "max")),
    ("index_add", lambda x, i: x.t().index_add(0, i[0], x.new_ones(4, 3), alpha=-3)),
    ("index_add", lambda x, i: i.index_add(1, i[0], i, alpha=2.0)),
    ("fill_", lambda x, i: x.fill_(x[1, 1])),
    ("index_select", lambda x, i: x[0, 1].index_select(0, i[0, 0])),
    ("bincount", lambda x, i: torch.ops.aten.bincount.out(i[0], None, 5, out=i.new_empty(0))),
]


@pytest.mark.parametrize(("operator", "program"), TAKEN)
def test_a_taken_call_is_just_as_without_strew(operator, program, device):
    with watched() as calls:
        actual = outcome(program, device)
    assert operator in calls.taken
    assert actual == outcome(program, device)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    ("operator", "of_tensor", "store"),
    [
        ("fill_", False, lambda x, i, value: x.fill_(value.item())),
        ("fill_", False, lambda x, i, value: x.fill_(complex(value.item()))),
        ("fill_", True, lambda x, i, value: x.fill_(value)),
        ("fill_", True, lambda x, i, value: x.fill_(value.cpu())),
        ("copy_", True, lambda x, i, value: x.copy_(value)),
        ("scatter_", False, lambda x, i, value: x.scatter_(0, i, value.item())),
    ],
)
def test_float64_is_rounded_as_this_pytorch_does(operator, of_tensor, store, dtype, device):
    just_past_a_tie = 1 + torch.finfo(dtype).eps / 2 + 2**-30
    value = torch.tensor(just_past_a_tie, dtype=torch.float64, device=device)
    rounds_once = value.to(dtype).item() != 1

    def program(x, index):
        return store(x.to(dtype), index, value)

    with watched() as calls:
        actual = outcome(program, device)
    assert actual == outcome(program, device)
    if of_tensor and rounds_once:
        assert (operator, "dtype") in calls.declined
    else:
        assert operator in calls.taken
        assert set(calls.declined) <= {("copy_", "between devices")}


def test_a_cat_of_nothing_into_out_gets_pytorchs_error(device):
    with strew.torch.enabled(), pytest.raises(ValueError, match="non-empty list"):
        torch.cat([], out=torch.empty(0, device=device))


def test_a_view_of_freed_storage_gets_pytorchs_error():
    x = torch.ones(8)
    view = x[2:]
    x.untyped_storage().resize_(0)
    declined = [("_softmax", "freed storage")]
    with taking(declined=declined), pytest.raises(RuntimeError, match="not allocated"):
        view.softmax(0)


@pytest.mark.skipif(torch.__version__ < "2.14", reason="PyTorch lends no copy of a kernel")
def test_an_earlier_override_may_be_withdrawn():
    out, _ = run_python("""
        import torch, strew.torch
        stock = torch.library.get_kernel("aten::scatter_add", "CPU")
        library = torch.library.Library("aten", "IMPL")
        library.impl("scatter_add", lambda *a: stock.call_boxed(*a), "CPU", with_keyset=True)
        with strew.torch.enabled():
            library._destroy()
        print(torch.zeros(2).scatter_add(0, torch.tensor([1]), torch.ones(1)).tolist())
    """)
    assert out == "[0.0, 1.0]\n"


def test_a_shifted_copy_does_not_smear(device):
    x = torch.arange(8.0, device=device).view(2, 4)
    with taking("copy_"):
        x[:, 1:].copy_(x[:, :-1])
    assert x.tolist() == [[0, 0, 1, 2], [4, 4, 5, 6]]


def model(x, index):
    messages = x.t().contiguous().log_softmax(0).index_select(0, index).softmax(1)
    return x.new_zeros(8, 6).index_add(0, index, messages).gather(0, index.view(-1, 2)).square()


@pytest.mark.parametrize(
    "transform",
    [
        torch.func.jacrev,
        torch.func.jacfwd,
        lambda f: lambda x, i: torch.vmap(f, (0, None))(torch.stack([x, -x]), i),
        lambda f: torch.compile(f, backend="aot_eager", fullgraph=True),
    ],
    ids=["reverse", "forward", "vmap", "compile"],
)
def test_transforms_sit_above_the_bridge(transform, device):
    x, index = torch.randn(6, 8, device=device), torch.randint(8, (20,), device=device)
    with watched() as calls:
        actual = transform(model)(x, index)
    assert {"_softmax", "gather", "copy_"} <= set(calls.taken)
    torch.testing.assert_close(actual, transform(model)(x, index))


def test_backward_passes_are_taken(device):
    x = torch.randn(6, 8, device=device, requires_grad=True)
    index = torch.randint(8, (20,), device=device)
    with taking("_softmax_backward_data", "_log_softmax_backward_data"):
        (actual,) = torch.autograd.grad(model(x, index).sum(), x)
    torch.testing.assert_close(actual, *torch.autograd.grad(model(x, index).sum(), x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_the_deterministic_flag_is_followed(device, dtype):
    src = torch.randn(50_000, 4, device=device, dtype=dtype)
    index = torch.randint(9, src.shape, device=device)

    def results():
        zeros = src.new_zeros(9, 4)
        return [
            zeros.index_add(0, index[:, 0], src),
            zeros.scatter(0, index, src),
            zeros.scatter_reduce(0, index, src, "mean"),
            zeros.scatter_reduce(0, index, 1 + src / 100, "prod", include_self=False),
            torch.bincount(index[:, 1], src[:, 1]),
        ]

    with determinism(True), taking("index_add", "scatter", "scatter_reduce", "bincount"):
        first, *others = [results() for _ in range(5)]
    assert all(all(map(torch.equal, first, other)) for other in others)
    assert torch.equal(first[1].cpu(), src.new_zeros(9, 4).cpu().scatter(0, index.cpu(), src.cpu()))


def test_the_cpu_work_runs_on_pytorchs_threads():
    out, _ = run_python("""
        import os, torch, strew.torch
        torch.set_num_threads(3)
        x = torch.empty(2000, 2000)
        strew.torch.enable()
        counts = [len(os.listdir("/proc/self/task"))]
        x.fill_(1)
        counts.append(len(os.listdir("/proc/self/task")))
        x.sin_()
        counts.append(len(os.listdir("/proc/self/task")))
        print(counts[0] < counts[1] == counts[2])
    """)
    assert out == "True\n"


def test_forked_data_loader_workers_keep_working():
    rows = torch.randn(4, 300, 400)
    with strew.torch.enabled():
        expected = rows.softmax(1)
        loader = torch.utils.data.DataLoader(
            rows,
            batch_size=None,
            collate_fn=lambda x: x.softmax(0),
            num_workers=1,
            timeout=60,
            multiprocessing_context="fork",
        )
        assert torch.equal(torch.stack(list(loader)), expected)
