import torch

from bridge.cases.support import INF, NAN, bf16, case, const, f16, f32, f64, normal


def softmax_grad(x, dim, grad, **options):
    x = x.detach().requires_grad_()
    y = x.softmax(dim, **options)
    return y.detach(), torch.autograd.grad(y, x, grad)[0]


@case([2.0**-12] * 2, big=True)
def softmax_more_than_2p32_elements(dev):
    """Rows beyond element 2**32 are computed (in place, to halve the memory)."""
    x = torch.full((2**20 + 1, 4096), 3.0, dtype=bf16, device=dev)
    torch.softmax(x, 1, out=x)
    return torch.cat([x[0, :1], x[-1, -1:]])


@case([0.5, 0.0, 0.0, 0.5], big=True)
def softmax_row_of_int32_max(dev):
    """Loop counters do not wrap in a row of 2**31-1 (in place): its two live ends get 0.5."""
    x = torch.full((2**31 - 1,), -INF, device=dev)
    x[0] = x[-1] = 1.0
    torch.softmax(x, 0, out=x)
    return torch.cat([x[:2], x[-2:]])


@case(rounds=True)
def softmax_odd_widths(dev):
    """Rows that start off a vector boundary keep their head and tail, forward and backward."""
    outs = []
    for dtype in (f64, f32, f16):
        for w in (1, 31, 33, 515, 777, 1023, 1025, 2049, 4099, 50021):
            x = normal(dev, w, 3 * w + 1, dtype=dtype)[1:].view(3, w)
            outs += softmax_grad(x, 1, normal(dev, w + 1, 3, w, dtype=dtype))
    return tuple(outs)


@case([[0.5, 7.0, 0.5, 7.0], [0.5, 7.0, 0.5, 7.0]])
def softmax_strided_out(dev):
    """aten._softmax.out honours the strides of out."""
    pool = const(dev, 7, 2, 4)
    torch.ops.aten._softmax.out(const(dev, 1, 2, 2), 1, False, out=pool[:, ::2])
    return pool


@case(rounds=True)
def softmax_backward_strided(dev):
    """Backward honours the strides of both the saved output and the gradient."""
    y = normal("cpu", 5, 4, 9, 5).abs().to(dev)[:, 2:6]
    g = normal(dev, 6, 5, 4, 4).permute(2, 1, 0)
    return tuple(torch.ops.aten._softmax_backward_data(g, y, d, f32) for d in (0, 1, 2))


@case(rounds=True)
def softmax_nonfinite_rows(dev):
    """An all -inf row, a row with +inf and a row with NaN each give all NaN, at every width."""
    outs = []
    for w in (1, 31, 32, 255, 256, 5000):
        x = torch.zeros(4, w)
        x[0], x[1, -1], x[2, w // 2] = -INF, INF, NAN
        outs += [x.to(dev).softmax(1), x.t().contiguous().to(dev).softmax(0)]
    return tuple(outs)


@case(rounds=True)
def softmax_more_rows_than_one_grid_axis(dev):
    """With more than 65535 rows all are computed and the guard rows after out= are untouched."""
    pool = const(dev, 7, 66100 + 600, 3)
    torch.softmax(normal(dev, 7, 66100, 3), 1, out=pool[:66100])
    return pool


@case(rounds=True)
def softmax_channels_last(dev):
    """dim means the logical axis for channels-last inputs of rank 4 and 5."""
    a = normal(dev, 8, 2, 4, 5, 3).permute(0, 3, 1, 2)
    b = normal(dev, 9, 2, 4, 5, 6, 3).permute(0, 4, 1, 2, 3)
    return tuple(x.softmax(d) for x in (a, b) for d in range(x.dim()))


@case(rounds=True)
def softmax_half_to_float(dev):
    """A half input with dtype=float32 gives a float32 result and a half gradient."""
    return softmax_grad(normal(dev, 10, 3, 300, dtype=f16), 1, normal(dev, 11, 3, 300), dtype=f32)
