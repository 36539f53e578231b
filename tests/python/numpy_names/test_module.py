"""strew.numpy in NumPy's place, at sizes where it chooses between the two."""

import copy
import doctest
import math
import operator
import pickle
import pydoc
import tracemalloc

import numpy as np
import pytest
import scipy.special

import strew
import strew.numpy as snp
from strew.numpy._route import LEAST
from support.kinds import kind_named
from support.processes import run_python

# Each is given the module, a matrix, and an index of its shape. One of 4 rows is NumPy's.
CALLS = {
    "add.at": lambda xp, x, i: xp.add.at(x, (i[:, 0] % len(x), slice(None)), x.copy()),
    "maximum.at": lambda xp, x, i: xp.maximum.at(x.ravel(), i.ravel(), x.ravel()[::-1].copy()),
    "add.reduceat": lambda xp, x, i: xp.add.reduceat(x, [0, 1, 1, 3]),
    "take": lambda xp, x, i: xp.take(x, i),
    "take of rows": lambda xp, x, i: xp.take(x, i[:, 0] % len(x), 0),
    "take of a transpose": lambda xp, x, i: xp.take(x.T, i),
    "put": lambda xp, x, i: xp.put(x, i, x + 1),
    "put in a transpose": lambda xp, x, i: xp.put(x.T, i, [1, 2, 3]),
    "take_along_axis": lambda xp, x, i: xp.take_along_axis(x, i, 1),
    "put_along_axis": lambda xp, x, i: xp.put_along_axis(x, i, x + 1, 1),
    "bincount": lambda xp, x, i: xp.bincount(abs(i).ravel(), x.ravel()),
    "copyto": lambda xp, x, i: xp.copyto(x, i),
    "copyto of a number": lambda xp, x, i: xp.copyto(x, 7),
    "ascontiguousarray": lambda xp, x, i: xp.ascontiguousarray(x.T),
    "concatenate": lambda xp, x, i: xp.concatenate([x, i]),
    "stack": lambda xp, x, i: xp.stack([x, x], -1),
}


BYTES = np.zeros((1 << 20, 8), np.int8)


def operands(rows):
    numbers = np.random.default_rng(0)
    x = numbers.integers(-9, 9, (rows, 256)).astype(np.float64)
    return x, numbers.integers(-256, 256, x.shape)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(("rows", "is_strews"), [(4, False), (4096, True)])
def test_only_large_calls_are_strews(name, rows, is_strews):
    ours, theirs = operands(rows), operands(rows)
    with strew.profile() as profile:
        actual = CALLS[name](snp, *ours)
    np.testing.assert_array_equal(actual, CALLS[name](np, *theirs), strict=True)
    np.testing.assert_array_equal(ours, theirs)
    assert bool(profile.calls()) == is_strews


def parts(*shape):
    x = np.arange(math.prod(shape)).astype(np.int16).reshape(shape)
    return [x, x + 1]


def counts_at(xp, *lengths):
    counts = np.zeros((8,) * len(lengths))
    xp.add.at(counts, tuple(np.arange(length) % 8 for length in lengths), 1)
    return counts


