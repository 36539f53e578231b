"""Runs the tools that build, install and inspect strew, outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
SYSTEM_LIBRARY = re.compile(r"(ld-linux[\w-]*|lib(c|m|dl|pthread|gcc_s|stdc\+\+))\.so\.\d+")


def run(*command, cwd="/", **environment):
    """Returns the output of a command that must succeed."""
    result = subprocess.run(
        command, cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True
    )
    assert result.returncode == 0, f"{command}\n{result.stdout[-5000:]}\n{result.stderr[-5000:]}"
    return result.stdout


def run_build(*command, scratch):
    """Builds share their objects if each is in the folder build/ of sources under `scratch`."""
    return run(
        *command,
        CMAKE_CXX_COMPILER_LAUNCHER="ccache",
        CXX=os.environ.get("CXX", "g++"),  # Left alone, CMake and each Python spell it differently.
        CCACHE_BASEDIR=scratch,
        SKBUILD_BUILD_DIR="build",
        TMPDIR=scratch,
    )


def project_files():
    """What a commit of the working tree would hold."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    return {name for name in names.split("\0") if (ROOT / name).is_file()}


def copy_project(folder):
    for name in project_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def dynamic_entries(binary, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", binary))
