"""Sphinx's settings for `./dev docs`. The sources are the whole checkout, so that links hold."""

import subprocess
from pathlib import Path

import strew

_ROOT = Path(__file__).parents[1]

project = "strew"
release = strew.__version__
extensions = ["breathe", "myst_parser", "sphinx.ext.autodoc"]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**.md"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
default_role = "code"
autodoc_member_order = "bysource"

(_ROOT / "build").mkdir(exist_ok=True)
subprocess.run(["doxygen", "docs/Doxyfile"], cwd=_ROOT, check=True)
breathe_projects = {project: _ROOT / "build/doxygen"}
breathe_default_project = project
