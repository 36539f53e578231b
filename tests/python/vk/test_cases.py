"""Small programs that have broken other devices, beyond those of bridge/cases.

Sums are of small whole numbers, so they are exact in any order. A case whose last places may differ
says `rounds=True`, or asserts by `near`. None may fall back.
"""

import copy
import io
import pickle
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

import strew.torch as st
from bridge.cases.support import (
    INF,
    NAN,
    Case,
    bf16,
    const,
    f16,
    f32,
    f64,
    i8,
    i32,
    i64,
    ints,
    normal,
    ramp,
    tensor,
    u8,
)
from bridge.test_cases import assert_right, name_of, results_of
from support.gradients import with_gradients
from support.watching import counted

pytestmark = pytest.mark.filterwarnings("ignore:index_reduce")

CASES = []


def case(*want, **options):
    return lambda run: CASES.append(Case(run, want, **options))


def pytest_generate_tests(metafunc):
    """Runs once the whole module has, so it sees the cases below."""
    metafunc.parametrize("program", CASES, ids=name_of)


def test_case_gives_the_right_values_and_stays_on_the_device(program, vk):
    with counted() as calls, vk.fallback("allow"):
        actual = results_of(program, "vk")
    assert_right(program, actual)
    if calls.fallbacks:
        pytest.fail(f"fell back: {', '.join(sorted(calls.fallbacks))}", pytrace=False)


def near(x, want, rtol=1e-5, atol=0):
    want = torch.as_tensor(want, dtype=f64)
    torch.testing.assert_close(x.cpu().double(), want, rtol=rtol, atol=atol, equal_nan=True)


def whole(dev, seed, *shape, dtype=f32):
    """Values from 1 to 4."""
    return (ints("cpu", seed, 4, *shape) + 1).to(dtype).to(dev)


def both_passes(function, *inputs):
    """The result, then each input's gradient for a cotangent of whole numbers."""
    return with_gradients(function, lambda y: whole(y.device, 99, *y.shape, dtype=y.dtype))(*inputs)


def gradient_of_sum(y, x):
    return torch.autograd.grad(y, x, torch.ones_like(y))[0]


# Views and optimisers


@case()
def updates_in_place_reach_a_view_and_keep_its_gaps(dev):
    bases = ramp(dev, 6, 7), ramp(dev, 6, 7)
    for part in bases[0].t(), bases[1][1::2, ::3]:
        part.addcmul_(whole(dev, 1, *part.shape), whole(dev, 2, *part.shape), value=2)
        part.addcdiv_(whole(dev, 3, *part.shape), const(dev, 4, *part.shape), value=-0.5)
        part.lerp_(whole(dev, 4, *part.shape), 0.5)
    return bases


@case()
def a_steady_gradient_moves_a_transposed_parameter_by_adams_rate(dev):
    for options in ({}, {"foreach": False}, {"foreach": True}, {"amsgrad": True}):
        weight = nn.Parameter(ramp(dev, 3, 5).t())
        optimiser = torch.optim.Adam([weight], lr=0.25, **options)
        for _ in range(3):
            optimiser.zero_grad()
            (weight * whole(dev, 1, 5, 3)).sum().backward()
            optimiser.step()
        near(weight, ramp("cpu", 3, 5).t() - 0.75, atol=1e-5)
    return ()


@case()
def an_upload_outlives_its_source(dev):
    sizes = [1, 7, 1, 300, 70000, 7, 70000, 300]
    moved = [torch.full((n,), float(k)).to(dev, non_blocking=True) for k, n in enumerate(sizes)]
    return *moved, *(torch.full((n,), -1.0) for n in sizes)  # These reuse the sources' memory.


@case()
def views_keep_their_offsets_in_a_pickle_and_their_aliases_in_a_file_or_a_deep_copy(dev):
    base, flags = ramp(dev, 4, 5), const(dev, 1, 7, dtype=torch.bool)
    views = [base, base[1:, 2], base[3, 4], base[:0], flags[3:]]
    torch.save(views, file := io.BytesIO())
    loaded = [torch.load(io.BytesIO(file.getvalue()), map_location=to) for to in (None, dev)]
    results = []
    for twins in (pickle.loads(pickle.dumps(views)), copy.deepcopy(views), *loaded):
        twins[1].fill_(-1)
        results += twins
    assert {x.device for x in results} == {base.device}
    return *results, base


