"""torch_scatter's interface: its results, its conventions and its errors."""

import doctest
import pickle

import pytest
import torch
from torch import inf, nan, tensor

import strew
import strew.torch as st
from graph import reference
from graph.reference import assert_matches
from graph.samples import Calls

SIZE = 5
# The shapes of src and index, and the dim.
LAYOUTS = [
    ((11,), (11,), -1),
    ((11, 3), (11,), 0),
    ((3, 11), (11,), -1),
    ((2, 11, 3), (11,), 1),
    ((2, 11, 3), (2, 11), 1),
    ((2, 11, 3), (1, 11, 3), -2),
    ((11, 2, 3), (11, 2, 3), 0),
    ((2, 4, 3), (2, 1), 1),
    ((2, 3, 4), (2, 3), 2),
    ((0, 3), (0,), 0),
    ((2, 0), (2, 0), 1),
    ((0, 4), (0, 4), 1),
    ((4, 0), (4,), 0),
]
layouts = pytest.mark.parametrize(("shape", "index_shape", "dim"), LAYOUTS, ids=str)
paddings = pytest.mark.parametrize("skip_padding", [False, True])


def job(shape, index_shape, device, skip_padding=False):
    """`src` is column-major, and has ties. The last group is empty."""
    src = torch.randint(-4, 5, shape[::-1]).div(2).permute(*reversed(range(len(shape))))
    return src.to(device), torch.randint(-skip_padding, SIZE - 1, index_shape).to(device)


@layouts
@paddings
def test_reductions(device, shape, index_shape, dim, skip_padding):
    src, index = job(shape, index_shape, device, skip_padding)
    options = {"dim_size": SIZE, "skip_padding": skip_padding}
    for name in reference.REDUCTIONS:
        expected = reference.scatter(src, index, dim, SIZE, name)
        result = getattr(st, f"scatter_{name}")(src, index, dim, **options)
        if name in ("min", "max"):
            result, positions = result
            assert torch.equal(positions.cpu(), reference.positions(src, index, dim, SIZE, name))
        assert result.is_contiguous()
        assert_matches(result, expected)
        if name not in ("logsumexp", "std"):
            assert_matches(st.scatter(src, index.int(), dim, reduce=name, **options), expected)
    assert_matches(
        st.scatter_softmax(src, index, dim, **options), reference.softmax(src, index, dim)
    )
    assert_matches(
        st.scatter_log_softmax(src, index, dim, **options), reference.softmax(src, index, dim, True)
    )


@pytest.mark.parametrize(
    "dtype", [torch.int32, torch.int64, torch.float16, torch.bfloat16, torch.float64], ids=str
)
def test_dtypes(device, dtype):
    src, index = job((40, 3), (40,), device)
    src = (2 * src).to(dtype)
    for name in ("sum", "mean", "max", "std"):
        result = getattr(st, f"scatter_{name}")(src, index, 0, dim_size=SIZE)
        result = result[0] if name == "max" else result
        assert result.dtype == (
            dtype if dtype.is_floating_point or name != "std" else torch.float32
        )
        expected = reference.scatter(src, index, 0, SIZE, name)
        assert_matches(result, expected if result.is_floating_point() else expected.floor())


def test_a_count_or_sum_beyond_16_bits_does_not_spoil_a_mean(device):
    src = torch.ones(70_000, dtype=torch.float16, device=device, requires_grad=True)
    index = torch.zeros(70_000, dtype=torch.int64, device=device)
    for out in (None, src.new_zeros(1)):
        mean = st.scatter_mean(src, index, out=out)
        assert mean.item() == 1
        assert_matches(torch.autograd.grad(mean * 60_000, src)[0], torch.full((70_000,), 6 / 7))


