"""One step of attention over a graph's neighbours, on NumPy arrays. It needs no PyTorch."""

import numpy as np

import strew
import strew.numpy as snp

NODES, NEIGHBOURS, WIDTH = 1000, 8, 32

random = np.random.default_rng(0)
features = random.standard_normal((NODES, WIDTH))
sources = random.integers(NODES, size=NODES * NEIGHBOURS)
targets = np.arange(NODES).repeat(NEIGHBOURS)

messages = strew.index_select(features, 0, sources)
scores = (messages * strew.index_select(features, 0, targets)).sum(axis=1)
messages *= strew.softmax(scores.reshape(NODES, NEIGHBOURS)).reshape(-1, 1)
updated = strew.index_add(np.zeros_like(features), 0, targets, messages)

expected = np.zeros_like(features)
np.add.at(expected, targets, messages)
np.testing.assert_allclose(updated, expected)
print("strew.index_add agrees with np.add.at.")

# strew.numpy has NumPy's own names and rules.
edges = np.zeros((NODES, NODES), np.int32)
snp.add.at(edges, (targets, sources), 1)
print(f"{np.count_nonzero(edges > 1)} pairs of nodes have several edges.")

listeners = strew.bincount(sources, length=NODES)
print(f"Node {listeners.argmax()} has the most listeners: {listeners.max()}.")