@case(list(range(10)))
def a_loader_shuffles_with_the_generator_of_the_default_device(dev):
    with torch.device(dev):
        rows = TensorDataset(torch.arange(10))
        batches = [x for (x,) in DataLoader(rows, 4, shuffle=True, generator=torch.Generator(dev))]
    assert batches[0].device.type == dev
    return torch.cat(batches).cpu().sort().values


@case()
def results_that_start_empty_get_their_whole_shape(dev):
    x = tensor(dev, [[-2.0, INF, 0.0], [NAN, 3.0, -INF]])
    resized = torch.abs(x.t(), out=const(dev, 0, 0))
    return x.abs(), x.isfinite(), x.isinf(), x.isnan(), resized, tensor(dev, [3 + 4j]).abs()


@case([[-2, -1], [0, 1], [3, 4]])
def an_earlier_optimiser_updates_tied_weights_after_a_move(dev):
    model = nn.ModuleList([nn.Embedding(3, 2), nn.Linear(2, 3, bias=False)])
    model[0].weight = model[1].weight = nn.Parameter(ramp("cpu", 3, 2))
    optimiser = torch.optim.SGD(model.parameters(), lr=1)
    model.to(dev)
    (model[0](tensor(dev, [0, 1])).sum() + model[1](const(dev, 1, 2)).sum()).backward()
    optimiser.step()
    assert model[0].weight is model[1].weight
    return model[1].weight


@case()
def random_numbers_reach_all_of_a_view_and_none_of_its_gaps(dev):
    bases = [const(dev, -77, 9, 12) for _ in range(5)]
    views = [base[1::2, ::2].t() for base in bases]
    views[0].normal_()
    views[1].uniform_()
    views[2].exponential_()
    views[3].bernoulli_(0.5)
    views[4].random_(9)
    return [base.cpu() != -77 for base in bases]


@case([[0, 1, 2, 3], [4, 5, 9, 13], [8, 6, 10, 14], [12, 7, 11, 15]])
def a_block_is_read_before_its_transpose_is_assigned_to_it(dev):
    x = ramp(dev, 4, 4)
    x[1:, 1:] = x[1:, 1:].t()
    return x


# Arithmetic


@case()
def a_result_in_place_keeps_its_dtype_and_a_number_widens_only_its_kind(dev):
    half, small = ramp(dev, 5, dtype=f16), ramp(dev, 5, dtype=i32)
    return (
        half.clone().add_(whole(dev, 1, 5), alpha=0.25),
        half + tensor(dev, 2.0, f64),
        small * tensor(dev, 3),
        small + 0.5,
        small / tensor(dev, [4]),
        tensor(dev, [200], u8) + tensor(dev, [-100], i8),
        half * ramp(dev, 5, dtype=bf16),
    )


@case()
def integer_division_does_not_pass_through_floats(dev):
    results = []
    for dtype, large in ((i32, 2**30 + 7), (i64, 2**61 + 9)):
        a = tensor(dev, [[large], [-large], [-855], [855], [0]], dtype)
        b = tensor(dev, [19, -19, 1, -(2**25) - 1], dtype)
        results += a % b, a.fmod(b), a // b, a.div(b, rounding_mode="trunc"), a % 37
    return results


@case()
def tanh_and_gelu_saturate_both_ways(dev):
    values = [-3e4, -60.0, -12.0, 12.0, 60.0, 3e4]
    x = tensor(dev, values).requires_grad_()
    y = functional.gelu(x, approximate="tanh")
    near(x.tanh(), [-1] * 3 + [1] * 3)
    near(tensor(dev, [-INF, 1e30]).tanh(), [-1, 1])
    near(y, [0] * 3 + values[3:], atol=1e-6)
    near(gradient_of_sum(y, x), [0] * 3 + [1] * 3, atol=1e-6)
    return ()


@case()
def a_whole_exponent_takes_a_negative_base(dev):
    base = tensor(dev, [-3.0, -3.0, -2.0, -2.0, 0.0, 0.0, -1.0])
    exponent = tensor(dev, [4.0, 5.0, -3.0, 0.5, 0.0, -2.0, 2.0**40])
    near(base**exponent, [81, -243, -0.125, NAN, 1, INF, 1])
    near(base**6, [729, 729, 64, 64, 0, 0, 1])
    return ()


