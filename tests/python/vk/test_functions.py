"""The functions of src/math/kernels/functions, over their whole range, against the CPU's float64.

A subnormal argument may count as zero, so none is drawn. A subnormal result may be zero.
"""

import math

import pytest
import torch

pytestmark = [
    pytest.mark.usefixtures("vk"),
    pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["float32", "float64"]),
]

COUNT = 4096
FLOAT64_BOUND = 1e-14

ROUNDING = ["round", "floor", "ceil", "trunc"]
EXACT_BINARY = ["div", "fmod", "nextafter", "copysign"]
# Bounds in float32 ulp. Those above 4 are for results of several steps.
UNARY = {
    **dict.fromkeys(["rsqrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"], 4),
    **dict.fromkeys(["sin", "cos", "asin", "acos", "atan", "erf", "erfinv"], 4),
    **dict.fromkeys(["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"], 4),
    **dict.fromkeys(["tan", "erfc", "sinc", "lgamma"], 5),
    **dict.fromkeys(["sigmoid", "digamma"], 8),
}
BINARY = {"hypot": 4, "atan2": 4, "pow": 16}


def on_vk(name, *operands):
    return getattr(torch, name)(*(x.to("vk") for x in operands)).cpu()


def on_cpu(name, *operands):
    """Strides avoid the CPU's vector code, whose sinh, cosh and fmod overflow too soon."""
    return getattr(torch, name)(*(torch.stack([x, x], 1)[:, 0] for x in operands))


def in_float64(name, *operands):
    return on_cpu(name, *(x.double() for x in operands))


def uniform(low, high):
    return torch.empty(COUNT, dtype=torch.float64).uniform_(low, high)


def both_signs(x):
    return torch.cat([x, -x])


def special_values(dtype):
    info = torch.finfo(dtype)
    near = [
        1 - info.eps / 2,
        1 + info.eps,
        0.5 - info.eps / 4,
        1 / info.eps - 0.5,
        1 / info.eps + 1,
    ]
    edges = [0, info.tiny, info.max, math.inf, math.nan]
    return both_signs(torch.tensor([0.5, 1, 1.5, 2, 2.5, 3, 4, 10, *near, *edges], dtype=dtype))


def arguments(dtype):
    """Every exponent, and more densely where a function changes method, vanishes or overflows."""
    info = torch.finfo(dtype)
    magnitudes = [
        uniform(math.log2(info.tiny), math.log2(info.max)).exp2(),
        uniform(-30, 30).exp2(),
        *(uniform(0, high) for high in (1, 5, 30, 1.5 * math.log(info.max))),
        math.log(info.max) + uniform(-1, 1),
        1 + both_signs(uniform(math.log2(info.eps), 0).exp2()),
        uniform(0, 26).exp2().round() * (math.pi / 2),
        torch.arange(200) / 2,
    ]
    return torch.cat([both_signs(torch.cat(magnitudes)).to(dtype), special_values(dtype)])


def pairs(dtype):
    x = arguments(dtype)
    special = torch.cartesian_prod(special_values(dtype), special_values(dtype))
    return torch.cat([x, special[:, 0]]), torch.cat([x[torch.randperm(len(x))], special[:, 1]])


def least_scale(name, x):
    """Where terms cancel, here or in the reference, the error is measured against their size."""
    x = x.double()
    if name == "sinc":
        return torch.ones_like(x)
    if name == "lgamma":
        return torch.where(x < 0, 2 + (1 - x).lgamma().abs(), 0)
    if name == "digamma":
        around_zero = ((x - 1.46).abs() < 0.5).double()
        # The reference rounds pi * x before it takes the tangent.
        slope = (math.pi / torch.sin(math.pi * x.frac())) ** 2 * x.frac().abs() / 16
        return torch.where(x < 0, 2 + (1 - x).log() + slope.nan_to_num(), around_zero)
    return torch.zeros_like(x)


def assert_within(ulp, actual, expected, operands, scale=None):
    """A bound of 0 asks for `expected` itself, rounded to the dtype."""
    info = torch.finfo(actual.dtype)
    rounded = expected.to(actual.dtype)
    size = expected.abs() if scale is None else torch.maximum(expected.abs(), scale)
    if actual.dtype == torch.float32:
        bound = ulp * info.eps * size.log2().floor().exp2()
    else:
        bound = FLOAT64_BOUND * size
    same = (actual == rounded) & (actual.signbit() == rounded.signbit())
    right = same | (actual.isnan() & expected.isnan())
    right |= (actual != expected) & (expected.abs() < info.tiny) & (actual.abs() <= info.tiny)
    if ulp:
        right |= rounded.isfinite() & (size != 0) & ((actual - expected).abs() <= bound)
    wrong = torch.stack([x.double() for x in (*operands, actual, expected)], 1)[~right]
    assert len(wrong) == 0, f"operands, result and reference: {wrong[:5].tolist()}"


@pytest.mark.parametrize("name", UNARY)
def test_a_unary_function_is_within_its_bound(name, dtype):
    x = arguments(dtype)
    if name == "sinc":
        x = x[~(x * math.pi).isinf()]
    assert_within(UNARY[name], on_vk(name, x), in_float64(name, x), [x], least_scale(name, x))


@pytest.mark.parametrize("name", BINARY)
def test_a_binary_function_is_within_its_bound(name, dtype):
    x, y = pairs(dtype)
    assert_within(BINARY[name], on_vk(name, x, y), in_float64(name, x, y), [x, y])


@pytest.mark.parametrize("name", ROUNDING)
def test_rounding_is_exact(name, dtype):
    x = arguments(dtype)
    assert_within(0, on_vk(name, x), in_float64(name, x), [x])


def test_a_square_root_is_correctly_rounded(dtype):
    x = arguments(dtype)
    # PyTorch's own may come from MKL, which is only within 1 ulp.
    roots = [math.sqrt(value) if value >= 0 else math.nan for value in x.tolist()]
    assert_within(0, on_vk("sqrt", x), torch.tensor(roots, dtype=torch.float64), [x])


@pytest.mark.parametrize("name", EXACT_BINARY)
def test_an_exact_binary_function_has_the_bits_of_the_cpu(name, dtype):
    x, y = pairs(dtype)
    assert_within(0, on_vk(name, x, y), on_cpu(name, x, y).double(), [x, y])


def test_a_power_stays_accurate_up_to_overflow(dtype):
    x = torch.cat([uniform(0.5, 2), uniform(-20, 20).exp2()]).to(dtype)
    logarithms = both_signs(uniform(0, math.log(torch.finfo(dtype).max)))
    y = (logarithms / x.log()).to(dtype)
    assert_within(BINARY["pow"], on_vk("pow", x, y), in_float64("pow", x, y), [x, y])


def test_whole_powers_and_their_logarithms_are_exact(dtype):
    most = 2 / torch.finfo(dtype).eps
    cases = [(x, y, x**y) for x in range(-20, 21) for y in range(54) if abs(x**y) <= most]
    x, y, powers = torch.tensor(cases, dtype=dtype).unbind(1)
    assert torch.equal(on_vk("pow", x, y), powers)
    assert torch.equal(on_vk("log10", powers[x == 10]), y[x == 10])

    exponents = torch.arange(-126, 128, dtype=dtype)
    powers = torch.tensor([2.0**n for n in range(-126, 128)], dtype=dtype)
    assert torch.equal(on_vk("exp2", exponents), powers)
    assert torch.equal(on_vk("log2", powers), exponents)
