"""Lists, optionals, several results and no leading tensor, in a drop-in with extra_rows.h."""

import shlex
from pathlib import Path

import pytest
import torch

from strew._cxx import find_compiler
from support.processes import run_python
from support.watching import taking


def test_rows_of_every_kind(tmp_path):
    cxx = shlex.join([*find_compiler(), "-include", str(Path(__file__).with_name("extra_rows.h"))])
    source = "from bridge.test_table import use_rows; use_rows()"
    run_python(source, CXX=cxx, STREW_CACHE_DIR=tmp_path)


def use_rows():
    x, index, outs = torch.ones(2, 3), torch.tensor([1]), (torch.empty(0), torch.empty(0))
    written, opaque = [x.clone(), x.clone()], x.to(torch.uint16)
    with taking("eye", "aminmax", "_foreach_zero_"):
        pairs = x.aminmax(), torch.aminmax(x, out=outs), torch.ops.aten.aminmax(x)
        made = torch.eye(2)
        torch._foreach_zero_(written)
    assert all(torch.equal(y, 7 * x) for y in [made, *written, *outs, *pairs[0]])
    assert all([y.stride() for y in pair] == [(3, 1), (1, 2)] for pair in pairs)

    # The screen looks inside lists, and PyTorch gets a declined call whole.
    declined = [(name, "dtype") for name in ("cat", "index", "aminmax", "_foreach_zero_")]
    with taking(declined=declined):
        assert torch.cat([opaque, opaque]).shape == (4, 3)
        assert [y.item() for y in torch.aminmax(index, out=(index[0] + 0, index[0] + 0))] == [1, 1]
        torch._foreach_zero_([x, opaque])
        with pytest.raises(IndexError, match="used as indices"):
            x[:, opaque]
    assert [y.item() for y in x.aminmax()] == [0, 0]
