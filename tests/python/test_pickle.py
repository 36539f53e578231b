"""What is public can be pickled, and what a release stored still opens.

stored/format1 was written by strew at d729fad, with PyTorch 2.16. Never write it again.
"""

import copy
import io
import pickle
from pathlib import Path

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import strew
import strew.torch
from strew.torch import Grouping, aggregate, scatter_sum

FORMAT_1 = Path(__file__).parent / "stored/format1"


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


def load(name, **options):
    path = FORMAT_1 / name
    if path.suffix == ".pickle":
        return pickle.loads(path.read_bytes())
    with torch.serialization.safe_globals([Grouping]):
        return torch.load(path, weights_only="legacy" not in name, **options)


def check_padded(grouping):
    """Its index was [2, 0, -1, 2, 3, 2]."""
    assert (grouping.size, grouping.entries) == (5, 6)
    values = torch.tensor([1.0, 2, 4, 8, 16, 32]).to(grouping.device)
    assert scatter_sum(values, grouping).tolist() == [2, 0, 41, 16, 0]


@pytest.mark.parametrize("name", ["groupings.pt", "groupings_legacy.pt", "groupings.pickle"])
def test_format_1_groupings(name, device):
    stored = load(name, map_location=device)
    check_padded(stored["padded"].to(device))
    assert scatter_sum(torch.ones(3, device=device), stored["plain"].to(device)).tolist() == [1, 2]


@pytest.mark.parametrize("name", ["vk.pt", "vk_legacy.pt"])
@pytest.mark.parametrize("place", [None, "cpu"])
def test_format_1_tensors_on_vk(name, place, vk):
    stored = load(name, map_location=place)
    assert stored["tensor"].device.type == (place or "vk")
    assert stored["tensor"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert stored["view"].tolist() == [[1, 4], [2, 5]]
    check_padded(stored["padded"])


def test_format_1_reports_calls_and_functions():
    stored = load("records.pickle")
    assert stored["report"] == strew.torch.Report(
        {"fill_": 1, "_softmax": 1}, {("copy_", "negated or zero tensor"): 1}, {"add": 1}
    )
    (call,) = stored["calls"]
    assert (call.op, call.bytes, call.kernels[0].name) == ("softmax", 96, "softmax_tiles")
    assert stored["functions"] == [
        *(strew.gather, strew.devices, strew.profile),
        *(strew.torch.scatter_max, aggregate, strew.torch.enable),
    ]


def test_format_1_functions_of_vk(vk):
    assert load("vk_functions.pickle") == [vk.set_fallback, vk.fallback, torch.vk.synchronize]


def reloaded(grouping):
    """In this format, a tensor's values are read after the objects that hold it are made."""
    torch.save(grouping, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


def test_a_large_grouping_in_pytorchs_older_format(device):
    entries = 10_000_000  # Fresh memory of this size holds zeros, which are a valid index.
    loaded = reloaded(Grouping(torch.arange(entries, device=device) % 4, 4))
    assert scatter_sum(torch.ones(entries, device=device), loaded).tolist() == [entries / 4] * 4


def in_inference_mode(function, x):
    with torch.inference_mode():
        return function(x)


@pytest.mark.parametrize(
    "first",
    [
        in_inference_mode,
        lambda f, x: make_fx(f, tracing_mode="fake", _allow_non_fake_inputs=True)(x)(x),
        lambda f, x: torch.compile(f, backend="aot_eager", fullgraph=True)(x),
        lambda f, x: torch.func.functionalize(f)(x),
    ],
    ids=["inference", "fake", "compiled", "functionalized"],
)
def test_a_loaded_grouping_is_unharmed_by_how_it_is_first_used(first):
    source, target = (reloaded(Grouping(torch.tensor(each), 2)) for each in ([0, 1, 1], [1, 1, 0]))
    x = torch.tensor([1.0, 10.0])
    assert first(lambda x: aggregate(x, source, target), x).tolist() == [10, 11]
    y = aggregate(x.requires_grad_(), source, target)
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [1, 2]
    with strew.profile() as later:
        aggregate(x, source, target)
    assert "Grouping" not in {call.op for call in later.calls()}


def test_a_loaded_grouping_may_first_be_used_in_a_cuda_graph(cuda):
    loaded = reloaded(Grouping(torch.tensor([1, 0, 1], device=cuda), 2))
    ones = torch.ones(3, device=cuda)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = scatter_sum(ones, loaded)
    assert scatter_sum(ones, loaded).tolist() == [1, 2]
    graph.replay()
    assert captured.tolist() == [1, 2]
