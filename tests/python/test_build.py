"""How the bridge is built and cached. A script that copies the real build stands in for c++."""

import shlex

import pytest
from watching import finish, run_python, start_python

from strew.torch import _bridge

USE = """
    import torch, strew.torch
    strew.torch.enable()
    torch.ones(3).softmax(0)
    print(strew.torch.report().taken["_softmax"])
"""
TRY = """
    import torch, strew.torch
    try:
        strew.torch.enable()
    except RuntimeError as error:
        print(error, torch.ones(2).softmax(0).tolist())
"""


@pytest.fixture
def environment(tmp_path):
    real = shlex.quote(_bridge.install("drop_in")._name)
    script = tmp_path / "compiler.sh"
    script.write_text(f'while [ "$1" != -o ]; do shift; done; sleep 1; cp {real} "$2"')
    return {"CXX": shlex.join(["sh", str(script)]), "STREW_CACHE_DIR": tmp_path / "a $(cache)"}


def test_processes_that_start_together_compile_once(environment):
    outputs = [finish(p) for p in [start_python(USE, **environment) for _ in range(3)]]
    assert [out for out, _ in outputs] == ["1\n"] * 3
    assert sum("compiling the bridge" in err for _, err in outputs) == 1
    assert run_python(USE, **{**environment, "CXX": "absent"}) == ("1\n", "")


def test_a_damaged_build_is_made_again(environment):
    run_python(USE, **environment)
    (build,) = environment["STREW_CACHE_DIR"].glob("torch/*.so")
    build.write_bytes(build.read_bytes()[:5000])
    out, err = run_python(USE, **environment)
    assert out == "1\n"
    assert "compiling the bridge" in err


def test_a_folder_that_others_can_write_is_not_used(environment):
    folder = environment["STREW_CACHE_DIR"] / "torch"
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    out, err = run_python(USE, **environment)
    assert out == "1\n"
    assert "set STREW_CACHE_DIR" in err
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("compiler", "words"),
    [("no-such-c++", "'no-such-c++' was not found"), ("false", "false could not build")],
)
def test_a_missing_or_failing_compiler_is_named_and_pytorch_still_works(compiler, words, tmp_path):
    out, _ = run_python(TRY, CXX=compiler, STREW_CACHE_DIR=tmp_path)
    assert words in out
    assert out.endswith("[0.5, 0.5]\n")
