import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from strew import _core


class Profile:
    """What `strew.profile()` records. It prints as a table, with a row for each set of like calls.

    Reading it waits for the kernels that it holds. Times are in seconds, and starts count from the
    beginning of the profile. The names of kernels and the words of plans, tables and traces are for
    people to read, and may change in any release.
    """

    @dataclass(frozen=True, kw_only=True, slots=True)
    class Kernel:
        name: str
        device: str
        """The call's, or "cpu" for the host's part in a transfer."""
        start: float
        seconds: float | None
        """None if it was captured into a CUDA graph, or if its device has no clock."""

    @dataclass(frozen=True, kw_only=True, slots=True)
    class Call:
        op: str
        """strew's name for it, so PyTorch's `contiguous` is a "copy"."""
        device: str
        plan: str
        """The work as the backend saw it, with dimensions merged. Empty if there was none."""
        bytes: int
        """What the plan has to read and write, each element once, and without scratch."""
        kernels: tuple["Profile.Kernel", ...]
        cache_misses: int
        """How many kernels had first to be compiled, or loaded from disk."""
        thread: int
        """Threads are numbered from 0, in the order of their first calls in this profile."""
        stream: int
        """So are each device's streams."""
        start: float
        host_seconds: float
        """Until the call returned, by when a GPU has seldom finished."""
        device_seconds: float | None
        """The sum over its kernels. None if any has no time."""
        gigabytes_per_second: float | None

    def __init__(self, _recording: _core.Profile, /) -> None:
        self._recording = _recording

    def calls(self) -> list[Call]:
        """The calls so far, in the order in which they began."""
        calls = self._recording.calls()
        for fields in calls:
            fields["kernels"] = tuple(Profile.Kernel(**kernel) for kernel in fields["kernels"])
        return [Profile.Call(**fields) for fields in calls]

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that Perfetto and chrome://tracing open."""
        Path(path).write_text(self._recording.chrome_trace())

    def __str__(self) -> str:
        return self._recording.table().rstrip("\n")


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Records strew's calls within the block, on every thread and device, PyTorch's included."""
    recording = _core.Profile()
    try:
        yield Profile(recording)
    finally:
        recording.stop()