@case()
def a_reduction_of_nothing_writes_its_identity(dev):
    const(dev, 7, 64)  # Leaves stale values in the allocator's cache.
    x = const(dev, 0, 3, 0)
    logic = x.bool().all(), x.bool().any(1), x.bool().all(1), x.count_nonzero()
    return *logic, x.sum(1), x.prod(1), x.mean(1), x.amax(0), x.logsumexp(1)


@case()
def nan_wins_an_extreme_and_the_first_gives_the_position(dev):
    x = normal("cpu", 1, 3, 1500)
    x[0, 1100] = x[0, 1400] = x[1, 0] = NAN
    x = x.to(dev)
    reduced = x.max(), x.amin(1), x.argmax(1), x.argmin(), *x.max(0)
    return *reduced, x[0].maximum(x[1]), x.clamp(-1, 1), x.relu()


@case()
def layer_norm_sees_a_spread_that_is_tiny_or_far_below_the_mean(dev):
    signs = torch.tensor([-1.0, 1.0] * 16)
    for mean, spread in ((0, 2**-11), (3000, 0.25)):
        near(functional.layer_norm((mean + spread * signs).to(dev), (32,), eps=1e-13), signs, 1e-2)
    return ()


@case()
def permuted_heads_and_broadcast_batches_multiply_like_dense_copies(dev):
    def scores(*pair):
        q, k = (x.view(2, 5, 3, 4).transpose(1, 2) for x in pair)
        return q @ k.mT

    return (
        *both_passes(scores, whole(dev, 1, 2, 5, 12), whole(dev, 2, 2, 5, 12)),
        *both_passes(lambda a, b: a.mT @ b, whole(dev, 3, 2, 1, 7, 3), whole(dev, 4, 4, 7, 5)),
        torch.bmm(whole(dev, 5, 1, 3, 6).expand(4, 3, 6), whole(dev, 6, 5, 6, 4)[1:, :, ::2]),
    )


@case()
def a_depthwise_convolution_may_have_a_kernel_of_full_height(dev):
    convolve = partial(functional.conv2d, groups=3)
    return both_passes(convolve, whole(dev, 1, 3, 3, 260, 4), whole(dev, 2, 6, 1, 260, 1))


@case()
def dilation_counts_in_a_convolutions_gradients(dev):
    convolve = partial(functional.conv2d, stride=(2, 1), padding=(1, 2), dilation=(3, 2), groups=2)
    x, weight, bias = whole(dev, 1, 2, 4, 10, 7), whole(dev, 2, 6, 2, 3, 2), whole(dev, 3, 6)
    return both_passes(convolve, x, weight, bias)


# Indexing and losses whose formulas also compute


@case()
def a_lone_zero_factor_of_index_reduce_gets_the_product_of_the_others(dev):
    x, source = tensor(dev, [0.0, 2.0, 4.0, 8.0]), tensor(dev, [2.0, 0.0, 4.0, 0.0, 0.0])
    index = tensor(dev, [0, 1, 1, 2, 2])

    def product(own, x, source):
        return x.index_reduce(0, index, source, "prod", include_self=own)

    return [y for own in (True, False) for y in both_passes(partial(product, own), x, source)]


@case()
def an_empty_bag_gives_zero_and_later_bags_keep_their_rows_and_weights(dev):
    table, weights = ramp(dev, 6, 3) - 20, whole(dev, 1, 7)
    index, offsets = tensor(dev, [4, 1, 5, 0, 2, 2, 3]), tensor(dev, [0, 0, 2, 2, 2, 6, 7])
    bags = partial(functional.embedding_bag, index, offsets=offsets)
    results = both_passes(
        lambda w, s: bags(w, mode="sum", per_sample_weights=s, padding_idx=2), table, weights
    )
    for mode in ("sum", "mean", "max"):
        results += both_passes(partial(bags, mode=mode), table)
    return [y + 0.0 for y in results]  # Either zero will do.


@case(NAN, [[0] * 4] * 3, 0, [0] * 3)
def a_cross_entropy_of_ignored_labels_is_nan_but_has_no_gradient(dev):
    x, target = normal(dev, 1, 3, 4).requires_grad_(), const(dev, -100, 3, dtype=i64)
    mean, *rest = (
        functional.cross_entropy(x, target, reduction=r) for r in ("mean", "sum", "none")
    )
    return [y + 0.0 for y in (mean, gradient_of_sum(mean, x), *rest)]


