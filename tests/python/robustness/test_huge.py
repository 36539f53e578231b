"""Every family on more than 2^32 elements. Each test needs up to 9 GB, and checks every result."""

import pytest
import torch

import strew
import strew.torch
from strew._bench.measure import determinism
from support.watching import taking

pytestmark = pytest.mark.usefixtures("big")

# No power of two is a multiple of the period, so an offset that wraps meets another value.
PERIOD = 251
ROWS, WIDTH = 263 * PERIOD, 261 * PERIOD
COUNT = ROWS * WIDTH
assert COUNT - 100 * WIDTH > 2**32


def residues(count, dtype, device):
    return (torch.arange(count, device=device) % PERIOD).to(dtype)


def windows(dtype, device, step=1):
    """`(step * row + column) % PERIOD`, in almost no memory, though no stride is zero."""
    line = residues(step * (ROWS - 1) + WIDTH, dtype, device)
    return line.as_strided((ROWS, WIDTH), (step, 1))


def masked(device):
    """Zero at two places in each period, and otherwise -inf."""
    live = residues(ROWS + WIDTH, torch.int32, device) < 2
    return live.bfloat16().log().as_strided((ROWS, WIDTH), (1, 1))


def same(actual, expected):
    """Bit for bit. `torch.equal` is slow on the CPU, and makes a whole mask on a GPU."""
    bits = {1: torch.uint8, 2: torch.int16, 8: torch.int64}[actual.itemsize]
    pieces = (x.view(bits).chunk(1024) for x in (actual, expected.expand_as(actual)))
    return all((a ^ b).aminmax() == (0, 0) for a, b in zip(*pieces, strict=True))


def repeats_in_each_period(x, first_rows):
    return same(x.view(-1, PERIOD, WIDTH), first_rows.contiguous())


def test_a_copy_converts_and_transposes(device):
    with taking("copy_"):
        x = windows(torch.int16, device, step=3).to(torch.uint8)
        turned = x.t().contiguous()
    assert same(x, windows(torch.uint8, device, step=3))
    assert same(turned, windows(torch.uint8, device, step=3).t())


def test_a_copy_converts_one_line(device):
    x = windows(torch.uint8, device).contiguous()
    with taking("copy_"):
        signed = x.view(-1).to(torch.int8)
    assert same(signed.view(torch.uint8), x.view(-1))


def test_a_fill_leaves_its_gaps(device):
    x = torch.zeros(ROWS, WIDTH, dtype=torch.uint8, device=device)
    row = x[0].clone()
    for value in (7, torch.tensor(9, device=device)):
        with taking("fill_"):
            x[:, 1:-1].fill_(value)
        row[1:-1] = value
        assert same(x, row)


def test_a_gather_of_elements(device):
    table, index = ~residues(PERIOD, torch.uint8, device), windows(torch.int32, device)
    with taking("gather"):
        out = table.expand(ROWS, -1).gather(1, index)
    assert repeats_in_each_period(out, table[index[:PERIOD]])


def test_a_gather_of_rows(device):
    x = windows(torch.uint8, device).contiguous()
    with taking("index_select"):
        out = x.index_select(0, torch.arange(ROWS, device=device).flip(0))
    assert repeats_in_each_period(out, x[:PERIOD].flip(0))


def test_a_gather_by_one_list(device):
    table = residues(PERIOD, torch.uint8, device)
    with taking("index_select"):
        out = table.index_select(0, torch.tensor(7, device=device).expand(COUNT))
    assert same(out, table[7])


