"""Views as programs really make them, against stock PyTorch."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from watching import taking

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
shapes = st.lists(st.integers(0, 9), min_size=1, max_size=4)


def view_of(data, values):
    """The same values with permuted strides, gaps and an offset."""
    order = data.draw(st.permutations(range(values.dim())))
    steps = [data.draw(st.integers(1, 2)) for _ in order]
    shape = [values.shape[d] * step + 1 for d, step in zip(order, steps, strict=True)]
    view = values.new_zeros(shape)[tuple(slice(1, None, step) for step in steps)]
    return view.permute([order.index(d) for d in range(len(order))]).copy_(values)


def assert_as_stock(operator, program):
    with taking(operator):
        actual = program()
    expected = program()
    torch.testing.assert_close(actual, expected)
    assert actual.stride() == expected.stride()


@quick
@given(st.data(), shapes)
def test_softmax(device, data, shape):
    x = view_of(data, torch.randn(shape, device=device))
    dim = data.draw(st.integers(-len(shape), len(shape) - 1))
    assert_as_stock("_softmax", lambda: x.softmax(dim))
    assert_as_stock("_log_softmax", lambda: x.log_softmax(dim))


@quick
@given(st.data(), shapes, st.sampled_from(["sum", "mean", "amax"]), st.booleans())
def test_gather_and_scatter(device, data, shape, reduce, include_self):
    dim = data.draw(st.integers(0, len(shape) - 1))
    bound = data.draw(st.integers(1, 9))
    x = view_of(data, torch.randn(*shape[:dim], bound, *shape[dim + 1 :], device=device))
    src = view_of(data, torch.randn(shape, device=device))
    index = view_of(data, torch.randint(bound, shape, device=device))
    rows = torch.randint(bound, (shape[dim],), device=device)
    assert_as_stock("gather", lambda: x.gather(dim, index))
    assert_as_stock("index_add", lambda: x.index_add(dim, rows, src))
    assert_as_stock(
        "scatter_reduce",
        lambda: x.scatter_reduce(dim, index, src, reduce, include_self=include_self),
    )
