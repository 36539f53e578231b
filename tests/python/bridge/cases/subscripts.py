"""x[i], masks, and the backward pass of an embedding."""

from functools import partial

import torch
from torch.nn import functional

from bridge.cases.support import INF, NAN, bf16, case, const, gradient, i32, i64, ints, ramp, tensor


def coins(dev, seed, *shape):
    return ints("cpu", seed, 2, *shape).bool().to(dev)


@case()
def a_mask_of_any_rank_selects_in_row_major_order(dev):
    x, on_host = ramp(dev, 3, 7, 2, dtype=i64), coins("cpu", 1, 3, 7)
    mask, none = on_host.to(dev), const(dev, 0, 3, 7, dtype=torch.bool)
    return x[mask], x[on_host], x[..., 1][mask], x[:, mask[0]], x.transpose(0, 1)[mask.t()], x[none]


@case()
def lists_host_tensors_and_int32_all_index_and_wrap(dev):
    x = ramp(dev, 4, 5, 3)
    return (
        x[[3, -4], [-1, 2]],
        x[torch.tensor([-1, 0, -1])],
        x[tensor(dev, [[0], [-2]]), tensor(dev, [4, -5, 1], i32)],
        gradient(lambda x: x[tensor(dev, [1, -3, 1]), torch.tensor([-1, 4, 0])], x),
    )


@case()
def accumulated_values_broadcast_and_a_negative_repeats_its_twin(dev):
    x, rows = ramp(dev, 4, 3, 5), tensor(dev, [[1, -3], [3, 1]])
    values = torch.tensor(2.0), ramp(dev, 5), ramp(dev, 3, 1), ramp(dev, 2, 1, 1, 5)
    return [x.index_put((rows,), v, accumulate=True) for v in values]


@case()
def separated_indices_put_their_dimension_first(dev):
    x, i, j = ramp(dev, 3, 3, 3, 3), tensor(dev, [2, 0, 2]), tensor(dev, [1, -1, 1])
    written = x.clone()
    written[:, i[:2], :, j[:2]] = ramp(dev, 2, 3, 3)
    summed = torch.ops.aten.index_put(x, [None, i, None, j], ramp(dev, 3, 1), True)
    return written, summed, x[:, i, :, j], x[1, :, j], gradient(lambda x: x[:, i, :, j], x)


@case()
def a_mask_takes_a_number_a_row_or_a_row_for_each(dev):
    mask = coins("cpu", 2, 6)
    outs = [ramp(dev, 6, 4) for _ in range(3)]
    for out, value in zip(outs, (-1, ramp(dev, 4), ramp(dev, int(mask.sum()), 4)), strict=True):
        out[mask.to(dev)] = value
    flags = coins(dev, 3, 40)
    flags[flags] = False
    return *outs, flags


@case(error="single memory location")
def assigning_a_tensor_to_a_permutation_of_itself(dev):
    x = ramp(dev, 6, 20)
    x[tensor(dev, [5, 4, 3, 2, 1, 0])] = x


@case([[2.0, 2.0], [2.0, 3.0], [0.0, 0.0]])
def values_that_pytorch_cannot_tell_from_the_output_are_read_first(dev):
    x = ramp(dev, 3, 2)
    x[tensor(dev, [2, 0])] = x[:2, :1]
    return x


@case()
def index_fill_counts_negatives_from_the_end_of_a_view(dev):
    outs = [const(dev, 0, 90), const(dev, 0, 90)]
    outs[0][30:70].index_fill_(0, tensor(dev, [-40]), 1)
    outs[1][30:70].index_fill_(0, tensor(dev, [*range(-1, -40, -2), 3, 3]), tensor(dev, 2.0))
    return outs


@case()
def take_and_put_count_in_the_order_of_the_view(dev):
    base, at = ramp(dev, 4, 6), tensor(dev, [[-12, 11], [-1, 4]])
    view = base[:, ::2].t()
    taken = view.take(at)
    view.put_(at, ramp(dev, 4), accumulate=True)
    return taken, base


@case()
def masked_select_follows_a_permuted_input_under_a_broadcast_mask(dev):
    return ramp(dev, 4, 5, 3).permute(2, 0, 1).masked_select(coins(dev, 2, 4, 5))


@case()
def nonzero_finds_nan_and_subnormals_but_no_negative_zero(dev):
    found = coins(dev, 3, 37, 131).t().nonzero()
    odd = tensor(dev, [-0.0, NAN, 0.0, 1e-42, -INF]), tensor(dev, 3.0), tensor(dev, [0j, 2j])
    return found, torch.tensor(found.stride()), *(x.nonzero() for x in odd)


@case()
def an_embeddings_padding_row_gets_no_gradient(dev):
    return [
        gradient(
            partial(functional.embedding, ints(dev, n, 5, 2, n), padding_idx=pad), ramp(dev, 5, 3)
        )
        for n, pad in ((40, 0), (900, 2), (4000, -1))
    ]


@case([[0.0], [1.0], [1.0], [0.0], [1.0]])
def an_embeddings_gradient_is_scaled_by_each_rows_own_count(dev):
    table, tokens = const(dev, 1, 5, 1).requires_grad_(), tensor(dev, [1, 4, 1, 2, 1, 4, 1])
    y = functional.embedding(tokens, table, scale_grad_by_freq=True)
    return torch.autograd.grad(y, table, torch.ones_like(y))[0]


@case([[1000.0, 1000.0]], [[1000.0, 1000.0]])
def gradients_in_bfloat16_do_not_stall_at_256(dev):
    ones, same = const(dev, 1, 1000, 2, dtype=bf16), const(dev, 0, 1000, dtype=i64)
    summed = const(dev, 0, 1, 2, dtype=bf16).index_put_((same,), ones, accumulate=True)
    return summed, torch.ops.aten.embedding_dense_backward(ones, same, 1, -1, False)
