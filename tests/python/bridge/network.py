"""A small graph network in ordinary PyTorch, whose training step uses most of strew's operators."""

import torch

from support.watching import taking

NODES, EDGES, WIDTH = 12, 40, 8
FORWARD = {"copy_", "index_select", "index_add", "_softmax", "_log_softmax", "gather"}
BACKWARD = {"_softmax_backward_data", "_log_softmax_backward_data"}


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = torch.nn.Linear(WIDTH, WIDTH), torch.nn.Linear(WIDTH, WIDTH)

    def forward(self, x, source, target, labels):
        """The loss."""
        messages = self.first(x).index_select(0, source).softmax(1)
        sums = messages.new_zeros(NODES, WIDTH).index_add(0, target, messages)
        return -self.last(sums).t().contiguous().log_softmax(0).gather(0, labels).mean()


def batch(device):
    edges, labels = torch.randint(NODES, (2, EDGES)), torch.randint(WIDTH, (1, NODES))
    return [x.to(device) for x in (torch.randn(NODES, WIDTH), *edges, labels)]


def gradients(module, loss):
    """The loss, and then each parameter's gradient."""
    module.zero_grad()
    loss.backward()
    return [loss.detach(), *(parameter.grad.clone() for parameter in module.parameters())]


def same_with_the_bridge(program, operators=FORWARD | BACKWARD):
    """Returns the result, which strew must give as PyTorch does, by taking `operators`."""
    expected = program()
    with taking(*operators):
        actual = program()
    torch.testing.assert_close(actual, expected)
    return actual
