"""The source of seeded random calls of any layout, for random_calls.py."""

import math
import random
from collections.abc import Callable

import torch
from torch import Tensor

EXTENTS = [1, 2, 3, 3, 4, 5, 7, 8, 10, 12, 16, 21, 24, 32, 49, 64, 77, 100, 128, 196, 256, 300]
EXTENTS += [512, 768, 1000, 1024, 4096, 10_000, 32_000, 100_000, 1_000_000]
FLOATS = ["float32"] * 5 + ["float64", "bfloat16", "float16"]
NUMBERS = [*FLOATS, "float64", "int64", "int64", "int32"]
DTYPES = [*FLOATS, "int64", "int64", "int32", "uint8", "bool"]
LAYOUTS = ["dense"] * 4 + ["permuted"] * 2 + ["cropped", "strided", "expanded"]


def values(shape: list[int], dtype: torch.dtype) -> Tensor:
    return (torch.randn(shape) if dtype.is_floating_point else torch.randint(2, shape)).to(dtype)


class Draw(random.Random):
    """The source of one call's tensors. `x` has `shape`, and an index moves slices along `dim`."""

    def __init__(self, seed: str, scale: int, decades: int = 4) -> None:
        super().__init__(seed)
        while True:
            wanted = scale * 10 ** self.uniform(2, 2 + decades)
            shapes = (self.choices(EXTENTS, k=self.randint(1, 4)) for _ in range(500))
            self.shape = next((s for s in shapes if 0.5 <= math.prod(s) / wanted <= 2), [])
            if not self.shape:
                continue
            self.dim = self.randrange(len(self.shape))
            self.bound = self.shape[self.dim]
            self.entries = max(1, int(self.bound * self.choice([0.01, 0.1, 0.5, 1, 1, 2, 10])))
            self.moved = self._with(self.shape, self.dim, self.entries)
            if math.prod(self.moved) <= 200 * 10**decades * scale:
                break
        self.real, self.dtype = self.choice(FLOATS), self.choice(DTYPES)
        self.subscript = ":, " * self.dim + "i"

    @staticmethod
    def _with(shape: list[int], dim: int, extent: int) -> list[int]:
        return [*shape[:dim], extent, *shape[dim + 1 :]]

    def tensor(self, shape: list[int], dtype: str, written: bool = False) -> str:
        stored, view = shape, ""
        match self.choice(LAYOUTS[:-1] if written else LAYOUTS):
            case "permuted":
                order = self.sample(range(len(shape)), len(shape))
                long = [d for d in order if shape[d] > 1]
                # If only extents of 1 move, PyTorch's index_put_ on CUDA can write out of bounds.
                order = sorted(order) if written and long == sorted(long) else order
                stored = [shape[d] for d in order]
                view = f".permute({sorted(range(len(order)), key=order.__getitem__)})"
            case "cropped":
                stored = [*shape[:-1], shape[-1] + self.choice([1, 3, shape[-1]])]
                view = f"[..., :{shape[-1]}]"
            case "strided":
                stored, view = [*shape, self.randint(2, 4)], "[..., 0]"
            case "expanded":
                stored, view = self._with(shape, self.randrange(len(shape)), 1), f".expand({shape})"
        return f"values({stored}, torch.{dtype}){view}"

    def listed(self) -> str:
        ordered = ".sort()[0]" if self.random() < 1 / 3 else ""
        return f"i = torch.randint({self.bound}, [{self.entries}]){ordered}"

    def full(self) -> str:
        """An index for each element, or a list that is expanded."""
        if self.random() < 0.5:
            return f"i = torch.randint({self.bound}, {self.moved})"
        lifted = self._with([1] * len(self.shape), self.dim, self.entries)
        return f"{self.listed()}.view({lifted}).expand({self.moved})"

    def read(self, dtype: str) -> str:
        return f"x = {self.tensor(self.shape, dtype)}"

    def write(self, dtype: str) -> str:
        table, src = self.tensor(self.shape, dtype, written=True), self.tensor(self.moved, dtype)
        return f"x = {table}; y = {src}"

    def line(self) -> int:
        return self.choice([self.dim, -1])


def softmax_backward(d: Draw) -> str:
    dim = d.line()
    call = f"torch._softmax_backward_data(x, y, {dim}, y.dtype)"
    return f"{d.read(d.real)}; y = x.softmax({dim}); {call}"


