"""Pooling and upsampling, both ways, where channels are words and where they are not."""

from functools import partial

import pytest
import torch
from torch.nn import functional

from support.exact import channels_last, check, poison_the_cache, values, with_gaps
from support.gradients import with_gradients

pytestmark = pytest.mark.usefixtures("vk")

LAYERS = {
    "max": partial(functional.max_pool2d, kernel_size=3, stride=2, padding=1, ceil_mode=True),
    "dilated max": partial(
        functional.max_pool2d, kernel_size=(2, 3), stride=1, padding=1, dilation=(3, 2)
    ),
    "adaptive max": partial(functional.adaptive_max_pool2d, output_size=(4, 20)),
    "average": partial(
        functional.avg_pool2d, kernel_size=(3, 2), stride=(2, 3), padding=1, ceil_mode=True
    ),
    "adaptive average": partial(functional.adaptive_avg_pool2d, output_size=(5, 19)),
    **{
        f"{mode} {options}": partial(functional.interpolate, size=(5, 37), mode=mode, **options)
        for mode, options in [
            ("nearest", {}),
            ("nearest-exact", {}),
            ("bilinear", {}),
            ("bilinear", {"antialias": True}),
            ("bicubic", {"align_corners": True}),
            ("bicubic", {"antialias": True}),
        ]
    },
}
INPUTS = [
    (5, torch.clone, torch.float32),
    (8, channels_last, torch.bfloat16),
    (3, channels_last, torch.float64),
]


@pytest.mark.parametrize(("channels", "layout", "dtype"), INPUTS)
@pytest.mark.parametrize("name", LAYERS)
def test_layer(name, channels, layout, dtype):
    poison_the_cache()
    check(with_gradients(LAYERS[name]), layout(values(2, channels, 13, 17, dtype=dtype)), terms=100)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear"])
def test_every_small_change_of_length(mode):
    for inputs in range(1, 12):
        for outputs in (*range(1, 12), 100):
            layer = partial(functional.interpolate, size=outputs, mode=mode)
            x = values(1, 2, inputs)
            # Where a place falls between two inputs, float64 may round the other way.
            ours, stock = with_gradients(layer)(x.to("vk")), with_gradients(layer)(x)
            torch.testing.assert_close(ours, stock, check_device=False, rtol=1e-5, atol=1e-4)


def test_three_dimensions_with_gaps():
    x = with_gaps(values(2, 3, 5, 6, 7))
    check(with_gradients(partial(functional.max_pool3d, kernel_size=2, stride=1)), x, terms=10)
    check(
        with_gradients(partial(functional.interpolate, scale_factor=2, mode="trilinear")),
        x,
        terms=30,
    )


def test_a_maximum_keeps_nan_and_finds_a_place_among_infinities():
    x = torch.full((1, 1, 4, 4), -torch.inf)
    x[0, 0, 3, 2] = torch.nan
    check(partial(functional.max_pool2d, kernel_size=2, return_indices=True), x)


def test_a_window_past_the_limit_falls_back(vk):
    x = values(1, 1, 200, 200)
    with pytest.raises(NotImplementedError, match="beyond strew's limits"):
        functional.avg_pool2d(x.to("vk"), 200)
    with vk.fallback("allow"):
        check(functional.avg_pool2d, x, 200)
    check(functional.avg_pool2d, x, 128)


def test_a_bicubic_scale_that_keeps_the_size_has_the_gradient_of_its_result():
    """The CPU's backward pass takes it for a copy, which its forward pass is not."""
    units = torch.eye(25, device="vk").view(25, 1, 5, 5).requires_grad_()
    matrix = functional.interpolate(units, scale_factor=1.1, mode="bicubic")
    (transpose,) = torch.autograd.grad(matrix, units, units.detach())
    torch.testing.assert_close(transpose.view(25, 25).T.cpu(), matrix.view(25, 25).cpu())
