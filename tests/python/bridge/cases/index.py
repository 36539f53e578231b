import torch

from bridge.cases.support import (
    INF,
    NAN,
    bf16,
    case,
    const,
    f16,
    f32,
    f64,
    i32,
    i64,
    ints,
    ramp,
    tensor,
    u8,
)


@case([[18.0], [0.0], [12.0]], [[18], [0], [12]])
def gather_narrow_index(dev):
    """An index one column wide reads only column 0, whatever the dtype."""
    idx = tensor(dev, [[3], [0], [2]])
    return tuple(ramp(dev, 4, 6, dtype=d).gather(0, idx) for d in (f32, i64))


@case()
def gather_scatter_size_one_dims(dev):
    """Dimensions of size 1 change nothing for gather or scatter."""
    outs = []
    for shape, dim in (((1, 7), 1), ((7, 1), 0), ((1, 7, 1), 1), ((3, 7, 1), 1)):
        x = ramp(dev, *shape)
        idx = tensor(dev, [5, 2]).view([2 if d == dim else 1 for d in range(len(shape))])
        idx = idx.expand([2 if d == dim else s for d, s in enumerate(shape)])
        outs += [x.gather(dim, idx), x.scatter(dim, idx, -1.0)]
    return tuple(outs)


@case(*[[[0.0, 1.0, 2.0]]] * 3)
def scatter_empty_index(dev):
    """With an empty index the out-of-place result is still a copy of self."""
    x, idx, src = ramp(dev, 1, 3), const(dev, 0, 0, 3, dtype=i64), const(dev, 0, 0, 3)
    return (
        x.scatter(0, idx, src),
        x.scatter_add(0, idx, src),
        x.scatter_reduce(0, idx, src, "amax", include_self=False),
    )


@case(*[[NAN, NAN, 3.0]] * 3)
def scatter_reduce_nan(dev):
    """NaN wins in either order and the atomic loop still ends."""
    idx, src = tensor(dev, [0, 0, 1, 1, 2]), tensor(dev, [NAN, 2, 2, NAN, 3])
    return tuple(
        const(dev, 0, 3).scatter_reduce(0, idx, src, r, include_self=False)
        for r in ("amax", "amin", "prod")
    )


@case([4096.0], [4096.0], [1.0], [1.0])
def scatter_half_accumulates_wide(dev):
    """Half-width sums do not stall at 256 or 2048."""
    idx = const(dev, 0, 4096, dtype=i64)
    return tuple(
        const(dev, 0, 1, dtype=d).scatter_reduce(
            0, idx, const(dev, 1, 4096, dtype=d), r, include_self=False
        )
        for r in ("sum", "mean")
        for d in (f16, bf16)
    )


@case([0.5])
def scatter_mean_half_many(dev):
    """The mean of 70000 halves of value 0.5 is 0.5."""
    return const(dev, 0, 1, dtype=f16).scatter_reduce(
        0,
        const(dev, 0, 70000, dtype=i64),
        const(dev, 0.5, 70000, dtype=f16),
        "mean",
        include_self=False,
    )


@case([-4.0, 7.0, -INF])
def scatter_amax_all_negative(dev):
    """amax starts from -inf, not 0 or the lowest finite value; unhit slots keep self."""
    return const(dev, 7, 3).scatter_reduce(
        0, tensor(dev, [0, 2, 0]), tensor(dev, [-9, -INF, -4]), "amax", include_self=False
    )


@case(
    [2**60 + 1, 2**40 + 3],
    [-(2**50), 2**40 + 3],
    [2**60, 2**40 + 3],
    [2**60 - 2**50 + 2, 2**40 + 3],
    [3 * 2**40, 2**40 + 3],
)
def scatter_int64_values(dev):
    """int64 keeps all its bits in set, amin, amax, add and prod, in hit and unhit slots alike."""
    x, idx, src = tensor(dev, [2, 2**40 + 3]), tensor(dev, [0, 0]), tensor(dev, [2**60, -(2**50)])
    return (
        x.scatter(0, idx[:1], tensor(dev, [2**60 + 1])),
        x.scatter_reduce(0, idx, src, "amin"),
        x.scatter_reduce(0, idx, src, "amax"),
        x.scatter_add(0, idx, src),
        x.scatter_reduce(0, idx, tensor(dev, [3, 2**39]), "prod"),
    )


