import torch

from bridge.cases.support import bf16, case, const, f64, i32, i64, tensor, u8


@case(error="overflowed")
def bincount_max_plus_one_overflows(dev):
    """A largest value of INT64_MAX is an error, not a negative length."""
    return tensor(dev, [4, torch.iinfo(i64).max]).bincount()


@case([[3], [50000], [99999]])
def bincount_int32_many_bins(dev):
    """The bin is the value itself, with no product that can overflow: bins 3, 50000, 99999."""
    return tensor(dev, [99999, 3, 50000], i32).bincount().cpu().nonzero()


@case([0, 0, 0], [0, 0, 0], [])
def bincount_empty(dev):
    """An empty input gives minlength int64 zeros, even with float weights."""
    x = const(dev, 0, 0, dtype=i64)
    return x.bincount(minlength=3), x.bincount(const(dev, 0, 0), minlength=3), x.bincount()


@case([0, 2**32 + 1, 1], big=True)
def bincount_count_past_2p32(dev):
    """Neither the loop nor a counter is 32 bits wide."""
    x = torch.ones(2**32 + 2, dtype=u8, device=dev)
    x[-1] = 2
    return x.bincount()


@case(error="weights should be 1-d")
def bincount_weights_rank(dev):
    """Weights whose first size matches but which are not 1-d are an error."""
    return tensor(dev, [1, 2]).bincount(const(dev, 0, 2, 0))


@case([0.25, 2.0], [0.25, 2.0], [2.0**40, 3.0])
def bincount_weights_not_cast_to_int(dev):
    """float64, bfloat16 and int64 weights keep their values, in a float64 result."""
    x = tensor(dev, [0, 1, 1])
    return (
        x.bincount(tensor(dev, [0.25, 0.5, 1.5], f64)),
        x.bincount(tensor(dev, [0.25, 0.5, 1.5], bf16)),
        x.bincount(tensor(dev, [2**40, 1, 2])),
    )


@case(error="Bool")
def bincount_bool(dev):
    """A bool input is an error on the CPU (NumPy accepts it)."""
    return tensor(dev, [True, False]).bincount()


@case(error="non-negative")
def bincount_negative(dev):
    """A negative value is an error even when minlength is given."""
    return tensor(dev, [2, -1]).bincount(minlength=8)
