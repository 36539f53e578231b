"""The graph functions under autograd, forward mode and `torch.func`."""

import pytest
import torch
from torch.autograd import functional, gradcheck, gradgradcheck
from torch.utils._pytree import tree_leaves

import strew.torch as st
from graph.samples import FUNCTIONS, prepared

functions = pytest.mark.parametrize("name", FUNCTIONS)


@functions
def test_gradients_of_both_orders(device, name):
    function, inputs = prepared(name, device)
    assert gradcheck(function, inputs, nondet_tol=1e-12, check_forward_ad=True)
    assert gradgradcheck(function, inputs, nondet_tol=1e-12, check_fwd_over_rev=True)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
def test_a_product_with_zeros_has_gradients(device, dtype):
    src = torch.tensor([2, 0, 3, 0, 0, 5, 0, 0, 0, 7], dtype=dtype, device=device)
    src = (src * (1 + 2j) if dtype.is_complex else src).requires_grad_()
    index = torch.tensor([0, 0, 0, 1, 1, 1, 2, 2, 2, 3], device=device)
    assert gradcheck(lambda x: st.scatter_mul(x, index), src, nondet_tol=1e-12)
    assert gradgradcheck(lambda x: st.scatter_mul(x, index), src, nondet_tol=1e-12)


def test_the_first_of_equal_maxima_gets_the_gradient(device):
    src = torch.ones(3, device=device, requires_grad=True)
    st.scatter(src, torch.zeros(3, device=device).long(), reduce="max").backward()
    assert src.grad.tolist() == [1, 0, 0]


def test_a_product_that_overflows_beside_a_zero_has_zero_gradients(device):
    src = torch.tensor(
        [0, 1e30, 1e30, 0, 0, 1e30, 1e30, torch.nan], device=device, requires_grad=True
    )
    index = torch.tensor([0, 0, 0, 1, 1, 1, 1, -1], device=device)
    st.scatter_mul(src, index, skip_padding=True).sum().backward()
    assert src.grad.tolist() == [torch.inf] + [0] * 7


@functions
@pytest.mark.filterwarnings("ignore:There is a performance drop", "ignore:.*torch.jit.script")
def test_function_transforms(name):
    function, inputs = prepared(name, "cpu")
    first, *rest = (x.detach() for x in inputs)

    def loss(x):
        return tree_leaves(function(x, *rest))[0].sin().sum()

    gradient, hessian = functional.jacobian(loss, first), functional.hessian(loss, first)
    torch.testing.assert_close(torch.func.grad(loss)(first), gradient)
    torch.testing.assert_close(
        torch.func.jvp(loss, (first,), (first,))[1], (gradient * first).sum()
    )
    # A batch cannot be written to an `out` that has none.
    if name.endswith(" with out") or name == "gather_csr":
        return
    torch.testing.assert_close(torch.func.hessian(loss)(first), hessian)
    both = torch.vmap(torch.func.grad(loss))(torch.stack([first, -first]))
    torch.testing.assert_close(both, torch.stack([gradient, functional.jacobian(loss, -first)]))
