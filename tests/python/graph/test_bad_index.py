"""On the CPU, a graph operator's bad index is told as its caller spelled it."""

import re

import pytest
import torch
from torch import tensor

import strew.torch as st

X = torch.ones(3, 2)
BY_INDEX = [name for name in st.__all__ if re.fullmatch(r"scatter.*|segment.*coo", name)]
BY_OFFSETS = [name for name in st.__all__ if name.endswith("csr")]


def raises(function, message):
    return pytest.raises(IndexError, match=f"^{re.escape(f'{function.__name__}: {message}')}$")


@pytest.mark.parametrize("name", BY_INDEX)
@pytest.mark.parametrize("learns", [False, True])
def test_an_index(name, learns):
    function, x = getattr(st, name), X.clone().requires_grad_(learns)
    dim = {"dim": 0} if name.startswith("scatter") else {}
    with raises(function, "index[2] is 4; it must lie in [0, 4)"):
        function(x, tensor([0, 3, 4]), dim_size=4, **dim)
    with raises(function, "index[1, 0] is -2; it must lie in [0, 4) or be -1"):
        function(x, tensor([[0, -1], [-2, 0], [9, 0]]), dim_size=4, skip_padding=True)


@pytest.mark.parametrize("name", BY_OFFSETS)
def test_offsets(name):
    function = getattr(st, name)
    with raises(function, "indptr[1] is 2; it may not exceed the next one"):
        function(X, tensor([0, 2, 1, 3]))
    with raises(function, "indptr[2, 1] is 3; it must lie in [0, 2]"):
        function(X, tensor([[0, 1, 2], [0, 1, 2], [0, 3, 2]]))


def test_the_other_functions():
    with raises(st.Grouping, "index[1] is -1; it must lie in [0, 2)"):
        st.Grouping(tensor([1, -1]), 2)
    with raises(st.gather_coo, "index[0] is 3; it must lie in [0, 3)"):
        st.gather_coo(X, tensor([3]))
    with raises(st.bincount, "x[1] is 200; it must lie in [0, 4)"):
        st.bincount(tensor([0, 200], dtype=torch.uint8), length=4)
    with raises(st.scatter_sum, "index is 5; it must lie in [0, 3)"):
        st.scatter_sum(X, tensor(5), 0, out=X.clone())


def test_the_source_of_a_skipped_edge_is_not_blamed():
    grouping = st.Grouping(tensor([-1, 0]), 1, skip_padding=True)
    with raises(st.aggregate, "source[1] is 3; it must lie in [0, 3)"):
        st.aggregate(X, tensor([7, 3]), grouping)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_under_vmap_it_names_the_element_of_a_sample():
    with raises(st.scatter_sum, "index[2] is 4; it must lie in [0, 4)"):
        torch.vmap(lambda index: st.scatter_sum(X, index, 0, dim_size=4))(tensor([[0, 3, 4]]))
