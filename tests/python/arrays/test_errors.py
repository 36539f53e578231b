"""Each error of an array function has the right type, and names the argument and the cause."""

import weakref

import numpy as np
import pytest
import torch

import strew
from arrays.test_results import field, read_only, swapped, unaligned, unaligned_tensor
from support.kinds import KINDS, each_kind, kind_named

_kind = each_kind(KINDS)


def freed(tensor):
    tensor.untyped_storage().resize_(0)
    return tensor


class Metres(np.ndarray):
    def __array_ufunc__(self, *_):
        return NotImplemented


# Each call, and its message after the function's name.
ERRORS = {
    TypeError: {
        "softmax(None)": "x is of type NoneType; it must be an array",
        "softmax(x, axis=0)": r"'axis' is spelled 'dim' here; call softmax\(x, dim=-1, \*",
        "softmax(x, keepdims=True)": "there is no keyword 'keepdims'",
        "copy(dst=x, x=x)": "'x' is spelled 'src' here",
        "softmax()": "missing a required argument: 'x'",
        "softmax(x, 0, x)": "too many positional arguments",
        "softmax(x, 0, dim=0)": "multiple values for argument 'dim'",
        "gather(x, 0, indices=index)": "'indices' is spelled 'index' here",
        "scatter(a=x, dim=0, index=index, src=x)": "'a' is spelled 'out' here",
        "scatter(x, 0, index, values=x)": "'values' is spelled 'src' here",
        "bincount(index, min_length=2)": "'min_length' is spelled 'minlength' here",
        "softmax([1.0])": "x is of type list",
        "softmax(x, 1.0)": "dim is of type float; it must be an integer",
        "softmax(x, None)": "dim is of type NoneType",
        "softmax(x, out=[])": "out is of type list",
        "softmax(index)": "x is int64; it must be float16",
        "softmax(x.astype('u2'))": "x is uint16; it must be float16",
        "softmax(np.ma.array(x))": "x is a masked array",
        "softmax(weakref.proxy(x))": "x is of type .* not a proxy",
        "softmax(x.astype(object))": "x is object, a dtype that strew does not take",
        "softmax(x.astype('U2'))": "x is <U2",
        "softmax(x.astype('f4,f4'))": r"x is \[\('f0'",
        "softmax(x.astype(np.longdouble))": "x is float128",
        "softmax(torch.ones(2).to_sparse())": "x has layout torch.sparse_coo",
        "softmax(torch.empty(2, dtype=torch.bits16))": "x is bits16",
        "softmax_backward(x, x.astype('f4'))": "grad is float64, but y is float32",
        "copy(np.float64(1), x)": "dst is of type numpy.float64",
        "copy(x.astype('f2'), x.astype('u2'))": "src is uint16, which can only be moved",
        "copy(x.astype('u2'), x.astype('i2'))": "dst is uint16, which can only be moved",
        "copy(index.view('M8[s]'), index.view('M8[ns]'))": r"src is .*\[ns\], but dst is .*\[s\]",
        "copy(torch.ones(1).to(torch.float8_e5m2), torch.ones(1).to(torch.float8_e4m3fn))": (
            "src is float8_e4m3fn, but dst is float8_e5m2"
        ),
        "contiguous(x, 'u2')": "x is float64, and cannot become uint16",
        "contiguous(x, 'real')": "dtype cannot be understood",
        "contiguous(x, '>f4')": "dtype is >f4",
        "contiguous(x, 'f4', out=x.copy())": "out is float64, but dtype is float32",
        "fill(x, '1')": "value is of type str; it must be a number or a 0-d array",
        "fill(x, np.ma.masked)": "value is a masked array",
        "fill(x, np.timedelta64(1, 'ns'))": "value is timedelta64",
        "fill(x.astype('u4'), 1)": "x is uint32, which can only be moved",
        "gather(x, 0, None)": "index is of type NoneType; it must be an array or a list",
        "gather(x, 0, [0.0])": "index is float64",
        "gather(x, 0, index > 0)": "index is bool",
        "gather(x, 0, index, wait='no')": "wait is of type str",
        "gather(table, 0, (index, index))": "index is a tuple of arrays.*np.ravel_multi_index",
        "scatter(table, 0, ([0, 2, 1], [1, 0, 1]), 1)": "index is a tuple of arrays",
        "index_add(table, 0, (torch.arange(3),), table)": "index is a tuple of arrays",
        "bincount((index,))": "x is a tuple of arrays",
        "softmax(x.view(Metres))": "x is a .*Metres, which redefines NumPy's functions",
        "gather(x, 0, [2**70])": "index is object",
        "gather(index.view('u8'), 0, index, out=x.view('m8[s]'))": "x is uint64, but out is time",
        "scatter(x, 0, index, x.astype('f4'))": "out is float64, but src is float32",
        "scatter(x, 0, index, [1, 2, 3])": "src is of type list; it must be an array or a number",
        "scatter(x, 0, index, 1, sum)": "reduce is of type builtin_function_or_method",
        "scatter(x, 0, index, 1, 'sum', 'no')": "include_self is of type str",
        "index_add(x, 0, index, x.copy(), torch.ones(()))": "alpha is of type torch.Tensor",
        "bincount(x)": "x is float64; it must hold integers",
        "bincount(index, index.view('u8'))": "weights is uint64, which can only be moved",
        "bincount(index, length=2.0)": "length is of type float",
    },
    ValueError: {
        "softmax(x, 1)": "dim 1 is out of range for rank 1",
        "softmax(x, 2**32)": "dim is 4294967296",
        "softmax(x, -(2**70))": "dim is -1180591620717411303424",
        "softmax(x, out=np.empty(4))": r"out is \[4\], but x is \[3\]",
        "softmax(x, out=read_only(x))": "out is read-only",
        "softmax(torch.ones(2, device='meta'))": "x is on meta",
        "softmax(freed(torch.ones(3)[1:]))": "x has no memory of its own",
        "softmax(torch.ones([1] * 65))": "x has rank 65",
        "copy(swapped(x), x)": "dst is byte-swapped",
        "copy(field(x), x)": r"dst is unaligned: .* \(9,\), must be multiples of 8",
        "copy(unaligned(x), x)": "dst is unaligned",
        "copy(unaligned_tensor(x), x)": "dst is unaligned",
        "copy(x, np.ones(2))": r"src \[2\] does not broadcast",
        "contiguous(x, chr(0xD800))": "dtype cannot be understood",
        "contiguous(x, out=np.empty((2, 3)))": r"out has shape \(2, 3\)",
        "contiguous(x, out=np.empty(6)[::2])": r"out .* \(2,\); it must be row-major",
        "fill(x, x)": r"value is \[3\]; its rank must be 0",
        "fill(index.astype('i1'), np.int16(300))": "value 300 cannot be converted to int8",
        "fill(index, 2**63)": "value .* cannot be converted to int64",
        "fill(index, -(2**63) - 1)": "value .* cannot be converted to int64",
        "fill(x, 10**400)": "value cannot be converted: int too large",
        "gather(x, 0, [[0], [0, 1]])": "index cannot be read: .*inhomogeneous",
        "gather(x, 0, index, out=x)": "out overlaps x",
        "gather(table, 1, [[0]])": r"index has shape \(1, 1\), but x has \(3, 3\).*index_select",
        "gather(table, -2, [[0, 1]])": "index has shape .* differ only along dim",
        "gather(table, 0, [])": r"index has shape \(0,\)",
        "gather(table, 2, [[0]])": "dim 2 is out of range",
        "scatter(table, 0, [[1], [1]], 1)": r"index has shape \(2, 1\), but out has \(3, 3\)",
        "scatter(table, 0, [[1], [1]], np.ones((2, 3)))": "index has shape .* but src .*index_add",
        "scatter(x, 0, [0, 2], np.ones(3), 'sum')": "index has shape .* must have one shape",
        "scatter(x, 0, [], np.ones(3))": r"index has shape \(0,\), but src has \(3,\)",
        "index_select(x, 3, index)": "dim 3 is out of range",
        "index_select(x, 0, [[0]])": r"index is \[1, 1\]",
        "scatter(x, 0, index, 1, 'add')": "reduce is 'add'; it must be None, 'sum'",
        "bincount([-1])": "x holds -1",
        "bincount(index, minlength=-1)": "minlength is -1",
        "bincount(index, length=-1)": "length is -1",
        "bincount(index, minlength=5, length=4)": "minlength is 5, but the length is fixed at 4",
        "bincount(index, length=4, out=index.copy())": "out has 3 bins, but length is 4",
    },
    IndexError: {
        "gather(x, 0, [3])": "index 3 is out of bounds",
        "gather(x, 0, np.array([2**64 - 1], 'u8'))": f"index holds {2**64 - 1}, which is out of",
        "gather(x, 0, np.array([2**63 - 1], 'u8'))": f"index {2**63 - 1} is out of bounds",
        "index_select(x, 0, [2**63])": f"index holds {2**63}",
        "scatter(x, 0, torch.tensor([0, 2**63], dtype=torch.uint64), 1)": f"index holds {2**63}",
        "bincount(np.array([1, 2**63], 'u8'))": f"x holds {2**63}",
        "index_add(x, 0, [-1], np.ones(1))": "index -1 is out of bounds",
        "bincount(index, length=2)": "index 2 is out of bounds",
    },
    MemoryError: {
        "bincount([2**50])": "the result cannot be allocated",
        "bincount([1], length=2**62)": "the result cannot be allocated",
        "bincount(torch.tensor([2**50]))": "the result cannot be allocated",
    },
}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [(call, error, message) for error, cases in ERRORS.items() for call, message in cases.items()],
)
def test_errors(call, error, message):
    names = {f.__name__: f for f in (freed, field, read_only, swapped, unaligned, unaligned_tensor)}
    names |= {"np": np, "torch": torch, "strew": strew, "weakref": weakref}
    names |= {"x": np.ones(3), "index": np.arange(3), "table": np.ones((3, 3)), "Metres": Metres}
    with pytest.raises(error, match=f"^{call.partition('(')[0]}: {message}") as caught:
        eval(f"strew.{call}", names)
    assert caught.type is error


def test_a_result_too_large_for_the_device(kind):
    x = kind.put(np.arange(3, dtype=np.int32))
    with pytest.raises(MemoryError, match="bincount: the result cannot be allocated"):
        strew.bincount(x, length=2**45)


def test_jax_arrays_are_only_inputs():
    jax = pytest.importorskip("jax")
    x = kind_named("jax-cpu").put(np.ones(3, np.float32))
    with pytest.raises(TypeError, match="fill: x is a JAX array, which is immutable"):
        strew.fill(x, 0)
    with pytest.raises(TypeError, match="softmax: x cannot be read"):
        jax.grad(lambda traced: strew.softmax(traced)[0])(x)
    x.delete()
    with pytest.raises(ValueError, match=r"softmax: x cannot be read: .*deleted"):
        strew.softmax(x)


def test_a_vk_tensor(vk):
    with pytest.raises(ValueError, match="softmax: x is on vk:0"):
        strew.softmax(torch.ones(2, device="vk"))
