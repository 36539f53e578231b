"""`fuse` against the same layers of PyTorch Geometric without it."""

import copy
import gc
import pickle
import weakref

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import Linear
from torch.nn.utils import parametrize
from torch.utils.checkpoint import checkpoint

import strew
import strew.torch as st
from support.geometric import gnn, pyg
from support.processes import run_python

# isort: split
from strew.torch._fuse import groupings, layer  # Imports PyTorch Geometric, so it must come last.

NODES, EDGES, WIDTH = 30, 200, 8
MORE = "its message is more than a gather and one product"
OTHER = "its aggregation is no sum or mean"


@pytest.fixture(autouse=True)
def _fuse_small_graphs(monkeypatch):
    monkeypatch.setattr(layer, "_FEWEST_ON_A_GPU", 0)


class Own(gnn.MessagePassing):
    """A user's layer, with any message."""

    def __init__(self, make=lambda x_j, weight: x_j * weight[:, None], **options):
        super().__init__(**options)
        self.make, self.linear = make, Linear(WIDTH, WIDTH)

    def forward(self, x, edge_index, weight):
        return self.propagate(edge_index, x=self.linear(x), weight=weight)

    def message(self, x_j, weight):
        return self.make(x_j, weight)


class Doubled(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: 2 * x)
    backward = staticmethod(lambda ctx, grad: 2 * grad)


def without_gradient(x_j, weight):
    with torch.no_grad():
        return x_j * weight[:, None]


def with_a_hook(x_j, weight):
    x_j.register_hook(lambda grad: 3 * grad)
    return x_j * weight[:, None]


def rows_after_their_product(x_j, weight):
    product = x_j * weight[:, None]
    return product + x_j


def with_other_data(x_j, weight):
    x_j.data = x_j.data * 2
    return x_j


class OwnPropagate(Own):
    def propagate(self, edge_index, size=None, **kwargs):
        return 2 * super().propagate(edge_index, size=size, **kwargs)


class Checkpointed(Own):
    def forward(self, *inputs):
        return checkpoint(super().forward, *inputs, use_reentrant=False)


softmax, messages = pyg.utils.softmax, 0


class Attending(gnn.MessagePassing):
    def forward(self, x, edge_index, weight):
        return self.propagate(edge_index, x=x, weight=weight)

    def message(self, x_j, weight, index, ptr):
        return x_j * softmax(weight, index, ptr)[:, None]


class Counting(Own):
    def message(self, x_j, weight, index):
        global messages
        messages += 1
        return x_j * softmax(weight, index)[:, None]


def square():
    return Linear(WIDTH, WIDTH)