@case(error="out of bounds")
def gather_index_not_cut_to_int32(dev):
    """Index 2**32+1 is out of range; it is not index 1."""
    return ramp(dev, 4).gather(0, tensor(dev, [2**32 + 1])).cpu()


@case(error="out of bounds")
def gather_negative_index(dev):
    """Index -1 does not wrap."""
    return ramp(dev, 4).gather(0, tensor(dev, [-1])).cpu()


@case(error="out of bounds")
def gather_from_empty(dev):
    """A non-empty index into an empty input is an error, not uninitialised output."""
    return const(dev, 0, 0).gather(0, tensor(dev, [0])).cpu()


@case(error="no larger")
def scatter_index_larger_than_src(dev):
    """An index with more rows than src is an error, not a read past its end."""
    return const(dev, 0, 5, 2).scatter(0, ints(dev, 3, 5, 4, 2), ramp(dev, 3, 2))


@case([11, 12], [8], big=True)
def gather_scatter_past_2p31(dev):
    """Indices above 2**31 work, and an int32 index times a stride is done in 64 bits."""
    pool = torch.empty(2**32 + 2**16, dtype=u8, device=dev)
    idx = tensor(dev, [2**31 + 5, 2**32 + 5])
    pool.scatter_(0, idx, tensor(dev, [11, 12], u8))
    pool[2**32 : 2**32 + 1].fill_(8)
    return (
        torch.cat([pool[2**31 + 5 : 2**31 + 6], pool.gather(0, idx)[1:]]),
        pool.view(-1, 2**16).gather(0, tensor(dev, [[2**16]], i32)).flatten(),
    )


@case([3.0, 0.0, 2.0], [1.0, 0.0, 1.0, 1.0])
def int32_index(dev):
    """An int32 index is read as int32."""
    idx = tensor(dev, [3, 0, 2], i32)
    return ramp(dev, 4).gather(0, idx), const(dev, 0, 4).scatter_add(0, idx, const(dev, 1, 3))


@case([[1.0] * 16, [2.0] * 16])
def scatter_add_int32_expanded_index(dev):
    """An expanded int32 index works at any row width: rows of 1 and of 2."""
    return const(dev, 0, 2, 16).scatter_add(
        0, tensor(dev, [[1], [0], [1]], i32).expand(3, 16), const(dev, 1, 3, 16)
    )


@case([1 + 2**-40, 2**-200])
def scatter_add_float64(dev):
    """float64 does not pass through float32."""
    return tensor(dev, [1, 2**-200], f64).scatter_add(
        0, tensor(dev, [0]), tensor(dev, [2**-40], f64)
    )


@case([3 - 4j], [1 + 2j, 3 + 5j], [1 + 2j, -4 + 3j])
def gather_scatter_complex(dev):
    """Complex gather, add and prod work."""
    z, idx, src = tensor(dev, [1 + 2j, 3 + 4j]), tensor(dev, [1]), tensor(dev, [1j])
    return (
        z.conj().gather(0, idx),
        z.scatter_add(0, idx, src),
        z.scatter_reduce(0, idx, src, "prod"),
    )


@case([-4, 3, 9])
def scatter_mean_floors(dev):
    """An integer mean rounds toward minus infinity."""
    return tensor(dev, [9, 9, 9]).scatter_reduce(
        0, tensor(dev, [0, 1, 0, 1]), tensor(dev, [-3, 3, -4, 4]), "mean", include_self=False
    )


@case()
def scatter_index_smaller_than_both(dev):
    """An index smaller than self and src uses the leading corner of each and leaves the rest."""
    x, idx, src = ramp(dev, 4, 5, 6), ints(dev, 4, 5, 2, 7, 3), ramp(dev, 3, 8, 5)
    return (
        x.scatter_add(-2, idx, src),
        x.scatter_reduce(1, idx, src, "amin", include_self=False),
        x.gather(1, idx),
    )


@case([6.0, 6.0], 9.0, 2.0)
def gather_scatter_zero_dim(dev):
    """A 0-d tensor acts as shape [1] and keeps its rank."""
    x, idx = tensor(dev, 6.0), tensor(dev, [0, 0])
    return (
        x.gather(-1, idx),
        x.scatter_add(0, idx, tensor(dev, [1.0, 2.0])),
        ramp(dev, 3).gather(0, tensor(dev, 2)),
    )
