"""Chooses the Vulkan drivers of a new process."""

from pathlib import Path

import pytest

from support import ROOT


def drivers(*manifests):
    """The environment that offers only these."""
    return dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], ":".join(map(str, manifests)))


def _lavapipe_under(prefix):
    manifest = next(prefix.glob("share/vulkan/icd.d/lvp_icd*.json"), None)
    return manifest or pytest.skip(f"there is no lavapipe under {prefix}")


def debians_lavapipe():
    return _lavapipe_under(Path("/usr"))


def lavapipe_with_matrices():
    """The one that ./dev installs, since Debian's has no cooperative matrices."""
    return _lavapipe_under(ROOT / ".venv/vulkan")
