"""What a comparison with PyTorch's results does not show of nll_loss and repeat_interleave."""

import pytest
import torch
from torch.nn import functional

from support.watching import taking, watched


@pytest.mark.parametrize("shape", [(3, 4), (3, 4, 1, 1)])
@pytest.mark.parametrize("bad", [4, -1, 2**40])
def test_a_bad_label_is_named_and_work_goes_on(shape, bad, place):
    x = torch.zeros(shape).to(place)
    good, wrong = (torch.tensor([0, -100, last]).view(3, *shape[2:]).to(place) for last in (3, bad))
    with watched() as calls:
        with pytest.raises(IndexError, match=f"Target {bad} is out of bounds.*position 2"):
            functional.cross_entropy(x, wrong).item()
        assert functional.nll_loss(x.fill_(-2), good).item() == 2
    assert not calls.declined


def test_the_mean_of_a_lone_ignored_label_is_what_pytorch_gives_on_the_device(device):
    x, label = torch.ones(3, device=device), torch.tensor(-100, device=device)
    with taking("nll_loss_forward"):
        actual = functional.nll_loss(x, label)
    torch.testing.assert_close(actual, functional.nll_loss(x, label), equal_nan=True)


@pytest.mark.parametrize(
    ("repeats", "size", "words"),
    [
        ([2, -1, 3], None, "length -1 is negative"),
        ([2, -1, 3], 4, "length -1 is negative"),
        ([2, 3], 4, "sum to 5 rather than 4"),
        ([2, 3], 6, "sum to 5 rather than 6"),
        ([2, 2**32 + 1], 6, "sum to at least 2147483650 rather than 6"),
    ],
)
def test_bad_repeats_are_named_and_work_goes_on(repeats, size, words, place):
    repeats = torch.tensor(repeats).to(place)
    with watched():
        with pytest.raises(RuntimeError, match=words):
            torch.repeat_interleave(repeats, output_size=size).cpu()
        assert torch.repeat_interleave(repeats[:1]).tolist() == [0, 0]
