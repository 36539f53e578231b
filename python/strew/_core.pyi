from pathlib import Path

version: str

def devices() -> list[tuple[str, str]]:
    """Each device's name, and its hardware in words."""

def backends() -> dict[str, tuple[bool, str]]:
    """Whether each backend is available, and its versions or why not."""

def vulkan_devices() -> list[tuple[str, bool]]:
    """Each one's hardware in words, and whether it only emulates a GPU. Loads no other driver."""

def synchronize() -> None: ...
def add_compiler_folder(folder: Path, /) -> None: ...
def cache_folder(name: str, /) -> Path | None: ...
def kernels_compiled() -> int: ...