def test_the_size_follows_from_the_index(device):
    src = torch.ones(3, device=device)
    assert st.scatter_add(src, tensor([0, 3, 3], device=device)).tolist() == [1, 0, 0, 2]
    assert st.scatter_add(src, tensor([-1] * 3, device=device), skip_padding=True).shape == (0,)
    assert st.scatter_add(src[:0], src[:0].long()).shape == (0,)
    assert st.scatter_add(src, src.long(), dim_size=tensor(3)).shape == (3,)


def test_an_expanded_index_is_a_list(device):
    src, index = job((11, 3), (11,), device)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        result = st.scatter_softmax(src, index[:, None].expand(11, 3), 0, SIZE)
    called = {event.name for event in profile.events() if event.name.startswith("strew::")}
    assert called == {"strew::softmax_by_index", "strew::group", "strew::group_softmax"}
    assert_matches(result, reference.softmax(src, index, 0))


@pytest.mark.parametrize("learns", [False, True])
def test_out_joins_the_reduction(device, learns):
    src = tensor([1.0, 3, 2, 6, -4], device=device, requires_grad=learns)
    index = tensor([0, 0, 1, 1, 3], device=device)
    old = [3.0, 4, -7, -8]
    for reduce, expected in {
        "sum": [7, 12, -7, -12],
        "mul": [9, 48, -7, 32],
        "mean": [3.5, 6, -7, -12],
        "min": [1, 2, -7, -8],
        "max": [3, 6, -7, -4],
    }.items():
        out = tensor(old, device=device)
        assert st.scatter(src, index, out=out, dim_size=99, reduce=reduce) is out
        assert (out.tolist(), out.requires_grad) == (expected, learns)
        assert out._version > 0
    assert st.scatter_max(src, index, out=tensor(old, device=device))[1].tolist() == [5, 3, 5, 4]

    groups = [tensor(terms).double() for terms in ([3, 1, 3], [4, 2, 6], [-7], [-8, -4])]
    out = tensor(old, device=device)
    assert st.scatter_logsumexp(src, index, out=out) is out
    assert_matches(out, tensor([terms.logsumexp(0) for terms in groups]))
    out = tensor([2.0, 1, 16, 0], device=device)
    assert_matches(st.scatter_std(src, index, out=out), tensor([2.0, 3, 4, 0]))
    assert out.tolist() == [4, 9, 16, 0]


def test_the_logsumexp_of_only_minus_infinity_is_that_and_of_nothing_zero(device):
    src = tensor([-inf, -inf, 3, 5], device=device, requires_grad=True)
    index = tensor([0, 0, 2, -1], device=device)
    result = st.scatter_logsumexp(src, index, dim_size=4, skip_padding=True)
    assert result.tolist() == [-inf, 0, 3, 0]
    assert torch.autograd.grad(result, src, torch.ones_like(result))[0].tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("unbiased", [False, True])
def test_a_standard_deviation_is_pytorchs(device, unbiased):
    x = tensor([1.0, 4.0], dtype=torch.float64, device=device)
    result = st.scatter_std(x, tensor([0, 0], device=device), unbiased=unbiased)
    assert result.item() == pytest.approx(x.std(unbiased=unbiased).item(), rel=1e-15)


def test_infinities_and_nan(device):
    src = tensor([-inf, -inf, 1, nan, inf, 1, -inf, 2], device=device)
    index = tensor([0, 0, 1, 1, 2, 2, 3, 3], device=device)
    values, positions = st.scatter_max(src, index)
    assert_matches(values, tensor([-inf, nan, inf, 2]))
    assert positions.tolist() == [0, 3, 4, 7]
    assert_matches(st.scatter_logsumexp(src, index), tensor([-inf, nan, inf, 2]))
    assert_matches(st.scatter_softmax(src, index), tensor([nan] * 6 + [0, 1]))
    assert_matches(st.scatter_softmax(src, index, safe=True), tensor([0, 0] + [nan] * 4 + [0, 1]))
    assert_matches(
        st.scatter_logsumexp(tensor([1e4, 1e4], device=device), index[:2]), tensor([10000.693])
    )


