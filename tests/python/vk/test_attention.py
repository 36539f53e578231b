"""Fused attention and its gradients, on both sides of each tile's edge."""

from functools import partial

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attend

import strew
from support.exact import kernels_of, on_vk, poison_the_cache, shifted, values
from support.gradients import with_gradients
from support.opinfo import widen

pytestmark = pytest.mark.usefixtures("vk")


@pytest.fixture(params=[torch.float32, torch.float16], ids=str)
def dtype(request):
    """One for each kernel."""
    if request.param != torch.float32 and not strew._core.vulkan_properties(0).has_float16_matrices:
        pytest.skip("the device has no cooperative matrices")
    return request.param


def heads(queries, keys, width, value_width=None, dtype=torch.float32, shared=1):
    """As a model makes them, by splitting a layer's output."""
    shapes = [(queries, 2 * shared, width), (keys, 2, width), (keys, 2, value_width or width)]
    return [values(2, *shape, dtype=dtype).transpose(1, 2) for shape in shapes]


def assert_near(actual, exact):
    """The weights are rounded to the dtype on their way, as in every fused kernel."""
    tolerance = max(4 * torch.finfo(actual.dtype).eps, 2e-5) * max(exact.abs().max().item(), 1)
    torch.testing.assert_close(widen(actual.cpu()), exact, rtol=0, atol=tolerance)