@pytest.mark.parametrize(
    ("call", "numpys", "strews"),
    [
        (lambda xp, n: xp.stack(parts(n), 1), LEAST.joined // 4 - 1, LEAST.joined // 4),
        (lambda xp, n: xp.concatenate(parts(n)), LEAST.copied // 4 - 1, LEAST.copied // 4),
        (lambda xp, n: xp.concatenate(parts(4096, n), 1), LEAST.run, LEAST.run - 1),
        (lambda xp, n: xp.stack([x[:, ::n].T for x in parts(512, 1024)]), 1, 2),
        (lambda xp, n: xp.take(np.arange(9), np.arange(n) % 9, 0), LEAST.looped - 1, LEAST.looped),
        (lambda xp, n: xp.bincount(np.arange(n) % 9), LEAST.looped // 2 - 1, LEAST.looped // 2),
        (lambda xp, n: counts_at(xp, n, n, n), LEAST.stepped - 1, LEAST.stepped),
        (lambda xp, n: counts_at(xp, 1, n, 1), LEAST.stepped - 1, LEAST.stepped),
    ],
)
def test_both_sides_of_a_threshold(call, numpys, strews):
    for n in (numpys, strews):
        with strew.profile() as profile:
            actual = call(snp, n)
        np.testing.assert_array_equal(actual, call(np, n), strict=True)
        assert bool(profile.calls()) == (n == strews)


def test_an_empty_part_has_a_say_in_the_layout_of_a_join():
    row = np.zeros((1, 1 << 18))
    given = [row, np.zeros((2, row.size), order="F")[:0], row]
    assert snp.concatenate(given).strides == np.concatenate(given).strides


def test_a_join_of_cupys_arrays_has_cupys_layout():
    kind_named("cupy")
    cupy = pytest.importorskip("cupy")
    given = [cupy.asarray(x).T for x in parts(1024, 1024)]
    with strew.profile() as profile:
        actual = snp.concatenate(given)
    assert profile.calls()
    assert actual.strides == cupy.concatenate(given).strides


@pytest.mark.parametrize("rows", [4, 4096])
@pytest.mark.parametrize("name", ["maximum.at", "put", "put in a transpose", "put_along_axis"])
@pytest.mark.parametrize("bad", [1 << 30, -(1 << 30), 1 << 62])
def test_a_bad_index_leaves_the_destination_untouched(name, rows, bad):
    x, index = operands(rows)
    index[-1, -1] = bad
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
        CALLS[name](snp, x, index)
    np.testing.assert_array_equal(x, operands(rows)[0])


@pytest.mark.parametrize("wrap", [np.array, np.ndarray.tolist, lambda index: (..., index)])
def test_at_broadcasts_a_list_of_values(wrap):
    totals = np.zeros(3)
    snp.add.at(totals, wrap(np.array([[0, 1], [0, 2], [0, 2]])), np.array([1.0, 10.0]))
    assert totals.tolist() == [3, 10, 20]


@pytest.mark.parametrize(
    ("a", "index", "value"),
    [
        (np.array(["a", "b"]), [0, 9], "z"),
        (np.array([1, 2], object), [0, 9], None),
        (np.array([1, 2]), [0, 9.0], 5),
        (np.ma.array([1, 2], mask=[True, False]), [0, -3], 5),
    ],
)
def test_so_does_a_put_that_is_numpys(a, index, value):
    before = a.tolist()
    with pytest.raises(IndexError):
        snp.put(a, index, value)
    assert a.tolist() == before


@pytest.mark.parametrize("entries", [1, LEAST.looped])
def test_put_names_a_read_only_array_before_a_bad_index(entries):
    with pytest.raises(ValueError, match="read-only"):
        snp.put(np.broadcast_to(0, 3), np.full(entries, 9), 1)


def test_a_zero_stays_zero_however_large_its_factors():
    products = np.array([0.0, 1.0])
    snp.multiply.at(products, np.zeros(100_000, int), 2)
    assert products.tolist() == [0, 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: snp.add.reduceat(BYTES, [len(BYTES) - 4096, len(BYTES) - 2]),
        lambda: snp.add.at(np.zeros(9), np.broadcast_to(np.int16(1), (1 << 11, 1 << 11)), 1),
        lambda: snp.put_along_axis(
            np.zeros((1 << 11, 2), "u1"), np.full((1, 1 << 11), -1), 1, axis=1
        ),
    ],
)
def test_what_is_skipped_or_repeated_is_not_converted(call):
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1 << 20


def test_errstate_can_still_raise():
    totals, index = np.zeros((2, 1), np.float32), np.zeros(1 << 16, int)
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        snp.add.at(totals, index, np.float32(1e38))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_beside_infinities(name):
    x = np.array([[0, np.inf, 1], [-np.inf, 0, 0], [-np.inf] * 3, [np.nan, 0, 0], [1, 2, 3]])
    np.testing.assert_allclose(getattr(snp, name)(x, 1), getattr(scipy.special, name)(x, 1))


def test_every_other_name_is_numpys():
    names = {}
    exec("from strew.numpy import *", names)
    assert names["arange"] is np.arange
    assert names["take"] is snp.take
    assert snp.linalg.norm([3, 4]) == 5
    assert set(np.__all__) < set(dir(snp))
    assert not hasattr(snp, "no_such_name")


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "maximum", "minimum"])
def test_a_ufunc_acts_as_numpys(name):
    ours, theirs = getattr(snp, name), getattr(np, name)
    assert isinstance(ours, np.ufunc)
    assert {theirs: 1}[ours] == 1
    assert ours(3, 2, dtype=np.int8) == theirs(3, 2)
    assert ours.reduce([1, 2, 3]) == theirs.reduce([1, 2, 3])
    assert (ours.__name__, repr(ours)) == (name, repr(theirs))
    assert copy.deepcopy(ours) is ours


@pytest.mark.parametrize("name", ["take", "softmax", "add", "add.at", "maximum.reduceat"])
def test_the_functions_have_help_and_can_be_pickled(name):
    function = operator.attrgetter(name)(snp)
    assert pickle.loads(pickle.dumps(function)) is function
    assert "py." in pydoc.render_doc(function)


def test_a_table_of_array_functions_may_name_ours():
    class Duck:
        def __array_function__(self, function, types, args, kwargs):
            return {snp.concatenate: "joined"}[function]

    assert snp.concatenate([Duck(), Duck()]) == np.concatenate([Duck()]) == "joined"


def test_the_example_in_its_docstring():
    assert doctest.testmod(snp) == (0, 4)


def test_it_needs_neither_pytorch_nor_scipy():
    run_python(
        """
        import sys, strew.numpy as snp
        assert snp.softmax([0, 0]).tolist() == [0.5, 0.5]
        assert not {"torch", "scipy"} & sys.modules.keys()
        """
    )
