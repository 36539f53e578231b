"""Keeps the sorted forms of a graph for as long as its edges live."""

from collections.abc import Hashable

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from strew.torch._graph.grouping import Grouping

# Both ends of the edges, with and without loops, for a few sizes or streams.
_MOST_FOR_A_GRAPH = 8

_by_graph = WeakIdKeyDictionary()


def grouping_of(index: Tensor, size: int, end: str, graph: Tensor | None) -> Grouping:
    """Of one `end` of some edges, which a layer was given as `graph` or has made from that.

    A kept one serves only if it holds the same values. No counter of versions would do, since a
    layer may make the index anew at each call, and `.data` and NumPy write unseen.
    """
    if graph is None or (index.is_cuda and torch.cuda.is_current_stream_capturing()):
        return Grouping(index, size)
    stream = torch.cuda.current_stream(index.device).stream_id if index.is_cuda else None
    key = end, size, index.numel(), index.device, stream, torch.is_inference_mode_enabled()
    kept: dict[Hashable, Grouping] = _by_graph.setdefault(graph, {})
    grouping = kept.get(key)
    if grouping is None or not torch.equal(grouping._labels, index):
        grouping = Grouping(index, size)
        if len(kept) >= _MOST_FOR_A_GRAPH:
            kept.clear()
        kept[key] = grouping
    return grouping