@pytest.mark.parametrize(
    ("shape", "indptr"),
    [
        ((7,), [0, 2, 2, 7]),
        ((7, 3), [1, 2, 2, 6]),
        ((2, 7, 3), [[0, 2, 2, 7]]),
        ((2, 7, 3), [[1, 2, 2, 6], [2, 5, 7, 7]]),
        ((2, 3, 4), [[[0, 1, 4]], [[0, 4, 4]]]),
        ((0, 3), [0, 0]),
        ((4,), [2]),
    ],
    ids=str,
)
def test_segments(device, shape, indptr):
    indptr = tensor(indptr, device=device)
    dim, size = indptr.dim() - 1, indptr.shape[-1] - 1
    index = reference.index_of(indptr, shape[dim]).to(device)
    src = job(shape, (), device)[0]
    coo = {"dim_size": size, "skip_padding": True}
    for name in ("sum", "mean", "min", "max"):
        expected = reference.scatter(src, index, dim, size, name)
        out = torch.full(expected.shape, nan, device=device)
        assert st.segment_csr(src, indptr, out, name) is out
        assert_matches(out, expected)
        assert_matches(st.segment_coo(src, index, reduce=name, **coo), expected)
        for result in (
            getattr(st, f"segment_{name}_csr")(src, indptr.int()),
            getattr(st, f"segment_{name}_coo")(src, index, **coo),
        ):
            assert_matches(result[0] if name in ("min", "max") else result, expected)
            if name in ("min", "max"):
                assert torch.equal(
                    result[1].cpu(), reference.positions(src, index, dim, size, name)
                )

    table, expected = torch.randn(out.shape), torch.full(shape, 9.0)
    for cell, places in reference.members(src, index, dim).items():
        expected[places] = table[cell]
    table = table.to(device)
    assert_matches(st.gather_csr(table, indptr, torch.full_like(src, 9)), expected)
    expected[expected == 9] = 0
    assert_matches(st.gather_csr(table, indptr), expected.narrow(dim, 0, indptr.max().item()))
    assert_matches(st.gather_coo(table, index, skip_padding=True), expected)


def test_a_grouping_stands_in_for_its_index(device):
    src, index = job((2, 11, 3), (11,), device, skip_padding=True)
    kept = index.clone()
    grouping = st.Grouping(index, SIZE, skip_padding=True)
    index.zero_()
    assert (grouping.size, grouping.entries, grouping.device) == (SIZE, 11, src.device)
    for same in (grouping, pickle.loads(pickle.dumps(grouping)), grouping.to("cpu").to(device)):
        for name in ("sum", "mul", "mean", "max"):
            assert_matches(
                st.scatter(src, same, 1, reduce=name), reference.scatter(src, kept, 1, SIZE, name)
            )
        assert_matches(st.scatter_softmax(src, same, 1), reference.softmax(src, kept, 1))
    out = torch.ones(2, SIZE, 3, device=device)
    assert_matches(
        st.scatter_sum(src, grouping, 1, out), reference.scatter(src, kept, 1, SIZE, "sum") + 1
    )


def test_bincount(device):
    x = tensor([3, 0, 3, 1], device=device)
    for weights in (None, x, x.half(), x.float()):
        for minlength in (0, 6):
            result, expected = (
                st.bincount(x, weights, minlength),
                torch.bincount(x, weights, minlength),
            )
            assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())
    assert st.bincount(x.to(torch.int8) - 1, length=4, skip_padding=True).tolist() == [1, 0, 2, 0]
    assert st.bincount(x[:0], length=2).tolist() == [0, 0]


