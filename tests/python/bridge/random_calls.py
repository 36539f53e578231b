"""Random calls of the operators that the bridge takes, as a seed decides them.

The values keep clear of the differences that docs/pytorch.md lists: sums and products are exact in
any order and dtype, and casts stay in range.
"""

import math
import random
from functools import partial

import torch

from support.gradients import with_gradients

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
NUMBERS = [torch.bool, *INTEGERS, *FLOATS, torch.complex64, torch.complex128]
DTYPES = [*NUMBERS, torch.uint16, torch.uint64, torch.float8_e4m3fn]
SCALARS = [0, 1, -1, True, 2.7, -0.0, 127, 128, 255, 256, -255, -256, 65504.0, 65505, 2**31]
SCALARS += [2**53 + 1, 2**63 - 1, 2.0**63, 1e39, math.inf, math.nan, 1 + 0j, 2j]


class Draw(random.Random):
    """With `apart`, an input that would lie in the output's storage is a copy instead.

    With `place`, the call is the one drawn for `device`, but its tensors lie there.
    """

    def __init__(self, seed, device, apart=False, place=None):
        super().__init__(seed)
        self.generator = torch.Generator().manual_seed(self.getrandbits(60))
        self.device, self.apart, self.place = device, apart, place or device
        self.is_hostile, self.may_alias = self.one_in(4), self.one_in(6)
        self.is_aliased = False
        self.storages = []
        self.written = None
        # Of a result's error, relative to its own size plus `scale`.
        self.tolerance = self.scale = 0

    def one_in(self, times):
        return self.randrange(times) == 0

    def misbehaves(self):
        """Whether to get the next choice wrong, which a call does once at most."""
        wrong = self.is_hostile and self.one_in(3)
        self.is_hostile &= not wrong
        return wrong

    def shape(self, longest=5000):
        left, shape = 2 ** self.choice([4, 6, 8, 8, 10, 14]), []
        for _ in range(self.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5, 7])):
            most = min(left, longest, self.choice([3, 17, 70, longest]))
            shape.append(0 if self.one_in(40) else self.randint(1, max(most, 1)))
            left //= max(shape[-1], 1)
        self.shuffle(shape)
        return shape

    def dim(self, rank):
        rank = max(rank, 1)
        if self.one_in(3) and self.misbehaves():
            return self.choice([rank + 1, -rank - 2, 2**32, -(2**40)])
        return self.randrange(-rank, rank)

    def strides(self, shape, repeats):
        order = self.sample(range(len(shape)), len(shape))
        strides, span = [0] * len(shape), 1
        for d in order if self.one_in(2) else sorted(order, reverse=True):
            if not (repeats and self.one_in(2)):
                span += self.choice([0, 0, 0, 0, 1, 3])
                strides[d], span = span, span * max(shape[d], 1)
        return strides

    def whole(self, low, high):
        return lambda count: torch.randint(low, high + 1, (count,), generator=self.generator)

    def signs(self, count):
        return self.whole(0, 1)(count) * 2 - 1

    def noise(self, low, high, specials=()):
        def values(count):
            x = torch.rand(count, generator=self.generator, dtype=torch.float64)
            x = low + (high - low) * x
            if specials and self.one_in(4):
                x[self.randrange(count)] = self.choice(specials)
            return x

        return values

    def spoil(self, shape, dtype):
        if not self.misbehaves():
            return shape, dtype
        if self.one_in(2):
            return shape, self.choice(DTYPES)
        d = self.randint(0, max(len(shape) - 1, 0))
        return [*shape[:d], self.randint(0, 3), *shape[d + self.randint(0, 1) :]], dtype

    def tensor(self, shape, dtype, values, *, written=False, dense=False, aliases=True):
        shape, dtype = self.spoil(shape, dtype)
        strides = torch.empty(shape, device="meta").stride()
        if not dense and not self.one_in(3):
            strides = self.strides(shape, repeats=self.one_in(30 if written else 5))
        offset = self.choice([0, 0, 1, 2, 4])
        reach = offset + 1 + sum(max(n - 1, 0) * s for n, s in zip(shape, strides, strict=True))

        out = self.written
        if aliases and self.may_alias and out is not None and out.numel() and out.dtype == dtype:
            if list(out.shape) == shape and self.one_in(2):
                return self.alias(out)
            if reach <= self.storages[0].numel():
                return self.alias(self.storages[0].as_strided(shape, strides, offset))

        count = reach + 4
        storage = (
            torch.complex(*(values(count).double() for _ in "ri"))
            if dtype.is_complex
            else values(count)
        )
        self.storages.append(storage.to(dtype).to(self.place))
        x = self.storages[-1].as_strided(shape, strides, offset)
        x = x.conj() if self.one_in(3) else x
        if written:
            self.written = x
        return x

    def alias(self, x):
        self.is_aliased = True
        return x.clone() if self.apart else x

    def index(self, shape, table, dim):
        """On a GPU it is never out of bounds, at which PyTorch's kernels would kill the context."""
        sizes = table.shape or [1]
        bound = sizes[dim] if -len(sizes) <= dim < len(sizes) else 1
        strays = self.device == "cpu" and self.misbehaves()
        low, high = (-1, bound) if strays else (0, max(bound - 1, 0))
        dtype = self.choice([torch.int32, torch.int64, torch.int64])
        if bound == 0:  # PyTorch's index_add misses that every index is out of bounds.
            shape, self.is_hostile = [0], False
        return self.tensor(shape, dtype, self.whole(low, high), aliases=False)

    def out(self, shape, dtype, **options):
        """The keywords of a functional call, or of one with `out=`."""
        if not self.one_in(3):
            return {}
        shape = [0] if self.one_in(4) else shape
        return {"out": self.tensor(shape, dtype, self.whole(0, 2), written=True, **options)}


