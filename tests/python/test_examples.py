"""The examples, except the two for "vk", which are run with its tests."""

import re
import runpy

import pytest

from support import ROOT
from support.processes import python, run_python

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("numpy_arrays", "agrees with np.add.at"),
        ("graph_network", r"features alone: [56]\d%\n.* network: (9\d|100)%"),
        ("expert_routing", "100 in all.\nTokens with an output: 50 of 64"),
    ],
)
def test_example(name, output, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert re.search(output, capsys.readouterr().out)


def test_the_fused_model_reaches_the_stock_ones_loss():
    script = f"import runpy, support.geometric; runpy.run_path({str(EXAMPLES / 'pyg_model.py')!r})"
    out, _ = run_python(script)
    stock, fused = map(float, re.findall(r"loss ([\d.]+)", out))
    assert fused == pytest.approx(stock, abs=2e-4)
    assert re.search(r"GATConv +10\n", out)


def test_the_demo_agrees_with_itself():
    done = python(EXAMPLES / "demo.py")
    assert done.returncode == 0, done.stderr
    assert "The losses agree." in done.stdout
    assert "index_add_" in done.stdout
