"""Judges any OpInfo's results on a device by the CPU's. A fault is one line of text."""

import functools
import re

import torch
from torch import Tensor
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from support.opinfo import name_of, widen

# By the bits of a result's significand. That of float64 is beyond a detour through float32.
TOLERANCES = {7: 2**-6, 10: 2**-9, 23: 1e-5, 52: 1e-9}
UNINITIALISED = {"resize_", "resize_as_"}  # Besides those whose OpInfo says so.
# Any of several equal elements may give these a position. The value is where `dim` is in `args`.
TIES = {
    **dict.fromkeys(["sort", "argsort", "mode", "median", "nanmedian", "cummax", "cummin"], 0),
    **{"max.reduction_with_dim": 0, "min.reduction_with_dim": 0, "topk": 1, "kthvalue": 1},
}
# What these save for the backward pass is float32 on a GPU, and may be empty on the CPU.
SAVE_STATISTICS = {
    *("native_layer_norm", "native_group_norm", "native_batch_norm"),
    *("_native_batch_norm_legit", "_batch_norm_with_update"),
}


def parts_of(sample):
    return sample.input, sample.args, sample.kwargs


def tensors_in(tree):
    return [x for x in tree_leaves(tree) if isinstance(x, Tensor)]


def describe(sample):
    """Such as "(float32[5,5] strides [1,5], 0, keepdim=True)"."""

    def brief(x):
        if isinstance(x, list | tuple):
            return f"[{','.join(map(brief, x))}]"
        if not isinstance(x, Tensor):
            return repr(x).removeprefix("torch.")
        strides = "" if x.is_contiguous() else f" strides {brief(x.stride())}"
        offset = f" offset {x.storage_offset()}" if x.storage_offset() else ""
        return f"{brief(x.dtype)}{brief(x.shape)}{strides}{offset}"

    named = (f"{key}={brief(x)}" for key, x in sample.kwargs.items() if key != "device")
    return f"({', '.join([*map(brief, (sample.input, *sample.args)), *named])[:240]})"


def summarise(error):
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"


def run_on(device, function, sample, wide=False):
    """Calls `function` with the same views of copies of the sample's storages."""
    storages, views = {}, {}  # Aliases stay aliases.

    def convert(x):
        if isinstance(x, str | torch.device) and str(x) == "cpu":
            return type(x)(device)
        if isinstance(x, torch.dtype) and wide:
            return widen(x)
        if not isinstance(x, Tensor):
            return x
        if id(x) not in views:
            views[id(x)] = view_of(x.detach()).detach().requires_grad_(x.requires_grad)
        return views[id(x)]

    def view_of(x):
        if (key := (x.untyped_storage(), x.dtype)) not in storages:
            whole = x.new_empty(0).set_(x.untyped_storage())
            storages[key] = whole.to(device, widen(x.dtype) if wide else x.dtype, copy=True)
        view = storages[key].as_strided(x.shape, x.stride(), x.storage_offset())
        view = view.conj() if x.is_conj() else view
        return view._neg_view() if x.is_neg() else view

    first, args, kwargs = tree_map(convert, parts_of(sample))
    return function(first, *args, **kwargs)


class _Draws(TorchDispatchMode):
    """Notices a draw within the operator, since OpInfo puts the generator's state back after it."""

    seen = False

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        before = torch.get_rng_state()
        result = function(*args, **kwargs or {})
        self.seen |= not torch.equal(before, torch.get_rng_state())
        return result


