"""With the bridge on, PyTorch's tools for training give the results that they give without it."""

import pytest
import torch
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

from bridge.network import BACKWARD, FORWARD, Network, batch, gradients, same_with_the_bridge
from support.processes import run_python
from support.watching import counted, taking


@pytest.fixture
def network(device):
    return Network().to(device)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast(network, dtype, device):
    def loss(*inputs):
        with torch.autocast(device, dtype):
            return network(*inputs)

    inputs = batch(device)
    expected = gradients(network, loss(*inputs))
    with taking(*FORWARD, *BACKWARD):
        actual = gradients(network, loss(*inputs))
    # strew rounds a 16-bit sum once, and PyTorch may round each term.
    for ours, stock in zip(actual, expected, strict=True):
        allowance = 8 * torch.finfo(dtype).eps * float(stock.abs().max())
        torch.testing.assert_close(ours, stock, rtol=0, atol=allowance)


def test_vmap_gives_each_sample_its_gradient(network, device):
    samples = [torch.stack(parts) for parts in zip(*(batch(device) for _ in range(3)), strict=True)]
    parameters = {name: value.detach() for name, value in network.named_parameters()}
    gradient = torch.func.grad(lambda own, *x: torch.func.functional_call(network, own, x))
    each = torch.vmap(gradient, (None, 0, 0, 0, 0))
    same_with_the_bridge(lambda: each(parameters, *samples), {"_softmax", "gather", *BACKWARD})


def saving_products():
    return create_selective_checkpoint_contexts([torch.ops.aten.addmm.default])


@pytest.mark.parametrize(
    "options",
    [
        {"use_reentrant": True},
        {"use_reentrant": False},
        {"use_reentrant": False, "context_fn": saving_products},
    ],
    ids=["reentrant", "plain", "selective"],
)
def test_a_checkpoint_is_computed_again_by_strew(network, options, device):
    x, *indices = batch(device)
    x.requires_grad_()
    with counted() as calls:
        same_with_the_bridge(
            lambda: gradients(network, checkpoint(network, x, *indices, **options))
        )
    assert calls.taken["_softmax"] == 2


def test_one_compilation_serves_with_the_bridge_on_and_off(network, device):
    compiled = torch.compile(network, backend="aot_eager", fullgraph=True)
    inputs = batch(device)
    with taking():
        compiled(*inputs)
    with torch.compiler.set_stance("fail_on_recompile"):
        same_with_the_bridge(lambda: gradients(network, compiled(*inputs)))


@pytest.mark.usefixtures("big")
def test_inductor_leaves_strew_the_calls_that_it_does_not_fuse(network, device):
    def loss(x, source, target, labels):
        return network(x, source, target, labels) / target.bincount().max()

    compiled, inputs = torch.compile(loss), batch(device)
    with taking("bincount"):
        actual = gradients(network, compiled(*inputs))
    torch.testing.assert_close(actual, gradients(network, loss(*inputs)))


@pytest.mark.skipif(not torch.distributed.is_available(), reason="PyTorch has no distributed")
def test_two_processes_train_and_share_tensors(device, tmp_path):
    source = f"from bridge.two_processes import run; run({device!r}, {str(tmp_path / 'store')!r})"
    out, _ = run_python(source, GLOO_SOCKET_IFNAME="lo")
    assert sorted(out.split()) == ["0", "1"]
