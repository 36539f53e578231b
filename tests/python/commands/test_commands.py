"""`import strew`, and `python -m strew info`."""

import torch

import strew
import strew.torch
from support.processes import python, run_python


def test_importing_loads_no_torch_and_no_driver_and_starts_no_thread():
    out, _ = run_python("""
        import os, pathlib, sys, strew
        maps = pathlib.Path("/proc/self/maps").read_text()
        print("torch" in sys.modules, "libcuda" in maps, "libvulkan" in maps)
        print(len(os.listdir("/proc/self/task")))
    """)
    assert out == "False False False\n1\n"


def test_info_names_each_device_or_why_there_is_none():
    out = python("-m", "strew", "info").stdout
    assert strew.__version__ in out
    assert all(f"  {device} " in out for device in strew.devices())
    assert ("sm_" in out) == torch.cuda.is_available()
    assert ("CUDA is unavailable" in out or "CUDA error" in out) != torch.cuda.is_available()


def test_info_says_why_there_is_no_vulkan_device(monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", "absent.json")
    monkeypatch.setenv("VK_ICD_FILENAMES", "absent.json")
    out = python("-m", "strew", "info").stdout
    assert "vk:0" not in out
    assert "Vulkan is unavailable: no " in out or "needs glslc" in out
    assert "apt install" in out


def test_info_names_what_to_install():
    out, _ = run_python(
        """
        import importlib.metadata, strew._info
        importlib.metadata.distributions = lambda name: []
        print(strew._info.describe_installation())
        """,
        CXX="absent",
    )
    assert all(
        advice in out for advice in ("pip install numpy", "pip install torch", "apt install g++")
    )
