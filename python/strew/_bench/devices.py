"""Chooses the device that a benchmark runs on, and describes it."""

import importlib
import platform
import re
import subprocess
import sys
import warnings
from pathlib import Path
from types import ModuleType

import torch

import strew
from strew._bench import UsageError


def choose_device(wanted: str | None = None) -> torch.device:
    """By default, CUDA if there is one and else the CPU. Asking for "vk" adds it to PyTorch."""
    kinds = ("cuda", "vk") if torch.cuda.is_available() else ("vk",)
    usable = [name for name in strew.devices() if name.startswith(("cpu", *kinds))]
    name = wanted or ("cuda" if "cuda:0" in usable else "cpu")
    name = f"{name}:0" if name in kinds else name
    if name not in usable:
        raise UsageError(f"{wanted!r} is not one of the usable devices: {', '.join(usable)}")
    if name.startswith("vk"):
        # The warning is about backward passes on CUDA, and no workload has one.
        warnings.filterwarnings("ignore", "PyTorch has one accelerator")
        importlib.import_module("strew.torch.vulkan")
    return torch.device(name)


def disable_tf32() -> None:
    """Has CUDA multiply float32 in full, as "vk" does. cuDNN's default keeps 10 bits."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False


def is_cpu(device: torch.device) -> bool:
    """Also if the CPU only emulates a GPU."""
    if device.type == "vk":
        return bool(torch.get_device_module(device).is_emulation(device))
    return device.type == "cpu"


def announce(device: torch.device, *libraries: ModuleType, **more: object) -> dict[str, object]:
    """Prints and returns what a figure is quoted with: the versions, the hardware and `more`."""
    info = subprocess.check_output([sys.executable, "-m", "strew", "info"], text=True)
    described = dict(re.findall(r"^ *(\S+(?: backend)?) +(.*)$", info, re.MULTILINE))
    hardware = _processor() if device.type == "cpu" else described.get(str(device))
    setting = {
        **{module.__name__: str(module.__version__) for module in (strew, torch, *libraries)},
        "device": f"{device}: {hardware}",
        "backend": described.get(f"{device.type} backend"),
        **more,
    }
    print(*(f"{key:<16}{value}" for key, value in setting.items()), sep="\n")
    return setting


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return f"{model[1] if model else platform.machine()}, {torch.get_num_threads()} threads"
