"""A call of each graph function, a cotangent for it, and a mode that records its operators."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import strew.torch as st
from graph import reference

NODES, GROUPS = 4, 5
SOURCE = [0, 1, 3, 3, 0, 1, 1]
TARGET = [2, 0, 2, -1, 2, 3, 0]
# A function of float64 tensors in the given shapes. It also gets the means to make an index.
FUNCTIONS = {
    **{
        f"scatter_{name}": (
            lambda ints, x, name=name: getattr(st, f"scatter_{name}")(
                x, ints(TARGET), 0, dim_size=GROUPS, skip_padding=True
            ),
            (7, 2),
        )
        for name in [*reference.REDUCTIONS, "softmax"]
    },
    **{
        f"{name} with out": (
            lambda ints, x, out, name=name: getattr(st, f"scatter_{name}")(
                x, ints(TARGET), out=out.clone(), skip_padding=True
            ),
            (7,),
            (GROUPS,),
        )
        for name in ("sum", "mul", "mean", "max", "logsumexp")
    },
    **{
        f"aggregate {name}": (
            lambda ints, x, weight, name=name: st.aggregate(
                x, ints(SOURCE), st.Grouping(ints(TARGET), GROUPS, skip_padding=True), weight, name
            ),
            (NODES, 2, 2),
            (7, 2) if name != "mean" else (7,),
        )
        for name in ("sum", "mean", "max")
    },
    "aggregate by two groupings": (
        lambda ints, x, weight: st.aggregate(
            x, st.Grouping(ints(SOURCE), NODES), st.Grouping(ints(TARGET).abs(), GROUPS), weight
        ),
        (NODES, 3),
        (7,),
    ),
    "aggregate without weights": (
        lambda ints, x: st.aggregate(
            x, ints(SOURCE), st.Grouping(ints(SOURCE), NODES), reduce="min"
        ),
        (NODES,),
    ),
    "log_softmax of lanes": (
        lambda ints, x: st.scatter_log_softmax(x, ints([[0, 1, 0], [1, 1, 1]]), dim_size=2),
        (2, 3),
    ),
    "log_softmax with padding": (
        lambda ints, x: st.scatter_log_softmax(x, ints(TARGET), dim_size=4, skip_padding=True)[:3],
        (7,),
    ),
    "min of lanes": (
        lambda ints, x: st.scatter_min(x, ints([[0, 1], [0, 1], [0, 2]]), 0, dim_size=3),
        (3, 2),
    ),
    "segment_coo": (lambda ints, x: st.segment_coo(x, ints([0, 0, 2]), None, 3, "mean"), (3, 2)),
    "segment_csr": (lambda ints, x: st.segment_csr(x, ints([1, 3, 3, 4]), reduce="mean"), (5, 2)),
    "segment_max_csr": (lambda ints, x: st.segment_max_csr(x, ints([[0, 2], [1, 3]])), (2, 3)),
    "gather_coo": (lambda ints, x: st.gather_coo(x, ints([0, 0, 2])), (3, 2)),
    "gather_csr": (lambda ints, x: st.gather_csr(x, ints([1, 3, 4]), x.new_ones(5, 2)), (2, 2)),
    "bincount": (lambda ints, w: st.bincount(ints(TARGET), w, length=4, skip_padding=True), (7,)),
    "softmax": (lambda ints, x: st.softmax(x, 0, safe=True), (3, 2)),
}


def prepared(name, device):
    function, *shapes = FUNCTIONS[name]
    inputs = [torch.randn(shape).to(device, torch.float64).requires_grad_() for shape in shapes]
    return lambda *x: function(lambda values: torch.tensor(values, device=device), *x), inputs


def distinct(y):
    """A cotangent with no two elements alike."""
    return torch.arange(1, y.numel() + 1).to(y).view(y.shape)


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.ours, self.largest = [], 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "strew":
            self.ours.append((op, tree_map_only(torch.Tensor, torch.Tensor.detach, args)))
        result = op(*args, **(kwargs or {}))
        sizes = [x.numel() for x in tree_leaves(result) if isinstance(x, torch.Tensor)]
        self.largest = max([self.largest, *sizes])
        return result
