"""Every OpInfo on "vk" against the CPU: a seeded part, or with --all-opinfo the whole.

A fallback is a failure unless docs/vk.md lists the operator, the dtype is complex, or the operator
is left out of the count. Fallbacks are counted rather than raised, so a failure names them all.
"""

import contextlib
import random
import re
import zlib
from functools import partial

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_map_only

from support import ROOT
from support.judging import Judge, describe, parts_of, run_on, summarise, tensors_in
from support.opinfo import name_of
from support.watching import counted

pytestmark = pytest.mark.filterwarnings("ignore")  # Some samples are meant to warn.

DEVICE = "vk"
SEEDED_OPERATORS = 90
OTHER_DTYPES = "float16 bfloat16 float64 int64 int32 int16 int8 uint8 bool complex64"
# "vk" has no sparse tensors, and the others are for CUDA alone.
NOT_RUN = re.compile(r"sparse\.|to_sparse|jiterator_|bmm\.triton")
NOT_COUNTED = re.compile(
    r"(linalg|fft|special)\.|i?stft|cholesky|lu($|_)|svd|qr|pca_lowrank|pinverse|geqrf|ormqr"
    r"|logdet|triangular_solve|matrix_exp|norm\.nuc"
)
OPS = {name_of(op): op for op in op_db if not NOT_RUN.match(name_of(op))}


def listed_names():
    page = (ROOT / "docs/vk.md").read_text()
    section = page.partition("\n## Operators that fall back\n")[2].partition("\n## ")[0]
    return set(re.findall(r"`([^`]+)`", section)) & OPS.keys()


LISTED = listed_names()


def seeded(items, count, name):
    """At most `count` of them, in their order. None is for all."""
    items = list(items)
    if count is None or len(items) <= count:
        return items
    return [items[i] for i in sorted(random.Random(name).sample(range(len(items)), count))]


def devices_in(sample):
    given = (*sample.args, *sample.kwargs.values())
    return " ".join(str(x) for x in given if isinstance(x, str | torch.device))


def samples_of(op, dtype, count, **options):
    """The last has gaps between its elements."""
    samples = op.sample_inputs("cpu", dtype, **options)
    # Where there is a GPU, some samples ask for a result on CUDA.
    samples = seeded((x for x in samples if "cuda" not in devices_in(x)), count, op.name)
    large = [x for x in samples if any(y.numel() > 1 for y in tensors_in(x.input))]
    with contextlib.suppress(RuntimeError):  # A few dtypes cannot be laid out so.
        samples += [x.noncontiguous() for x in seeded(large, 1, op.name)]
    for sample in samples:
        if not tensors_in(parts_of(sample)) and op.name != "broadcast_shapes":
            sample.kwargs["device"] = "cpu"
    return samples


def function_of(op):
    if op.name != "tensor_split":
        return op.op
    # It takes its positions only from the host.
    return lambda x, *args: op.op(x, *tree_map_only(torch.Tensor, torch.Tensor.cpu, args))


def with_inputs(op, *args, **kwargs):
    """The results and then the inputs, which a call must keep, or update as on the CPU."""
    return function_of(op)(*args, **kwargs), tensors_in((args, kwargs))


def in_place(op, x, *args, **kwargs):
    op.inplace_variant(x, *args, **kwargs)
    return x


def into(make, op, *args, **kwargs):
    out = tree_map_only(torch.Tensor, make, op.op(*args, **kwargs))
    op.op(*args, **kwargs, out=out)
    return out


def ones_with_gaps(x):
    return x.new_ones(*x.shape, 2)[..., 1]


def gradients(op, sample, *args, **kwargs):
    leaves = [x for x in tensors_in((args, kwargs)) if x.requires_grad]
    results = sample.output_process_fn_grad(function_of(op)(*args, **kwargs))
    results = [y for y in tensors_in(results) if y.requires_grad]
    generator = torch.Generator().manual_seed(0)
    seeds = [(torch.randint(4, 17, y.shape, generator=generator) / 8).to(y) for y in results]
    return torch.autograd.grad(results, leaves, seeds, materialize_grads=True)


def attempt(judge, function, strides=False):
    """Returns what is wrong with the device's result, if anything, and what fell back."""
    try:
        with counted() as calls:
            results = run_on(DEVICE, function, judge.sample)
        return judge.fault_in(results, DEVICE, strides), calls.fallbacks
    except Exception as error:
        return summarise(error), calls.fallbacks


def judges(op, samples, function_for, is_gradient=False):
    """Without the samples that the CPU refuses, such as a `view` of a tensor with gaps."""
    for sample in samples:
        try:
            judge = Judge(op, function_for(sample), sample, is_gradient)
        except (RuntimeError, TypeError, ValueError):
            continue
        yield judge


# Each check yields, for every call, its label, its fault if any, and the operators that fell back.


def check_values(dtype, op, whole):
    count = (None if dtype == torch.float32 else 8) if whole else 3
    for judge in judges(op, samples_of(op, dtype, count), lambda _: partial(with_inputs, op)):
        yield describe(judge.sample), *attempt(judge, judge.function, strides=True)