def bincount(d: Draw) -> str:
    count, bins = math.prod(d.shape), d.choice([2, 10, 256, 50_000, 1_000_000])
    weights = d.choice(["None", f"torch.randn({count})"])
    return f"i = torch.randint({bins}, [{count}]); w = {weights}; i.bincount(w)"


def scatter_reduce(d: Draw) -> str:
    how = f"{d.choice(['amax', 'amin', 'mean', 'sum'])!r}, include_self={d.random() < 0.5}"
    return f"{d.write(d.real)}; {d.full()}; x.scatter_reduce_({d.dim}, i, y, {how})"


def accumulate(d: Draw) -> str:
    call = f"aten.index_put_(x, [{'None, ' * d.dim}i], y, True)"
    return f"{d.write(d.real)}; {d.listed()}; {call}"


def embedding_gradient(d: Draw) -> str:
    grad = f"y = values([{d.entries}, {math.prod(d.shape) // d.bound}], torch.{d.real})"
    return f"{grad}; {d.listed()}; aten.embedding_dense_backward(y, i, {d.bound}, -1, False)"


Kind = Callable[[Draw], str]
"""Gives statements, of which the last is the call. On arrays it is NumPy's, `OR`, and strew's."""
OR = "  # or "

KERNELS: list[Kind] = [
    lambda d: f"{d.read(d.dtype)}; y = {d.tensor(d.shape, d.dtype, True)}; y.copy_(x)",
    lambda d: f"{d.read(d.dtype)}; x.to(torch.{d.choice(DTYPES)}, copy=True)",
    lambda d: f"{d.read(d.dtype)}; x.clone(memory_format=torch.contiguous_format)",
    lambda d: f"x = {d.tensor(d.shape, d.dtype, True)}; x.{d.choice(['fill_(1)', 'zero_()'])}",
    lambda d: f"{d.read(d.dtype)}; {d.full()}; x.gather({d.dim}, i)",
    *[lambda d: f"{d.read(d.dtype)}; {d.listed()}; x.index_select({d.dim}, i)"] * 2,
    lambda d: f"{d.write(d.dtype)}; {d.full()}; x.scatter_({d.dim}, i, {d.choice('y1')})",
    lambda d: f"{d.write(d.real)}; {d.full()}; x.scatter_add_({d.dim}, i, y)",
    scatter_reduce,
    *[lambda d: f"{d.write(d.real)}; {d.listed()}; x.index_add_({d.dim}, i, y)"] * 2,
    lambda d: f"{d.read(d.real)}; x.softmax({d.line()})",
    lambda d: f"{d.read(d.real)}; x.log_softmax({d.line()})",
    softmax_backward,
    bincount,
]
SPELLINGS: list[Kind] = [
    *[lambda d: f"{d.read(d.dtype)}; {d.listed()}; x[{d.subscript}]"] * 2,
    lambda d: f"{d.read(d.dtype)}; i = values({d.shape[: d.dim + 1]}, torch.bool); x[i]",
    lambda d: f"{d.write(d.dtype)}; {d.listed()}; x[{d.subscript}] = y",
    *[accumulate] * 2,
    embedding_gradient,
    lambda d: f"{d.read(d.dtype)}; y = {d.tensor(d.moved, d.dtype)}; torch.cat([x, y], {d.dim})",
    lambda d: f"{d.read(d.dtype)}; torch.stack([x] * {d.choice([2, 3, 8])}, {d.line()})",
    lambda d: f"{d.read(d.dtype)}; x.roll(3, {d.dim})",
    lambda d: f"{d.read(d.dtype)}; x.flip({d.dim})",
    lambda d: f"{d.read(d.dtype)}; torch.constant_pad_nd(x, (1, 2))",
]


def array_bincount(d: Draw) -> str:
    set_up = bincount(d).rsplit("; ", 1)[0]
    return f"{set_up}; np.bincount(i, w){OR}strew.bincount(i, w)"


def array_softmax(d: Draw) -> str:
    dim = d.line()
    return f"{d.read(d.real)}; softmax(x, {dim}){OR}strew.softmax(x, {dim})"


def array_fill(d: Draw) -> str:
    return f"x = {d.tensor(d.shape, d.dtype, True)}; x.fill(1){OR}strew.fill(x, 1)"


def array_copy(d: Draw) -> str:
    target = d.tensor(d.shape, d.choice([d.dtype, d.real]), True)
    return f"{d.read(d.dtype)}; y = {target}; np.copyto(y, x, 'unsafe'){OR}strew.copy(y, x)"


def array_gather(d: Draw) -> str:
    calls = f"np.take_along_axis(x, i, {d.dim}){OR}strew.gather(x, {d.dim}, i)"
    return f"{d.read(d.dtype)}; {d.full()}; {calls}"


