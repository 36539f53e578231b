"""Tensors that lie unaligned, or whose memory is not simply their values, in each front."""

import contextlib

import pytest
import torch

import strew.torch as st
from support.watching import watched

DTYPES = [torch.int16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]


def unaligned(x):
    """A copy that lies as a file's weights may, and the guard bytes around it."""
    whole = torch.full((x.nbytes + 2,), 0xA5, dtype=torch.uint8).to(x.device)
    whole[1:-1] = x.contiguous().flatten().view(torch.uint8)
    copy = x.new_empty(0).set_(whole.untyped_storage()[1:-1], 0, x.shape)
    assert copy.data_ptr() % 2 == 1
    return copy, whole[:: x.nbytes + 1]


def ramp(dtype, *shape):
    return torch.arange(1, torch.Size(shape).numel() + 1).view(shape).to(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_drop_in_reads_and_writes_unaligned_tensors(dtype):
    x, index = ramp(dtype, 3, 4), torch.tensor([2, 0, 2])
    (odd, _), (odd_index, _), (out, guards) = map(unaligned, (x, index, x))
    with st.enabled():
        results = odd.t().contiguous(), odd.index_select(0, odd_index), out.index_add_(0, index, x)
    expected = x.t(), x[index], x.index_add(0, index, x)
    assert all(map(torch.equal, results, expected))
    assert guards.tolist() == [0xA5] * 2


@pytest.mark.parametrize("dtype", DTYPES)
def test_graph_operators_read_and_write_unaligned_tensors(dtype, device):
    x, index = ramp(dtype, 3, 4).to(device), torch.tensor([2, 0, 2], device=device)
    (odd, _), (odd_index, _), (out, guards) = map(unaligned, (x, index, x))
    sums = st.scatter_sum(x, index, 0, dim_size=3)
    assert torch.equal(st.scatter_sum(odd, odd_index, 0, dim_size=3), sums)
    assert torch.equal(st.aggregate(odd, odd_index, st.Grouping(odd_index, 3))[2], 2 * x[2])
    assert torch.equal(st.gather_coo(odd[:1].expand(3, 4), odd_index), x[:1].expand(3, 4))
    assert st.scatter_sum(odd, odd_index, 0, out=out) is out
    assert torch.equal(out.cpu(), (x + sums).cpu())
    assert guards.tolist() == [0xA5] * 2


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("view", [lambda x: x, torch.t, lambda x: x[1:, ::2], torch.conj])
def test_unaligned_tensors_go_to_vk_and_come_from_it(dtype, view, vk):
    x = ramp(dtype, 3, 4) * (1 + 2j if dtype.is_complex else 1)
    odd, guards = unaligned(x)
    for target in (dtype, torch.complex128):
        assert view(odd).to("vk", target).tolist() == view(x).to(target).tolist()
        source = (view(x) * 2).to("vk", target if dtype.is_complex else dtype)
        view(odd).copy_(source)
        assert view(odd).tolist() == (view(x) * 2).tolist()
        odd.copy_(x)
    odd.copy_(ramp(torch.int8, 4).to("vk"))
    assert odd.tolist() == [[1, 2, 3, 4]] * 3
    assert guards.tolist() == [0xA5] * 2


def test_a_tensor_may_lie_unaligned_on_vk(vk):
    x = ramp(torch.float32, 3, 4)
    odd, guards = unaligned(x.to("vk"))
    assert odd.tolist() == x.tolist()
    assert odd.copy_(x * 2).t().tolist() == (x * 2).t().tolist()
    with vk.fallback("allow"):
        torch.testing.assert_close(odd.softmax(1).cpu(), (x * 2).softmax(1))
        assert odd.fill_(3).tolist() == [[3] * 4] * 3
    assert guards.tolist() == [0xA5] * 2


@pytest.mark.parametrize("lazy", [torch.conj, torch._neg_view])
@pytest.mark.parametrize("learns", [False, True])
@pytest.mark.parametrize("reduce", ["sum", "mul"])
def test_a_graph_operator_writes_to_a_lazy_out(lazy, learns, reduce, device):
    src = torch.tensor([1 + 2j, 3 - 1j, 2j], device=device, requires_grad=learns)
    index, old = torch.tensor([0, 2, 2], device=device), torch.full((3,), 1 + 1j, device=device)
    expected = st.scatter(src, index, out=old.clone(), reduce=reduce).tolist()
    out = lazy(lazy(old).clone())
    assert st.scatter(lazy(lazy(src).clone()), index, out=out, reduce=reduce) is out
    assert out.tolist() == expected


def conjugate_of_an_unknown_dtype():
    """strew moves both as opaque bits, and only PyTorch knows what their conjugates are."""
    if not hasattr(torch, "bcomplex32"):
        pytest.skip("this PyTorch has no complex dtype that strew lacks")
    return torch.tensor([1 + 2j, 3 - 4j]).to(torch.bcomplex32)


def assert_conjugated_or_refused(make):
    with contextlib.suppress(NotImplementedError):
        assert torch.view_as_real(make().resolve_conj()).tolist() == [[1, -2], [3, 4]]


def test_the_drop_in_declines_the_conjugate_of_an_unknown_dtype():
    x = conjugate_of_an_unknown_dtype()
    with watched() as calls:
        assert_conjugated_or_refused(x.conj)
        assert_conjugated_or_refused(lambda: x.conj().to(x.dtype, copy=True))
    assert calls.declined["copy_", "dtype"] >= 2


def test_vk_never_drops_the_conjugation_of_an_unknown_dtype(vk):
    x = conjugate_of_an_unknown_dtype()
    here = x.to("vk")
    assert here.cpu().view(torch.int32).tolist() == x.view(torch.int32).tolist()
    with vk.fallback("allow"):
        assert_conjugated_or_refused(lambda: x.conj().to("vk").cpu())
        assert_conjugated_or_refused(lambda: here.conj().cpu())
        assert_conjugated_or_refused(lambda: here.conj().clone().cpu())


class Keyed(torch.Tensor):
    """Has a dispatch key that strew does not know, and that no kernel resolves."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), options=None):
        with torch._C._DisableTorchDispatch():
            return function(*arguments, **options or {})


def test_a_dispatch_key_that_strew_does_not_know():
    keys = torch._C.DispatchKeySet(torch._C._dispatch_key_parse("TESTING_ONLY_GenericMode"))
    x = torch.Tensor._make_wrapper_subclass(Keyed, (3,), _extra_dispatch_keys=keys)
    index = torch.tensor([0, 0, 0])
    with torch._C._ExcludeDispatchKeyGuard(keys):
        x.set_(torch.ones(3).untyped_storage(), 0, (3,), (1,))
        with watched() as calls:
            assert x.index_select(0, index).tolist() == [1, 1, 1]
        assert calls.declined == {("index_select", "unsupported"): 1}
        with pytest.raises(NotImplementedError, match="strew does not know"):
            st.softmax(x)
