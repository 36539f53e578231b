"""Routes a padded batch of tokens through a mixture of experts, without waiting for the GPU.

No shape depends on the data, so on a GPU the step is replayed as a CUDA graph.
"""

import torch
from torch import Tensor

from strew.torch import bincount, gather_coo, scatter_sum, softmax

TOKENS, WIDTH, EXPERTS, CHOICES = 64, 16, 4, 2

torch.manual_seed(0)
with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
    router, gains = torch.randn(WIDTH, EXPERTS), torch.randn(EXPERTS, WIDTH)
    tokens, is_padding = torch.randn(TOKENS, WIDTH), torch.zeros(TOKENS, 1, dtype=torch.bool)
    owners = torch.arange(TOKENS).repeat_interleave(CHOICES)


def route() -> tuple[Tensor, Tensor]:
    """The tokens' outputs, and each expert's load."""
    # A padding token has all its scores masked. It gets zeros rather than NaN, and expert -1.
    scores = (tokens @ router).masked_fill(is_padding, -torch.inf)
    shares, chosen = softmax(scores, safe=True).topk(CHOICES)
    experts = chosen.masked_fill(is_padding, -1).flatten()

    answers = gather_coo(tokens, owners) * gather_coo(gains, experts, skip_padding=True)
    outputs = scatter_sum(answers * shares.view(-1, 1), owners, dim=0, dim_size=TOKENS)
    return outputs, bincount(experts, length=EXPERTS, skip_padding=True)


route()  # The first call compiles the kernels.
if tokens.is_cuda:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs, loads = route()
    is_padding[50:] = True
    graph.replay()
else:
    is_padding[50:] = True
    outputs, loads = route()

print(f"Loads: {loads.tolist()}, {int(loads.sum())} in all.")
print(f"Tokens with an output: {int(outputs.any(1).sum())} of {TOKENS}.")
