"""The short examples. demo.py and train_on_vk.py are run with the commands and with "vk"."""

import re
import runpy
from pathlib import Path

import pytest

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
