"""Sphinx's settings for `./dev docs`. The sources are the whole checkout, so that links hold."""

import subprocess
from pathlib import Path

from docutils.nodes import document
from sphinx.addnodes import desc_signature
from sphinx.application import Sphinx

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


def _show_signatures_once(_app: Sphinx, page: document) -> None:
    """An array function has a second overload, which explains wrong arguments."""
    for signature in list(page.findall(desc_signature)):
        before = signature.previous_sibling()
        if before is not None and before.astext() == signature.astext():
            signature.parent.remove(signature)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _show_signatures_once)
