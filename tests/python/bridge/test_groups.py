"""What a comparison with PyTorch's results does not show of embedding_bag and segment_reduce."""

from contextlib import nullcontext

import pytest
import torch
from torch.nn import functional

from bridge.random_calls import result_and_gradients
from support.watching import watched

pytestmark = pytest.mark.usefixtures("lists_may_fall_back")


@pytest.fixture
def lists_may_fall_back(place, request):
    with request.getfixturevalue("vk").fallback("allow") if place == "vk" else nullcontext():
        yield


def bags(table, index, offsets, mode="max", **options):
    index, offsets = (torch.tensor(x).to(table.device) for x in (index, offsets))
    return functional.embedding_bag(index, table, offsets, mode=mode, **options)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("padding", [None, 2])
def test_an_empty_bag_gives_zero_wherever_it_lies(mode, padding, place):
    def run(device):
        def function(table):
            return bags(
                table, [4, 1, 5, 0, 2, 2, 3], [0, 0, 2, 2, 4, 6, 7], mode, padding_idx=padding
            )

        return result_and_gradients(
            function, (torch.arange(18.0).double() - 20).view(6, 3).to(device)
        )

    with watched() as calls:
        actual = run(place).cpu()
    assert {"_embedding_bag", "_embedding_bag_backward"} <= set(calls.taken)
    assert torch.equal(actual, run("cpu"))


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_entries_after_the_last_offset_are_in_no_bag(mode, place):
    def run(index):
        table = torch.arange(12.0).double().view(4, 3).to(place)
        return result_and_gradients(
            lambda t: bags(t, index, [0, 1, 3], mode, include_last_offset=True), table
        )

    with watched() as calls:
        assert torch.equal(run([1, 2, 0, 3, 1]).cpu(), run([1, 2, 0]).cpu())
    assert {"_embedding_bag", "_embedding_bag_backward"} <= set(calls.taken)


@pytest.mark.parametrize(
    ("index", "offsets", "bad"),
    [([1, 7], [0, 1], 7), ([1, -1], [0], -1), ([1, 2], [1, 2], 1), ([1, 2], [0, 5], 5)],
)
def test_a_bad_index_or_offset_is_named_and_work_goes_on(index, offsets, bad, place):
    table = torch.arange(8.0).view(4, 2).to(place)
    blamed = "embedding_bag" if bad in (7, -1) else "embedding_bag's offsets"
    with watched():
        with pytest.raises(RuntimeError, match=f"{blamed}: index {bad} is out of bounds"):
            bags(table, index, offsets).cpu()
        assert bags(table, [1, 2], [0]).tolist() == [[4, 5]]


@pytest.mark.parametrize(
    ("lengths", "unsafe", "words"),
    [
        ([3, 2], True, "index 5 is out of bounds"),
        ([5, -1], True, "length -1 is negative"),
        ([2, 1], False, "the lengths sum to 3 rather than 4"),
    ],
)
def test_bad_lengths_are_named_and_never_read_past_the_data(lengths, unsafe, words, place):
    data, lengths = torch.ones(4, 8).to(place), torch.tensor(lengths).to(place)
    with watched(), pytest.raises(RuntimeError, match=f"segment_reduce: {words}"):
        torch.segment_reduce(data, "sum", lengths=lengths, unsafe=unsafe).cpu()


def test_a_sparse_gradient_allows_entries_after_the_last_offset():
    def run():
        table = torch.arange(12.0).double().view(4, 3).requires_grad_()
        options = {"sparse": True, "include_last_offset": True}
        bags(table, [1, 2, 1, 1, 0, 3], [0, 2, 4], "sum", **options).sum().backward()
        return table.grad.to_dense()

    with watched() as calls:
        actual = run()
    assert ("_embedding_bag", "unsupported") in calls.declined
    assert torch.equal(actual, run())


def test_no_bags_have_a_gradient_of_zeros(place):
    table, none = torch.ones(4, 2).double().to(place), torch.zeros(0, dtype=torch.int64).to(place)
    with watched() as calls:
        y = functional.embedding_bag(none, table.requires_grad_(), none, mode="sum")
        assert torch.autograd.grad(y, table, torch.ones_like(y))[0].tolist() == [[0, 0]] * 4
    assert "_embedding_bag_backward" in calls.taken


def test_an_initial_value_may_overflow_float16(place):
    data, offsets = torch.ones(2, dtype=torch.float16).to(place), torch.tensor([0, 0, 2]).to(place)
    with watched() as calls:
        peaks = torch.segment_reduce(data, "max", offsets=offsets, initial=-1e9)
    assert peaks.tolist() == [-torch.inf, 1]
    assert "segment_reduce" in calls.taken


def test_a_long_segment_of_bfloat16_ones_is_counted_whole(place):
    data, offsets = torch.ones(1024, dtype=torch.bfloat16), torch.tensor([0, 1024])
    with watched():
        total = torch.segment_reduce(data.to(place), "sum", offsets=offsets.to(place))
    assert total.item() == 1024


def test_the_cpu_leaves_a_plain_sum_of_bags_to_pytorch(place):
    with watched() as calls:
        assert bags(torch.ones(4, 2).to(place), [1, 2], [0], "sum").tolist() == [[2, 2]]
    is_left = ("_embedding_bag_forward_only", "faster in PyTorch") in calls.declined
    assert is_left == (place == "cpu")
