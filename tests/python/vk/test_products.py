"""Matrix products, on both sides of each choice of kernel, tile, packs and parts."""

import itertools

import pytest
import torch

import strew
from support.exact import (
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

pytestmark = pytest.mark.usefixtures("vk")

NARROW = [torch.float32, torch.float16, torch.bfloat16]
DTYPES = [*NARROW, torch.float64, torch.complex64, torch.complex128, torch.int64, torch.int8]


@pytest.fixture(autouse=True)
def _poisoned():
    poison_the_cache()


def factors(rows, depth, columns, dtype=torch.float32):
    return values(rows, depth, dtype=dtype), values(depth, columns, dtype=dtype)


# Thin and not; whole and ragged tiles, packs and stretches of the depth; a split depth.
SHAPES = [
    (1, 1, 1),
    (1, 520, 72),
    (3, 77, 130),
    (8, 64, 40),
    (9, 64, 40),
    (260, 5, 7),
    (33, 1, 47),
    (64, 32, 64),
    (65, 17, 129),
    (24, 40, 1032),
    (1032, 40, 24),
    (520, 72, 528),
    (16, 6000, 24),
    (2, 70000, 1),
    (9, 150_000, 9),
]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", NARROW[:2], ids=str)
def test_each_shape(shape, dtype):
    a, b = factors(*shape, dtype)
    check(torch.mm, a, b, terms=shape[1] ** 0.5)
    check(torch.mm, transposed(a), transposed(b), terms=shape[1] ** 0.5)


@pytest.mark.parametrize("shape", [(40, 24, 48), (4, 24, 48)], ids=str)
@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        (torch.clone, transposed, torch.clone),
        (transposed, torch.clone, transposed),
        (shifted, with_gaps, shifted),
        (with_gaps, lambda b: shifted(b.mT).mT, with_gaps),
        (lambda a: a[:1].expand_as(a), lambda b: b[:, :1].expand_as(b), torch.clone),
    ],
)
@pytest.mark.parametrize("dtype", NARROW[::2], ids=str)
def test_each_layout_stays_within_its_result(shape, first, second, result, dtype):
    a, b = factors(*shape, dtype)
    check_into(torch.mm, result(a @ b), first(a), second(b), terms=5)


@pytest.mark.parametrize("dtype", NARROW[:2], ids=str)
@pytest.mark.parametrize("rows", [2, 20])
def test_what_lies_beside_a_factor_is_ignored(rows, dtype):
    a, b = (torch.full((32, 32), torch.nan, dtype=dtype) for _ in range(2))
    a[:rows, :13], b[:21, :13] = values(rows, 13), values(21, 13)
    check(torch.mm, a[:rows, :13], b[:21, :13].T, terms=4)
    check(torch.mm, a[:rows, :13].T, b[:rows, :13], terms=4)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_dtype_scales_and_adds(dtype):
    a, b = factors(10, 21, 12, dtype)
    check(lambda *x: torch.addmm(*x, beta=2, alpha=-3), values(12, dtype=dtype), a, b, terms=20)
    check(torch.vdot, a[0], b[:, 0], terms=5)


@pytest.mark.parametrize("shape", [(20, 16, 24), (3, 16, 24), (12, 5000, 12)], ids=str)
def test_each_broadcast_of_the_addend(shape):
    a, b = factors(*shape)
    for size in [(), (shape[2],), (shape[0], 1), (shape[0], shape[2])]:
        check(lambda *x: torch.addmm(*x, beta=0.5), torch.randn(size), a, b, terms=shape[1] ** 0.5)
    check(lambda c, a, b: c.clone().addmm_(a, b, alpha=2), a @ b, a, b, terms=shape[1] ** 0.5 * 3)


@pytest.mark.parametrize("shape", [(3, 3, 3), (1, 40, 24), (20, 12, 17)], ids=str)
def test_batches(shape):
    rows, depth, columns = shape
    a, b = values(8, rows, depth), values(8, depth, columns)
    check(torch.baddbmm, values(rows, 1), a, b[:1].expand_as(b), terms=6)
    check(torch.bmm, *(x.movedim(0, -1).contiguous().movedim(-1, 0) for x in (a, b)), terms=6)
    check(torch.addbmm, values(columns), a, b, terms=20)