def test_a_scatter_along_each_row(device):
    src, index = windows(torch.uint8, device).contiguous(), windows(torch.int32, device)
    with taking("scatter_add_"):
        out = src.new_zeros(ROWS, PERIOD).scatter_add_(1, index, src)
    assert same(out, (residues(PERIOD, torch.int64, device) * (WIDTH // PERIOD)).byte())


@pytest.mark.parametrize("deterministic", [False, True])
def test_a_scatter_of_rows(device, deterministic):
    src = windows(torch.uint8, device).contiguous()
    out, index = torch.ones_like(src), torch.arange(ROWS, device=device).flip(0)
    with determinism(deterministic), taking("index_add_"):
        out.index_add_(0, index, src)
    assert repeats_in_each_period(out, src[:PERIOD].flip(0) + 1)


def test_a_scatter_of_one_list_reaches_its_last_entry(device):
    src = torch.ones(COUNT, dtype=torch.uint8, device=device)
    src[-1] = 9
    index = torch.tensor(1, device=device).expand(COUNT)
    with determinism(True), taking("scatter_", "scatter_add_"):
        last = src.new_zeros(2).scatter_(0, index, src)
        total = src.new_zeros(2).scatter_add_(0, index, src)
    assert (last.tolist(), total.tolist()) == ([0, 9], [0, (COUNT + 8) % 256])


def test_a_mean_of_one_list_counts_every_entry(device):
    out = torch.tensor([2 * COUNT + 5], device=device)
    index, src = (torch.tensor(value, device=device).expand(COUNT) for value in (0, 3))
    with taking("scatter_reduce_"):
        out.scatter_reduce_(0, index, src, "mean")
    assert out.item() == 5


def test_a_softmax_of_one_line(device):
    x = torch.full((COUNT,), -torch.inf, dtype=torch.bfloat16, device=device)
    live = [0, 2**31 + 1, 2**32 + 1, COUNT - 1]
    for place in live:
        x[place] = 1
    with taking("_softmax"):
        torch.softmax(x, 0, out=x)
    for place in live:
        assert x[place] == 0.25
        x[place] = 0
    assert same(x, x.new_zeros(()))


def test_a_softmax_of_columns(device):
    x = masked(device)
    with taking("_softmax"):
        out = x.softmax(0)
    assert repeats_in_each_period(out, x[:PERIOD].exp() / (2 * ROWS // PERIOD))


def test_a_softmax_backward(device):
    grad = windows(torch.bfloat16, device)
    y = torch.zeros_like(grad[0])
    y[:2] = 0.5
    with taking("_softmax_backward_data"):
        out = torch._softmax_backward_data(grad, y.expand_as(grad), 1, y.dtype)
    first = grad[:PERIOD].float()
    assert repeats_in_each_period(out, (y * (first - first[:, :2].mean(1, True))).bfloat16())


@pytest.mark.parametrize("deterministic", [False, True])
def test_a_weighted_bincount(device, deterministic):
    x = windows(torch.uint8, device).flatten()
    with determinism(deterministic), taking("bincount"):
        out = x.bincount(x)
    assert same(out, residues(PERIOD, torch.float64, device) * (COUNT // PERIOD))


def test_a_bad_index_is_told_its_position(device):
    index = windows(torch.int32, device)
    index[-1, -1] = PERIOD
    table = torch.zeros(ROWS, PERIOD, dtype=torch.uint8, device=device)
    x = torch.zeros(COUNT, dtype=torch.uint8, device=device)
    x[-1] = PERIOD
    for call in (
        lambda: strew.bincount(x, length=PERIOD),
        lambda: strew.gather(table, 1, index, out=x.view(ROWS, WIDTH)),
        lambda: strew.scatter(table, 1, index, 1),
    ):
        with pytest.raises(IndexError, match=f"index {PERIOD} .* position {COUNT - 1} "):
            call(), strew.synchronize()


def test_groups_are_reduced_from_and_into_huge_tables(device):
    x, rows = windows(torch.uint8, device).contiguous(), torch.arange(ROWS, device=device)
    out = strew.torch.aggregate(x, rows, strew.torch.Grouping(rows.flip(0)))
    assert repeats_in_each_period(out, x[:PERIOD].flip(0))


def test_the_last_row_of_a_group_may_win(device):
    src = windows(torch.uint8, device).contiguous()
    src[-1] = 255
    out, winners = strew.torch.scatter_max(src, torch.zeros(ROWS, device=device).long(), 0)
    assert (out.unique().tolist(), winners.unique().tolist()) == ([255], [ROWS - 1])


def test_the_gradient_of_weights_is_a_dot_product_for_each_row(device):
    x, rows = windows(torch.bfloat16, device).contiguous(), torch.arange(ROWS, device=device)
    weight = x.new_ones(ROWS, requires_grad=True)
    out = strew.torch.aggregate(x, rows, strew.torch.Grouping(rows % 2), weight)
    out[:, -1].sum().backward()
    assert same(weight.grad, x[:, -1])


def test_a_softmax_of_groups(device):
    x = masked(device)
    out = strew.torch.scatter_softmax(x, torch.arange(ROWS, device=device) // PERIOD, 0)
    assert repeats_in_each_period(out, x[:PERIOD].exp() / 2)
