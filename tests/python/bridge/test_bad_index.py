import pytest
import torch

import strew
import strew.torch
from support.processes import run_python
from support.watching import watched

BOUNDS = "index 7 is out of bounds for dimension 0 with size 4"
PROGRAMS = {
    "gather": (RuntimeError, BOUNDS, lambda x, i: x.gather(0, i)),
    "scatter": (RuntimeError, BOUNDS, lambda x, i: x.scatter(0, i, x)),
    "scatter_add": (RuntimeError, BOUNDS, lambda x, i: x.half().scatter_add(0, i, x.half())),
    "index_add": (RuntimeError, BOUNDS, lambda x, i: x.index_add(0, i[:, 0], x[:2])),
    "index_select": (
        IndexError,
        "index out of range in self",
        lambda x, i: x.index_select(0, i[:, 0]),
    ),
}


def operands(device):
    return torch.ones(4, 1, device=device), torch.tensor([[1], [7]], device=device)


@pytest.mark.parametrize("operator", PROGRAMS)
def test_it_raises_as_on_the_cpu_and_work_goes_on(operator, device):
    error, words, program = PROGRAMS[operator]
    x, index = operands(device)
    with watched() as calls:
        with pytest.raises(error, match=words):
            program(x, index).cpu()
        actual = program(x, index % 4).cpu()
    assert operator not in dict(calls.declined.keys())
    assert torch.equal(actual, program(x, index % 4).cpu())


@pytest.mark.parametrize(("shape", "dim"), [((4,), 0), ((4, 3), 0), ((3, 4), 1), ((2, 4, 3), 1)])
@pytest.mark.parametrize("index_dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("alpha", [1, 2])
def test_index_add_raises_the_type_that_pytorch_does(shape, dim, index_dtype, alpha):
    x, index = torch.ones(shape), torch.tensor([7], dtype=index_dtype)
    with pytest.raises((IndexError, RuntimeError)) as stock:
        x.index_add(dim, index, x.narrow(dim, 0, 1), alpha=alpha)
    with strew.torch.enabled(), pytest.raises(stock.type, match="at position 0"):
        x.index_add(dim, index, x.narrow(dim, 0, 1), alpha=alpha)


@pytest.mark.parametrize(
    "look",
    [torch.Tensor.cpu, torch.Tensor.tolist, repr, lambda y: y.sum().item(), lambda y: bool(y[0])],
)
def test_no_value_reaches_the_host_even_after_disable(look, cuda):
    x, index = operands(cuda)
    with strew.torch.enabled():
        y = x.gather(0, index)
    with pytest.raises(RuntimeError, match=BOUNDS):
        look(y)
    assert y.tolist() == [[1], [0]]


def test_synchronize_raises_once_for_a_million_offenders(cuda):
    x, index = torch.ones(4, device=cuda), torch.full((1 << 20,), 7, device=cuda)
    with strew.torch.enabled():
        x.gather(0, index)
    with pytest.raises(IndexError, match=BOUNDS):
        strew.synchronize()
    strew.synchronize()


UNWATCHED = """
    import torch, strew.torch
    x, index = torch.ones(4, device="cuda"), torch.tensor([7], device="cuda")
    strew.torch.enable()
    try:
        x.gather(0, index)
    except RuntimeError as error:
        print(error)
"""


@pytest.mark.usefixtures("cuda")
def test_one_never_raised_is_printed_at_exit():
    out, err = run_python(UNWATCHED)
    assert not out
    assert BOUNDS in err


@pytest.mark.usefixtures("cuda")
def test_strew_sync_raises_in_the_call():
    out, err = run_python(UNWATCHED, STREW_SYNC=1)
    assert BOUNDS in out
    assert BOUNDS not in err
