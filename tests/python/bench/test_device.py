"""bench/device.py, on its smallest programs."""

import json
import re

from support import ROOT
from support.processes import python

SCRIPT = ROOT / "bench/device.py"


def test_vk_is_compared_with_the_cpu_and_profiled(vk):
    done = python(SCRIPT, "recommender", "--device=cpu", "--device=vk", "--shrink=999", "--profile")
    assert done.returncode == 0, done.stderr
    assert re.search(r"\| recommender .*\| agree ", done.stdout)
    assert "Operator: kernel" in done.stdout


def test_other_losses_in_an_earlier_run_are_noticed(tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    side = {"ms": 1, "peak_mib": 1, "losses": [9, 9, 9], "tolerance": 1e-3}
    old.write_text(json.dumps({"steps": {"potential": {"cuda": side}}}))
    options = ("--device=cpu", "--shrink=999", f"--baseline={old}", f"--json={new}")
    done = python(SCRIPT, "potential", *options)
    assert (done.returncode, "DIFFER: 9, 9, 9 and 0." in done.stdout) == (1, True), done.stderr
    assert json.loads(new.read_text())["steps"]["potential"].keys() == {"cuda", "cpu"}
