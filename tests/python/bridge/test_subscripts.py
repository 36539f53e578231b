"""What a comparison with PyTorch's results does not show of x[i] and its kin."""

import pytest
import torch

from support.watching import counted, watched

aten = torch.ops.aten
ONE = torch.tensor([0])

# Each meets index 7 or -7 in a dimension of size 4.
BAD = {
    "index": lambda x, i: x[i],
    "index of two": lambda x, i: x[ONE, i],
    "index_put_": lambda x, i: x.index_put_((i,), x.new_ones(())),
    "index_put_ that sums": lambda x, i: x.index_put_((ONE, i), x.new_ones(2), accumulate=True),
    "index_fill_": lambda x, i: x.index_fill_(1, i, 5),
    "index_copy": lambda x, i: x.index_copy(0, i, x[:2]),
    "index_reduce": lambda x, i: x.index_reduce(0, i, x[:2], "amax"),
    "take": lambda x, i: x[:2, :2].take(i),
    "put_": lambda x, i: x[0].put_(i, x.new_ones(2)),
    "embedding_dense_backward": lambda x, i: aten.embedding_dense_backward(x[:2], i, 4, -1, False),
}


@pytest.mark.parametrize("name", BAD)
@pytest.mark.parametrize("bad", [7, -7])
def test_a_bad_index_is_named_and_work_goes_on(name, bad, place):
    x = torch.arange(16.0).view(4, 4)
    words = rf"{name.split()[0]}: index {bad} is out of bounds .* size 4 \(at position 1 "
    with watched():
        with pytest.raises(IndexError, match=words):
            BAD[name](x.to(place, copy=True), torch.tensor([1, bad]).to(place)).cpu()
        actual = BAD[name](x.to(place, copy=True), torch.tensor([1, 3]).to(place)).cpu()
    assert torch.equal(actual, BAD[name](x, torch.tensor([1, 3])))


@pytest.mark.parametrize("name", ["index", "index_put_ that sums", "take", "put_"])
def test_every_index_into_an_empty_tensor_raises_in_the_call(name, place):
    x, i = torch.ones(4, 0).to(place), torch.tensor([0, 0]).to(place)
    with watched(), pytest.raises(IndexError):
        BAD[name](x.t() if name == "index" else x, i)
    assert i.tolist() == [0, 0]


def test_a_source_that_is_too_short_for_its_mask_is_an_error(place):
    x, mask = torch.ones(4).to(place), torch.ones(4, dtype=torch.bool).to(place)
    with watched(), pytest.raises(RuntimeError, match="source < number of ones in mask"):
        x.masked_scatter(mask, x[:3]).cpu()


@pytest.mark.usefixtures("vk")
def test_sums_on_a_gpu_take_the_documented_order_by_default():
    terms, rows = torch.randn(5000, 3), torch.randint(7, (5000,))
    with watched():
        ordered = torch.zeros(7, 3).index_add_(0, rows, terms)
    grad, i = terms.to("vk"), rows.to("vk")
    assert torch.equal(grad.new_zeros(7, 3).index_put_((i,), grad, accumulate=True).cpu(), ordered)
    assert torch.equal(aten.embedding_dense_backward(grad, i, 7, -1, False).cpu(), ordered)


@pytest.mark.usefixtures("vk")
def test_a_number_on_the_host_may_have_a_dtype_that_strew_only_moves():
    x = torch.zeros(3, dtype=torch.uint16).to("vk")
    x.index_put_((torch.tensor([-1]),), torch.tensor(60_000, dtype=torch.uint16))
    assert x.cpu().tolist() == [0, 0, 60_000]


@pytest.mark.usefixtures("vk")
def test_only_indices_and_numbers_may_stay_on_the_host():
    x, i = torch.ones(4, 2).to("vk"), torch.tensor([2, 0])
    with counted() as calls:
        x[i] = torch.tensor(5.0)
    assert x[:, 0].tolist() == [5, 1, 5, 1]
    assert calls.taken["_index_put_impl_"] == 1
    with pytest.raises(RuntimeError, match="same device"):
        x[i] = torch.ones(2, 2)
    with pytest.raises(RuntimeError, match="same device"):
        x.cpu()[i.to("vk")]
