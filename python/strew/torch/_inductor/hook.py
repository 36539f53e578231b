"""Where the pass joins Inductor.

It takes the place that a device's backend may have for a pass, which is part of the cache's key.
Unlike a setting, that holds on every thread, and leaves the settings to the user.
"""

import functools
from pathlib import Path

from torch import fx
from torch._inductor import config
from torch._inductor.codegen.common import custom_backend_passes, init_backend_registration
from torch._inductor.custom_graph_pass import CustomGraphModulePass
from torch._inductor.fx_passes import joint_graph
from torch._inductor.pattern_matcher import PatternMatcherPass
from torch._inductor.virtualized import V

from strew.torch import _bridge
from strew.torch._compiler import digest, key_of
from strew.torch._inductor.rewrite import gather_twice, replace_sums


@functools.cache
def _build_key() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return key_of("graph") + digest(b"".join(source.read_bytes() for source in sources))


def _applies() -> bool:
    """A program that is compiled ahead of time may run where there is no strew."""
    return _bridge.is_on() and not (V.aot_compilation is True or config.cpp_wrapper)


class _Pass(CustomGraphModulePass):
    def __init__(self, device: str, earlier: CustomGraphModulePass | None) -> None:
        self._device, self._earlier = device, earlier

    def __call__(self, gm: fx.GraphModule) -> None:
        if self._earlier is not None:
            self._earlier(gm)
        if _applies():
            replace_sums(gm.graph, self._device)

    def uuid(self) -> object:
        return self._earlier and self._earlier.uuid(), _applies() and _build_key()


class _BeforePartition(PatternMatcherPass):
    """Sees both passes as one graph."""

    def apply(self, gm: fx.GraphModule | fx.Graph) -> int:
        if _applies():
            gather_twice(gm if isinstance(gm, fx.Graph) else gm.graph)
        return 0


def install() -> None:
    init_backend_registration()  # It would otherwise clear the places later.
    for device in ("cpu", "cuda"):
        custom_backend_passes[device] = _Pass(device, custom_backend_passes.get(device))
    joint_graph.pass_patterns.append(_BeforePartition())