W = WIDTH
# A layer, what it takes after the features and the edges, and why it is not fused.
LAYERS = {
    "GCN": (lambda: gnn.GCNConv(W, 5), "", None),
    "GCN with weights": (lambda: gnn.GCNConv(W, 5, improved=True), "weight", None),
    "GCN2": (lambda: gnn.GCN2Conv(W, 0.1), "start", None),
    "SAGE": (lambda: gnn.SAGEConv(W, 5), "", None),
    "Graph": (lambda: gnn.GraphConv(W, 5), "weight", None),
    "GatedGraph": (lambda: gnn.GatedGraphConv(W, 2), "weight", None),
    "GAT": (lambda: gnn.GATConv(W, 5, heads=3), "", None),
    "GAT of one head": (lambda: gnn.GATConv(W, 5, edge_dim=W), "features", None),
    "GATv2": (lambda: gnn.GATv2Conv(W, 5, heads=2), "", None),
    "GIN": (lambda: gnn.GINConv(square(), train_eps=True), "", None),
    "Cheb": (lambda: gnn.ChebConv(W, 5, 3), "", None),
    "TAG": (lambda: gnn.TAGConv(W, 5), "", None),
    "SG": (lambda: gnn.SGConv(W, 5, 2), "weight", None),
    "SSG": (lambda: gnn.SSGConv(W, 5, 0.1, 2), "", None),
    "APPNP": (lambda: gnn.APPNP(3, 0.1), "", None),
    "ARMA": (lambda: gnn.ARMAConv(W, 5, 2, 2), "", None),
    "LG": (lambda: gnn.LGConv(), "", None),
    "MF": (lambda: gnn.MFConv(W, 5), "", None),
    "ClusterGCN": (lambda: gnn.ClusterGCNConv(W, 5), "", None),
    "FA": (lambda: gnn.FAConv(W), "start", None),
    "MixHop": (lambda: gnn.MixHopConv(W, 5), "", None),
    "Simple": (lambda: gnn.SimpleConv("mean"), "weight", None),
    "WLContinuous": (lambda: gnn.WLConvContinuous(), "weight", None),
    "RGCN": (lambda: gnn.RGCNConv(W, 5, 3), "kind", None),
    "Transformer": (lambda: gnn.TransformerConv(W, 5, 2), "", None),
    "AGNN": (lambda: gnn.AGNNConv(), "", None),
    "GINE": (lambda: gnn.GINEConv(square()), "features", MORE),
    "ResGated": (lambda: gnn.ResGatedGraphConv(W, 5), "", None),
    "CG": (lambda: gnn.CGConv(W, W), "features", MORE),
    "LE": (lambda: gnn.LEConv(W, 5), "weight", MORE),
    "FeaSt": (lambda: gnn.FeaStConv(W, 5, 2), "", MORE),
    "GMM": (lambda: gnn.GMMConv(W, 5, W, 2), "features", MORE),
    "SuperGAT": (lambda: gnn.SuperGATConv(W, 5, 2).eval(), "", MORE),
    "Edge": (lambda: gnn.EdgeConv(Linear(2 * W, 5)), "", OTHER),
    "GEN": (lambda: gnn.GENConv(W, 5), "", OTHER),
    "SAGE of maxima": (lambda: gnn.SAGEConv(W, 5, "max"), "", OTHER),
    "SAGE of several": (lambda: gnn.SAGEConv(W, 5, ["mean", "std"]), "", OTHER),
    "own": (Own, "weight", None),
    "own, with a checkpoint": (Checkpointed, "weight", None),
    "own, backwards": (lambda: Own(flow="target_to_source", aggr="mean"), "weight", None),
    "own, in parts": (lambda: Own(decomposed_layers=2), "weight", None),
    "own, for each feature": (lambda: Own(lambda x_j, w: w * x_j), "features", None),
    "two products": (lambda: Own(lambda x_j, w: x_j * w[:, None] * w[:, None]), "weight", MORE),
    "a factor for all edges": (lambda: Own(lambda x_j, w: x_j * w[:W]), "weight", MORE),
    "in place": (lambda: Own(lambda x_j, w: x_j.mul_(w[:, None])), "weight", MORE),
    "through a view": (lambda: Own(lambda x_j, w: (x_j[:, 0].zero_(), x_j)[1]), "weight", MORE),
    "a custom function": (lambda: Own(lambda x_j, w: Doubled.apply(x_j)), "weight", MORE),
    "detached": (lambda: Own(lambda x_j, w: x_j.detach() * w[:, None]), "weight", MORE),
    "as a list": (lambda: Own(lambda x_j, w: x_j * x_j.tolist()[0][0]), "weight", MORE),
    "rows after their product": (lambda: Own(rows_after_their_product), "weight", MORE),
    "detached in place": (lambda: Own(lambda x_j, w: x_j.detach_() * w[:, None]), "weight", MORE),
    "reshaped in place": (lambda: Own(lambda x_j, w: x_j.unsqueeze_(1).sum(1)), "weight", MORE),
    "other data": (lambda: Own(with_other_data), "weight", MORE),
    "exported": (lambda: Own(lambda x_j, w: x_j + torch.from_dlpack(x_j.detach())), "weight", MORE),
    "changed later": (lambda: Own(lambda x, w: x * w.data[:, None] + x.mul_(2)), "weight", MORE),
    "a tensor's hook": (lambda: Own(with_a_hook), "weight", MORE),
}