def check_gradients(op, whole):
    samples = samples_of(op, torch.float32, None if whole else 2, requires_grad=True)
    for judge in judges(op, samples, lambda x: partial(gradients, op, x), is_gradient=True):
        yield describe(judge.sample), *attempt(judge, judge.function)


def check_forms(op, whole):
    forms = {"in place": partial(in_place, op)} if op.inplace_variant else {}
    if op.supports_out:
        forms["out= with gaps"] = partial(into, ones_with_gaps, op)
        forms["empty out="] = partial(into, lambda x: x.new_empty(0), op)
    samples = samples_of(op, first_dtype(op), 3 if whole else 1)
    for judge in judges(op, samples, lambda _: function_of(op)):
        for label, form in forms.items():
            try:
                if judge.fault_in(run_on("cpu", form, judge.sample), "cpu"):
                    continue  # Some of the CPU's kernels take any `out` to be dense.
            except (RuntimeError, TypeError, ValueError):
                continue
            yield f"{label} {describe(judge.sample)}", *attempt(judge, form)


def error_on(device, op, sample):
    try:
        run_on(device, op.op, sample)
        torch.get_device_module(device).synchronize()
    except Exception as error:
        return error
    return None


def check_errors(op, whole):
    for bad in op.error_inputs("cpu"):
        sample = bad.sample_input
        if not isinstance(stock := error_on("cpu", op, sample), bad.error_type):
            continue
        with counted() as calls:
            error = error_on(DEVICE, op, sample)
        fault = f"{summarise(error) if error else 'no error'}; the CPU has {summarise(stock):.120}"
        # A fallback works on copies, which do not overlap.
        is_right = isinstance(error, bad.error_type) if error else bool(calls.fallbacks)
        is_complex = any(x.is_complex() for x in tensors_in(parts_of(sample)))
        yield describe(sample), None if is_right else fault, () if is_complex else calls.fallbacks


def dtypes_of(op):
    names = ["float32", *OTHER_DTYPES.split()]
    return [name for name in names if getattr(torch, name) in op.supported_dtypes("cpu")]


def first_dtype(op):
    return getattr(torch, dtypes_of(op)[0])


def checks_of(op, whole):
    names = dtypes_of(op)
    if not names:
        return {}
    names = [names[0], *seeded(names[1:], None if whole else 1, name_of(op))]
    checks = {name: partial(check_values, getattr(torch, name)) for name in names}
    if op.supports_autograd and torch.float32 in op.supported_backward_dtypes("cpu"):
        checks["gradients"] = check_gradients
    if op.inplace_variant or op.supports_out:
        checks["forms"] = check_forms
    if op.error_inputs_func and op.name != "narrow_copy":  # Only the CPU has its type of error.
        checks["errors"] = check_errors
    return checks


def pytest_generate_tests(metafunc):
    whole = metafunc.config.getoption("all_opinfo")
    names = list(OPS)
    if not whole:  # By a hash, so that an operator which PyTorch adds displaces at most one.
        names = [name for name in names if not NOT_COUNTED.match(name)]
        names = sorted(sorted(names, key=lambda x: zlib.crc32(x.encode()))[:SEEDED_OPERATORS])
    if "check" in metafunc.fixturenames:
        pairs = [(name, check) for name in names for check in checks_of(OPS[name], whole)]
        metafunc.parametrize(("name", "check"), pairs)
    if "listed" in metafunc.fixturenames:
        metafunc.parametrize("listed", [name for name in names if name in LISTED])


def test_operator(name, check, vk, pytestconfig):
    op, whole = OPS[name], pytestconfig.getoption("all_opinfo")
    with vk.fallback("allow"):
        calls = list(checks_of(op, whole)[check](op, whole))
    if not calls:
        pytest.skip("the CPU takes none of the samples")
    lines = []
    may_fall_back = name in LISTED or NOT_COUNTED.match(name) or "complex" in f"{name} {check}"
    may_fall_back = may_fall_back or (
        "int" in check and re.search("pool|response_norm|interpolate|upsample", name)
    )
    if not may_fall_back and (fell := [label for label, _, operators in calls if operators]):
        operators = ", ".join(sorted({x for _, _, operators in calls for x in operators}))
        lines.append(f"fell back: {operators}; {len(fell)} of {len(calls)} calls, as {fell[0]}")
    if wrong := [f"{label}: {fault}" for label, fault, _ in calls if fault]:
        lines.append(f"wrong: {len(wrong)} of {len(calls)} calls, as {wrong[0]}")
    if lines:
        pytest.fail("\n".join(lines), pytrace=False)


def test_a_listed_operator_falls_back(listed, vk):
    op = OPS[listed]
    checks = [check for name, check in checks_of(op, True).items() if name != "complex64"]
    with vk.fallback("allow"):
        if not any(operators for check in checks for _, _, operators in check(op, True)):
            pytest.fail(f"{listed} no longer falls back; take it out of docs/vk.md", pytrace=False)


def test_nine_tenths_of_the_operators_stay_on_the_device():
    names = {x for x, op in OPS.items() if "float32" in dtypes_of(op) and not NOT_COUNTED.match(x)}
    assert len(names - LISTED) / len(names) >= 0.9, f"{len(names & LISTED)} of {len(names)}"
