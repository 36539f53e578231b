"""The array functions copy nothing, import nothing, free the GIL and are what they say they are."""

import ast
import doctest
import functools
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch

import strew
from support import ROOT
from support.kinds import KINDS, LAYOUTS, each_kind, kind_named
from support.processes import run_python

_kind = each_kind(KINDS)
FUNCTIONS = sorted(set(strew.__all__) - {"Profile", "devices", "profile", "synchronize"})


def test_an_input_is_read_where_it_lies(kind):
    x = kind.put(np.ones(3, np.float32))
    with pytest.raises(ValueError, match="gather: out overlaps x"):
        strew.gather(x, 0, [0, 1, 2], out=torch.from_dlpack(x))


def calls_on(x, index, out):
    """A call of each function that has nothing to allocate."""
    bins = np.zeros(1, np.int64)
    return {
        "bincount": lambda: strew.bincount(index.reshape(-1), out=bins),
        "contiguous": lambda: strew.contiguous(x, out=out),
        "copy": lambda: strew.copy(out, x),
        "fill": lambda: strew.fill(x, 1),
        "gather": lambda: strew.gather(x, 0, index, out=out),
        "index_add": lambda: strew.index_add(x, 0, index[0], out),
        "index_select": lambda: strew.index_select(x, 0, index[0], out=out),
        "log_softmax": lambda: strew.log_softmax(x, out=out),
        "log_softmax_backward": lambda: strew.log_softmax_backward(x, x, out=out),
        "scatter": lambda: strew.scatter(x, 0, index, out),
        "softmax": lambda: strew.softmax(x, out=out),
        "softmax_backward": lambda: strew.softmax_backward(x, x, out=out),
    }


def large_calls(layout):
    x, _ = kind_named("numpy").lay_out(np.ones((256, 256)), layout)
    return calls_on(x, np.zeros(x.shape, np.int32), np.zeros(x.shape))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_numpy_is_asked_for_no_copy(layout):
    calls = large_calls(layout)
    tracemalloc.start()
    try:
        for name in FUNCTIONS:
            calls[name]()
            assert tracemalloc.get_traced_memory()[1] < 256 * 256, name
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_gil_is_released(name, request):
    call = large_calls("dense")[name]
    call()
    # Now Python never takes the GIL from this thread, so the other runs only if strew frees it.
    request.addfinalizer(functools.partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1000)
    gate, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(gate.wait()))
    other.start()
    gate.set()
    assert any(call() is not None and ran for _ in range(20_000))
    other.join()


def test_no_reference_is_kept(kind):
    x, index = kind.put(np.ones(3, np.float32)), kind.put(np.arange(3, dtype=np.uint8))
    strew.gather(x, 0, index)
    before = sys.getrefcount(x), sys.getrefcount(index)
    result = strew.gather(x, 0, index)
    with pytest.raises(ValueError, match="dim 1"):
        strew.gather(x, 1, index)
    assert (sys.getrefcount(x), sys.getrefcount(index)) == before
    fresh = kind.maker.put(np.ones(3))
    assert sys.getrefcount(result) == sys.getrefcount(fresh)


def test_numpy_alone_is_enough():
    out, _ = run_python("""
        import sys
        import strew
        print([name for name in ("numpy", "torch", "cupy", "jax") if name in sys.modules])
        sys.modules.update(torch=None, cupy=None, jax=None)
        counts = strew.bincount([0, 2, 2])
        print(strew.contiguous(counts[::-1], float))
        for arguments in ("x",), (counts, "bfloat16"):
            try:
                strew.contiguous(*arguments)
            except TypeError as error:
                print(error)
    """)
    assert out.startswith("[]\n[2. 0. 1.]\ncontiguous: x is of type str")
    assert "contiguous: the result cannot be allocated: data type 'bfloat16'" in out


def test_nvrtc_is_sought_where_cupy_finds_it(tmp_path, monkeypatch):
    folders = [tmp_path / "conda/lib", tmp_path / "toolkit/lib64"]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "libnvrtc.so.12").touch()
    offered = []
    monkeypatch.setattr(strew._core, "add_compiler_folder", offered.append)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "conda"))
    monkeypatch.setenv("CUDA_PATH", str(tmp_path / "toolkit"))
    strew._offer_compilers()
    assert offered[-2:] == folders


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_examples_in_a_docstring(name):
    names = {"np": np, "strew": strew}
    test = doctest.DocTestParser().get_doctest(getattr(strew, name).__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > 0
    assert failed == 0


def test_the_examples_in_the_manual():
    manual = (ROOT / "docs/arrays.md").read_text().replace("```", "")
    test = doctest.DocTestParser().get_doctest(manual, {}, "arrays.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > 0
    assert failed == 0


def stubs_of(name):
    """The overloads of a function, or of the protocol that it is declared as."""
    body = ast.parse(Path(strew.__file__).with_name("_core.pyi").read_text()).body
    kinds = {n.target.id: n.annotation for n in body if isinstance(n, ast.AnnAssign)}
    if name not in kinds:
        return [node for node in body if getattr(node, "name", None) == name]
    (protocol,) = (node for node in body if getattr(node, "name", None) == kinds[name].id)
    for method in protocol.body:
        del method.args.args[0]
    return protocol.body


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_stubs_have_the_functions_signature(name):
    signatures = set()
    for stub in stubs_of(name):
        for parameter in stub.args.args + stub.args.kwonlyargs:
            parameter.annotation = None
        signatures.add(f"{name}({ast.unparse(stub.args)})")
    signature = getattr(strew, name).__doc__.partition("\n")[0]
    assert signature in signatures
    assert signatures <= {signature, signature.replace("out=None", "out")}
    # The docstring's signature is only text, but the binding must know each of its names.
    parameters = stub.args.args + stub.args.kwonlyargs
    with pytest.raises(TypeError, match=f"^{name}: "):
        getattr(strew, name)(**{parameter.arg: object() for parameter in parameters})
