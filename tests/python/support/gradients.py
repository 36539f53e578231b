"""Turns a function into one that also returns its gradients."""

import torch
from torch.utils._pytree import tree_leaves


def halves(y):
    """From -2.5 to 3.5, which are exact in any dtype."""
    return (torch.arange(y.numel()).view(y.shape) % 7 - 2.5).to(y)


def with_gradients(function, cotangent=halves):
    """The new function gives a list: the results, and then each floating argument's gradient.

    The gradients are those of the first result, `y`, for `cotangent(y)`.
    """

    def differentiated(*arguments, **options):
        leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in arguments]
        y, *others = tree_leaves(function(*leaves, **options))
        gradients = torch.autograd.grad(y, [x for x in leaves if x.requires_grad], cotangent(y))
        return [x.detach() for x in (y, *others, *gradients)]

    return differentiated
