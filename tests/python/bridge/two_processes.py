"""What two processes that are joined by gloo do for test_training.py."""

import datetime

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.nn.parallel import DistributedDataParallel

from bridge.network import BACKWARD, Network, batch, gradients, same_with_the_bridge


def train_on_two_batches(rank, device):
    network, batches = Network().to(device), [batch(device), batch(device)]
    alone = gradients(network, sum(network(*inputs) for inputs in batches) / 2)
    shared = DistributedDataParallel(network)
    together = same_with_the_bridge(lambda: gradients(shared, shared(*batches[rank])))
    torch.testing.assert_close(together[1:], alone[1:])


def compute_on_shards():
    """Seven rows make unequal shards, and the softmax along them makes the processes exchange."""
    mesh = init_device_mesh("cpu", (2,))
    whole, index = torch.randn(7, 6, requires_grad=True), torch.randint(6, (7, 4))

    def step(x, index):
        y = x.softmax(1).log_softmax(0).t().contiguous().t()
        y = y.scatter(1, index[:, :1], 0.0).gather(1, index)
        return y.detach(), *torch.autograd.grad(y.square().sum(), x)

    def step_on_shards(placement):
        operands = (distribute_tensor(x.detach(), mesh, [placement]) for x in (whole, index))
        return [y.full_tensor() for y in step(next(operands).requires_grad_(), next(operands))]

    for placement in (Shard(0), Shard(1), Replicate()):
        operators = {"copy_", "_softmax", "_log_softmax", "gather", "scatter", *BACKWARD}
        actual = same_with_the_bridge(lambda p=placement: step_on_shards(p), operators)
        torch.testing.assert_close(actual, list(step(whole, index)))


def work(rank, device, store):
    timeout = datetime.timedelta(minutes=2)
    dist.init_process_group("gloo", f"file://{store}", timeout, world_size=2, rank=rank)
    torch.manual_seed(0)
    train_on_two_batches(rank, device)
    if device == "cpu":  # gloo has few collectives for GPUs.
        compute_on_shards()
    dist.destroy_process_group()
    print(f"{rank} ", end="", flush=True)


def run(device, store):
    """A fork spares importing PyTorch twice more, but a GPU's driver would not survive it."""
    method = "spawn" if torch.cuda.is_available() else "fork"
    torch.multiprocessing.start_processes(work, (device, store), nprocs=2, start_method=method)
