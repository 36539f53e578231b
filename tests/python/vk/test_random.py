"""Random numbers: their distributions, and the generators' seeds and states."""

import math
import pickle

import pytest
import torch
from torch import distributions
from torch.utils.checkpoint import checkpoint

from support.exact import FLOATS

pytestmark = pytest.mark.usefixtures("vk")

COUNT = 100_001
DRAWS = {
    "uniform": (lambda x: x.uniform_(-1, 3), distributions.Uniform(-1.0, 3.0)),
    "normal": (lambda x: x.normal_(1, 2), distributions.Normal(1.0, 2.0)),
    "log normal": (lambda x: x.log_normal_(0, 0.5), distributions.LogNormal(0.0, 0.5)),
    "exponential": (lambda x: x.exponential_(3), distributions.Exponential(3.0)),
    "cauchy": (lambda x: x.cauchy_(1, 2), distributions.Cauchy(1.0, 2.0)),
}


def assert_frequencies(drawn, chances):
    counts = drawn.cpu().long().flatten().bincount(minlength=len(chances))
    expected = torch.as_tensor(chances, dtype=torch.float64) * drawn.numel()
    assert ((counts - expected).abs() <= 5 * expected.sqrt()).all(), counts


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", DRAWS)
def test_distribution(name, dtype):
    draw, law = DRAWS[name]
    x = draw(torch.empty(COUNT + 1, dtype=dtype, device="vk")[1:]).cpu().double()
    levels = law.cdf(x)
    # Kolmogorov's distance, and the correlation of neighbours.
    distance = (levels.sort().values - torch.linspace(0, 1, COUNT)).abs().max()
    assert distance < 2 / math.sqrt(COUNT) + torch.finfo(dtype).eps
    assert torch.corrcoef(torch.stack([levels[1:], levels[:-1]]))[0, 1].abs() < 5 / math.sqrt(COUNT)


def test_the_stream_is_philox():
    """The known answer for a key and a counter of zeros, from Random123."""
    torch.vk.manual_seed(0)
    words = (
        torch.empty(2, dtype=torch.int64, device="vk")
        .random_(-(2**63), None)
        .cpu()
        .view(torch.uint32)
    )
    assert words.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_whole_numbers():
    assert torch.rand(COUNT, dtype=torch.bfloat16, device="vk").max() < 1
    assert_frequencies(torch.randint(-2, 3, (COUNT,), device="vk") + 2, [0.2] * 5)
    assert_frequencies(torch.randint(3 * 2**61, (COUNT,), device="vk") >> 61, [1 / 3] * 3)
    assert_frequencies(
        torch.empty(COUNT, dtype=torch.bool, device="vk").bernoulli_(0.3), [0.7, 0.3]
    )
    assert_frequencies(torch.full((COUNT,), 0.9, device="vk").bernoulli(), [0.1, 0.9])
    assert_frequencies(
        torch.empty(COUNT, device="vk").geometric_(0.5).clamp(max=3), [0, 0.5, 0.25, 0.25]
    )
    assert torch.randperm(5000, device="vk").sort().values.tolist() == list(range(5000))
    assert_frequencies(
        torch.stack([torch.randperm(4, device="vk")[0] for _ in range(400)]), [0.25] * 4
    )


def test_multinomial():
    chances = [0, 0.5, 0, 0.125, 0.375, 0]
    weights = torch.tensor(chances).to("vk") * 8
    assert_frequencies(weights.multinomial(COUNT, replacement=True), chances)
    assert_frequencies(weights.expand(COUNT, -1).multinomial(1), chances)
    assert weights.multinomial(3).sort().values.tolist() == [1, 3, 4]
    for replaces in False, True:
        with pytest.raises(RuntimeError, match="contains"):
            (-weights).multinomial(2, replaces).cpu()
    assert weights.sum().item() == 8


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_dropout_and_its_gradient(dtype):
    x = torch.ones(301, 333, dtype=dtype, device="vk").t().requires_grad_()
    y = torch.dropout(x, 0.75, True)
    assert_frequencies(y.detach(), [0.75, 0, 0, 0, 0.25])
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
    y = checkpoint(torch.dropout, x, 0.5, True, use_reentrant=False)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)


def test_seeds_and_states(vk):
    def draw(**options):
        with vk.fallback("allow"):
            return torch.rand(9, device="vk", **options).tolist(), torch.poisson(
                torch.full((9,), 50.0, device="vk"), **options
            ).tolist()

    torch.manual_seed(-5)
    host, state, first, second = torch.get_rng_state(), torch.vk.get_rng_state(), draw(), draw()
    assert first[0] != second[0]
    assert first[1] != second[1]
    assert torch.equal(torch.get_rng_state(), host)
    assert torch.vk.initial_seed() == torch.initial_seed()
    torch.vk.set_rng_state(state)
    with torch.random.fork_rng(device_type="vk"):
        assert draw() == first
    assert draw() == first
    own = torch.Generator("vk").manual_seed(-5)
    assert draw(generator=own) == first
    assert draw(generator=pickle.loads(pickle.dumps(own))) == second
    assert draw(generator=torch.Generator().manual_seed(1)) == draw(
        generator=torch.Generator().manual_seed(1)
    )
    with pytest.raises(RuntimeError):
        torch.vk.set_rng_state(state[:5])


def test_a_state_of_format_1_still_sets_the_generator():
    """In that format, the state of "vk" was that of a CPU generator."""

    def draw(seed):
        torch.vk.set_rng_state(torch.Generator().manual_seed(seed).get_state())
        return torch.rand(4, device="vk").tolist()

    assert draw(1) == draw(1) != draw(2)
