"""`aggregate`: its results, its gradients, and the work that it saves."""

import pytest
import torch

import strew.torch as st
from graph import reference
from graph.reference import assert_matches
from graph.samples import NODES, SOURCE, Calls, distinct
from support.gradients import with_gradients


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize(
    ("features", "heads"),
    [((), None), ((5,), ()), ((2, 3), ()), ((2, 3), (2,)), ((4,), (4,)), ((0,), ())],
    ids=str,
)
def test_aggregate(device, reduce, features, heads):
    x = torch.randn(9, *features).to(device)
    source, target = torch.randint(9, (40,)).int(), torch.randint(-1, 6, (40,))
    source[target < 0] = -1
    weights = [] if heads is None else [torch.randn(40, *heads).to(device)]
    grouping = st.Grouping(target.to(device), 7, skip_padding=True)

    def ours(x, weight=None):
        return st.aggregate(x, source.to(device), grouping, weight, reduce)

    def theirs(x, weight=None):
        # Without features the loops read nothing, and autograd would find no path to the inputs.
        zero = 0 * sum(leaf.sum() for leaf in (x, weight) if leaf is not None).cpu()
        return reference.aggregate(x, source, target, 7, weight, reduce) + zero

    actual, expected = (with_gradients(f, distinct)(x, *weights) for f in (ours, theirs))
    torch.testing.assert_close(
        actual, expected, rtol=1e-5, atol=1e-4, check_device=False, check_dtype=False
    )


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_aggregate_makes_nothing_of_edges_by_features(device, reduce):
    x = torch.randn(10, 32, device=device, requires_grad=True)
    weight = torch.randn(1000, device=device, requires_grad=True)
    source, target = torch.randint(10, (2, 1000), device=device)
    with Calls() as calls:
        y = st.aggregate(x, source, st.Grouping(target, 10), weight, reduce)
        first = torch.autograd.grad(y.square().sum(), (x, weight), create_graph=True)
        sum(gradient.square().sum() for gradient in first).backward()
    assert calls.largest == 1000


def test_a_sorted_source_is_not_sorted_again(device):
    x = torch.randn(NODES, 2, device=device, requires_grad=True)
    grouping = st.Grouping(torch.tensor(SOURCE, device=device), NODES)
    with Calls() as calls:
        st.aggregate(x, grouping, grouping).sum().backward()
    assert [op for op, _ in calls.ours] == [torch.ops.strew.aggregate.default] * 2


@pytest.mark.parametrize("heads", [(), (1,), (3,)], ids=str)
@pytest.mark.parametrize("dim", [1, -3])
def test_aggregate_along_any_dim_by_a_plain_index(device, dim, heads):
    x, weight = torch.randn(2, 9, 3, 4), torch.randn(40, *heads)
    source, target = torch.randint(9, (40,)), torch.arange(40) % 6
    expected = torch.zeros(2, 6, 3, 4).double()
    expected.index_add_(1, target, x[:, source].double() * weight.view(40, -1, 1))
    given = [t.to(device) for t in (x, source, target, weight)]
    torch.testing.assert_close(st.aggregate(*given, dim=dim).cpu(), expected.float())
    assert st.aggregate(*given, dim=dim, dim_size=8).shape == (2, 8, 3, 4)


def test_aggregate_promotes_as_a_product_does(device):
    x = torch.ones(1, 2, device=device, dtype=torch.bfloat16)
    index = torch.zeros(1, device=device, dtype=torch.int64)
    y = st.aggregate(x, index, st.Grouping(index), torch.full((1,), 257.0, device=device))
    assert (y.dtype, y.tolist()) == (torch.float32, [[257, 257]])


def test_attention_over_a_graph_runs_on_vk(vk):
    x, scores = torch.randn(6, 2, 4), torch.randn(20, 2)
    source, target = torch.randint(6, (2, 20))
    grouping = st.Grouping(target.to("vk"), 6)
    inputs = [x.to("vk").requires_grad_(), scores.to("vk").requires_grad_()]
    y = st.aggregate(
        inputs[0],
        st.Grouping(source.to("vk"), 6),
        grouping,
        st.scatter_softmax(inputs[1], grouping, 0),
    )
    actual = [y, *torch.autograd.grad(y, inputs, y.detach())]

    inputs = [x.double().requires_grad_(), scores.double().requires_grad_()]
    y = reference.aggregate(
        inputs[0], source, target, 6, reference.softmax(inputs[1], target, 0), "sum"
    )
    for ours, theirs in zip(actual, [y, *torch.autograd.grad(y, inputs, y.detach())], strict=True):
        assert_matches(ours, theirs)
