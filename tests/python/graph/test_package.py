"""The package `torch_scatter`, and TorchScript."""

import importlib
import inspect

import pytest
import torch

import strew.torch as st
import torch_scatter
from support.geometric import gnn, pyg
from support.processes import run_python

FUNCTIONS = [name for name in torch_scatter.__all__ if name != "utils"]

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


def test_it_has_the_real_ones_names():
    assert set(FUNCTIONS) == {
        name for name in st.__all__ if name.startswith(("scatter", "segment", "gather"))
    }
    for module, name in [
        ("scatter", "scatter_max"),
        ("segment_coo", "gather_coo"),
        ("segment_csr", "segment_add_csr"),
        ("composite", "scatter_std"),
        ("composite.softmax", "scatter_log_softmax"),
    ]:
        assert vars(importlib.import_module(f"torch_scatter.{module}"))[name] is vars(st)[name]
    assert torch_scatter.scatter is st.scatter
    assert torch_scatter.__version__ == "2.1.2"


def test_broadcast():
    other, index = torch.empty(2, 3, 4), torch.arange(3)
    assert torch.equal(
        torch_scatter.utils.broadcast(index, other, -2), index[:, None].expand(2, 3, 4)
    )
    lanes = torch.arange(6).view(2, 3)
    assert torch.equal(torch_scatter.utils.broadcast(lanes, other, 1)[..., 3], lanes)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_can_be_scripted(name):
    function = getattr(torch_scatter, name)
    src, index = (
        torch.randn(3, requires_grad=True),
        torch.tensor([0, 2, 2, 3][: 3 + ("csr" in name)]),
    )
    scripted = torch.jit.script(function)
    for _ in range(3):  # It optimises after the first calls.
        results = [run(src, index) for run in (scripted, function)]
        torch.testing.assert_close(*results)
        firsts = (y[0] if isinstance(y, tuple) else y for y in results)
        torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), src) for y in firsts))
    if "out" in inspect.signature(function).parameters:
        shape = torch.utils._pytree.tree_leaves(results)[0].shape
        outs = [torch.ones(shape), torch.ones(shape)]
        for run, out in zip((scripted, function), outs, strict=True):
            run(src.detach(), index, out=out)
        torch.testing.assert_close(*outs)


def test_pytorch_geometric_uses_it_and_can_still_be_scripted():
    assert pyg.typing.WITH_TORCH_SCATTER
    x, edges = torch.randn(9, 4), torch.randint(9, (2, 30))
    for layer in (gnn.SAGEConv(4, 4, "max"), gnn.TAGConv(4, 4)):
        torch.testing.assert_close(torch.jit.script(layer)(x, edges), layer(x, edges))
    expected = torch.stack([x[:2].amax(0), torch.zeros(4), x[2:].amax(0)])
    assert torch.equal(
        torch.jit.script(pyg.utils.segment)(x, torch.tensor([0, 2, 2, 9]), "max"), expected
    )


def test_pytorch_geometrics_softmax_of_a_masked_group_is_still_zero():
    x, ptr = torch.tensor([-torch.inf, -torch.inf, 1.0]), torch.tensor([0, 2, 3])
    assert pyg.utils.softmax(x, ptr=ptr).tolist() == [0, 0, 1]
    assert pyg.utils.segment(-x, ptr, "min").tolist() == [0, -1]


def test_where_the_bridge_cannot_be_built_it_is_absent(tmp_path):
    script = """
        try:
            import torch_scatter
        except ImportError as error:
            print("needs a C++20 compiler" in str(error))
    """
    assert run_python(script, STREW_CACHE_DIR=tmp_path, CXX="absent")[0] == "True\n"
