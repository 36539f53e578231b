"""`python -m strew run`."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from strew import _run


@pytest.fixture
def run(tmp_path):
    def run(source, *arguments, python=("-m", "strew"), program=("a script.py",), **environment):
        (tmp_path / "a script.py").write_text(textwrap.dedent(source))
        return subprocess.run(
            [sys.executable, *python, "run", *program, *arguments],
            cwd=tmp_path,
            env={**os.environ, **environment},
            input="typed",
            capture_output=True,
            text=True,
        )

    return run


def test_the_program_and_its_workers_run_on_strew_and_report(run):
    done = run("""
        import importlib.util, multiprocessing, sys
        assert importlib.util.find_spec("torch") and "torch" not in sys.modules

        def work():
            import strew.torch, torch
            torch.ones(3).log_softmax(0)

        if __name__ == "__main__":
            worker = multiprocessing.get_context("spawn").Process(target=work)
            worker.start()
            import torch
            print(torch.ones(2).softmax(0).tolist())
            worker.join()
            sys.exit(7 + worker.exitcode)
    """)
    assert (done.returncode, done.stdout) == (7, "[0.5, 0.5]\n"), done.stderr
    _, workers, programs = (part.split() for part in done.stderr.split("taken  declined"))
    assert "strew in process" in done.stderr
    assert workers[:2] == ["_log_softmax", "1"]
    assert programs[:2] == ["_softmax", "1"]


def test_the_program_sees_what_python_would_show_it(run, tmp_path):
    arguments = ["--help", "--", "-m", "", "$(a b)"]
    done = run(
        "import sys; print([__name__, sys.argv, sys.path[0], input(), 'strew' in sys.modules])",
        *arguments,
    )
    expected = ["__main__", ["a script.py", *arguments], str(tmp_path), "typed", False]
    assert done.stdout == f"{expected}\n"
    assert "did not import PyTorch" in done.stderr


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("raise KeyError('lost')", 1, "KeyError: 'lost'"),
        ("import signal; signal.raise_signal(signal.SIGTERM)", -signal.SIGTERM, ""),
        ("import os; os._exit(5)", 5, ""),
    ],
)
def test_the_exit_status_is_the_programs(run, source, status, words):
    done = run(source)
    assert done.returncode == status
    assert words in done.stderr


@pytest.mark.parametrize("python", [["-O", "-m", "strew"], ["-Om", "strew"], ["-O", "-mstrew"]])
def test_the_interpreters_options_are_kept_for_a_module_too(run, python):
    done = run(
        "import sys; print(__debug__, sys.argv[1:])",
        "-x",
        python=python,
        program=["-m", "a script"],
    )
    assert done.stdout == "False ['-x']\n"


def test_the_users_own_path_and_sitecustomize_still_apply(run, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("word = 'mine'")
    done = run("import sitecustomize; print(sitecustomize.word)", PYTHONPATH=str(tmp_path / "site"))
    assert done.stdout == "mine\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"program": []}, "required: SCRIPT"),
        ({"program": ["absent.py"]}, "can't open file"),
        ({"python": ["-E", "-m", "strew"]}, "-E, -I and -S turn off"),
    ],
)
def test_what_cannot_run_is_refused(run, options, words):
    done = run("print('ran')", **options)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_a_bridge_that_cannot_be_built_ends_the_program_with_the_reason(run, tmp_path):
    source = """
        import threading
        print("before")
        (thread := threading.Thread(target=__import__, args=["torch"])).start()
        thread.join()
        print("after")
    """
    done = run(source, CXX="absent", STREW_CACHE_DIR=str(tmp_path))
    assert (done.returncode, done.stdout) == (1, "before\n")
    assert done.stderr.startswith("strew needs a C++20 compiler")


def test_an_installation_that_pythonpath_cannot_name_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(_run, "_STARTUP", tmp_path / "a:b")
    assert "cannot hold the ':'" in _run.obstacle()