def test_a_safe_softmax_has_zeros_for_a_masked_row(device):
    x = tensor([[-inf, -inf], [0, 0], [-inf, nan]], device=device, requires_grad=True)
    assert_matches(st.softmax(x), tensor([[nan, nan], [0.5, 0.5], [nan, nan]]))
    y = st.softmax(x.T, 0, safe=True).T
    assert_matches(y, tensor([[0, 0], [0.5, 0.5], [nan, nan]]))
    assert_matches(torch.autograd.grad(y[:2, 0].sum(), x)[0][:2], tensor([[0, 0], [0.25, -0.25]]))


def test_a_bad_index_is_an_index_error(device):
    src = torch.ones(2, 2, device=device)

    def on_device(values):
        return tensor(values, device=device)

    for value, call in [
        (3, lambda: st.scatter_sum(src, on_device([0, 3]), dim_size=3)),
        (-1, lambda: st.scatter_max(src, on_device([-1, 0]), dim_size=3)),
        (
            -2,
            lambda: st.scatter_mean(src, on_device([-2, -1]), dim_size=3, skip_padding=True),
        ),
        # It would be in bounds in the next lane.
        (
            3,
            lambda: st.scatter_softmax(src, on_device([[0, 3], [0, 0]]), dim_size=3),
        ),
        (3, lambda: st.segment_csr(src, on_device([[0, 3], [1, 2]]))),
        (2, lambda: st.segment_csr(src, on_device([0, 2, 1]))),
        (2, lambda: st.gather_coo(src, on_device([2]))),
        (4, lambda: st.bincount(on_device([4]), length=4)),
        (2, lambda: st.aggregate(src, on_device([2]), st.Grouping(on_device([0]), 1))),
    ]:
        with pytest.raises(IndexError, match=rf"(index|\] is) {value}\b"):
            call(), strew.synchronize()
    assert st.scatter_sum(src, on_device([0, 0])).tolist() == [[2], [2]]


X, INDEX = torch.ones(3, 2), tensor([0, 1, 1])
BAD_CALLS = [
    (TypeError, "scatter: src is a list", lambda: st.scatter([1.0], INDEX)),
    (TypeError, "scatter_sum: index is a list", lambda: st.scatter_sum(X, [0, 1, 1], 0)),
    (TypeError, "index is torch.float32", lambda: st.scatter_sum(X, INDEX.float(), 0)),
    (TypeError, "sparse", lambda: st.scatter_sum(X.to_sparse(), INDEX, 0)),
    (TypeError, "dim_size is a float", lambda: st.scatter_sum(X, INDEX, 0, dim_size=2.0)),
    (TypeError, "out is torch.float64", lambda: st.scatter_sum(X, INDEX, 0, X.double())),
    (TypeError, "must be float16", lambda: st.scatter_softmax(X.long(), INDEX, 0)),
    (
        TypeError,
        "scatter_max: src is torch.complex64, which has no max",
        lambda: st.scatter_max(X.cfloat(), INDEX, 0),
    ),
    (TypeError, "has no mean", lambda: st.segment_csr(X.bool(), INDEX, reduce="mean")),
    (TypeError, "can only move", lambda: st.scatter_sum(X.to(torch.uint16), INDEX, 0)),
    (TypeError, "index is sparse", lambda: st.scatter_sum(X, INDEX.to_sparse(), 0)),
    (TypeError, "signed integers", lambda: st.bincount(INDEX.to(torch.uint16))),
    (ValueError, "dim_size is 4611", lambda: st.scatter_sum(X, INDEX, 0, dim_size=2**62)),
    (ValueError, "a leaf", lambda: st.scatter_sum(X, INDEX, 0, X.detach().requires_grad_()[:2])),
    (TypeError, "grouping is a list", lambda: st.aggregate(X, INDEX, [0, 1, 1])),
    (TypeError, "dim is a NoneType", lambda: st.scatter_sum(X, INDEX, None)),
    (ValueError, "dim_size is 5", lambda: st.aggregate(X, INDEX, st.Grouping(INDEX), dim_size=5)),
    (ValueError, "reduce is 'median'", lambda: st.scatter(X, INDEX, 0, reduce="median")),
    (ValueError, "reduce is 'mul'", lambda: st.segment_csr(X, INDEX, reduce="mul")),
    (ValueError, "dim 2 is out of range", lambda: st.scatter_sum(X, INDEX, 2)),
    (ValueError, r"index \[3\] does not broadcast", lambda: st.scatter_sum(X, INDEX)),
    (ValueError, "dim_size is -1", lambda: st.scatter_sum(X, INDEX, 0, dim_size=-1)),
    (ValueError, "differ only in dim 0", lambda: st.scatter_sum(X, INDEX, 0, X.T)),
    (ValueError, "overlaps", lambda: st.scatter_sum(X, INDEX, 0, X)),
    (ValueError, "index is on meta", lambda: st.scatter_sum(X, INDEX.to("meta"), 0)),
    (ValueError, "must have size 2", lambda: st.segment_csr(X, INDEX, X.clone())),
    (ValueError, "one longer", lambda: st.gather_csr(X, INDEX)),
    (ValueError, "rank must be 1", lambda: st.Grouping(X.long(), 2)),
    (ValueError, "number of groups is 2147483648", lambda: st.Grouping(INDEX, 2**31)),
    (ValueError, "has 2 groups", lambda: st.scatter(X, st.Grouping(INDEX), 0, dim_size=3)),
    (ValueError, "grouping's 3 entries", lambda: st.scatter(X, st.Grouping(INDEX), 1)),
    (ValueError, "grouping's 3 edges", lambda: st.aggregate(X, INDEX[:2], st.Grouping(INDEX))),
    (ValueError, "3 rows of x", lambda: st.aggregate(X, st.Grouping(INDEX), st.Grouping(INDEX))),
    (ValueError, r"weight is \[2, 3\]", lambda: st.aggregate(X, INDEX, st.Grouping(INDEX), X.T)),
    (ValueError, "at least minlength", lambda: st.bincount(INDEX, minlength=3, length=2)),
    (ValueError, "one shape", lambda: st.bincount(INDEX, X[0], length=2)),
]


