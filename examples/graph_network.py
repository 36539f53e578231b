"""Trains a graph attention network to find communities, on a GPU if there is one."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, leaky_relu

from strew.torch import Grouping, aggregate, gather_coo, scatter_softmax

NODES, EDGES, COMMUNITIES, HEADS, WIDTH = 600, 9000, 3, 2, 8


class Attention(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.message = nn.Linear(features, HEADS * WIDTH)
        self.score = nn.Linear(features, HEADS)

    def forward(self, x: Tensor, source: Tensor, by_target: Grouping) -> Tensor:
        scores = leaky_relu(gather_coo(self.score(x), source))
        weights = scatter_softmax(scores, by_target, dim=0)
        messages = self.message(x).view(NODES, HEADS, WIDTH)
        return aggregate(messages, source, by_target, weights).flatten(1)


torch.manual_seed(0)
with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
    # A node's own features say little about its community, but its neighbours are of the same one.
    labels = torch.arange(NODES) % COMMUNITIES
    features = torch.eye(COMMUNITIES)[labels] + torch.randn(NODES, COMMUNITIES)
    source = torch.randint(NODES, (EDGES,))
    target = (source + COMMUNITIES * torch.randint(NODES, (EDGES,))) % NODES
    attention, classify = Attention(COMMUNITIES), nn.Linear(HEADS * WIDTH, COMMUNITIES)

by_target = Grouping(target, NODES)  # Sorted once, for every step.
optimiser = torch.optim.SGD([*attention.parameters(), *classify.parameters()], lr=0.5)
for _ in range(40):
    logits = classify(attention(features, source, by_target).relu())
    optimiser.zero_grad()
    cross_entropy(logits, labels).backward()
    optimiser.step()

for name, guesses in [("features alone", features), ("the network", logits)]:
    print(f"Accuracy of {name}: {(guesses.argmax(1) == labels).float().mean():.0%}")