def resized(draw, shape, dim, longest):
    """`shape` with another extent in `dim`."""
    shape = list(shape)
    if -len(shape) <= dim < len(shape):
        shape[dim] = draw.randint(0 if draw.one_in(10) else 1, draw.choice([3, 20, longest]))
    return shape


def length_of(shape, dim):
    return shape[dim] if -len(shape) <= dim < len(shape) else 1


def small_whole_numbers(y):
    """It is made on the device, since a transfer would count as a declined call."""
    return torch.arange(y.numel(), device=y.device).remainder(3).to(y.dtype).view(y.shape)


def result_and_gradients(function, *inputs, **options):
    """Joined into one vector."""
    parts = with_gradients(function, small_whole_numbers)(*inputs, **options)
    return torch.cat([x.flatten() for x in parts])


def copy(draw):
    shape, dtype = draw.shape(), draw.choice(DTYPES)
    dst = draw.tensor(shape, dtype, draw.whole(0, 9), written=True)
    if draw.one_in(4):
        shape = [draw.choice([1, n, n]) for n in shape[draw.randint(0, 1) :]]
    src = draw.tensor(shape, draw.choice([dtype, draw.choice(DTYPES)]), draw.noise(0, 120))
    return partial(torch.Tensor.copy_, dst, src)


def convert(draw):
    x = draw.tensor(draw.shape(), draw.choice(DTYPES), draw.noise(0, 120))
    formats = [torch.preserve_format, torch.contiguous_format]
    formats += {4: [torch.channels_last], 5: [torch.channels_last_3d]}.get(x.dim(), [])
    options = {"memory_format": draw.choice(formats)}
    if draw.one_in(2):
        return partial(torch.clone, x, **options)
    return partial(torch.Tensor.to, x, draw.choice(DTYPES), copy=True, **options)


def fill(draw):
    dtype = draw.choice(DTYPES)
    x = draw.tensor(draw.shape(), dtype, draw.whole(1, 9), written=True)
    if draw.one_in(4):
        return partial(torch.Tensor.zero_, x)
    if draw.one_in(2):
        return partial(torch.Tensor.fill_, x, draw.choice(SCALARS[: draw.choice([5, 99])]))
    value = draw.tensor([], draw.choice([dtype, draw.choice(DTYPES)]), draw.noise(0, 120))
    return partial(torch.Tensor.fill_, x, value)


def gather(draw):
    shape, dtype = draw.shape(), draw.choice(NUMBERS)
    dim = draw.dim(len(shape))
    out = draw.out(shape, dtype)
    x = draw.tensor(resized(draw, shape, dim, 100), dtype, draw.noise(0, 120))
    if draw.one_in(2):
        return partial(torch.gather, x, dim, draw.index(shape, x, dim), **out)
    return partial(torch.index_select, x, dim, draw.index([length_of(shape, dim)], x, dim), **out)


