"""The short examples. demo.py is run with the commands, and the two for "vk" with its tests."""

import re
import runpy
from pathlib import Path

import pytest

from support.watching import run_python

EXAMPLES = Path(__file__).parents[2] / "examples"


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
    out, _ = run_python(script, PYTHONPATH=Path(__file__).parents[0])
    stock, fused = map(float, re.findall(r"loss ([\d.]+)", out))
    assert fused == pytest.approx(stock, abs=2e-4)
    assert re.search(r"GATConv +10\n", out)
