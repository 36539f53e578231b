"""Whole training loops: mixed precision, `torch.compile`, long runs and a full device."""

import gc
import math
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from support import ROOT
from support.heap import heap_bytes
from support.processes import python, run_python

pytestmark = pytest.mark.usefixtures("vk")


def task(device):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 4))
    x = torch.randn(32, 8)
    return model.to(device), x.to(device), x[:, :4].argmax(1).to(device)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("value", [6e4, math.inf, -math.inf, math.nan])
@pytest.mark.parametrize("found_before", [0.0, 1.0])
def test_gradients_are_checked_and_unscaled(dtype, value, found_before):
    grads = [torch.randn(3, 5).t(), torch.empty(0), torch.tensor(2.0), torch.full((999,), 6e4)]
    grads[-1][77] = value

    def run(device):
        own = [grad.to(device, dtype, copy=True) for grad in grads]
        found = torch.tensor([found_before], device=device)
        inverse = torch.tensor([2.0**-26], device=device)  # Zero in float16.
        torch._amp_foreach_non_finite_check_and_unscale_(own, found, inverse)
        return [x.cpu() for x in (*own, found)]

    torch.testing.assert_close(run("vk"), run("cpu"), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("start", [4.0, 2.0**126])
def test_the_scale_grows_and_backs_off(start):
    def run(device):
        scale = torch.tensor(start, device=device)
        streak = torch.zeros((), dtype=torch.int32, device=device)
        for overflows in (0, 0, 0, 0, 0, 2, 0, 1, 1, 0, 0):
            found = torch.tensor([float(overflows)], device=device)
            torch._amp_update_scale_(scale, streak, found, 2.0, 0.25, 2)
            yield scale.item(), streak.item()

    assert list(run("vk")) == list(run("cpu"))


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_and_a_scaler_train_a_network(dtype, fused):
    model, x, labels = task("vk")
    optimiser = torch.optim.AdamW(model.parameters(), 0.03, fused=fused)
    scaler, losses = torch.amp.GradScaler("vk", init_scale=2.0**26), []
    for _ in range(40):
        optimiser.zero_grad()
        with torch.autocast("vk", dtype):
            logits = model(x)
            loss = cross_entropy(logits, labels)
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 4
    assert (logits.dtype, loss.dtype) == (dtype, torch.float32)
    overflowed = dtype == torch.float16  # Such a step is skipped, and halves the scale.
    assert (losses[1] == losses[0], scaler.get_scale() < 2.0**26) == (overflowed, overflowed)


def test_compile_names_its_backend_once_and_leaves_the_cpu_to_inductor():
    run_python(
        """
        import sys, warnings, torch, strew.torch.vulkan
        assert not {"torch._dynamo", "torch._inductor"} & sys.modules.keys()
        import torch._inductor.compile_fx as inductor
        from vk.test_training import task

        graphs = []
        inductor.compile_fx = lambda graph, *_, **__: graphs.append(graph) or graph.forward

        def gradients(device):
            model, x, _ = task(device)
            torch.compile(model, fullgraph=True)(x).square().sum().backward()
            return [p.grad.cpu() for p in model.parameters()]

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            actual = gradients("vk")
            add = torch.compile(lambda x: x.to("vk") + 1, mode="max-autotune", dynamic=True)
            assert add(torch.ones(2)).tolist() == [2, 2]
        assert sum('backend="aot_eager"' in str(w.message) for w in caught) == 1
        assert not graphs
        torch.testing.assert_close(actual, gradients("cpu"), rtol=1e-4, atol=1e-4)
        assert len(graphs) == 1
        """,
        STREW_VK_FALLBACK="error",
    )


def train_for_long():
    model, x, labels = task("vk")
    optimiser = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

    def memory_after(steps):
        for _ in range(steps):
            optimiser.zero_grad()
            cross_entropy(model(x), labels).backward()
            optimiser.step()
        torch.vk.synchronize()
        gc.collect()
        on_device = torch.vk.memory_allocated(), torch.vk.memory_reserved()
        return np.array([heap_bytes(), sys.getallocatedblocks(), *on_device])

    before = memory_after(300)
    heap, objects, *on_device = growth = memory_after(1000) - before
    assert heap < 1 << 18, growth
    assert objects < 500, growth
    assert on_device == [0, 0], growth


@pytest.mark.skipif(sys.platform != "linux", reason="it asks glibc's malloc")
def test_a_thousand_steps_leave_memory_flat():
    """In a new process, where nothing that earlier tests left can be freed and hide a leak."""
    source = "import strew.torch.vulkan, vk.test_training as test; test.train_for_long()"
    run_python(source, STREW_VK_FALLBACK="error")


@pytest.mark.parametrize("phase", ["forward", "backward"])
def test_training_goes_on_after_a_step_runs_out_of_memory(phase):
    def grow(x):
        x.flatten()[:1].expand(1 << 45).clone()

    def step(model, x, labels, is_greedy=False):
        model.zero_grad()
        hidden = model[:2](x)
        if is_greedy:
            grow(hidden) if phase == "forward" else hidden.register_hook(grow)
        cross_entropy(model[2:](hidden), labels).backward()
        return [parameter.grad.cpu() for parameter in model.parameters()]

    def allocated():
        gc.collect()
        torch.vk.synchronize()
        return torch.vk.memory_allocated()

    program = task("vk")
    expected, before = step(*program), allocated()
    with pytest.raises(torch.OutOfMemoryError, match="out of memory on vk"):
        step(*program, is_greedy=True)
    torch.testing.assert_close(step(*program), expected, rtol=0, atol=0)
    assert allocated() == before


def test_the_example_trains_to_the_cpus_loss():
    done = python(ROOT / "examples/train_on_vk.py")
    assert done.returncode == 0, done.stderr
    assert "The losses agree." in done.stdout
