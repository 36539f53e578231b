"""The class that a fused layer takes: its own, with `Fused` between that and `MessagePassing`."""

import dis
import functools
import inspect
import types
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.modules import module as modules
from torch.nn.utils.parametrize import is_parametrized
from torch.utils._pytree import tree_leaves
from torch_geometric import utils
from torch_geometric.nn import MessagePassing, aggr

from strew.torch._fuse.groupings import grouping_of
from strew.torch._fuse.rows import Rows, version_of
from strew.torch._graph.arguments import size_for
from strew.torch._graph.grouping import Grouping, aggregate
from strew.torch._graph.statistics import scatter_softmax
from strew.torch._report import tallies

_REDUCTIONS = {aggr.SumAggregation: "sum", aggr.MeanAggregation: "mean"}
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# With fewer elements in its messages, a GPU's layer waits for Python, of which fusing adds some.
_FEWEST_ON_A_GPU = 1 << 25


@dataclass
class _Call:
    """One call of a layer."""

    layer: "Fused | None" = None
    arguments: Sequence[object] = ()
    graph: Tensor | None = None
    obstacle: str | None = None
    """The first reason not to fuse."""
    has_fused: bool = False
    groupings: dict[object, tuple[Tensor, Grouping]] = field(default_factory=dict)

    def grouping(self, index: Tensor, size: int, end: str) -> Grouping:
        """Its softmax and its reduction share one."""
        key = index.data_ptr(), index.shape, index.stride(), version_of(index), size
        if key not in self.groupings:  # Holding the index keeps its address from another.
            self.groupings[key] = index, grouping_of(index, size, end, self.graph)
        return self.groupings[key][1]

    def was_given(self, x: Tensor) -> bool:
        """Whether the caller holds its memory."""
        given = (y for y in tree_leaves(self.arguments) if isinstance(y, Tensor))
        dense = (y for y in given if y.layout == torch.strided)
        return any(torch._C._is_alias_of(x, y) for y in dense)  # type: ignore[attr-defined]


_call: ContextVar[_Call | None] = ContextVar("call", default=None)


def _plain_list(index: object) -> Tensor | None:
    """PyTorch Geometric's `Index` wraps one."""
    index = index.as_tensor() if hasattr(index, "as_tensor") else index
    if type(index) is not Tensor or index.dim() != 1 or index.numel() == 0:
        return None
    return index if index.dtype in (torch.int32, torch.int64) else None


def _is_small(x: Tensor, axis: int, index: Tensor) -> bool:
    return x.numel() * index.numel() < _FEWEST_ON_A_GPU * x.shape[axis]


def _obstacle_in(x: Tensor, index: Tensor | None) -> str | None:
    if type(x) not in (Tensor, torch.nn.Parameter) or x.layout != torch.strided or index is None:
        return "no plain features and edges"
    if x.dtype not in _FLOATS or x.device != index.device or not (x.is_cpu or x.is_cuda):
        return "dtype or device"
    is_traced = (
        torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
        or torch._C._len_torch_dispatch_stack() > 0
        or forward_ad._current_level >= 0
    )
    return "traced or transformed" if is_traced else None


def _obstacle_to_gather(x: Tensor, axis: int, index: Tensor | None) -> str | None:
    obstacle = _obstacle_in(x, index)
    if obstacle is None and index is not None and x.is_inference():
        return "fewer edges than nodes" if index.numel() < x.shape[axis] else None  # x is copied.
    return obstacle


