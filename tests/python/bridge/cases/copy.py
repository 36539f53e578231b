import torch

from bridge.cases.support import bf16, c64, case, const, f16, f32, f64, i8, ramp, tensor, u8


@case([7, 7, 7], [0, 0], big=True)
def copy_offset_past_2p32(dev):
    """A strided write lands beyond element 2**32 and does not wrap to the start."""
    step = 2**31 + 8
    pool = torch.empty(2 * step + 1, dtype=u8, device=dev)
    pool[:32].zero_()
    pool[::step].copy_(tensor(dev, [7, 7, 7], u8))
    return torch.cat([pool[k * step : k * step + 1] for k in range(3)]), pool[15:17].clone()


@case([3.0, 5.0], big=True)
def copy_more_than_2p31_bytes(dev):
    """A row-strided copy of over 2**31 bytes reaches its last element."""
    x = torch.full((2**14 + 1, 2**15 + 4), 3.0, device=dev)
    x[-1, 2**15 - 1] = 5.0
    return x[:, : 2**15].contiguous()[-1, -2:].clone()


@case([5.0, 6.0, 7.0], [5.0, 6.0, 7.0])
def cast_from_offset(dev):
    """A widening cast starts at the source's storage offset, on the device and to the host."""
    part = ramp(dev, 12, dtype=f16)[5:8]
    return part.to(f32), part.to("cpu", f32)


@case([0.0, -1.0, -1.0, 3.0, -1.0, -1.0, 6.0], [0.0, -1.0, -1.0, 3.0, -1.0, -1.0, 6.0])
def copy_same_gappy_strides(dev):
    """Equal strides do not permit a memcpy when there are gaps."""
    outs = const(dev, -1, 7), const("cpu", -1, 7)
    for out in outs:
        out[::3].copy_(ramp(dev, 7)[::3])
    return outs


@case(
    [-5.0, 6.0], [2 - 5j, 1 + 6j], [2 + 5j, 1 - 6j], declined=[("copy_", "negated or zero tensor")]
)
def copy_conj_and_neg_bits(dev):
    """Copies apply lazy negation and conjugation; conj into conj cancels."""
    z = tensor(dev, [2 + 5j, 1 - 6j])
    both = const(dev, 0, 2, dtype=c64)
    both.conj().copy_(z.conj())
    return z.conj().imag.clone(), z.conj().clone(), both


@case([127.0, 128.0, 255.0], [127.0, 128.0, 255.0])
def uint8_stays_unsigned(dev):
    """uint8 above 127 is not read as int8, also when written to a rank-6 view."""
    x = tensor(dev, [127, 128, 255], u8)
    out = const(dev, 0, 1, 1, 1, 1, 1, 6)[..., ::2]
    out.copy_(x)
    return x.float(), out.flatten()


@case(error="overflow")
def as_strided_offset_overflows(dev):
    """The bounds check itself must not overflow: an offset of 2**62 floats is an error."""
    return ramp(dev, 6).as_strided((2,), (1,), 2**62)


@case(error="Negative strides")
def as_strided_negative_stride(dev):
    """A negative stride is an error."""
    return ramp(dev, 6).as_strided((3,), (-2,), 5)


@case([4.0, 6.0], [1.0, 3.0])
def as_strided_offset_is_absolute(dev):
    """The offset is inherited if left out, and counts from the storage if given."""
    tail = ramp(dev, 9)[4:]
    return tail.as_strided((2,), (2,)).contiguous(), tail.as_strided((2,), (2,), 1).contiguous()


@case()
def copy_rank6_permute(dev):
    """Ranks above 5 keep the permutation, the cast and the conjugation."""
    order = (5, 3, 1, 4, 2, 0)
    x = ramp(dev, 2, 3, 2, 3, 2, 3).permute(order)
    z = torch.view_as_complex(ramp(dev, 2, 3, 2, 3, 2, 3, 2)).permute(order).conj()
    return (
        x.contiguous(),
        const(dev, 0, *x.shape, dtype=f16).copy_(x),
        const(dev, 0, *x.shape, dtype=c64).copy_(z),
    )


@case([[1.0, 2.0, 3.0], [2.0, 3.0, 4.0]], [[2.0, 2.0], [3.0, 3.0]])
def copy_from_self_overlapping_view(dev):
    """Repeated and zero strides are legal in a source."""
    x = ramp(dev, 6)
    return x.as_strided((2, 3), (1, 1), 1).contiguous(), x.as_strided(
        (2, 2), (1, 0), 2
    ).contiguous()


@case([1, 2, 1, 2], big=True)
def copy_more_than_2p32_elements(dev):
    """The element count of a strided copy is not cut to 32 bits: both ends read [1,2]."""
    row = tensor(dev, [1, 2], u8).repeat(2**15)
    out = row.expand(2**16 + 1, 2**16).contiguous()
    return torch.cat([out[0, :2], out[-1, -2:]])


@case(error="single memory location")
def copy_own_transpose(dev):
    """Copying a dense tensor's transpose onto itself is an error."""
    x = ramp(dev, 3, 3)
    return x.copy_(x.t())


@case([6, 6, 6, 6], [0, 0, 0, 0], big=True)
def fill_more_than_4gib(dev):
    """fill_ and zero_ reach every byte of a buffer above 4 GiB."""
    x = torch.empty(2**32 + 64, dtype=i8, device=dev)

    def look():
        return torch.cat([x[k : k + 1] for k in (0, 2**31 + 1, 2**32 + 1, 2**32 + 63)])

    x.fill_(6)
    first = look()
    x.zero_()
    return first, look()


@case([5.0, 5.0, 0.0, 0.0, 5.0, 5.0, 5.0])
def zero_middle_slice(dev):
    """zero_ covers the view's bytes, not the storage's."""
    x = const(dev, 5, 7)
    x[2:4].zero_()
    return x


@case(*[[-0.0] * 3] * 5)
def fill_negative_zero(dev):
    """-0.0 keeps its sign, so it cannot take the memset path."""
    outs = [const(dev, 1, 3, dtype=d).fill_(-0.0) for d in (f16, bf16, f32, f64)]
    return (*outs, const(dev, 1, 3).fill_(tensor(dev, -0.0)))


@case([3j, 3j], [1 - 2j, 1 - 2j])
def fill_complex(dev):
    """A complex 0-d value and a conjugated destination both work."""
    under = const(dev, 0, 2, dtype=c64)
    under.conj().fill_(1 + 2j)
    return const(dev, 1, 2, dtype=c64).fill_(tensor(dev, 3j)), under


@case([[4.0, 4.0], [4.0, 4.0], [4.0, 4.0]])
def fill_expanded(dev):
    """A scalar fill of a stride-0 view is legal though copy_ into it is not."""
    return const(dev, 0, 2).expand(3, 2).fill_(4)


@case(error="without overflow")
def fill_half_overflow(dev):
    """A finite scalar outside the dtype's range is an error."""
    return const(dev, 0, 4, dtype=f16).fill_(-1e9)
