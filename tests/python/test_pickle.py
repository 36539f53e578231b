"""What is public can be pickled, and a pickle names nothing private."""

import copy
import pickle

import pytest
import torch

import strew
import strew.torch


@pytest.mark.parametrize("module", [strew, strew.torch], ids=["strew", "strew.torch"])
def test_every_public_name(module):
    for name in module.__all__:
        public = getattr(module, name)
        stored = pickle.dumps(public, protocol=0)
        assert b"._" not in stored, name
        assert pickle.loads(stored) is public
        assert copy.deepcopy(public) is public


def test_a_grouping():
    stored = pickle.dumps(strew.torch.Grouping(torch.tensor([1, 0, 1])), protocol=0)
    assert b"strew.torch\nGrouping\n" in stored
    assert strew.torch.scatter_sum(torch.ones(3), pickle.loads(stored)).tolist() == [1, 2]