def scatter(draw):
    dtype = draw.choice(NUMBERS)
    shape = draw.shape(longest=50 if dtype.itemsize <= 2 else 5000)
    dim = draw.dim(len(shape))
    name = draw.choice(["scatter", "scatter", "scatter_add", "index_add", *["scatter_reduce"] * 3])
    options = {}
    if name == "scatter_reduce":
        reduce = (
            "add" if draw.misbehaves() else draw.choice(["sum", "prod", "mean", "amin", "amax"])
        )
        options = {"reduce": reduce, "include_self": draw.one_in(2)}
    elif name == "scatter" and draw.one_in(2):
        options = {"reduce": "sum" if draw.misbehaves() else draw.choice(["add", "multiply"])}
    elif name == "index_add" and draw.one_in(2):
        options = {"alpha": draw.choice([2, -1, 0, 2.0, True] + [0.5] * (dtype.itemsize > 2))}
    values = draw.whole(-2, 2)
    if options.get("reduce") in {"prod", "multiply"}:
        values = draw.whole(-1, 0) if dtype.is_complex and draw.one_in(2) else draw.signs
        shape = [min(n, 50) for n in shape]  # A complex product of these grows.
    if options.get("reduce") == "mean" and (dtype.is_floating_point or dtype.is_complex):
        draw.tolerance = 4 * torch.finfo(dtype).eps

    table, in_place = resized(draw, shape, dim, 100), draw.one_in(3)
    options |= {} if in_place else draw.out(table, dtype)
    x = draw.tensor(table, dtype, values, written=in_place)
    src = draw.tensor(shape, dtype, values)
    index = draw.index([length_of(shape, dim)] if name == "index_add" else shape, x, dim)
    if name == "scatter" and draw.one_in(2):
        src = draw.choice([1, -1, -1.0] if "reduce" in options else SCALARS)
    elif name == "scatter" and "reduce" not in options and draw.device != "cpu":
        # Any of the entries that meet may win, so they are all alike.
        src = src.narrow(dim, 0, 1).expand_as(src) if length_of(src.shape, dim) > 1 else src
    function = getattr(torch.Tensor, name + "_") if in_place else getattr(torch, name)
    return partial(function, x, dim, index, src, **options)


def softmax(draw):
    shape, dtype = draw.shape(), draw.choice(FLOATS)
    dim, log = draw.dim(len(shape)), draw.one_in(2)
    out = draw.out(shape, dtype, dense=True)  # PyTorch would write outside any other.
    logits = draw.noise(-8, 8, specials=[-math.inf, math.inf, math.nan])
    if draw.one_in(2):
        function = torch._log_softmax if log else torch._softmax
        x = draw.tensor(shape, dtype, logits)
        call = partial(function, x, dim, draw.misbehaves(), **out)
        draw.scale = 1 if log else torch.finfo(torch.float16).tiny
    else:
        share = 1 / max(length_of(shape, dim), 1)
        function = torch._log_softmax_backward_data if log else torch._softmax_backward_data
        x = draw.tensor(shape, dtype, draw.noise(-1, 1))
        draw.is_hostile = False  # PyTorch would read past the end of an `output` of another shape.
        results = draw.noise(math.log(share) - 3, math.log(share)) if log else draw.noise(0, share)
        out = {"out" if log else "grad_input": tensor for tensor in out.values()}
        call = partial(function, x, draw.tensor(list(x.shape), dtype, results), dim, dtype, **out)
        draw.scale = 1 if log or draw.is_aliased else share
    if x.dtype in FLOATS:
        draw.tolerance = torch.finfo(x.dtype).eps * (4 if x.itemsize == 2 else 400)
    return call


def bincount(draw):
    shape = [draw.randint(0, draw.choice([3, 300, 5000]))]
    bins = draw.choice([1, 5, 127, 3000])
    dtype = draw.choice(INTEGERS[3:] if bins > 127 else INTEGERS)
    x = draw.tensor(shape, dtype, draw.whole(-1 if draw.misbehaves() else 0, bins - 1))
    weights = draw.tensor(shape, draw.choice(NUMBERS), draw.whole(0, 9)) if draw.one_in(2) else None
    minlength = -1 if draw.misbehaves() else draw.choice([0, 0, bins, bins // 2, 256])
    return partial(torch.bincount, x, weights, minlength)


FAMILIES = [copy, convert, fill, gather, scatter, softmax, bincount]
