"""Installs strew as users do, with pip, each time into a fresh environment.

The wheels are those in dist/, which `./dev package` builds first.
uv makes the environments and puts NumPy and PyTorch in them, since it links them from its cache.
"""

import itertools
import json
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from installing import EXAMPLES, ROOT, copy_project, project_files, run, run_build

pytestmark = pytest.mark.package

OUTPUTS = {
    "numpy_arrays.py": "agrees with np.add.at",
    "demo.py": "The losses agree.",
    "expert_routing.py": "Tokens with an output: 50 of 64",
    "graph_network.py": "network:",
    "train_on_vk.py": "The losses agree.",
}
WITH_OTHER_LIBRARIES = {"pyg_model.py": "GATConv", "fine_tune_on_vk.py": "on any Vulkan GPU"}
OLDEST_TORCH = ["torch==2.10.0", "numpy<2"]
NEWEST_TORCH = ["torch", "numpy"]
DIST = ROOT / "dist"


class Environment:
    def __init__(self, folder, python, packages):
        self.folder = folder
        self.python = folder / "bin/python"
        self.launcher = []
        run("uv", "venv", "--python", python, folder)
        run("uv", "pip", "install", "--python", self.python, "pip", *packages)

    def pip(self, *arguments):
        run_build(self.python, "-m", "pip", *arguments, scratch=self.folder.parent)

    def run(self, *arguments, **variables):
        variables = {"PYTHONPATH": "", "STREW_CACHE_DIR": self.folder.parent / "cache", **variables}
        return run(*self.launcher, self.python, *arguments, **variables)

    def check_examples(self, *names):
        assert self.run("-c", "import strew; print(strew.__file__)").startswith(str(self.folder))
        for name in names:
            # PyTorch Geometric 2.8 imports a name that the newest PyTorch has dropped.
            mends = ROOT / "tests/python/support/geometric.py"
            scripts = [mends] * (name == "pyg_model.py") + [EXAMPLES / name]
            source = "import runpy, sys\nfor x in sys.argv[1:]: runpy.run_path(x, None, '__main__')"
            assert (OUTPUTS | WITH_OTHER_LIBRARIES)[name] in self.run("-c", source, *scripts)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def fresh(scratch):
    numbers = itertools.count()

    def make(*packages, python=sys.executable):
        return Environment(scratch / f"environment{next(numbers)}", python, packages)

    return make


@pytest.fixture(scope="module")
def wheel():
    minor = min(sys.version_info.minor, 12)
    (path,) = DIST.glob(f"strew-*-cp3{minor}-*.whl")
    return path


@pytest.fixture(scope="module")
def sdist(scratch):
    """It is made from the checkout itself, where there are files that it must leave out."""
    run(sys.executable, "-m", "build", "--sdist", "--outdir", scratch, ROOT)
    (path,) = scratch.glob("strew-*.tar.gz")
    return path