@case(rounds=True)
def a_cross_entropy_has_weights_smoothing_and_an_ignored_label(dev):
    weight, results = tensor(dev, [0.5, 3.0, 0.0, 1.0]), []
    for shape, ignored in (((9, 4), -100), ((9, 4), 1), ((2, 4, 3, 5), 255)):
        target = ints("cpu", 2, 4, shape[0], *shape[2:])
        target.view(-1)[::4] = ignored
        options = {"weight": weight, "ignore_index": ignored, "label_smoothing": 0.2}
        loss = partial(functional.cross_entropy, target=target.to(dev), **options)
        results += both_passes(loss, normal(dev, 3, *shape))
    return results


@case()
def cat_has_gradients_beside_an_empty_vector(dev):
    return both_passes(lambda a, b: torch.cat([a, b, a], 1), const(dev, 0, 0), ramp(dev, 2, 3))


# Graph operators


@case([[1, 2], [7, 8]], [[0.5] * 2] * 2 + [[0.25] * 2] * 4 + [[0, 0]] * 3)
def rows_after_the_last_offset_join_no_segment(dev):
    x = ramp(dev, 9, 2).requires_grad_()
    y = st.segment_csr(x, tensor(dev, [0, 2, 6]), reduce="mean")
    return y, gradient_of_sum(y, x)


@case([[0] * 3] * 4)
def a_single_offset_means_no_segments(dev):
    x, offsets = ramp(dev, 4, 3).requires_grad_(), tensor(dev, [0])
    total = st.segment_csr(x, offsets)
    assert {y.shape for y in (total, *st.segment_max_csr(x, offsets))} == {(0, 3)}
    return gradient_of_sum(total, x)


@case()
def each_lane_of_an_index_of_rank_three_has_its_own_runs(dev):
    x, runs = whole("cpu", 1, 2, 3, 72, 5), [2, 4, 2, 4, 4, 2]
    index = torch.arange(72) // torch.tensor(runs).view(2, 3, 1)
    for name, reduce in (("mean", torch.mean), ("max", torch.amax)):
        want = torch.zeros(6, 36, 5)
        for lane, rows, run in zip(want, x.flatten(0, 1), runs, strict=True):
            lane[: 72 // run] = reduce(rows.view(-1, run, 5), 1)
        near(st.segment_coo(x.to(dev), index.to(dev), reduce=name), want.view(2, 3, 36, 5), 0)
    return ()


@case([-INF, 3, 0, INF, NAN])
def a_groups_logsumexp_keeps_infinities_and_nan(dev):
    x = tensor(dev, [-INF, 3, -INF, -INF, INF, 1, NAN, 2])
    return st.scatter_logsumexp(x, tensor(dev, [0, 1, 0, 1, 3, 3, 4, 4]))


@case([0, 0, 42], [15, 0, 0, 0, 0, 7, 6])
def a_lone_zero_in_a_group_gets_the_product_of_the_others(dev):
    x = tensor(dev, [0.0, 3.0, 5.0, 0.0, 0.0, 6.0, 7.0]).requires_grad_()
    y = st.scatter(x, tensor(dev, [0, 0, 0, 1, 1, 2, 2]), reduce="mul")
    return y, gradient_of_sum(y, x)


@case([[-3, -1, -5], [-2, -5, -4]], [[2, 1, 4], [3, 4, 0]], [[-3, -1, -5], [-2, -5, -4]])
def out_joins_a_groups_maximum(dev):
    x, out = tensor(dev, [[-7, -1, -3, -9], [-4, -6, -8, -2]], f32), const(dev, -5, 2, 3)
    return *st.scatter_max(x, tensor(dev, [[0, 1, 0, 2], [2, 1, 0, 0]]), out=out), out


@case(*[[[0, 0]] * 3] * 4)
def without_edges_every_result_and_gradient_is_zero(dev):
    x, none = ramp(dev, 3, 2).requires_grad_(), const(dev, 0, 0, dtype=i64)
    weights = st.scatter_softmax(x.index_select(0, none), none, dim=0, dim_size=3)
    assert weights.shape == (0, 2)
    y = st.aggregate(x, none, st.Grouping(none, 3), weights)
    plain = const(dev, 0, 3, 2).scatter_add_(0, none[:, None].expand(0, 2), weights.detach())
    return y, gradient_of_sum(y, x), st.scatter_max(weights, none, 0, dim_size=3)[0], plain