def array_select(d: Draw) -> str:
    calls = f"x.take(i, {d.dim}){OR}strew.index_select(x, {d.dim}, i)"
    return f"{d.read(d.dtype)}; {d.listed()}; {calls}"


def array_scatter(d: Draw) -> str:
    calls = f"np.put_along_axis(x, i, y, {d.dim}){OR}strew.scatter(x, {d.dim}, i, y)"
    return f"{d.write(d.dtype)}; {d.full()}; {calls}"


def array_add(d: Draw) -> str:
    calls = f"np.add.at(x, s_[{d.subscript}], y){OR}strew.index_add(x, {d.dim}, i, y)"
    return f"{d.write(d.real)}; {d.listed()}; {calls}"


ARRAYS: list[Kind] = [
    *(array_copy, array_fill, array_gather, array_select),
    *(array_scatter, array_add, array_softmax, array_bincount),
]


def alike(set_up: str, call: str) -> str:
    return f"{set_up}; np.{call}{OR}snp.{call}"


def ufunc_at(d: Draw) -> str:
    ufunc, dtype = d.choice(["add"] * 4 + ["subtract", "maximum", "minimum"]), d.choice(NUMBERS)
    source = d.choice("yyy1")
    return alike(f"{d.write(dtype)}; {d.listed()}", f"{ufunc}.at(x, s_[{d.subscript}], {source})")


def at_coordinates(d: Draw) -> str:
    count, dtype = math.prod(d.moved), d.choice(NUMBERS)
    names = "ijkl"[: len(d.shape)]
    lists = [f"{i} = torch.randint({n}, [{count}])" for i, n in zip(names, d.shape, strict=True)]
    tensors = f"x = {d.tensor(d.shape, dtype, True)}; y = values([{count}], torch.{dtype})"
    return alike("; ".join([tensors, *lists]), f"add.at(x, ({', '.join(names)},), y)")


def reduceat(d: Draw) -> str:
    segments = max(1, int(d.bound * d.choice([0.001, 0.03, 0.1, 0.5])))
    starts = f"i = torch.randint({d.bound}, [{segments}]).sort()[0]"
    return alike(f"{d.read(d.choice(NUMBERS))}; {starts}", f"add.reduceat(x, i, {d.dim})")


def flat(d: Draw) -> str:
    count = math.prod(d.moved)
    set_up = f"x = {d.tensor(d.shape, d.dtype, True)}; y = values([{count}], torch.{d.dtype})"
    index = f"i = torch.randint({math.prod(d.shape)}, [{count}])"
    return alike(f"{set_up}; {index}", d.choice(["take(x, i)", "put(x, i, y)"]))


def copyto(d: Draw) -> str:
    target = d.tensor(d.shape, d.choice([d.dtype, d.dtype, d.real]), True)
    return alike(f"{d.read(d.dtype)}; y = {target}", "copyto(y, x)")


def ascontiguousarray(d: Draw) -> str:
    dtype = d.choice([None, None, d.real])
    return alike(d.read(d.dtype), f"ascontiguousarray(x, {dtype!r})")


def concatenate(d: Draw) -> str:
    set_up = f"{d.read(d.dtype)}; y = {d.tensor(d.moved, d.dtype)}"
    return alike(set_up, f"concatenate([x, y], {d.dim})")


def scipy_softmax(d: Draw) -> str:
    call = f"{d.choice(['softmax', 'log_softmax'])}(x, {d.choice([d.dim, -1, -1, None])})"
    return f"{d.read(d.real)}; special.{call}{OR}snp.{call}"


NUMPY: list[Kind] = [
    *(
        ufunc_at,
        at_coordinates,
        reduceat,
        flat,
        copyto,
        ascontiguousarray,
        concatenate,
        scipy_softmax,
    ),
    lambda d: alike(f"{d.read(d.dtype)}; {d.listed()}", f"take(x, i, {d.dim})"),
    lambda d: alike(f"{d.read(d.dtype)}; {d.full()}", f"take_along_axis(x, i, {d.dim})"),
    lambda d: alike(f"{d.write(d.dtype)}; {d.full()}", f"put_along_axis(x, i, y, {d.dim})"),
    lambda d: alike(bincount(d).rsplit("; ", 1)[0], "bincount(i, w)"),
    lambda d: alike(d.read(d.dtype), f"stack([x] * {d.choice([2, 3, 8])}, {d.choice([0, -1])})"),
]