@pytest.fixture(scope="module")
def git_url(scratch):
    folder = copy_project(scratch / "repository")
    git = ["git", "-c", "user.name=strew", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy the working tree"]):
        run(*git, *command, cwd=folder)
    return f"git+{folder.as_uri()}"


def test_the_sdist_holds_the_project_and_nothing_else(sdist):
    with tarfile.open(sdist) as archive:
        names = {member.name.partition("/")[2] for member in archive if member.isfile()}
    assert names == project_files() | {"PKG-INFO"}


def test_the_wheel_holds_the_package_the_headers_and_the_licences(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        for library in ["fmt", "highway", "nanobind", "robin_map", "tbb", "volk", "xxhash"]:
            assert b"copyright" in archive.read(f"strew/licenses/{library}.txt").lower()
    files = project_files()
    assert {name.removeprefix("python/") for name in files if "python/strew/" in name} <= names
    sources = {name for name in files if name.startswith(("include/", "python/bridge/"))}
    assert {f"strew/{name.removeprefix('python/')}" for name in sources} <= names
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"strew"}


def test_the_wheels_are_manylinux_and_the_last_is_on_the_stable_abi():
    wheels = sorted(DIST.glob("strew-*.whl"))
    assert [path.name.split("-")[3] for path in wheels] == ["cp310", "cp311", "abi3"]
    for path in wheels:
        tag = json.loads(run("auditwheel", "show", "--json", path))["overall_tag"]
        assert tag.startswith("manylinux")
        assert tag in path.name
    run("abi3audit", "--strict", wheels[-1])


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_every_example_runs_with_the_newest_pytorch(source, fresh, request):
    environment = fresh(*NEWEST_TORCH, "torch-geometric", "transformers")
    location = request.getfixturevalue(source)
    scatter = f"{location}#subdirectory=scatter"
    environment.pip("install", location)
    environment.pip("install", *(DIST.glob("strew_scatter-*") if source == "wheel" else [scatter]))
    names = [*OUTPUTS, *WITH_OTHER_LIBRARIES]
    assert {path.name for path in EXAMPLES.glob("*.py")} == set(names)
    environment.check_examples(*names)
    program = "import torch, torch_scatter as s; print(s.scatter_sum(*torch.ones(2, 2).long()))"
    assert environment.run("-c", program) == "tensor([0, 2])\n"


def test_the_sdist_builds(sdist, fresh):
    environment = fresh("numpy")
    environment.pip("install", sdist)
    environment.check_examples("numpy_arrays.py")


def test_the_same_wheel_serves_the_oldest_pytorch_and_numpy_1(wheel, fresh):
    environment = fresh(*OLDEST_TORCH)
    environment.pip("install", "--no-index", f"{wheel}[numpy,torch]")
    environment.check_examples(*OUTPUTS)


@pytest.mark.parametrize(
    ("version", "packages"), [("3.10", ["torch==2.10.0", "numpy==1.21.2"]), ("3.14", NEWEST_TORCH)]
)
def test_the_oldest_and_the_newest_python(version, packages, fresh):
    environment = fresh(*packages, python=ROOT / f".venv/python{version}/bin/python")
    environment.pip("install", "--no-index", "--find-links", DIST, "strew[numpy,torch]")
    environment.check_examples(*OUTPUTS)


def test_a_prepared_installation_runs_a_program_with_no_compiler_or_cache(wheel, fresh, tmp_path):
    environment = fresh(*NEWEST_TORCH)
    environment.pip("install", wheel)
    environment.run("-m", "strew", "prepare")
    script = tmp_path / "program.py"
    script.write_text(
        "import torch, strew.torch\n"
        "torch.ones(3).softmax(0)\n"
        "print(strew.torch.report().taken['_softmax'])\n"
    )
    bare = {"CXX": "absent", "STREW_CACHE_DIR": tmp_path / "empty"}
    assert environment.run("-m", "strew", "run", script, **bare) == "1\n"


def test_the_wheel_alone_imports_and_reports_its_backends(wheel, fresh):
    environment = fresh()
    environment.pip("install", "--no-index", wheel)
    report = environment.run("-m", "strew", "info")
    assert "PyTorch       not installed" in report
    assert "built without" not in report


@pytest.mark.parametrize("major", [12, 13])
def test_an_extra_puts_nvrtc_where_strew_looks(major, wheel, fresh):
    environment = fresh()
    environment.pip("install", f"{wheel}[cu{major}]")
    source = "import strew as s; s._core.add_compiler_folder = print; s._offer_compilers()"
    folders = environment.run("-c", source).splitlines()
    inside = [Path(folder) for folder in folders if folder.startswith(str(environment.folder))]
    assert any((folder / f"libnvrtc.so.{major}").exists() for folder in inside)


def hiding_dependencies():
    """A command prefix, under which the system has none of the libraries that strew can use."""
    words = ["cuda", "fmt", "hwy", "nvrtc", "tbb", "vulkan"]
    known = [line.split()[-1] for line in run("/sbin/ldconfig", "-p").splitlines() if "=>" in line]
    libraries = {Path(p).resolve() for p in known if any(f"/lib{word}" in p for word in words)}
    headers = {path for word in [*words, "oneapi"] for path in Path("/usr/include").glob(word)}
    command = ["bwrap", "--dev-bind", "/", "/"]
    for library in libraries:
        command += ["--ro-bind", "/dev/null", library]
    for folder in {*headers, *(path.resolve() for path in Path("/usr/local").glob("cuda*"))}:
        command += ["--tmpfs", folder]
    return command


def test_a_machine_without_highway_tbb_fmt_cuda_or_vulkan(wheel, fresh):
    environment = fresh(*NEWEST_TORCH)
    environment.pip("install", wheel)
    environment.launcher = hiding_dependencies()
    for library in ["libhwy.so.1", "libtbb.so.12", "libvulkan.so.1", "libcuda.so.1"]:
        with pytest.raises(AssertionError, match="OSError"):
            environment.run("-c", f"import ctypes; ctypes.CDLL('{library}')")
    assert environment.run("-c", "import strew; print(*strew.devices())") == "cpu\n"
    environment.check_examples("numpy_arrays.py", "demo.py", "expert_routing.py")
