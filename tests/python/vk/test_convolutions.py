"""Convolutions and their gradients, on each route: tiles or direct, in place, staged or padded."""

import random

import pytest
import torch
from torch.nn import functional

from support.exact import (
    channels_last,
    check,
    kernels_of,
    poison_the_cache,
    shifted,
    values,
    with_gaps,
)
from support.gradients import with_gradients

pytestmark = pytest.mark.usefixtures("vk")


def check_convolution(shape, outputs, window, lay_out, dtype, transposed=False, **options):
    poison_the_cache()
    groups = options.get("groups", 1)
    channels = (shape[1], outputs // groups) if transposed else (outputs, shape[1] // groups)
    x, weight = values(*shape, dtype=dtype), values(*channels, *window, dtype=dtype)
    function = getattr(functional, f"conv{'_transpose' * transposed}{len(window)}d")
    check(
        with_gradients(lambda *tensors: function(*tensors, **options)),
        lay_out(x),
        lay_out(weight),
        values(outputs, dtype=dtype),
        terms=4 * max(x.numel(), weight.numel()) ** 0.5,
    )


LAYERS = {
    "pointwise": ((2, 16, 4, 6), 24, (1, 1), {}),
    "pointwise_odd": ((3, 13, 7, 7), 10, (1, 1), {}),
    "shortcut": ((2, 16, 7, 8), 16, (1, 1), {"stride": 2}),
    "same": ((2, 16, 9, 8), 16, (3, 3), {"padding": 1}),
    "stem": ((2, 3, 17, 16), 12, (7, 7), {"stride": 2, "padding": 3}),
    "patches": ((2, 3, 9, 8), 10, (4, 4), {"stride": 4}),
    "dilated": ((1, 10, 11, 12), 9, (3, 2), {"stride": (2, 3), "dilation": 2, "padding": (3, 0)}),
    "grouped": ((2, 24, 5, 5), 20, (3, 3), {"groups": 2, "padding": 1}),
    "narrow_groups": ((2, 6, 5, 5), 4, (3, 3), {"groups": 2, "padding": 1}),
    "depthwise": ((2, 8, 9, 10), 8, (5, 5), {"groups": 8, "padding": 2}),
    "depthwise_split": ((4, 4, 96, 96), 4, (3, 3), {"groups": 4, "padding": 1}),
    "multiplied": ((2, 3, 6, 6), 6, (3, 3), {"groups": 3, "stride": 2}),
    "sequence": ((2, 12, 40), 16, (5,), {"padding": 2}),
    "volume": ((1, 9, 4, 5, 6), 10, (2, 3, 3), {"padding": 1, "stride": (1, 2, 1)}),
    "upward": ((2, 16, 4, 5), 12, (2, 2), {"transposed": True, "stride": 2}),
    "sparse_upward": (
        (1, 4, 4, 5),
        6,
        (2, 3),
        {"transposed": True, "stride": 3, "output_padding": 2, "padding": 1, "groups": 2},
    ),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize(
    ("lay_out", "dtype"), [(torch.clone, torch.float32), (channels_last, torch.float16)]
)
def test_each_layer(name, lay_out, dtype):
    shape, outputs, window, options = LAYERS[name]
    check_convolution(shape, outputs, window, lay_out, dtype, **options)


@pytest.mark.parametrize("seed", range(16))
def test_random_layers(seed):
    choose = random.Random(seed).choice
    rank, groups = choose([1, 2, 2, 3]), choose([1, 1, 2, 4])
    each = lambda options: tuple(choose(options) for _ in range(rank))  # noqa: E731
    check_convolution(
        (choose([1, 3]), groups * choose([1, 2, 9, 16]), *each([5, 6, 8])),
        groups * choose([1, 3, 8, 12]),
        each([1, 2, 3]),
        choose(
            [
                torch.clone,
                channels_last,
                shifted,
                with_gaps,
                lambda x: shifted(x.movedim(1, -1)).movedim(-1, 1),
            ]
        ),
        choose([torch.float32, torch.bfloat16, torch.float64]),
        transposed=choose([False, True]),
        stride=each([1, 1, 2, 3]),
        padding=each([0, 1, 2]),
        dilation=each([1, 2]),
        groups=groups,
    )


def test_channels_stay_last_and_need_no_copy():
    x, weight = channels_last(values(2, 16, 6, 6)), channels_last(values(16, 16, 3, 3))
    assert not any("copy" in name for name in kernels_of(functional.conv2d, x, weight))
    y = functional.conv2d(x.to("vk"), weight.to("vk"))
    assert y.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_model_flattens_what_has_its_channels_last():
    x, weight = (channels_last(values(4, 4, n, n)).to("vk").requires_grad_() for n in (5, 3))

    def model(x, weight):
        return functional.conv2d(x, weight).flatten(1).square().sum()

    ours, eager = (torch.autograd.grad(f(x, weight), x) for f in (torch.compile(model), model))
    torch.testing.assert_close(ours[0].cpu(), eager[0].cpu())


@pytest.mark.parametrize(
    "call",
    [
        lambda x: functional.conv2d(x, x.double()),
        lambda x: functional.conv2d(x, x.cpu()),
        lambda x: functional.conv2d(x, x, x.new_ones(2, dtype=torch.half)),
        lambda x: functional.conv2d(x, x, dilation=0),
        lambda x: functional.conv_transpose2d(x, x, output_padding=1),
        lambda x: functional.conv_transpose2d(x, x, padding=3),
    ],
)
def test_bad_arguments_raise(call):
    with pytest.raises(RuntimeError):
        call(torch.ones(2, 2, 3, 3, device="vk"))
