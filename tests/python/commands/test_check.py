"""`python -m strew check`, also on a library whose kernels have been damaged."""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import strew
from strew import _core
from support import ROOT
from support.drivers import drivers, lavapipe_with_matrices
from support.processes import run_python

LIBRARY = Path(_core.__file__).with_name("lib") / "libstrew.so"


def check(*arguments, **environment):
    command = [sys.executable, "-m", "strew", "check", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def first(backend):
    device = next((name for name in strew.devices() if name.startswith(backend)), None)
    return device or pytest.skip(f"there is no {backend} device")


def kernels_of(backend):
    if backend == "vk":
        kernels = {path.stem for path in ROOT.glob("src/**/kernels/*/*.comp")} - {"probe"}
        has_fragments = _core.vulkan_properties(0).has_float16_matrices
        return kernels if has_fragments else kernels - {"attend_fragments"}
    if backend == "cuda":
        files = ROOT.glob("src/backend/cuda/kernels/*/*.cuh")
        return {path.stem for path in files if "__global__" in path.read_text()} - {"index_assert"}
    sources = "".join(path.read_text() for path in ROOT.glob("src/backend/cpu/**/*.cpp"))
    return set(re.findall(r'"(\w+)"', "".join(re.findall(r"HostKernel kernel\(.*", sources))))


@pytest.mark.parametrize("backend", ["cpu", "cuda", "vk"])
def test_the_samples_are_right_and_reach_every_kernel(backend):
    device, reached = first(backend), set()
    for number, name in enumerate(_core.sample_names(device)):
        failure, _, kernels = _core.run_sample(number, device, 1)
        assert failure is None, name
        reached |= {kernel.partition("<")[0] for kernel in kernels}
    assert len(kernels_of(backend)) > 10
    assert kernels_of(backend) - reached == set()


ARITHMETIC = """
from strew import _core
assert "cooperative matrices" in dict(_core.devices())["vk:0"]
names = _core.sample_names("vk:0")
for number in range(len(_core.sample_names("cpu")), len(names)):
    failure, _, kernels = _core.run_sample(number, "vk:0", 1)
    assert failure is None, (names[number], failure)
    print(*kernels, flush=True)
"""


def test_the_arithmetic_is_right_with_cooperative_matrices():
    kernels, _ = run_python(ARITHMETIC, **drivers(lavapipe_with_matrices()))
    assert "attend_fragments" in kernels


def test_it_shows_progress_and_needs_no_other_package():
    program = "import sys; sys.modules.update(torch=None, numpy=None); import strew.__main__ as m"
    command = [sys.executable, "-c", f"{program}; sys.exit(m.main())", "check", "cpu"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^  scatter +\.{10,}$", done.stdout, re.MULTILINE)
    assert done.stdout.endswith("Every result was right on cpu.\n")


@pytest.mark.parametrize(
    ("arguments", "words"), [(["cuda:99"], "is none of cpu"), (["--seed", "-1"], "the seed is -1")]
)
def test_bad_arguments(arguments, words):
    done = check(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def with_opcodes_swapped(module, old, new):
    words = list(struct.unpack(f"<{len(module) // 4}I", module))
    at = 5  # Past the header. An instruction starts with its length and its opcode.
    while at < len(words):
        if words[at] & 0xFFFF == old:
            words[at] += new - old
        at += words[at] >> 16
    return struct.pack(f"<{len(words)}I", *words)


def with_damage(original, damaged, folder):
    """The environment of a process whose library has it."""
    contents = LIBRARY.read_bytes()
    assert original != damaged
    assert contents.count(original) == 1
    (library := folder / LIBRARY.name).write_bytes(contents.replace(original, damaged))
    return {"LD_PRELOAD": str(library), "LD_LIBRARY_PATH": str(LIBRARY.parent)}


def check_damaged(device, original, damaged, folder):
    done = check(device, **with_damage(original, damaged, folder))
    assert done.returncode == 1, done.stderr
    assert done.stdout.endswith(f"python -m strew check --seed 0 {device}\n")
    assert strew.__version__ in done.stdout
    return done.stdout


def built_module(name):
    path = ROOT / f"build/src/backend/vulkan/modules/{name}.spv"
    return path.read_bytes() if path.exists() else pytest.skip("the build folder is gone")


FADD, FSUB = 129, 131


def test_a_fault_in_a_vulkan_kernel_is_found(tmp_path):
    device, module = first("vk"), built_module("dot_rows")
    report = check_damaged(device, module, with_opcodes_swapped(module, FADD, FSUB), tmp_path)
    assert re.search(
        r"dot products of float32\n  \d+ of \d+ values are wrong.*\n.*dot_rows", report
    )
    assert " 1 wrong" in report


def test_a_device_that_fails_the_probe_is_reported(tmp_path):
    device, module = first("vk"), built_module("probe")
    report = check_damaged(device, module, with_opcodes_swapped(module, FADD, FSUB), tmp_path)
    assert re.search(r"is refused, since it would give wrong results: .*float32 rounding", report)


def test_a_devices_properties_are_those_that_the_probe_leaves(tmp_path):
    first("vk")
    if not _core.vulkan_properties(0).has_float64:
        pytest.skip("the device has no float64 to lose")
    module = built_module("probe.float64")
    damage = with_damage(module, with_opcodes_swapped(module, FADD, FSUB), tmp_path)
    run_python(
        "from strew import _core; assert not _core.vulkan_properties(0).has_float64", **damage
    )


def test_a_fault_in_a_cuda_kernel_is_found(tmp_path):
    line = b"total += sum;"
    report = check_damaged(first("cuda"), line, line.replace(b"+=", b"-="), tmp_path)
    assert re.search(r"bincount repeatably .*\n.* values are wrong.*\n.*bincount_round", report)
