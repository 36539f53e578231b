"""Sorts and selections, in shared memory and by digits."""

import pytest
import torch

from support.exact import check, kernels_of, on_vk, poison_the_cache, transposed, values

pytestmark = pytest.mark.usefixtures("vk")

DTYPES = [torch.float32, torch.bfloat16, torch.float64, torch.int64, torch.int8]


def awkward(*shape, dtype):
    """With ties, both zeros, both NaNs, infinities and a subnormal."""
    x = values(*shape, dtype=dtype)
    if dtype.is_floating_point:
        special = torch.tensor(
            [0.0, -0.0, torch.nan, -torch.nan, torch.inf, -torch.inf, 1e-40, 1, 1]
        )
    else:
        special = torch.tensor([torch.iinfo(dtype).min, torch.iinfo(dtype).max])
    picks = special.to(dtype)[torch.randint(len(special), shape)]
    return torch.where(torch.rand(shape) < 0.2, picks, x)


def assert_sorted(actual, x, dim, descends, count=None):
    exact = x.sort(dim=dim, descending=descends, stable=True).indices.narrow(
        dim, 0, count or x.shape[dim]
    )
    assert torch.equal(actual.indices.cpu(), exact)
    bits = (y.contiguous().view(torch.uint8) for y in (actual.values.cpu(), x.gather(dim, exact)))
    assert torch.equal(*bits)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    "shape", [(300, 1), (300, 9), (5, 2048), (3, 2049), (2, 8193), (1, 20000)], ids=str
)
def test_sort_is_stable(shape, dtype):
    poison_the_cache()
    x = awkward(*shape, dtype=dtype)
    assert_sorted(on_vk(x).sort(), x, 1, False)
    assert_sorted(on_vk(transposed(x)).sort(descending=True), x, 1, True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("length", "k"), [(512, 8), (513, 8), (8193, 1), (8200, 50), (70000, 256), (9000, 257)]
)
def test_topk_takes_the_first_of_equals(length, k, dtype):
    poison_the_cache()
    x = awkward(3, length, dtype=dtype)
    x[2] = x[2].sort().values
    for largest in True, False:
        assert_sorted(on_vk(x).topk(k, largest=largest), x, 1, largest, k)


def test_a_selection_survives_winners_that_share_threads():
    x = torch.zeros(64, 256)
    x[:, :40] = torch.rand(64, 40) + 1
    assert_sorted(on_vk(x.flatten()).topk(40), x.flatten(), 0, True, 40)


def test_strategies():
    assert kernels_of(torch.sort, values(7, 2048)) == ["sort_lanes"]
    assert "group_place" in kernels_of(torch.sort, values(8193))
    assert kernels_of(torch.topk, values(50257), 50) == ["sort_lanes"] * 2


@pytest.mark.parametrize("dtype", [torch.float16, torch.int64], ids=str)
def test_searches_and_distinct_elements(dtype):
    x = (values(3, 7000) * 30).to(dtype)
    rows = x.sort().values
    check(
        lambda rows, x: (torch.searchsorted(rows, x, right=True), torch.bucketize(x, rows[0])),
        rows,
        transposed(x),
    )
    for each in x, x * 2**40 if dtype == torch.int64 else x[0, :9]:
        check(lambda x: x.unique(return_inverse=True, return_counts=True), each)
    check(lambda x: (x.view(-1, 3) > 0).to(x.dtype).unique(dim=0, return_inverse=True), x)
    check(lambda x: (torch.isin(x, x[0, :5]), torch.isin(x, x[0, :500]), x.median(1).values), x)
