"""What `cmake --install` leaves, for the wheel's build in build/ and for a plain one."""

import re
from pathlib import Path

import pytest
from installing import (
    EXAMPLES,
    ROOT,
    SYSTEM_LIBRARY,
    copy_project,
    dynamic_entries,
    files_in,
    run,
    run_build,
)

plain = pytest.param("plain", marks=pytest.mark.package)


@pytest.fixture(scope="module", params=["wheel", plain])
def prefix(request, tmp_path_factory):
    """An installation that has been moved since it was made."""
    scratch = tmp_path_factory.mktemp(request.param)
    build = ROOT / "build"
    if request.param == "plain":
        build = copy_project(scratch / "source") / "build"
        run_build("cmake", "-GNinja", "-S", build.parent, "-B", build, scratch=scratch)
        run_build("cmake", "--build", build, scratch=scratch)
    run("cmake", "--install", build, "--prefix", scratch / "first")
    return (scratch / "first").rename(scratch / "moved prefix")


def library_in(prefix):
    (library,) = prefix.rglob("libstrew.so")
    return library


def run_consumer(prefix, folder, sources):
    project = Path(__file__).with_name("consumer")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DSOURCES={';'.join(map(str, sources))}"]
    run("cmake", "-GNinja", "-S", project, "-B", folder, *options)
    run("cmake", "--build", folder)
    return run(folder / "app")


def test_another_project_builds_and_runs_the_example(prefix, tmp_path):
    assert run_consumer(prefix, tmp_path, [EXAMPLES / "segment_sum.cpp"]).startswith("6 8 3 4 on ")


def test_the_headers_are_the_public_ones_and_need_only_the_standard_library(prefix):
    headers = files_in(prefix / "include")
    assert headers == files_in(ROOT / "include")
    for header in headers:
        for name in re.findall(r'#include ["<](.*)[">]', (prefix / "include" / header).read_text()):
            assert name in headers or re.fullmatch(r"[a-z_]+", name), header


def test_every_exported_symbol_is_declared_in_a_header(prefix):
    text = "".join(header.read_text() for header in (prefix / "include").rglob("*.h"))
    code = re.sub(r"//.*", "", text)
    scopes = set(re.findall(r"(?:namespace|class|struct) (?:STREW_API |strew::)?(\w+)", code))
    functions = set(re.findall(r"(\w+|operator\W+?)\(", code))

    def is_declared(symbol):
        name = re.sub(r"^(typeinfo|typeinfo name|vtable) for |\[abi:\w+\]|~|\(.*", "", symbol)
        *outer, last = name.split("::")
        is_known = last in scopes | functions | {"operator="}
        return outer[:1] == ["strew"] and set(outer) <= scopes and is_known

    symbols = run("nm", "-DCj", "--defined-only", library_in(prefix)).splitlines()
    assert "typeinfo for strew::Error" in symbols
    assert [symbol for symbol in symbols if not is_declared(symbol)] == []


@pytest.mark.parametrize("prefix", ["wheel"], indirect=True)
def test_a_wheel_needs_only_the_cxx_runtime_and_takes_no_other_librarys_name(prefix):
    carried = {path.name: path for path in (prefix / "lib").glob("*.so*")}
    assert all("strew" in name for name in carried)
    for name, path in carried.items():
        assert dynamic_entries(path, "SONAME") == [name]
    for binary in prefix.rglob("*.so*"):
        for name in dynamic_entries(binary, "NEEDED"):
            assert name in carried or SYSTEM_LIBRARY.fullmatch(name), binary
        assert set(dynamic_entries(binary, "R(?:UN)?PATH")) <= {"$ORIGIN", "$ORIGIN/lib"}, binary


def test_the_libraries_inside_come_with_their_licences(prefix):
    (folder,) = prefix.rglob("licenses")
    for name in ["fmt", "highway", "tbb", "volk", "xxhash"]:
        assert "copyright" in (folder / f"{name}.txt").read_text().lower()


@pytest.mark.parametrize("prefix", [plain], indirect=True)
def test_the_soname_has_the_minor_version(prefix):
    version = re.search(r"strew VERSION (\d+\.\d+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert dynamic_entries(library_in(prefix), "SONAME") == [f"libstrew.so.{version}"]


@pytest.mark.parametrize("prefix", [plain], indirect=True)
def test_each_header_compiles_alone_and_all_link_together(prefix, tmp_path):
    sources = [EXAMPLES / "attention.cpp"]
    for number, header in enumerate(files_in(prefix / "include")):
        sources.append(tmp_path / f"{number}.cpp")
        sources[-1].write_text(f"#include <{header}>\n")
    assert "20 30 0 0 1 2" in run_consumer(prefix, tmp_path / "build", sources)
