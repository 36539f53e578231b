"""Views, storage and copies on "vk" against the CPU. The fixture makes any fallback an error."""

import copy
import io
import itertools
import pickle

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support.processes import run_python
from support.watching import counted

pytestmark = pytest.mark.usefixtures("vk")


def draw_step(draw, x):
    """A function that makes a view of a tensor like `x`, or raises as PyTorch's would."""
    rank, shape = x.dim(), x.shape
    steps = [
        lambda t: t[None],
        lambda t: t.squeeze(),
        lambda t: t.view(-1),
        lambda t: t.expand(2, *shape),
        lambda t: t.conj(),
        lambda t: t.real,
        lambda t: t.imag,
        torch.view_as_real,
        torch.view_as_complex,
        lambda t: t.view(torch.int32),
    ]
    if rank:
        dim, other = (draw(st.integers(0, rank - 1)) for _ in range(2))
        order = draw(st.permutations(range(rank)))
        at, step = draw(st.integers(0, max(shape[dim] - 1, 0))), draw(st.integers(1, 3))
        strides = [draw(st.integers(0, 5)) for _ in shape]
        steps += 2 * [
            lambda t: t.permute(order),
            lambda t: t.movedim(dim, other),
            lambda t: t[(slice(None),) * dim + (slice(at // 2, None, step),)],
            lambda t: t.select(dim, at),
            lambda t: t.narrow(dim, at, shape[dim] - at),
            lambda t: t.chunk(step, dim)[-1],
            lambda t: t.diagonal(step - 2, dim, other),
            lambda t: t.unfold(dim, min(2, shape[dim]), step),
            lambda t: t.unflatten(dim, (step, -1)),
            lambda t: t.as_strided(shape, strides, at),
        ]
    return draw(st.sampled_from(steps))


def metadata(x):
    return x.dtype, x.shape, x.stride(), x.storage_offset(), x.is_conj(), x.is_neg()


def overlaps_itself(x):
    offsets = torch.arange(x.untyped_storage().nbytes()).as_strided(x.shape, x.stride())
    return offsets.unique().numel() < x.numel()


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.data(), st.lists(st.integers(1, 6), min_size=1, max_size=4), st.booleans())
def test_chains_of_views_are_read_and_written_as_on_the_cpu(data, shape, is_complex):
    base = torch.randn(shape, dtype=torch.complex64 if is_complex else torch.float32)
    ours = base.to("vk")
    expected, actual = base, ours
    with counted() as calls:
        for _ in range(data.draw(st.integers(1, 8))):
            step = draw_step(data.draw, expected)
            try:
                expected = step(expected)
            except (RuntimeError, IndexError, TypeError) as error:
                with pytest.raises(type(error)):
                    step(actual)
            else:
                actual = step(actual)
            assert metadata(actual) == metadata(expected)
    assert not calls.taken
    assert actual.untyped_storage().data_ptr() == ours.data_ptr()
    assert torch.equal(actual.cpu(), expected)
    assert torch.equal(actual.clone().cpu(), expected)

    values = torch.randint(99, expected.shape).to(expected.dtype)
    writes = [lambda t: t.fill_(7), torch.Tensor.zero_]
    if expected.is_neg() or expected.is_conj():
        writes = [] if overlaps_itself(expected) else writes
    if not overlaps_itself(expected):
        writes += [lambda t: t.copy_(values), lambda t: t.copy_(values.flip(0).to(t.device))]
    for write in data.draw(st.permutations(writes)):
        write(expected), write(actual)
        assert torch.equal(ours.cpu(), base)


def test_every_view_with_a_cpu_kernel_is_one_here():
    x = torch.zeros(3, 2, device="vk")
    arguments = {
        "as_strided": (x, (2,), (3,)),
        "view": (x, (6,)),
        "_reshape_alias": (x, (6,), (1,)),
        "unfold": (x, 0, 2, 1),
        "view_as_complex": (x,),
        "view_as_real": (torch.view_as_complex(x),),
    }
    for qualified in torch._C._dispatch_get_registrations_for_dispatch_key("CPU"):
        name, _, overload = qualified.removeprefix("aten::").partition(".")
        if "::" in name or "nested" in name:
            continue
        op = getattr(getattr(torch.ops.aten, name), overload or "default")
        if op.is_view:
            assert op(*arguments.pop(name)).data_ptr() == x.data_ptr()
    assert not arguments


RESHAPES = [
    lambda x: x.resize_(2, 2),
    lambda x: x.resize_(5, 4)[:3],
    lambda x: x[1].resize_(30)[:8],
    lambda x: x.t().resize_(4, 3),
    lambda x: x.resize_(0).resize_(12),
    lambda x: x.resize_(1, 2, 2, 3, memory_format=torch.channels_last),
    lambda x: x.resize_(-1),
    lambda x: x.resize_(2**62, 4),
    lambda x: x.resize_as_(x.new_empty(6, 2)),
    lambda x: x.set_(),
    lambda x: x.new_empty(0).set_(x[1:, ::2]),
    lambda x: x.new_empty(0).set_(x.untyped_storage()),
    lambda x: x.new_empty(0).set_(x.untyped_storage(), 2, (3, 2)),
    lambda x: x.new_empty(0).set_(x.untyped_storage(), 9, (2, 8), (1, 2))[:, 0],
    lambda x: x.new_empty(0).set_(x.untyped_storage(), -1, (2,), (1,)),
    lambda x: x.new_empty(0).set_(x.untyped_storage(), 0, (2, 2), (1,)),
    lambda x: x.new_empty(0).set_(x.untyped_storage().resize_(16)),
    lambda x: x.as_strided_((2, 2), (1, 5), 1).t_().unsqueeze_(0),
    lambda x: x.new_tensor([x.is_set_to(x.view(3, 4)), x.is_set_to(x.clone())]),
]


@pytest.mark.parametrize("program", RESHAPES)
def test_storage_is_resized_and_swapped_as_on_the_cpu(program):
    def outcome(device):
        try:
            y = program(torch.arange(12.0).view(3, 4).to(device, copy=True))
        except RuntimeError as error:
            return type(error)
        assert y.device.type == device
        return metadata(y), y.untyped_storage().nbytes(), y.tolist()

    assert outcome("vk") == outcome("cpu")


def test_a_lazy_clone_has_its_own_memory():
    x = torch.ones(5, device="vk")
    y = x[::2]._lazy_clone()
    y[1:].zero_()
    assert (x.tolist(), y.tolist(), y.stride()) == ([1] * 5, [1, 0, 0], (2,))
    assert x.new_empty(0)._lazy_clone().shape == (0,)


def test_a_storage_of_another_device_is_refused():
    with pytest.raises(RuntimeError, match="one device"):
        torch.empty(0, device="vk").set_(torch.ones(3).untyped_storage())


def test_new_memory_is_poisoned_in_deterministic_mode(monkeypatch):
    monkeypatch.setattr(torch.utils.deterministic, "fill_uninitialized_memory", True)
    torch.use_deterministic_algorithms(True)
    try:
        fresh, grown = torch.empty(2, device="vk"), torch.ones(1, device="vk").resize_(3)
    finally:
        torch.use_deterministic_algorithms(False)
    assert repr([fresh.tolist(), grown.tolist()]) == "[[nan, nan], [1.0, nan, nan]]"


DTYPES = [torch.bool, torch.uint8, torch.int64, torch.bfloat16, torch.float64, torch.complex64]
DTYPES += [torch.uint16, torch.float8_e4m3fn]


@pytest.mark.parametrize(("source", "target"), [*itertools.product(DTYPES, repeat=2)])
@pytest.mark.filterwarnings("ignore:Casting complex values")
def test_transfers_cast_as_the_cpu_does(source, target):
    x = (torch.rand(5, 8, dtype=torch.float64) * 100).to(source)
    expected = x.t()[1::2].to(target)
    for actual in (x.t()[1::2].to("vk", target).cpu(), x.to("vk").t()[1::2].to("cpu", target)):
        assert (actual.dtype, actual.stride()) == (target, expected.clone().stride())
        assert actual.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "x",
    [
        torch.tensor(1.5),
        torch.ones(0, 3),
        torch.tensor([1e9, float("nan"), 1e-9]),
        torch.arange(3000.0).view(3, 10, 100) / 7,
        torch.tensor([1 + 2j]).conj(),
        torch.ones(2).to(torch.float8_e5m2),
        torch.tensor([[True]]),
    ],
)
def test_printing_shows_the_cpus_digits_and_is_no_fallback(x):
    ours = x.to("vk")
    with counted() as calls:
        text = repr(ours)
    assert not calls.fallbacks
    assert "".join(text.split()).replace(",device='vk:0'", "") == "".join(repr(x).split())


def through_a_file(tensors, **options):
    file = io.BytesIO()
    torch.save(tensors, file, **options)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=not options)