@pytest.mark.parametrize(("error", "words", "call"), BAD_CALLS, ids=[row[1] for row in BAD_CALLS])
def test_bad_arguments(error, words, call):
    with pytest.raises(error, match=words):
        call()
    assert X.tolist() == [[1, 1]] * 3


def test_the_examples_in_docstrings():
    runner, names = doctest.DocTestRunner(), {"torch": torch, **vars(st)}
    for name in st.__all__:
        for example in doctest.DocTestFinder().find(getattr(st, name), globs=names):
            runner.run(example)
    assert (runner.failures, runner.tries > 10) == (0, True)


@pytest.mark.parametrize("needs_grad", [False, True])
def test_a_sum_into_out_makes_no_table_and_rounds_once(device, needs_grad):
    src = torch.full((2,), 60_000.0, device=device).half().requires_grad_(needs_grad)
    index, out = (
        torch.zeros(2, device=device).long(),
        torch.full((99,), -60_000.0, device=device).half(),
    )
    with Calls() as calls:
        st.scatter_sum(src, index, out=out)
    assert out[0].item() == 60_000
    assert calls.largest <= 2


@pytest.mark.parametrize(("reduce", "expected"), [("amin", [1, 4]), ("amax", [7, 4])])
def test_amin_and_amax_are_min_and_max(reduce, expected):
    src, index = torch.tensor([1.0, 7, 4]), torch.tensor([0, 0, 1])
    results = [
        st.scatter(src, index, reduce=reduce),
        st.segment_coo(src, index, reduce=reduce),
        st.segment_csr(src, torch.tensor([0, 2, 3]), reduce=reduce),
        st.aggregate(src, torch.arange(3), st.Grouping(index, 2), reduce=reduce),
    ]
    assert [result.tolist() for result in results] == [expected] * 4
