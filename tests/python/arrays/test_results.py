"""The results of the array functions, on every kind of array and layout."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import strew
from support.kinds import KINDS, LAYOUTS, WRITABLE, each_kind, get, kind_named, surround

_kind = each_kind(KINDS)
_writable = each_kind(WRITABLE, "writable")
each_layout = pytest.mark.parametrize("layout", LAYOUTS)

RANDOM = np.random.default_rng(0)
X, Y, START = RANDOM.uniform(0.5, 2, (3, 5, 7)).astype(np.float32)
INDEX = RANDOM.integers(5, size=(5, 7), dtype=np.int32)
ROWS = np.array([4, 0, 4, 2, 0], np.int32)
WIDE_X, WIDE_Y = X.astype(np.float64), Y.astype(np.float64)


def softmax(x, dim):
    return np.exp(x) / np.exp(x).sum(dim, keepdims=True)


def scattered(reduce=None, include_self=True, src=WIDE_X):
    """`START` after a scatter of `src` by `INDEX` along dimension 0."""
    combine = {"sum": np.sum, "prod": np.prod, "mean": np.mean, "amin": min, "amax": max}
    result = START.astype(np.float64)
    for row, column in np.ndindex(*result.shape):
        if terms := list(src[INDEX[:, column] == row, column]):
            old = [result[row, column]] if include_self else []
            result[row, column] = combine[reduce](old + terms) if reduce else terms[-1]
    return result


def added(alpha):
    result = START.astype(np.float64)
    np.add.at(result, ROWS, alpha * WIDE_X)
    return result


# The function, its arguments, and its result in float64.
MAKERS = [
    (strew.gather, {"x": X, "dim": 0, "index": INDEX[:3]}, np.take_along_axis(X, INDEX[:3], 0)),
    (strew.index_select, {"x": X, "dim": -1, "index": ROWS}, X[:, ROWS]),
    (strew.softmax, {"x": X}, softmax(WIDE_X, 1)),
    (strew.log_softmax, {"x": X, "dim": 0}, np.log(softmax(WIDE_X, 0))),
    (strew.softmax_backward, {"grad": X, "y": Y}, Y * (X - (WIDE_X * Y).sum(1, keepdims=True))),
    (strew.log_softmax_backward, {"grad": X, "y": Y, "dim": 0}, X - np.exp(WIDE_Y) * WIDE_X.sum(0)),
    (strew.bincount, {"x": ROWS}, np.array([2, 0, 1, 0, 2])),
    (strew.bincount, {"x": ROWS, "weights": X[:, 0]}, np.bincount(ROWS, X[:, 0])),
]
SCATTER = {"dim": 0, "index": INDEX, "src": X}
WRITERS = [
    (strew.copy, {"src": INDEX[0]}, np.tile(INDEX[0], (5, 1))),
    (strew.fill, {"value": -2.5}, np.full((5, 7), -2.5)),
    (strew.scatter, SCATTER | {"deterministic": True}, scattered()),
    (strew.scatter, SCATTER | {"src": 3}, scattered(src=np.full((5, 7), 3))),
    (strew.scatter, SCATTER | {"reduce": "amin", "include_self": False}, scattered("amin", False)),
    *[
        (strew.scatter, SCATTER | {"reduce": reduce}, scattered(reduce))
        for reduce in ("sum", "prod", "mean", "amax")
    ],
    (strew.index_add, {"dim": 0, "index": ROWS, "src": X}, added(1)),
    (strew.index_add, {"dim": 0, "index": ROWS, "src": X, "alpha": 0.5}, added(0.5)),
]


def convert(arguments, change):
    return {k: change(v) if isinstance(v, np.ndarray) else v for k, v in arguments.items()}


def check(actual, expected, function):
    exact = function in (strew.copy, strew.fill, strew.gather, strew.index_select)
    assert actual.shape == expected.shape, function.__name__
    assert_allclose(get(actual), expected, rtol=0 if exact else 1e-5, err_msg=function.__name__)


def dtype_for(expected):
    return np.int64 if expected.dtype.kind == "i" else np.float32


@each_layout
def test_results_are_of_the_same_kind(kind, layout):
    for function, arguments, expected in MAKERS:
        result = function(**convert(arguments, lambda x: kind.lay_out(x, layout)[0]))
        assert type(result) is kind.maker.type
        assert get(result).dtype == dtype_for(expected)
        check(result, expected, function)


@each_layout
def test_out_is_written_and_nothing_around_it(kind, layout):
    for function, arguments, expected in MAKERS:
        out, whole = kind.maker.lay_out(np.full(expected.shape, 7, dtype_for(expected)), layout)
        assert function(**convert(arguments, kind.put), out=out) is out
        check(whole, surround(expected, layout), function)


@each_layout
def test_a_destination_is_written_and_nothing_around_it(kind, layout):
    for function, arguments, expected in WRITERS:
        out, whole = kind.maker.lay_out(START, layout)
        assert function(out, **convert(arguments, lambda x: kind.lay_out(x, layout)[0])) is out
        check(whole, surround(expected, layout), function)


@each_layout
def test_contiguous(kind, layout):
    x, _ = kind.lay_out(X, layout)
    result = strew.contiguous(x)
    assert (result is x) == (layout == "dense" and kind.name in WRITABLE)
    assert type(result) is kind.maker.type
    assert get(result).flags.c_contiguous
    assert_array_equal(get(result), X, strict=True)
    out, whole = kind.maker.lay_out(np.zeros((5, 7), np.float16), "dense")
    assert strew.contiguous(x, out=out) is out
    assert_array_equal(get(whole), surround(X.astype(np.float16), "dense"))


def unaligned(x):
    return np.frombuffer(bytearray(b"\0" + x.tobytes()), x.dtype, offset=1).reshape(x.shape)


def field(x):
    records = np.zeros(x.shape, [("value", x.dtype), ("pad", "u1")])
    records["value"] = x
    return records["value"]


def swapped(x):
    return x.astype(x.dtype.newbyteorder())


def read_only(x):
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


def unaligned_tensor(x):
    dtype = getattr(torch, x.dtype.name)
    return torch.frombuffer(bytearray(b"\0" + x.tobytes()), dtype=dtype, offset=1).view(x.shape)


@pytest.mark.parametrize("change", [unaligned, field, swapped, read_only, unaligned_tensor])
def test_awkward_inputs(change):
    for function, arguments, expected in MAKERS:
        check(function(**convert(arguments, change)), expected, function)
    for function, arguments, expected in WRITERS:
        check(function(START.copy(), **convert(arguments, change)), expected, function)
    assert_array_equal(get(strew.contiguous(change(X))), X, strict=True)


def test_complex_numbers_need_only_the_alignment_of_their_parts():
    parts = np.zeros(7, np.float32)
    strew.fill(parts[1:5].view(np.complex64), 1 + 2j)
    assert parts.tolist() == [0, 1, 2, 1, 2, 0, 0]
    odd = np.lib.stride_tricks.as_strided(parts[1:5].view(np.complex64), (2,), (12,))
    assert strew.contiguous(odd).tolist() == [1 + 2j, 2]


def test_memory_maps(tmp_path):
    mapped = np.memmap(tmp_path / "x", np.float32, "w+", shape=X.shape)
    strew.copy(mapped, X).flush()
    assert (tmp_path / "x").read_bytes() == X.tobytes()
    mapped = np.memmap(tmp_path / "x", np.float32, "r", shape=X.shape)
    assert_array_equal(strew.index_select(mapped, 0, ROWS), X[ROWS])
    with pytest.raises(ValueError, match="fill: x is read-only"):
        strew.fill(mapped, 0)


def test_broadcast_inputs(writable):
    row = writable.put(X[0])
    x = row.expand(3, 7) if torch.is_tensor(row) else np.broadcast_to(row, (3, 7))
    assert_array_equal(get(strew.contiguous(x)), np.tile(X[0], (3, 1)))
    with pytest.raises(ValueError, match=r"copy: dst .*(read-only|share memory)"):
        strew.copy(x, row)


def test_overlap_in_a_copy_and_a_softmax(writable):
    x = writable.put(X)
    strew.copy(x[:, 1:], x[:, :-1])
    assert_array_equal(get(x)[:, 1:], X[:, :-1])
    x = writable.put(X)
    check(strew.softmax(x, out=x), softmax(WIDE_X, 1), strew.softmax)


@pytest.mark.parametrize(
    "index", [[3, 0], (3, 0), range(3, -1, -3), [np.uint8(3), 0], [], range(0), 2, np.int16(2)]
)
def test_lists_as_indices(kind, index):
    result = strew.index_select(kind.put(X), 0, index)
    assert type(result) is kind.maker.type
    assert_array_equal(get(result), X[np.array(index, int, ndmin=1)])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "u4", "u8", "i8"])
def test_indices_of_any_integer_dtype(kind, dtype):
    index = kind.put(ROWS.astype(dtype))
    assert_array_equal(get(strew.index_select(kind.put(X), 0, index)), X[ROWS])
    assert get(strew.bincount(index)).tolist() == [2, 0, 1, 0, 2]


def test_the_length_of_a_bincount(kind):
    x, weights = kind.put(ROWS), kind.put(ROWS.astype(np.float16))
    for options, bins in [
        ({"minlength": 2}, 5),
        ({"minlength": 7}, 7),
        ({"length": 6}, 6),
        ({"length": 6, "minlength": 6}, 6),
    ]:
        counts, sums = np.bincount(ROWS, minlength=bins), np.bincount(ROWS, ROWS, bins)
        assert_array_equal(get(strew.bincount(x, **options)), counts, strict=True)
        assert_array_equal(get(strew.bincount(x, weights, **options)), sums, strict=True)
    result = strew.bincount(ROWS.tolist(), weights)
    assert type(result) is kind.maker.type
    assert get(result).tolist() == [0, 0, 2, 0, 8]
    assert strew.bincount([], minlength=2).tolist() == [0, 0]


def test_empty_and_0d_arrays(kind):
    assert strew.softmax(kind.put(np.zeros((0, 3), np.float32))).shape == (0, 3)
    value = kind.put(np.array(2.5, np.float32))
    assert_array_equal(get(strew.softmax(value)), np.array(1, np.float32), strict=True)
    assert get(strew.fill(kind.maker.put(ROWS), value)).tolist() == [2] * 5


def test_numpy_scalars():
    assert strew.softmax(np.float32(3)) == 1
    assert strew.copy(np.zeros(2), np.int8(3)).tolist() == [3, 3]
    assert strew.scatter(np.zeros(2), np.int8(0), [1], np.float32(3)).tolist() == [0, 3]
    assert strew.index_add(np.zeros(1), 0, [0], np.ones(1), np.uint64(3), np.True_) == 3


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("i8", 2**53 + 1),
        ("i8", -(2**63)),
        ("f8", 2**100),
        ("?", True),
        ("c16", np.complex64(1j)),
        ("u2", 0),
        ("u8", np.uint64(2**64 - 1)),
        ("M8[ns]", np.datetime64(5, "ns")),
    ],
)
def test_fill_keeps_the_value(dtype, value):
    assert strew.fill(np.ones(1, dtype), value)[0] == value


DTYPES = ["?", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]


@pytest.mark.parametrize("dtype", [*DTYPES, "u2", "u4", "u8"])
def test_every_dtype_moves(writable, dtype):
    x = (INDEX * 25).astype(dtype)
    assert_array_equal(get(strew.index_select(writable.put(x), 0, [4, 1])), x[[4, 1]], strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_known_for_what_it_is(dtype):
    x = (-INDEX).astype(dtype)
    for array in (x, torch.from_numpy(x)):
        assert_array_equal(get(strew.contiguous(array, complex)), x.astype(complex), strict=True)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_short_floats_pass_between_libraries(name):
    tensor = torch.from_numpy(X).to(getattr(torch, name))
    assert torch.equal(strew.contiguous(tensor.T).float(), tensor.float().T)
    array = strew.copy(np.empty(X.shape, getattr(pytest.importorskip("ml_dtypes"), name)), tensor)
    assert_array_equal(array.astype(np.float32), tensor.float())
    result = strew.index_select(kind_named("jax-cpu").put(array), 0, ROWS)
    assert_array_equal(result, array[ROWS], strict=True)


@pytest.mark.parametrize("dtype", ["float16", "f2", np.float16, np.dtype("f2"), torch.float16])
def test_any_spelling_of_a_dtype(kind, dtype):
    assert_array_equal(get(strew.contiguous(kind.put(X), dtype)), X.astype("f2"), strict=True)


def test_bfloat16_by_name():
    x = torch.from_numpy(X)
    short = strew.contiguous(x, "bfloat16")
    assert torch.equal(short, x.bfloat16())
    result = strew.softmax(short, out=torch.empty(X.shape))
    check(result, softmax(get(short.double()), 1), strew.softmax)


def test_the_first_array_that_is_not_jaxs_sets_the_kind():
    assert type(strew.gather(X, 1, torch.from_numpy(INDEX))) is np.ndarray
    assert type(strew.gather(torch.from_numpy(X), 1, INDEX)) is torch.Tensor
    x = kind_named("jax-cpu").put(X)
    assert type(strew.gather(x, 1, torch.from_numpy(INDEX))) is torch.Tensor


@pytest.mark.parametrize(("reduce", "expected"), [("min", [1, 5]), ("max", [7, 5])])
def test_min_and_max_are_amin_and_amax(reduce, expected):
    for name in (reduce, f"a{reduce}"):
        assert strew.scatter(np.full(2, 5), 0, [0, 0], np.array([1, 7]), name).tolist() == expected