def graph(device="cpu"):
    x = torch.randn(NODES, WIDTH, dtype=torch.float64, device=device, requires_grad=True)
    return x, torch.randint(NODES - 2, (2, EDGES), device=device)


def extra(kind, x):
    if kind == "kind":
        return [torch.randint(3, (EDGES,), device=x.device)]
    shape = {"weight": (EDGES,), "features": (EDGES, WIDTH), "start": x.shape}.get(kind)
    return [] if shape is None else [torch.rand(shape).to(x).requires_grad_()]


def outcome(model, *inputs):
    y = model(*inputs)
    leaves = [x for x in torch.utils._pytree.tree_leaves(inputs) if x.requires_grad]
    wanted = [*leaves, *model.parameters()]
    grads = torch.autograd.grad(y.sin().sum(), wanted, retain_graph=True, allow_unused=True)
    return y, *grads


def compare(stock, *inputs):
    """Gives what `report()` counted."""
    fused, before = st.fuse(copy.deepcopy(stock)), st.report()
    torch.testing.assert_close(outcome(fused, *inputs), outcome(stock, *inputs))
    return st.report() - before


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_keeps_its_results_and_gradients(device, name):
    make, kind, reason = LAYERS[name]
    stock, (x, edges) = make().to(device, torch.float64), graph(device)
    more = extra(kind, x)
    report = compare(stock, *([x, *more, edges] if kind == "start" else [x, edges, *more]))
    own = type(stock).__name__
    assert (report.taken, report.declined) == (
        ({}, {(own, reason): 1}) if reason else ({own: 1}, {})
    )


def test_a_product_without_a_gradient_passes_none_on():
    x, edges = graph()
    assert not st.fuse(Own(without_gradient).double())(x, edges, *extra("weight", x)).requires_grad


def test_a_change_between_the_gather_and_its_use_is_an_error():
    x, edges = graph()
    changes = Own(lambda x_j, w: (x_j * w[:, None], w.zero_())[0]).double()
    with torch.no_grad(), pytest.raises(RuntimeError, match="changed a tensor in place"):
        st.fuse(changes)(x, edges, torch.ones(EDGES).double())


def test_a_change_under_inference_mode_comes_too_late_as_before():
    x, edges = graph()
    stock = Own(lambda x_j, w: (x_j * w[:, None], w.zero_())[0]).double()
    models = stock, st.fuse(copy.deepcopy(stock))
    with torch.inference_mode():
        torch.testing.assert_close(*(m(x, edges, torch.ones(EDGES).double()) for m in models))


def test_the_caller_may_change_the_features_afterwards():
    x, edges = graph()
    (weight,) = extra("weight", x)

    def gradients(conv):
        h = x.clone()
        h += conv(h, edges, weight)
        return torch.autograd.grad(h.sin().sum(), (x, weight))

    torch.testing.assert_close(gradients(st.fuse(gnn.SimpleConv())), gradients(gnn.SimpleConv()))


def test_a_copy_keeps_the_layers_own_propagate():
    x, edges = graph()
    stock, inputs = OwnPropagate().double(), (x, edges, *extra("weight", x))
    fused = st.fuse(copy.deepcopy(stock))
    torch.testing.assert_close(copy.deepcopy(fused)(*inputs), stock(*inputs))


def test_a_fused_layers_class_makes_layers():
    assert type(st.fuse(gnn.GATConv(WIDTH, 5)))(WIDTH, 3).double()(*graph()).shape == (NODES, 3)


def test_a_parametrization_can_be_removed():
    x, edges = graph()
    conv = gnn.GATConv(WIDTH, 5).double()
    expected = parametrize.register_parametrization(conv, "att_src", torch.nn.Tanh())(x, edges)
    parametrize.remove_parametrizations(st.fuse(conv), "att_src")
    assert isinstance(conv, layer.Fused)
    torch.testing.assert_close(conv(x, edges), expected)