def check_attention(tensors, mask=None, last_kernel="attend", **options):
    poison_the_cache()
    kernels = kernels_of(partial(attend, **options), *tensors, mask)
    assert kernels[-1].removesuffix("_fragments") == last_kernel
    actual = with_gradients(attend)(*map(on_vk, tensors), attn_mask=on_vk(mask), **options)
    with sdpa_kernel(SDPBackend.MATH):
        wide = None if mask is None else widen(mask)
        exact = with_gradients(attend)(*map(widen, tensors), attn_mask=wide, **options)
    for ours, right in zip(actual, exact, strict=True):
        assert_near(ours, right)


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize(("queries", "keys"), [(1, 70), (64, 64), (65, 130), (130, 3)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_each_length(queries, keys, dtype, is_causal):
    check_attention(heads(queries, keys, 32, dtype=dtype), is_causal=is_causal)


@pytest.mark.parametrize(
    ("width", "value_width", "dtype"),
    [
        (7, 13, torch.float32),
        (7, 13, torch.float16),
        (80, 64, torch.bfloat16),
        (24, 136, torch.bfloat16),
    ],
    ids=str,
)
def test_each_width(width, value_width, dtype):
    check_attention(heads(20, 70, width, value_width, dtype), scale=0.2)


@pytest.mark.parametrize("width", [64, 72, 80, 96, 112, 144, 152, 256, 264])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_each_way_to_hold_rows(width, dtype, big):
    check_attention(heads(150, 150, width, dtype=dtype, shared=2), is_causal=True, enable_gqa=True)


def test_unaligned_and_shared_heads(dtype):
    check_attention([shifted(x) for x in heads(9, 66, 16, dtype=dtype, shared=3)], enable_gqa=True)


@pytest.mark.parametrize("shape", [(70, 68), (2, 1, 1, 68), (1, 2, 70, 1)], ids=str)
def test_each_broadcast_of_a_mask(shape, dtype):
    check_attention(heads(70, 68, 16, dtype=dtype), values(*shape, dtype=dtype))


def test_a_query_that_sees_nothing_gets_zeros(dtype):
    mask = torch.rand(5, 131) < 0.5
    mask[0], mask[1, :128] = False, False
    check_attention(heads(5, 131, 16, dtype=dtype), mask)


def test_a_row_that_is_masked_by_a_huge_number_is_uniform(dtype):
    mask = torch.zeros(5, 70)
    mask[1] = torch.finfo().min
    check_attention(heads(5, 70, 16, dtype=dtype), mask)


def test_scores_that_rise_at_each_pace(dtype):
    mask = torch.tensor([[-0.5], [0.01], [0.05], [0.1], [0.5]]) * torch.arange(200)
    for rows in (mask, mask[:2], mask[2:3]):
        check_attention(heads(len(rows), 200, 16, dtype=dtype), rows)


@pytest.mark.parametrize(
    ("queries", "keys", "width", "dtype", "last_kernel"),
    [
        (1, 255, 32, torch.float32, "attend"),
        (1, 256, 32, torch.float32, "attend_merge"),
        (3, 600, 32, torch.float16, "attend_merge"),
        (1, 300, 7, torch.float32, "attend_merge"),
        (66, 300, 24, torch.bfloat16, "attend_merge"),
        (2, 260, 136, torch.bfloat16, "attend_merge"),
    ],
)
def test_few_queries_split_their_keys(queries, keys, width, dtype, last_kernel):
    check_attention([x[:1] for x in heads(queries, keys, width, dtype=dtype)], None, last_kernel)


def test_pieces_of_the_keys_that_are_masked_whole(dtype):
    mask = values(5, 520)
    mask[0], mask[1, :400], mask[2, 100:] = -torch.inf, -torch.inf, -torch.inf
    mask[3], mask[4, 200:] = torch.finfo().min, torch.finfo().min
    check_attention(heads(5, 520, 16, dtype=dtype), mask, "attend_merge")


@pytest.mark.parametrize("poisoned", range(3))
def test_a_nan_in_one_piece_reaches_the_result(poisoned, dtype):
    tensors = heads(2, 520, 16, dtype=dtype)
    tensors[poisoned][0, 0, -1, 0] = torch.nan
    query, key, value = map(widen, tensors)
    exact, actual = (query @ key.mT / 4).softmax(-1) @ value, attend(*map(on_vk, tensors)).cpu()
    assert torch.equal(actual.isnan(), exact.isnan())
    assert_near(actual.nan_to_num(), exact.nan_to_num())


def test_a_mask_does_not_hide_a_nan(dtype):
    tensors, mask = heads(5, 131, 16, dtype=dtype), torch.ones(5, 131, dtype=torch.bool)
    tensors[1][0, 0, -1], mask[:, -1] = torch.nan, False
    nans = attend(*map(on_vk, (*tensors, mask))).isnan().flatten(2).float().mean(2)
    assert nans.tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize(("keys", "last_kernel"), [(70, "attend"), (300, "attend_merge")])
@pytest.mark.parametrize("mask_heads", [1, 6])
def test_one_query_of_shared_heads(keys, last_kernel, mask_heads):
    mask = values(2, mask_heads, 1, keys)
    check_attention(heads(1, keys, 16, shared=3), mask, last_kernel, enable_gqa=True)


def test_results_have_the_strides_that_tracing_expects():
    query = values(8, 2, 2, 16).permute(1, 2, 0, 3).to("vk")
    assert attend(query, query, query).stride() == query.stride()


def test_very_many_keys():
    value = torch.arange(500_000, device="vk").ge(250_000).float().view(1, 1, -1, 1)
    assert attend(value[:, :, :1], value, value).item() == pytest.approx(0.5, rel=1e-3)


@pytest.mark.parametrize(("queries", "keys", "shared"), [(70, 70, 1), (1, 256, 16)])
def test_dropout_drops_the_same_weights_both_ways(queries, keys, shared, dtype):
    query, key, _ = heads(queries, keys, 16, dtype=dtype, shared=shared)
    value = torch.eye(keys, dtype=dtype).expand(2, 2, keys, keys)
    actual = with_gradients(attend)(
        *map(on_vk, (query, key, value)), dropout_p=0.25, enable_gqa=True
    )
    kept = actual[0].cpu() != 0
    assert kept.float().mean().item() == pytest.approx(0.75, abs=0.015)
    assert len(kept.flatten(0, 2).unique(dim=0)) == 4 * queries * shared

    def by_steps(query, *shared_ones):
        key, value = (x.repeat_interleave(shared, 1) for x in shared_ones)
        return (query @ key.mT / 4).softmax(-1) * kept / 0.75 @ value

    exact = with_gradients(by_steps)(*map(widen, (query, key, value)))
    for ours, right in zip(actual, exact, strict=True):
        assert_near(ours, right)


def test_the_scores_take_no_memory():
    tensors = [on_vk(x).requires_grad_() for x in heads(512, 512, 8)]
    torch.vk.reset_peak_memory_stats()
    before = torch.vk.memory_allocated()
    attend(*tensors).sum().backward()
    assert torch.vk.max_memory_allocated() - before < 512 * 512 * 4


def test_what_is_not_fused_is_composed():
    query, key, value = map(on_vk, heads(4, 4, 8))
    bias = torch.zeros(4, 4, device="vk", requires_grad=True)
    attend(query, key, value, bias).square().sum().backward()
    assert bias.grad.any()
    with sdpa_kernel(SDPBackend.MATH):
        assert "attend" not in kernels_of(attend, *heads(4, 4, 8))
    _, tangent = torch.func.jvp(lambda v: attend(query, key, v), (value,), (value,))
    torch.testing.assert_close(tangent.cpu(), attend(query, key, value).cpu())
