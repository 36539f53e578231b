"""A gather, and one product of it, that are made only if something needs their values."""

import weakref
from typing import Any, cast

import torch
from torch import Tensor
from torch.utils._mode_utils import no_dispatch
from torch.utils._pytree import tree_map_only

aten = torch.ops.aten


def version_of(x: Tensor) -> int | None:
    return None if x.is_inference() else x._version


def _watchable(x: Tensor) -> Tensor:
    """An inference tensor has no version by which to notice a change."""
    return x.clone() if x.is_inference() else x


class Rows(Tensor):
    """`x.index_select(axis, source)`, times a `weight` if there is one.

    To autograd it is an ordinary result of those operators, so it is right wherever it goes. Only a
    caller that reads `x`, `source` and `weight` in its place saves the work.
    """

    x: Tensor
    axis: int
    source: Tensor
    weight: Tensor | None

    _unweighted: "Rows | None"
    _detached_from: "Rows | None"
    _products: "list[weakref.ref[Rows]]"
    _made: Tensor | None
    _inputs: list[tuple[Tensor, int | None]]
    _grad_was_enabled: bool

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    @staticmethod
    def of(x: Tensor, axis: int, index: Tensor) -> "Rows":
        rows = cast(Rows, _Gather.apply(_watchable(x), axis, _watchable(index)))
        rows._grad_was_enabled = torch.is_grad_enabled()
        return rows

    @staticmethod
    def _blank(x: Tensor, axis: int, index: Tensor, weight: Tensor | None = None) -> "Rows":
        shape = (*x.shape[:axis], index.numel(), *x.shape[axis + 1 :])
        dtype = x.dtype if weight is None else torch.promote_types(x.dtype, weight.dtype)
        rows = Rows._make_wrapper_subclass(Rows, shape, dtype=dtype, device=x.device)
        torch._C._set_throw_on_mutable_data_ptr(rows)  # An extension must not get a null pointer.
        rows.x, rows.axis, rows.source, rows.weight = x, axis, index, weight
        rows._unweighted = rows._detached_from = rows._made = None
        rows._products = []
        rows._inputs = [(t, version_of(t)) for t in (x, index, weight) if t is not None]
        return rows

    def is_deferred(self) -> bool:
        """Whether its inputs can stand in for it, in values and in gradients."""
        inputs_need_grad = any(x.requires_grad for x, _ in self._inputs)
        return (
            self._made is None
            and self._detached_from is None
            and self._grad_was_enabled == torch.is_grad_enabled()
            and self.requires_grad == (self._grad_was_enabled and inputs_need_grad)
            and not (self._backward_hooks or self.retains_grad)
            and (self._unweighted is None or self._unweighted.is_deferred())
        )

    def check_inputs(self) -> None:
        if any(version_of(x) != version for x, version in self._inputs):
            raise RuntimeError(
                "a fused layer changed a tensor in place between gathering from it and using what "
                "it gathered; change a clone of it instead"
            )

    def weight_by_head(self) -> Tensor | None:
        """As `aggregate` takes it."""
        return None if self.weight is None else self.weight.reshape(self.source.numel(), -1)

    def _takes(self, weight: object) -> bool:
        """Whether it is a factor for each edge, or for each edge and head."""
        if type(weight) not in (Tensor, torch.nn.Parameter) or self.weight is not None:
            return False
        weight = cast(Tensor, weight)
        if weight.layout != torch.strided or weight.device != self.device:
            return False
        shape = [1] * (self.dim() - weight.dim()) + list(weight.shape)
        varying = [d for d, extent in enumerate(shape) if extent != 1]
        return (
            weight.is_floating_point()
            and weight.dim() <= self.dim()
            and varying in ([self.axis], [self.axis, self.axis + 1])
            and all(shape[d] == self.shape[d] for d in varying)
            and self.is_deferred()
        )

    def _plain(self) -> Tensor:
        if self._made is None:
            self._made = self._make()
            for reference in self._products:  # Now, before the caller can change these rows.
                if (product := reference()) is not None:
                    product._plain()
        return self._made

    def _make(self) -> Tensor:
        if self._detached_from is not None:
            return self._detached_from._plain().detach()
        self.check_inputs()
        if self._unweighted is None or self.weight is None:
            return self.x.index_select(self.axis, self.source)
        rows = self._unweighted._plain()
        return (rows * self.weight).contiguous() if self._made is None else self._made

    def _follow(self, made: Tensor) -> Tensor:
        """Takes its new shape."""
        with no_dispatch(), torch._C._AutoDispatchBelowADInplaceOrView():
            return self.set_(
                made.untyped_storage(), made.storage_offset(), made.shape, made.stride()
            )

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, op: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if op is aten.detach.default:  # Checkpointing does that to all that autograd saves.
            (rows,) = args
            detached = Rows._blank(rows.x, rows.axis, rows.source, rows.weight)
            detached._detached_from = rows
            return detached
        if op is aten.mul.Tensor:
            rows, weight = args if isinstance(args[0], Rows) else args[::-1]
            if rows._takes(weight):
                product = Rows._blank(rows.x, rows.axis, rows.source, _watchable(weight))
                product._inputs[:2] = rows._inputs
                rows._products.append(weakref.ref(product))
                product._unweighted, product._grad_was_enabled = rows, rows._grad_was_enabled
                return product
        plain_args, plain_kwargs = tree_map_only(Rows, Rows._plain, (args, kwargs or {}))
        result = op(*plain_args, **plain_kwargs)
        if torch.Tag.inplace_view in op.tags and isinstance(args[0], Rows):
            return args[0]._follow(result)
        return result

    @property
    def data(self) -> Tensor:
        return super().data

    @data.setter
    def data(self, values: Tensor) -> None:
        self._plain()
        self._made = values.view_as(values).detach()
        self._follow(self._made)

    # PyTorch refuses these for any subclass.
    def data_ptr(self) -> int:
        return self.view_as(self).data_ptr()

    def tolist(self) -> Any:
        return self.view_as(self).tolist()

    def numpy(self, *, force: bool = False) -> Any:
        return self.view_as(self).numpy(force=force)

    def __dlpack__(self, **options: Any) -> Any:
        return self.view_as(self).__dlpack__(**options)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.view_as(self).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Any:
        return self.view_as(self).__deepcopy__(memo)


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, axis: int, index: Tensor) -> Rows:
        ctx.save_for_backward(index)
        ctx.shape, ctx.axis = x.shape, axis
        return Rows._blank(x, axis, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        (index,) = ctx.saved_tensors
        return grad.new_zeros(ctx.shape).index_add_(ctx.axis, index, grad), None, None