class Judge:
    """Holds the CPU's results of `function` for one sample, or raises the CPU's error."""

    def __init__(self, op, function, sample, is_gradient=False):
        self.op, self.function, self.sample, self.is_gradient = op, function, sample, is_gradient
        self.is_elementwise = isinstance(op, UnaryUfuncInfo | BinaryUfuncInfo) and not is_gradient
        self.stock = tree_leaves(run_on("cpu", function, sample))

    def fault_in(self, results, device, strides=False):
        """None if the results are right. Only an elementwise operator's `strides` are checked."""
        results = tree_leaves(results)
        if len(results) != len(self.stock):
            return f"{len(results)} results, not {len(self.stock)}"
        for n, (x, stock) in enumerate(zip(results, self.stock, strict=True)):
            if n and name_of(self.op) in SAVE_STATISTICS and not self.is_gradient:
                x = results[n] = x.cpu().to(stock.dtype).to(x.device) if stock.numel() else stock
                if x is stock:
                    continue
            strided = strides and self.is_elementwise
            got, want = _kind(x, None, strided), _kind(stock, device, strided)
            if got != want:
                return f"result {n} is {got}, not {want}"
        if (
            getattr(self.op, "has_nondeterministic_output", "empty" in self.op.name)
            or self.op.name in UNINITIALISED
        ):
            return None
        pairs = zip(self._comparable(results), self._comparable(self.stock), strict=True)
        for n, (x, stock) in enumerate(pairs):
            if not _same(x, stock).all() and (fault := self._fault_in_values(n, x, stock)):
                return None if self._is_random() else f"result {n}: {fault}"
        return None

    def _fault_in_values(self, n, x, stock):
        """An element may equal the CPU's, since a step such as `floor` depends on the rounding."""
        exact = self._exact[n] if self._exact and self._exact[n].shape == x.shape else stock
        right = _same(x, stock) | _same(x, exact.to(x.dtype))
        if x.is_floating_point() or x.is_complex():
            x, rounded, exact = widen(x), widen(stock), widen(exact)
            right |= (x - exact).abs() <= self._allowance(stock.dtype, rounded, exact)
        elif x.dtype == torch.uint8 and re.search("interpolate|upsample", self.op.name):
            right |= (x.int() - stock).abs() <= 2  # The CPU has weights in fixed point.
        if right.all():
            return None
        wrong = (~right).nonzero()
        at = tuple(wrong[0].tolist())
        got, want = x[at].item(), exact[at].item()
        return f"{len(wrong)} of {x.numel()} are wrong; {list(at)} is {got:.9g}, not {want:.9g}"

    def _allowance(self, dtype, stock, exact):
        """Sums cancel, so their errors are relative to the largest result, or to the CPU's own."""
        # A result is no more precise than the tensors that it comes from.
        dtypes = [dtype, *(x.dtype for x in tensors_in(self.sample.input))]
        eps = max(torch.finfo(d).eps for d in dtypes if d.is_floating_point or d.is_complex)
        tolerance = next(x for bits, x in TOLERANCES.items() if eps >= 2**-bits)
        tolerance *= 4 if self.is_gradient else 1
        size, error = (x.abs().nan_to_num(0, 0) for x in (exact, stock - exact))
        if self.is_elementwise:
            return tolerance * (size + 0.1) + 2 * error
        return tolerance * (size + size.max().clamp(min=1)) + 4 * error.max()

    @functools.cached_property
    def _exact(self):
        try:
            return self._comparable(tree_leaves(run_on("cpu", self.function, self.sample, True)))
        except RuntimeError:  # It has no float64.
            return None

    def _is_random(self):
        with _Draws() as draws:
            run_on("cpu", self.function, self.sample)
        return draws.seen

    def _comparable(self, results):
        results = [_on_host(x) for x in results]
        if name_of(self.op) not in TIES or self.is_gradient or self.sample.kwargs.get("stable"):
            return results
        return _without_ties(name_of(self.op), self.sample, results)


def _kind(x, device, strided):
    if not isinstance(x, Tensor):
        return type(x).__name__
    kind = f"{x.dtype}{list(x.shape)} on {device or x.device.type}".removeprefix("torch.")
    steps = [step for step, size in zip(x.stride(), x.shape, strict=True) if size > 1]
    return f"{kind} with strides {steps}" if strided and x.numel() else kind


def _on_host(x):
    if not isinstance(x, Tensor):
        return torch.tensor(x or 0, dtype=torch.float64 if isinstance(x, float) else None)
    x = x.detach().cpu().resolve_conj().resolve_neg()
    return x.cfloat() if x.dtype == torch.complex32 else x


def _same(x, y):
    return (x == y) | (x.isnan() & y.isnan())


def _without_ties(name, sample, results):
    """Puts in place of the positions the elements that they point to, and which are repeats."""
    x, at = sample.input.detach(), 0 if name == "argsort" else 1
    if len(results) <= at or x.dim() == 0 or x.numel() == 0 or results[at].dtype != torch.int64:
        return results
    if name.endswith("median") and not sample.args and "dim" not in sample.kwargs:
        return results
    dim = sample.kwargs.get("dim", (*sample.args[TIES[name] :], -1)[0])
    index = results[at] if results[at].dim() == x.dim() else results[at].unsqueeze(dim)
    values = [*results[:at], x.gather(dim, index)]
    if name == "topk" and not sample.kwargs.get("sorted", (*sample.args[3:], True)[0]):
        values = [y.sort(dim).values for y in values]
    repeats = (index.sort(dim).values.diff(dim=dim) == 0).any() & (not name.startswith("cum"))
    return [*values, repeats, *results[at + 1 :]]
