"""Random calls of each function of strew.numpy, in every form and with wrong arguments too.

A seed gives the same arguments each time, so that NumPy and strew get copies of their own.
"""

import random

import numpy as np

NUMBERS = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]
OTHERS = ["M8[s]", "m8[ms]", "U2", "O", ">f4", ">i8", "g"]
INDICES = ["i8"] * 6 + ["i4", "i4", "i1", "u1", "i2", "u2", "u4", "u8", ">i8"]
LAYOUTS = ["dense"] * 3 + ["permuted", "gappy", "reversed", "broadcast", "unaligned"]
POISON = 77


class Subclass(np.ndarray):
    pass


class Draw(random.Random):
    """`on_gpu` keeps to what CuPy has, and `xp` makes the arrays."""

    def __new__(cls, *_):
        """In Python 3.10, `Random` would be given every argument."""
        return super().__new__(cls)

    def __init__(self, seed, xp=np, on_gpu=False):
        super().__init__(seed)
        self.xp, self.on_gpu = xp, on_gpu
        self.numbers = np.random.default_rng(self.getrandbits(32))
        self.storages = []
        """All the memory that the arguments lie in, with its guards."""

    def rarely(self, chance=0.04):
        """For a wrong or unusual argument."""
        return self.random() < chance and not self.on_gpu

    def dtype(self, like=None):
        if like is not None and self.random() < 0.7:
            return like
        if self.on_gpu:
            return np.dtype(like or self.choice(["i4", "i8", "f4", "f8"]))
        return np.dtype(self.choice(OTHERS if self.rarely(0.08) else NUMBERS))

    def shape(self, least=1):
        rank = 0 if self.rarely() else self.randint(least, 4)
        return [0 if self.rarely(0.02) else self.choice([1, 2, 3, 4, 7]) for _ in range(rank)]

    def axis(self, rank):
        if self.rarely() or not rank:
            return self.choice([rank, -rank - 1, 0, -1, 1.0, True, "0"])
        return self.choice([int, np.int32])(self.randrange(-rank, rank))

    def laid_out(self, values, written=False):
        layout = self.choice(LAYOUTS[:-1] if self.on_gpu else LAYOUTS)
        order = list(range(values.ndim))
        if layout == "permuted":
            self.shuffle(order)
        if layout == "broadcast" and not written and values.size:
            kept = tuple(slice(self.choice([1, None])) for _ in order)
            return self.xp.broadcast_to(self.xp.asarray(values[(*kept, ...)]), values.shape)
        if layout == "unaligned" and values.dtype.char not in "Og" and self.rarely(0.3):
            self.storages.append(raw := np.full(values.nbytes + 2, POISON, np.uint8))
            view = raw[1:-1].view(values.dtype).reshape(values.shape)
        else:
            step = {"gappy": 2, "reversed": -1}.get(layout, 1)
            stored = [abs(step) * values.shape[d] for d in order]
            count = int(np.prod(stored))
            self.storages.append(
                raw := self.xp.asarray(np.full(count + 2, POISON).astype(values.dtype))
            )
            view = raw[1:-1].reshape(stored)[(*[slice(None, None, step)] * values.ndim, ...)]
            view = view.transpose(np.argsort(order).tolist())
        view[...] = self.xp.asarray(values)
        return view.view(Subclass) if self.rarely(0.01) else view

    def values(self, shape, dtype, terms=(-100, -3, -2, -1, 0, 1, 2, 3, 50, 300)):
        """Whole numbers, so that no order of a sum rounds."""
        drawn = np.asarray(self.numbers.choice(terms, shape))
        if dtype.kind == "c":
            drawn = drawn * self.numbers.choice([1, 1j], shape)
        elif dtype == np.float16:
            drawn = np.clip(drawn, -2, 2)
        elif dtype.kind == "f" and self.rarely(0.1):
            drawn = np.where(drawn == 3, self.choice([np.nan, np.inf, -np.inf]), drawn)
        return np.asarray(drawn).astype(dtype)

    def array(self, shape, dtype, written=False, **more):
        return self.laid_out(self.values(shape, dtype, **more), written)

    def index(self, shape, bound, may_be_list=True):
        low = self.choice([0, 0, -bound])
        drawn = np.asarray(self.numbers.integers(low, max(bound, low + 1), shape))
        if drawn.size and self.random() < 0.08:
            drawn.flat[self.randrange(drawn.size)] = self.choice([bound, -bound - 1, 100])
        if may_be_list and self.random() < 0.15:
            return drawn.tolist()
        if self.on_gpu:
            return self.laid_out(drawn.astype(self.choice(["i4", "i8"])))
        return self.laid_out(
            drawn.astype(self.choice("f?") if self.rarely() else self.choice(INDICES))
        )

    def narrower(self, shape):
        """One that broadcasts to `shape`, or rarely does not."""
        if self.rarely():
            return self.choice([[5], [1, *shape], [2, *shape]])
        if self.random() < 0.6:
            return list(shape)
        return [self.choice([1, extent]) for extent in shape[self.randint(0, len(shape)) :]]

    def source(self, shape, dtype, **more):
        if self.random() < 0.25:
            odd = [300, 1.5, 1j, 2**70, None, "a", np.uint8(1), np.float32(-1), np.int64(300), True]
            return self.choice(odd) if self.rarely(0.3) else self.choice([1, -1])
        values = self.array(self.narrower(shape), self.dtype(dtype), **more)
        return values.tolist() if self.rarely(0.1) else values

    def out(self, shape, dtype):
        return self.array([5] if self.rarely() else shape, self.dtype(dtype), written=True)

    def casting(self):
        if self.random() < 0.5:
            return {}
        return {"casting": self.choice(["safe", "same_kind", "unsafe", "unsafe", "no"])}


