"""How the bridge is built and cached. A script that copies the real build stands in for c++."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from strew.__main__ import main
from strew.torch import _bridge, _build, _compiler
from support.processes import finish, run_python, start_python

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
    assert re.search(r"compiling the bridge .* takes about \d+ seconds", err)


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
    [
        ("no-such-c++", "'no-such-c++' was not found"),
        ("false", "false could not build"),
        ("true", "true could not build"),
        ("c++ '-O2", "which is no command: No closing quotation"),
        ("""sh -c 'while [ "$1" != -o ]; do shift; done; echo >"$2"' sh""", "that does not load"),
    ],
)
def test_a_missing_or_failing_compiler_is_named_and_pytorch_still_works(compiler, words, tmp_path):
    out, _ = run_python(TRY, CXX=compiler, STREW_CACHE_DIR=tmp_path)
    assert words in out
    assert out.endswith("[0.5, 0.5]\n")
    assert not list(tmp_path.glob("torch/*.so"))


def test_a_kept_build_that_does_not_load_is_passed_over(environment):
    folder = environment["STREW_CACHE_DIR"] / "torch"
    folder.mkdir(parents=True, mode=0o700)
    foreign = b"built for another machine"
    (folder / _build._name_of(foreign, _compiler.key_of("drop_in"))).write_bytes(foreign)
    assert run_python(USE, **environment)[0] == "1\n"
    assert run_python(USE, **{**environment, "CXX": "absent"}) == ("1\n", "")


def test_the_key_follows_the_library_under_its_name_on_macos(monkeypatch, tmp_path):
    monkeypatch.setattr(_compiler, "PACKAGE", tmp_path)
    (library := tmp_path / "lib/libstrew.dylib").parent.mkdir()
    keys = set()
    for contents in ("one", "another"):
        library.write_text(contents)
        keys.add(_compiler.key_of("drop_in"))
    assert len(keys) == 2


@pytest.fixture
def here(environment, monkeypatch, tmp_path):
    """This process builds with the stand-in, for an installation of its own."""
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    (tmp_path / "compiler.sh").write_text('while [ "$1" != -o ]; do shift; done; echo $$ >"$2"')
    monkeypatch.setattr(_build, "_PREPARED", tmp_path / "strew.prepared")
    monkeypatch.setattr(_build.ctypes, "CDLL", lambda path: (Path(path), Path(path).read_text()))
    return tmp_path


def test_a_prepared_installation_needs_no_compiler_and_no_cache(here, monkeypatch, capsys):
    _, cached = _build.load_unit("drop_in")
    monkeypatch.setattr(sys, "argv", ["strew", "prepare"])
    assert main() == 0
    out, err = capsys.readouterr()
    assert str(here / "strew.prepared") in out
    assert err.count("compiling the bridge") == 3

    monkeypatch.setenv("CXX", "absent")
    monkeypatch.setenv("STREW_CACHE_DIR", "/dev/null/cache")
    assert main() == 0
    loaded = [_build.load_unit(unit) for unit in ("drop_in", "graph", "vk")]
    assert {path for path, _ in loaded} == set((here / "strew.prepared").iterdir())
    assert loaded[0][1] == cached


def test_an_installation_that_cannot_be_written_is_prepared_in_the_cache(here, monkeypatch):
    monkeypatch.setattr(_build, "_PREPARED", here / "absent/strew.prepared")
    folder = _build.prepare()
    monkeypatch.setenv("CXX", "absent")
    assert _build.load_unit("graph")[0].parent == folder == here / "a $(cache)/torch"

    monkeypatch.setenv("STREW_CACHE_DIR", "/dev/null/cache")
    monkeypatch.setattr(sys, "argv", ["strew", "prepare"])
    with pytest.raises(SystemExit, match="can write neither"):
        main()


def test_a_cache_that_cannot_be_written_is_still_read(here, monkeypatch):
    path, _ = kept = _build.load_unit("drop_in")
    (path.parent / "lock").unlink()
    (path.parent / "lock").mkdir()  # Permissions would not stop root.
    assert _build.load_unit("graph")[0].parent != path.parent
    monkeypatch.setenv("CXX", "absent")
    assert _build.load_unit("drop_in") == kept


def test_a_full_disk_costs_only_the_keeping(here, capsys):
    folder = _build.load_unit("graph")[0].parent
    before = set(folder.iterdir())
    (folder / f"draft-{os.getpid()}").symlink_to("/dev/full")
    assert _build.load_unit("drop_in")[0].parent != folder
    assert "No space left on device" in capsys.readouterr().err
    assert set(folder.iterdir()) == before


def test_only_the_latest_builds_are_kept(here):
    path, _ = _build.load_unit("graph")
    for age in range(20):
        (old := path.with_name(f"old-{age}.so")).touch()
        os.utime(old, (1000 - age, 1000 - age))
    newest, _ = _build.load_unit("drop_in")
    expected = {newest, path, *(path.with_name(f"old-{age}.so") for age in range(14))}
    assert set(path.parent.glob("*.so")) == expected