@pytest.mark.parametrize("dtype", NARROW[:2], ids=str)
def test_each_tile(dtype):
    """Enough matrices that nearly fill a tile get that tile."""
    batch, plans = 4 * torch.vk.get_device_properties().multi_processor_count, set()
    for rows, columns in [*itertools.product((31, 63, 127), repeat=2), (127, 255)]:
        a, b = values(rows, 136, dtype=dtype), values(columns + 1, 136, dtype=dtype).T
        with strew.profile() as profile:
            check(
                lambda a, b: torch.bmm(a.expand(batch, -1, -1), b.expand(batch, -1, -1))[-1],
                a,
                b,
                terms=12,
            )
        plans |= {call.plan.split("; ")[-1] for call in profile.calls() if "tiles of" in call.plan}
    assert len(plans) >= 5


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (3, 1), (1, 3), (3, 4)])
def test_a_split_depth_in_a_batch(rows, columns):
    a, b = (values(20_000, n, 4).permute(2, 1, 0) for n in (rows, columns))
    assert kernels_of(torch.bmm, a, b.mT) == ["multiply_direct"] * 2
    check_into(torch.bmm, values(rows, columns, 4).movedim(-1, 0), a, b.mT, terms=300)
    check(torch.baddbmm, values(4, rows, columns), a, b.mT, terms=300)


def test_vectors():
    a, v = values(50, 300), values(300)
    check(torch.addmv, values(50), a, v, terms=20)
    check(torch.mv, transposed(a), with_gaps(v), terms=20)
    check(torch.dot, values(300_000), values(300_000), terms=600)


def test_a_beta_or_a_depth_of_zero():
    nan = torch.full((3, 4), torch.nan)
    check(lambda *x: torch.addmm(*x, beta=0), nan, *factors(3, 5, 4), terms=3)
    check(lambda *x: torch.addmm(*x, beta=2), values(4), *factors(3, 0, 4))
    check(torch.mm, *factors(3, 0, 4))


def test_a_result_may_be_a_factor():
    check(
        lambda a, b: torch.mm(a, b, out=a) if not a.is_cpu else a @ b, *factors(70, 70, 70), terms=9
    )


def test_halves_accumulate_in_float32():
    for rows in (1, 16):
        a = torch.full((rows, 8192), 0.25, dtype=torch.half, device="vk")
        assert torch.mm(a, torch.ones_like(a).T).eq(2048).all()


@pytest.mark.parametrize("dtype", NARROW[1:], ids=str)
def test_results_are_rounded_to_nearest_even(dtype):
    a, b = (torch.randint(-60, 60, (40, 40)).to(dtype) for _ in range(2))
    assert torch.equal((a.to("vk") @ b.to("vk")).cpu(), (a.double() @ b.double()).to(dtype))


@pytest.mark.parametrize("dtype", NARROW, ids=str)
@pytest.mark.parametrize("name", ["mm", "bmm", "addmm", "baddbmm"])
def test_out_dtype_keeps_the_float32_sums(name, dtype):
    function, batch = getattr(torch, name), (2,) * name.startswith("b")
    shapes = [(10, 12)] * ("add" in name) + [(*batch, 10, 40), (*batch, 40, 12)]
    options = {"beta": 2, "alpha": -3} if "add" in name else {}
    inputs = [torch.randint(-60, 60, shape).to(dtype) for shape in shapes]
    expected = function(*(x.float() for x in inputs), **options)
    for out in {}, {"out": torch.empty(0, device="vk")}:
        actual = function(*map(on_vk, inputs), out_dtype=torch.float32, **options, **out)
        torch.testing.assert_close(actual.cpu(), expected, rtol=0, atol=0)


def test_the_kernel_follows_the_shape():
    assert kernels_of(torch.mm, *factors(8, 32, 64)) == ["multiply_direct"]
    assert kernels_of(torch.mm, *factors(9, 32, 64)) == ["multiply_tiles"]
    assert kernels_of(torch.mm, *factors(16, 6000, 24)) == ["multiply_tiles", "multiply_direct"]


def test_a_split_depth_is_repeatable():
    a, b = map(on_vk, factors(16, 6000, 24))
    first, *others = (a @ b for _ in range(4))
    assert all(torch.equal(first, other) for other in others)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: a @ a,
        lambda a: a @ a.T.double(),
        lambda a: a @ a.T.cpu(),
        lambda a: torch.addmm(a, a, a.T),
        lambda a: torch.mm(a, a.T, out=a[:1, :1].expand(2, 2)),
        lambda a: torch.dot(a[0], a[:, 0]),
        lambda a: torch.mm(a, a.T, out_dtype=torch.half),
        lambda a: torch.mm(a, a.T.half(), out_dtype=torch.float32),
        lambda a: a.bool() @ a.T.bool(),
    ],
)
def test_bad_arguments_raise(call):
    with pytest.raises(RuntimeError):
        call(torch.ones(2, 3, device="vk"))
