"""Reductions, scans and norms, on both sides of each choice of packs, teams and parts."""

import math

import pytest
import torch
from torch.nn import functional

from support.exact import (
    FLOATS,
    channels_last,
    check,
    check_into,
    kernels_of,
    on_vk,
    poison_the_cache,
    shifted,
    transposed,
    values,
    with_gaps,
)
from support.gradients import with_gradients

pytestmark = pytest.mark.usefixtures("vk")

# Short, ragged and whole rows; teams within a subgroup and beyond; one, two and three launches.
SHAPES = [
    (1, 1),
    (301, 3),
    (65, 15),
    (33, 16),
    (40, 17),
    (24, 520),
    (3, 32768),
    (2, 32801),
    (70000, 8),
]


@pytest.fixture(autouse=True)
def _poisoned():
    poison_the_cache()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8], ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_sums_and_extremes(shape, dtype):
    x = values(*shape, dtype=dtype)
    for layout in torch.clone, shifted, with_gaps:
        for dim in 0, 1, (0, 1):
            like = x.sum(dim)
            check_into(
                torch.sum, like, layout(x), dim, terms=4 * math.sqrt(x.numel() / like.numel())
            )
        check(lambda x: (x.max(0), x.min(1), x.argmax()), layout(x))


def test_a_lane_is_cut_only_when_that_pays():
    launches = [len(kernels_of(torch.sum, values(n))) for n in (32768, 32772)]
    assert launches == [1, 2]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_other_folds_over_several_dimensions(dtype):
    def folds(x):
        norms = [x.norm(p, (0, 2, 3)) for p in (0, 1, 2, 3, math.inf, -math.inf)]
        return (
            norms,
            torch.var_mean(x, (0, 2, 3)),
            x.mean((0, 3)),
            x.std(1),
            (x > 3).any(0),
            (x > -3).all((2, 3)),
        )

    x = values(50, 24, 7, 7, dtype=dtype)
    check(folds, x)
    check(folds, channels_last(x))


def test_a_variance_survives_a_large_mean_and_an_outlier():
    x = values(200_000) + 1e4
    x[0] = -1e4
    torch.testing.assert_close(on_vk(x).var().cpu().double(), x.double().var(), rtol=1e-4, atol=0)


def test_the_first_nan_and_the_first_of_equals_win():
    x = torch.zeros(3, 100_000)
    x[0, [70_000, 90_000]], x[1, [5, 99_999]], x[2] = torch.nan, 1, -torch.inf
    for layout in torch.clone, transposed:
        check(lambda x: (x.max(1), x.argmin(1), x.amax(1), x.cummax(1), x.nansum(1)), layout(x))


def test_sums_repeat_bit_for_bit():
    x = on_vk(values(1000, 700))
    first = x.sum(), x.sum(0), x.cumsum(0)
    assert all(map(torch.equal, first, (x.sum(), x.sum(0), x.cumsum(0))))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int64], ids=str)
@pytest.mark.parametrize(
    "shape", [(1, 1), (70, 15), (9, 33), (5, 2048), (2, 32768), (2, 66001), (70000, 3)], ids=str
)
def test_scans(shape, dtype):
    x = values(*shape, dtype=dtype)
    for dim in 0, 1:
        for layout in torch.clone, shifted, transposed:
            check_into(torch.cumsum, layout(x), layout(x), dim, terms=4 * math.sqrt(shape[dim]))
        check(lambda x, dim=dim: x.cummin(dim), x)


def test_other_scans():
    check(lambda x: (x.logcumsumexp(1), (x / 99 + 1).cumprod(1)), values(3, 700), terms=30)
    check(lambda x: x.clone().cumsum_(0), values(50_000, dtype=torch.complex64), terms=1000)
    assert [len(kernels_of(torch.cumsum, values(n), 0)) for n in (32768, 32772)] == [1, 3]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(
    ("rows", "width"), [(3, 1), (700, 6), (37, 96), (9, 771), (5, 4096), (3, 16392)]
)
def test_layer_and_rms_norm(rows, width, dtype):
    x, weight, bias = (
        values(rows, width, dtype=dtype),
        values(width, dtype=dtype),
        values(width, dtype=dtype),
    )
    terms = 60 * math.sqrt(rows)
    check(
        with_gradients(lambda x, w, b: functional.layer_norm(x, (width,), w, b, 0.01)),
        x,
        weight,
        bias,
        terms=terms,
    )
    check(
        with_gradients(lambda x, w: functional.rms_norm(x, (width,), w, 0.01)),
        shifted(x),
        weight,
        terms=terms,
    )


def test_a_layer_norm_of_many_rows_with_a_wider_weight_or_none():
    x, bias = values(9000, 64, dtype=torch.bfloat16), values(64)
    check(with_gradients(lambda x, w: functional.layer_norm(x, (64,), w)), x, bias, terms=2000)
    check(
        with_gradients(lambda x, b: functional.layer_norm(x, (64,), None, b)), x, bias, terms=2000
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.float64], ids=str)
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("shape", [(5, 6, 7, 7), (40, 16, 32, 32), (3, 80, 1, 2)], ids=str)
def test_batch_and_group_norm(shape, layout, dtype):
    x = layout(values(*shape, dtype=dtype) + 3)
    weight, bias, mean, variance = values(
        4, shape[1], dtype=torch.promote_types(dtype, torch.float32)
    ).abs()
    # In float64, the CPU's own mean is the rougher.
    terms = (2000 if dtype == torch.float64 else 30) * math.sqrt(x.numel() / shape[1])

    def batch_norm(x, weight, bias, mean, variance, trains):
        mean, variance = mean.clone(), variance.clone()
        layer = with_gradients(
            lambda x, w, b: functional.batch_norm(x, mean, variance, w, b, trains, eps=0.01)
        )
        return layer(x, weight, bias), mean, variance

    for trains in True, False:
        check(batch_norm, x, weight, bias, mean, variance, trains, terms=terms)
    check(
        with_gradients(lambda x, w, b: functional.group_norm(x, 2, w, b)),
        x,
        weight,
        bias,
        terms=terms,
    )