class Fused(MessagePassing):  # type: ignore[misc]
    """A compiled or scripted layer runs as before."""

    _unfused: type[MessagePassing]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return super().__call__(*args, **kwargs)
        arguments = *args, *kwargs.values()
        tensors = (x for x in arguments if isinstance(x, Tensor))
        call = _Call(self, arguments, next((x for x in tensors if not x.is_floating_point()), None))
        token = _call.set(call)
        try:
            result = super().__call__(*args, **kwargs)
        finally:
            _call.reset(token)
        if call.has_fused:
            tallies[type(self).__name__, None] += 1
        if call.obstacle or not call.has_fused:
            tallies[type(self).__name__, call.obstacle or "no gather and aggregation"] += 1
        return result

    def _own_call(self) -> _Call | None:
        """A method that runs outside one, as a checkpoint does in a backward pass, fuses alike."""
        if torch.compiler.is_compiling():
            return None
        call = _call.get()
        return call if call is not None and call.layer is self else _Call()

    def _obstacle(self) -> str | None:
        if type(self.aggr_module) not in _REDUCTIONS:
            return "its aggregation is no sum or mean"
        module = self.aggr_module
        if (
            self._message_forward_pre_hooks
            or self._message_forward_hooks
            or self._aggregate_forward_pre_hooks
            or module._forward_pre_hooks
            or module._forward_hooks
            or module._backward_pre_hooks
            or module._backward_hooks
            or modules._has_any_global_hook()
        ):
            return "a hook sees its messages"
        return "it is being explained" if self.explain else None

    def _index_select(self, src: Tensor, index: Tensor) -> Any:
        call = self._own_call()
        if call is not None and src.is_cuda and _is_small(src, self.node_dim, index):
            call.obstacle = "a small graph"
        elif call is not None:
            rows = _plain_list(index)
            obstacle = _obstacle_to_gather(src, self.node_dim, rows) or self._obstacle()
            if obstacle is None and rows is not None:
                return Rows.of(src, self.node_dim % src.dim(), rows)
            call.obstacle = obstacle
        return super()._index_select(src, index)

    @functools.wraps(MessagePassing.aggregate)  # A new layer reads its annotations.
    def aggregate(
        self, inputs: Tensor, index: Tensor, ptr: Tensor | None = None, dim_size: int | None = None
    ) -> Any:
        if (call := self._own_call()) is None:
            return super().aggregate(inputs, index, ptr, dim_size)
        targets = _plain_list(index)
        if (
            not (isinstance(inputs, Rows) and inputs.is_deferred())
            or inputs.axis != self.node_dim % inputs.dim()
            or targets is None
            or dim_size is None
        ):
            call.obstacle = call.obstacle or "its message is more than a gather and one product"
            return super().aggregate(inputs, index, ptr, dim_size)
        inputs.check_inputs()
        x, axis, weight = inputs.x, inputs.axis, inputs.weight_by_head()
        if weight is not None and weight.requires_grad and call.was_given(x):
            x = x.clone()  # The weight's gradient needs it, and `x += layer(x)` is common.
        source: Tensor | Grouping = inputs.source
        if torch.is_grad_enabled() and x.requires_grad:
            source = call.grouping(inputs.source, x.shape[axis], "source")
        grouping = call.grouping(targets, dim_size, "target")
        reduce = _REDUCTIONS[type(self.aggr_module)]
        call.has_fused, call.obstacle = True, None
        return aggregate(x, source, grouping, weight, reduce, dim=axis)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _blank_layer, (self._unfused,), self.__getstate__()

    def _set_jittable_templates(self, *args: Any, **kwargs: Any) -> None:
        """A copy calls it, and it would replace any `propagate` that the class only inherits."""
        self.__prepare_scriptable__()._set_jittable_templates(*args, **kwargs)

    def __prepare_scriptable__(self) -> MessagePassing:
        layer = object.__new__(self._unfused)
        vars(layer).update(vars(self))
        return layer


def _softmax(
    src: Tensor,
    index: Tensor | None = None,
    ptr: Tensor | None = None,
    num_nodes: int | None = None,
    dim: int = 0,
) -> Any:
    """Stands in for PyTorch Geometric's."""
    call, targets = _call.get() or _Call(), _plain_list(index)
    if targets is None or _obstacle_in(src, targets):
        return utils.softmax(src, index, ptr, num_nodes, dim)
    if src.element_size() == 2:  # Autocast may widen its exponential.
        src = src.to(src.new_empty(0).exp().dtype)
    size = size_for("softmax", "index", targets) if num_nodes is None else num_nodes
    # Given offsets, the original gives zeros for a group that is all -inf.
    return scatter_softmax(src, call.grouping(targets, size, "target"), dim, safe=ptr is not None)


class _Globals(dict[str, object]):
    """A module's globals, as they are at each use, but for the softmax."""

    def __init__(self, own: dict[str, object], names: list[str]) -> None:
        super().__init__(dict.fromkeys(names, _softmax), __name__=own.get("__name__"))
        self.own = own

    def __missing__(self, name: str) -> object:
        return self.own[name]


def _sets_globals(code: types.CodeType) -> bool:
    inner = (x for x in code.co_consts if isinstance(x, types.CodeType))
    steps = {step.opname for step in dis.get_instructions(code)}
    return bool(steps & {"STORE_GLOBAL", "DELETE_GLOBAL"}) or any(map(_sets_globals, inner))


def _with_our_softmax(method: object) -> Callable[..., Any] | None:
    """None, unless it calls PyTorch Geometric's. Other layers of its class are not changed."""
    if not isinstance(method, types.FunctionType):
        return None
    own = method.__globals__
    names = [name for name in method.__code__.co_names if own.get(name) is utils.softmax]
    if not names or _sets_globals(method.__code__):
        return None
    ours = types.FunctionType(
        method.__code__, _Globals(own, names), None, method.__defaults__, method.__closure__
    )
    ours.__kwdefaults__ = method.__kwdefaults__

    @functools.wraps(method)
    def either(*args: Any, **kwargs: Any) -> Any:
        return (method if torch.compiler.is_compiling() else ours)(*args, **kwargs)

    return either


@functools.cache
def _fused_class(unfused: type) -> type:
    members = {name: inspect.getattr_static(unfused, name, None) for name in dir(unfused)}
    changed = {name: ours for name, x in members.items() if (ours := _with_our_softmax(x))}
    names = {"__module__": unfused.__module__, "__qualname__": unfused.__qualname__}
    bases = (Fused,) if unfused is MessagePassing else (unfused, Fused)
    return types.new_class(
        unfused.__name__,
        bases,
        exec_body=lambda body: body.update(changed, **names, _unfused=unfused),
    )


def _blank_layer(unfused: type) -> object:
    """Pickles name this function, so it must not move."""
    return object.__new__(_fused_class(unfused))


def fuse_layer(module: torch.nn.Module) -> None:
    if not isinstance(module, MessagePassing) or isinstance(module, Fused):
        return
    own: type = type(module)
    if is_parametrized(module):  # PyTorch's class must stay outermost, where it looks for it.
        module.__class__ = type(own.__name__, (_fused_class(own.__bases__[0]),), dict(vars(own)))
    else:
        module.__class__ = _fused_class(own)