def test_a_message_sets_its_modules_globals():
    (x, edges), before = graph(), messages
    st.fuse(Counting().double())(x, edges, *extra("weight", x))
    assert messages == before + 1


def test_a_masked_group_of_sorted_edges_gives_zeros(monkeypatch):
    monkeypatch.setattr(pyg.typing, "WITH_TORCH_SCATTER", False)
    x, edges = graph()
    edges = pyg.EdgeIndex(edges, sparse_size=(NODES, NODES)).sort_by("col")[0]
    scores = torch.randn(EDGES).double().masked_fill(edges.as_tensor()[1] < 5, -torch.inf)
    assert compare(Attending().double(), x, edges, scores).taken


def test_global_hooks_and_dispatch_modes_see_the_stock_layer():
    x, edges = graph()
    stock = gnn.SAGEConv(WIDTH, 5).double()
    with torch.nn.modules.module.register_module_forward_hook(lambda _, __, out: out * 2):
        assert not compare(stock, x, edges).taken
    fused = st.fuse(copy.deepcopy(stock))
    fused(x, edges)
    torch.testing.assert_close(make_fx(fused)(x, edges)(x, edges.flip(0)), stock(x, edges.flip(0)))


def test_other_kinds_of_graph(device):
    x, edges = graph(device)
    sage, gat = (m.to(x) for m in (gnn.SAGEConv(WIDTH, 5), gnn.GATConv(WIDTH, 5, 2)))
    bipartite = torch.stack([edges[0], edges[1] % 7])
    sorted_edges = pyg.EdgeIndex(edges, sparse_size=(NODES, NODES)).sort_by("col")[0]
    for inputs in [((x, x[:7] * 2), bipartite), (x, pyg.EdgeIndex(edges))]:
        assert compare(sage, *inputs).taken
    assert compare(gat, (x, x[:7] * 2), bipartite).taken
    assert compare(gnn.GATConv(WIDTH, 5, 2, add_self_loops=False).to(x), x, sorted_edges).taken
    assert compare(gnn.GCNConv(WIDTH, 5).to(x), torch.stack([x, -x, x * x]), edges).taken
    assert not compare(sage, x, edges[:, :0]).taken
    matrix = pyg.utils.to_torch_coo_tensor(edges, size=NODES).to(x)
    assert not compare(gnn.GraphConv(WIDTH, 5).to(x), x, matrix).taken
    assert compare(gat, x, matrix).taken


def test_a_heterogeneous_graph():
    x, edges = graph()
    kinds = [("a", "to", "b"), ("b", "to", "a")]
    stock = gnn.to_hetero(gnn.GraphSAGE(WIDTH, WIDTH, 2).double(), (["a", "b"], kinds))
    inputs = {"a": x, "b": x * 2}, dict(zip(kinds, [edges, edges.flip(0)], strict=True))
    before = st.report()
    torch.testing.assert_close(st.fuse(copy.deepcopy(stock))(*inputs), stock(*inputs))
    assert (st.report() - before).taken == {"SAGEConv": 4}


def test_hooks_and_explainers_see_real_messages():
    x, edges = graph()
    stock, seen = gnn.SAGEConv(WIDTH, 5).double(), []
    stock.register_message_forward_hook(lambda _, __, out: seen.append(type(out)) or out * 2)
    assert compare(stock, x, edges).declined == {("SAGEConv", "a hook sees its messages"): 1}
    assert seen == [torch.Tensor] * 2

    stock = gnn.GCN(WIDTH, 5, 2).double()
    models = stock, st.fuse(copy.deepcopy(stock))
    mask = torch.randn(EDGES).double()
    for model in models:
        pyg.explain.algorithm.utils.set_masks(model, mask, edges)
    torch.testing.assert_close(*(model(x, edges) for model in models))


def sorts(model, *inputs):
    with strew.profile() as profile:
        model(*inputs).sum().backward()
    return sum(call.op == "Grouping" for call in profile.calls())


