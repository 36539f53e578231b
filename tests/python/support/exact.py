"""Runs a function on "vk", and holds it to the CPU's result in float64."""

import torch
from torch.utils._pytree import tree_leaves

import strew
from support.opinfo import widen

FLOATS = [torch.float32, torch.bfloat16, torch.float16, torch.float64]
POISON = 77


def on_vk(x):
    """The same view of a copy of the same storage."""
    if not isinstance(x, torch.Tensor):
        return x
    storage = x.untyped_storage().to(device=torch.device("vk"))
    moved = torch.empty(0, dtype=x.dtype, device="vk")
    return moved.set_(storage, x.storage_offset(), x.shape, x.stride())


def values(*shape, dtype=torch.float32):
    if dtype.is_floating_point or dtype.is_complex:
        return torch.randn(shape, dtype=dtype)
    return torch.randint(0 if dtype in (torch.bool, torch.uint8) else -9, 9, shape).to(dtype)


def shifted(x):
    """Its values, one element past an aligned address."""
    return x.new_empty(x.numel() + 1)[1:].view(x.shape).copy_(x)


def transposed(x):
    return x.mT.contiguous().mT


def with_gaps(x):
    return x.new_empty(*x.shape, 2)[..., 1].copy_(x)


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def poison_the_cache():
    """New results then start as NaN, or as -1, rather than as an earlier call's right answer."""
    torch.vk.empty_cache()
    [torch.full((size,), -1, dtype=torch.int8, device="vk") for size in (1 << 20,) * 7 + (1 << 25,)]


def assert_close(actual, exact, terms=1.0):
    """Allows a rounding, and some float32 errors in terms of that size."""
    actual = actual.detach().cpu()
    assert actual.shape == exact.shape
    if not (actual.is_floating_point() or actual.is_complex()):
        assert torch.equal(actual, exact.to(actual.dtype))
        return
    eps = torch.finfo(actual.dtype).eps
    noise = 16 * min(eps, torch.finfo(torch.float32).eps)
    torch.testing.assert_close(
        widen(actual), exact, rtol=eps + noise, atol=noise * terms, equal_nan=True
    )


def check(function, *arguments, terms=1.0):
    actual = tree_leaves(function(*map(on_vk, arguments)))
    wide = (widen(x) if isinstance(x, torch.Tensor) else x for x in arguments)
    for result, exact in zip(actual, tree_leaves(function(*wide)), strict=True):
        assert_close(result, exact.detach(), terms)


def check_into(function, like, *arguments, terms=1.0):
    """`function` takes an `out`, which is laid out as `like`, amid poison that must stay."""
    size = like.untyped_storage().nbytes() // like.itemsize
    whole = torch.full((size + 64,), POISON).to(like.dtype)
    view = (like.shape, like.stride(), like.storage_offset() + 32)
    actual, exact = whole.to("vk"), widen(whole).clone()
    function(*map(on_vk, arguments), out=actual.as_strided(*view))
    function(
        *(widen(x) if isinstance(x, torch.Tensor) else x for x in arguments),
        out=exact.as_strided(*view),
    )
    assert_close(actual, exact, terms)


def kernels_of(function, *arguments):
    moved = [on_vk(x) for x in arguments]
    with strew.profile() as profile:
        function(*moved)
    return [kernel.name for call in profile.calls() for kernel in call.kernels]
