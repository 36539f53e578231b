"""`torch.distributed` over gloo, between two processes on this machine."""

import sys
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from support.processes import finish, start_python

pytestmark = pytest.mark.skipif(not dist.is_available(), reason="PyTorch lacks torch.distributed")


def collectives(rank, device):
    """What each leaves behind."""

    def own():  # Not contiguous on "vk". gloo itself takes no such tensor.
        x = torch.arange(8.0, device=device).view(2, 4).t() + 10 * rank
        return x.contiguous() if device == "cpu" else x

    def blank(*shape):
        return torch.zeros(shape or (4, 2), device=device)

    results = []
    for op in (dist.ReduceOp.SUM, dist.ReduceOp.MAX):
        dist.all_reduce(x := own(), op)
        results.append(x)
    (summed,) = dist.all_reduce(x := own().half(), async_op=True).get_future().wait()
    assert (summed.device, summed.data_ptr()) == (x.device, x.data_ptr())
    dist.broadcast(shared := own().requires_grad_(), 1)
    dist.reduce(reduced := own(), 0)
    dist.all_gather(listed := [blank(), blank()], own())
    dist.all_gather_into_tensor(joined := blank(8, 2), own())
    dist.reduce_scatter_tensor(half := blank(2, 2), own())
    dist.all_to_all_single(swapped := blank(), own())
    dist.gather(own(), (gathered := [blank(), blank()]) if rank == 1 else None, 1)
    dist.scatter(dealt := blank(), [own(), -own()] if rank == 0 else None, 0)
    dist.barrier()
    results += [summed, shared, *listed, joined, half, swapped, dealt]
    results += gathered if rank == 1 else [reduced]

    for work in [dist.irecv(received := blank(), 1 - rank), dist.isend(own(), 1 - rank)]:
        work.wait()
    if rank == 1:
        dist.send(own(), 0)
    else:
        results.append(blank())
        assert dist.recv(results[-1]) == 1
    return [x.detach().cpu() for x in (*results, received)]


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.first = nn.BatchNorm1d(4, affine=False), nn.Linear(4, 4)
        self.heads = nn.ModuleList(nn.Linear(4, 1) for _ in range(3))

    def forward(self, x, head):
        self.norm(x)  # Its output would depend on how the batch is split.
        return self.heads[head](self.first(x).tanh())


def train(rank, heads, **options):
    """Each process takes half of a batch through its own head. The CPU takes both."""
    torch.manual_seed(0)
    whole, batches = Branches(), torch.randn(3, 2, 8, 4)
    torch.manual_seed(rank)  # The first process's weights replace the other's.
    local = Branches()
    for model in (whole, local):
        del model.heads[1 if heads == (0, 0) else 3 :]
    parallel = DistributedDataParallel(local.to("vk"), **options)
    optimisers = [torch.optim.SGD(m.parameters(), 0.1, weight_decay=0.1) for m in (whole, local)]
    for halves in batches:
        (
            sum(whole(*pair).square().mean() for pair in zip(halves, heads, strict=True)) / 2
        ).backward()
        parallel(halves[rank].to("vk"), heads[rank]).square().mean().backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    torch.testing.assert_close([x.cpu() for x in local.parameters()], list(whole.parameters()))

    with torch.no_grad():
        parallel.eval()(batches[0, 0].to("vk"), 0)  # Takes the first process's statistics.
    norm = nn.BatchNorm1d(4, affine=False)
    for halves in batches:
        norm(halves[0])
    torch.testing.assert_close([x.cpu() for x in local.buffers()], list(norm.buffers()))


def process(rank, store):
    dist.init_process_group("gloo", store, timedelta(seconds=60), world_size=2, rank=rank)
    torch.testing.assert_close(collectives(rank, "vk"), collectives(rank, "cpu"))
    dist.all_gather_object(ranks := [None, None], rank)
    assert ranks == [0, 1]
    train(rank, (0, 0))
    train(rank, (0, 0), gradient_as_bucket_view=True, static_graph=True)
    train(rank, (0, 1), find_unused_parameters=True)
    dist.destroy_process_group()


def test_two_processes_exchange_tensors_and_train_as_one(vk, tmp_path):
    source = "import strew.torch.vulkan, vk.test_distributed as test; test.process({}, {!r})"
    loopback = "lo" if sys.platform == "linux" else "lo0"
    settings = {"STREW_VK_FALLBACK": "error", "GLOO_SOCKET_IFNAME": loopback}
    store = (tmp_path / "store").as_uri()
    processes = [start_python(source.format(rank, store), **settings) for rank in range(2)]
    try:
        for each in processes:
            assert "Overriding" not in finish(each)[1]
    finally:
        for each in processes:
            each.kill()