def subscript(d, shape):
    entries, items = d.shape()[:2], []
    while len(items) < len(shape) and (not items or d.random() < 0.7):
        extent = shape[len(items)]
        kind = d.random()
        if kind < 0.25:
            items.append(d.choice([slice(None), slice(1, None), slice(None, None, -2)]))
        elif kind < 0.3:
            items.append(d.randint(-1, 0))
        else:
            items.append(d.index(d.narrower(entries), extent))
    if d.random() < 0.1 and shape and not d.on_gpu:
        items = [d.laid_out(d.numbers.random(shape[: d.randint(1, 2)]) < 0.6)]
    if d.rarely(0.15):
        items.insert(d.randint(0, len(items)), d.choice([..., ..., ..., None, True, 0]))
    return items[0] if len(items) == 1 and d.random() < 0.7 else tuple(items)


def on_host(value):
    if isinstance(value, tuple):
        return tuple(map(on_host, value))
    return value.get() if hasattr(value, "__cuda_array_interface__") else value


def at(d, terms=(-3, -1, 0, 1, 2, 3, 50)):
    a = d.array(d.shape(), d.dtype(), written=True)
    indices = subscript(d, a.shape)
    try:
        selected = np.zeros(a.shape)[on_host(indices)].shape
    except (IndexError, OverflowError):
        selected = []
    if d.rarely() and a.ndim == 1:
        return [a, d.index(a.shape, len(a)), a[::-1]], {}
    return [a, indices, d.source(selected, a.dtype, terms=terms)][: 2 if d.rarely(0.01) else 3], {}


def at_by_factors(d):
    return at(d, (-1, 1, 1, -1, 1, 1, 1, 1, 1, 2))


def reduceat(d):
    a = d.array(d.shape(), d.dtype())
    axis = d.axis(a.ndim)
    extent = a.shape[axis] if isinstance(axis, int | np.integer) and -a.ndim <= axis < a.ndim else 3
    starts = np.sort(d.numbers.integers(0, max(extent, 1), d.randint(1, 5)))
    indices = d.laid_out(starts) if d.random() < 0.8 or d.on_gpu else d.index([3], extent)
    more = {"dtype": d.dtype()} if d.rarely(0.2) else {}
    return [a, indices], {"axis": axis, **more}


def mode(d):
    return {"mode": d.choice(["wrap", "clip", "raise"])} if d.random() < 0.15 else {}


def take(d):
    a, entries = d.array(d.shape(), d.dtype()), d.shape()[: d.choice([0, 1, 1, 2])]
    dim = d.choice([None, *range(a.ndim)])
    axis = d.axis(a.ndim) if d.rarely() else dim if dim is None else d.choice([dim, dim - a.ndim])
    shape = entries if dim is None else [*a.shape[:dim], *entries, *a.shape[dim + 1 :]]
    more = {"out": d.out(shape, a.dtype)} if d.random() < 0.2 else {}
    index = d.index(entries, a.size if dim is None else a.shape[dim])
    return [a, index, axis], {**more, **mode(d)}