@pytest.mark.parametrize(
    "duplicate",
    [
        through_a_file,
        lambda tensors: through_a_file(tensors, _use_new_zipfile_serialization=False),
        copy.deepcopy,
        lambda tensors: [pickle.loads(pickle.dumps(x)) for x in tensors],
    ],
    ids=["save", "legacy", "deepcopy", "pickle"],
)
def test_duplicates_keep_their_device_layout_and_values(duplicate):
    z = torch.randn(3, 4, dtype=torch.complex64).to("vk")
    originals = [z, z.t()[1:], z.new_empty(0), torch.ones((), dtype=torch.bool).to("vk")]
    for x, y in zip(originals, duplicate(originals), strict=True):
        assert (y.device, y.shape, y.tolist()) == (x.device, x.shape, x.tolist())
        assert y.numel() == 0 or y.data_ptr() != x.data_ptr()


def test_a_saved_file_keeps_aliases_and_opens_without_strew(tmp_path):
    x = torch.arange(6.0).to("vk")
    torch.save([x, x[2::2]], path := tmp_path / "x.pt")
    whole, part = torch.load(path)
    part.zero_()
    assert whole.tolist() == [0, 1, 0, 3, 0, 5]
    out, _ = run_python(f"import torch; print(torch.load({str(path)!r}, map_location='cpu')[1])")
    assert out == "tensor([2., 4.])\n"
    torch.save(torch.ones(2), path)
    assert torch.load(path, map_location="vk").is_vk