@pytest.mark.parametrize("kind", [gnn.GCN, gnn.GAT, gnn.GraphSAGE])
def test_a_graph_is_sorted_once_but_never_served_stale(device, kind):
    x, edges = graph(device)
    stock = kind(WIDTH, WIDTH, 3).to(x)
    fused = st.fuse(copy.deepcopy(stock))
    assert [sorts(fused, x, edges) for _ in range(2)] == [2, 0]
    for target in (edges, edges.data):
        target.copy_(edges.roll(1, 1).add(1) % NODES)
        torch.testing.assert_close(outcome(fused, x, edges), outcome(stock, x, edges))


def test_the_cache_keeps_no_graph_alive():
    x, edges = graph()
    fused = st.fuse(gnn.GAT(WIDTH, WIDTH, 2).double())
    fused(x, edges).sum().backward()
    watched = [weakref.ref(edges), *map(weakref.ref, groupings._by_graph[edges].values())]
    gc.disable()
    try:
        del edges
        assert [reference() for reference in watched] == [None] * 3
    finally:
        gc.enable()


def test_a_fused_model_is_saved_copied_and_scripted_as_before():
    x, edges = graph()
    stock = gnn.GAT(WIDTH, WIDTH, 2).double()
    fused = st.fuse(st.fuse(copy.deepcopy(stock)))
    assert repr(fused.convs) == repr(stock.convs)
    stock.load_state_dict(fused.state_dict())
    for same in (copy.deepcopy(fused), pickle.loads(pickle.dumps(fused))):
        before = st.report()
        torch.testing.assert_close(outcome(same, x, edges), outcome(stock, x, edges))
        assert (st.report() - before).taken == {"GATConv": 2}
    stock = gnn.GCN(WIDTH, WIDTH, 2).double()
    scripted = torch.jit.script(st.fuse(copy.deepcopy(stock)))
    torch.testing.assert_close(scripted(x, edges), stock(x, edges))


def test_other_ways_to_run_it(device):
    x, edges = graph(device)
    x, stock = x.float(), gnn.GAT(WIDTH, WIDTH, 2, heads=2).to(device)
    fused = st.fuse(copy.deepcopy(stock))

    def in_inference(model):
        with torch.inference_mode():
            return model(x.clone(), edges.clone())

    def twice(model):
        (grad,) = torch.autograd.grad(model(x, edges).square().sum(), x, create_graph=True)
        return torch.autograd.grad(grad.square().sum(), x)

    def checkpointed(model):
        return torch.autograd.grad(checkpoint(model, x, edges, use_reentrant=False).sum(), x)

    def transformed(model):
        return torch.func.grad(lambda x: model(x, edges).sum())(x)

    def compiled(model):
        return torch.compile(model, backend="aot_eager")(x, edges)

    for run in (in_inference, twice, checkpointed, transformed, compiled):
        torch.testing.assert_close(run(fused), run(stock), rtol=1e-4, atol=1e-4)
    with torch.autocast(device, torch.bfloat16):
        torch.testing.assert_close(fused(x, edges), stock(x, edges), rtol=0.05, atol=0.05)


def test_it_runs_in_distributed_data_parallel(tmp_path):
    x, edges = graph()
    stock = gnn.GCN(WIDTH, WIDTH, 2).double()
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", world_size=1, rank=0)
    try:
        parallel = torch.nn.parallel.DistributedDataParallel(st.fuse(copy.deepcopy(stock)))
        for model in (parallel, stock):
            model(x, edges).sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    torch.testing.assert_close(*([p.grad for p in m.parameters()] for m in (parallel, stock)))


def test_a_model_without_such_layers_needs_no_pytorch_geometric():
    script = """
        import sys, torch, strew.torch as st
        model = torch.nn.Linear(2, 2)
        print(st.fuse(model) is model, "torch_geometric" in sys.modules)
    """
    assert run_python(script)[0] == "True False\n"
    with pytest.raises(TypeError, match="model is a function"):
        st.fuse(graph)