def put(d):
    a, entries = d.array(d.shape(), d.dtype(), written=True), d.shape()[:2]
    # NumPy 1.26 clips an index to -1, and writes there, if the array is empty.
    return [a, d.index(entries, a.size), d.source(entries, a.dtype)], mode(d) if a.size else {}


def along_axis(d, written):
    arr = d.array(d.shape(), d.dtype(), written)
    dim = d.randrange(max(arr.ndim, 1))
    shape = [d.choice([1, extent, extent, extent, extent]) for extent in arr.shape]
    if not d.on_gpu:
        shape = [
            3 if extent == 1 and d.random() < 0.1 else n
            for extent, n in zip(arr.shape, shape, strict=True)
        ]
    shape[dim : dim + 1] = [d.randint(1, 5)]
    index = d.index(
        shape[1:] if d.rarely() else shape, arr.shape[dim] if arr.ndim else 1, d.rarely()
    )
    axis = d.choice([None, d.axis(arr.ndim)]) if d.rarely(0.1) else d.choice([dim, dim - arr.ndim])
    return arr, index, axis


def take_along_axis(d):
    return along_axis(d, written=False), {}


def put_along_axis(d):
    arr, index, axis = along_axis(d, written=True)
    return [arr, index, d.source(np.shape(index), arr.dtype), axis], {}


def bincount(d):
    shape = d.shape() if d.rarely() else [d.randint(1, 40)]
    x = (
        d.index(shape, 9, may_be_list=not d.on_gpu)
        if d.random() < 0.3
        else d.array(shape, d.dtype(np.dtype("i8")), terms=range(9))
    )
    more = {"minlength": d.choice([-1, 1.0, None, True] if d.rarely() else [0, 3, 20])}
    weights = [d.array([5] if d.rarely() else shape, d.dtype())] if d.random() < 0.6 else []
    return [x, *weights], more


def copyto(d):
    dst = d.array(d.shape(), d.dtype(), written=not d.rarely())
    src = dst[::-1] if d.rarely() and dst.ndim else d.source(dst.shape, dst.dtype)
    more = {"where": d.numbers.random(dst.shape) < 0.5} if d.rarely() else {}
    return [dst, src], {**more, **d.casting()}


def ascontiguousarray(d):
    a = d.array(d.shape(), d.dtype())
    return [a.tolist() if d.rarely() else a], {"dtype": d.choice([None, d.dtype(a.dtype)])}


def join(d, stacks):
    shape, dtype = d.shape(), d.dtype()
    dim, parts = d.randrange(max(len(shape) + stacks, 1)), []
    for _ in range(0 if d.rarely(0.01) else d.choice([1, 2, 3, 7])):
        own = list(shape) if stacks else [*shape[:dim], d.randint(0, 3), *shape[dim + 1 :]]
        parts.append(
            d.array(
                d.shape() if d.rarely(0.02) else own, d.dtype(dtype) if d.rarely(0.3) else dtype
            )
        )
    length = len(parts) if stacks else sum(part.shape[dim] for part in parts if part.ndim > dim)
    more = d.casting()
    if d.random() < 0.15:
        more["out"] = d.out([*shape[:dim], length, *shape[dim + (not stacks) :]], dtype)
    if d.random() < 0.15:
        more["dtype"] = d.dtype(dtype)
    axis = d.choice([None, d.axis(len(shape))]) if d.rarely(0.1) else dim
    return [d.choice([list, tuple])(parts)], {"axis": axis, **more}


def softmax(d):
    dtype = d.dtype(np.dtype(d.choice(["f4", "f8"])))
    x = d.array(d.shape(), dtype, terms=(-60, -3, -2, -1, 0, 1, 2, 3, 5))
    axis = (0, -1) if d.rarely() else d.choice([None, d.axis(x.ndim), d.axis(x.ndim)])
    return [x.tolist() if d.rarely() else x], {"axis": axis}


CALLS = {
    "add.at": at,
    "subtract.at": at,
    "multiply.at": at_by_factors,
    "maximum.at": at,
    "minimum.at": at,
    "add.reduceat": reduceat,
    "maximum.reduceat": reduceat,
    "take": take,
    "put": put,
    "take_along_axis": take_along_axis,
    "put_along_axis": put_along_axis,
    "bincount": bincount,
    "copyto": copyto,
    "ascontiguousarray": ascontiguousarray,
    "concatenate": lambda d: join(d, stacks=False),
    "stack": lambda d: join(d, stacks=True),
    "softmax": softmax,
    "log_softmax": softmax,
}
