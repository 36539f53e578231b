"""Debian's lavapipe has no cooperative matrices, so float16 is tested again on a newer one."""

import os
import subprocess
import sys
from pathlib import Path

from support.drivers import drivers, lavapipe_with_matrices

HERE = Path(__file__).parent
PROBE = "import strew._core as c; raise SystemExit(not c.vulkan_properties(0).has_float16_matrices)"


def test_products_convolutions_and_attention():
    env = os.environ | drivers(lavapipe_with_matrices())
    subprocess.run([sys.executable, "-c", PROBE], env=env, check=True)
    files = [HERE / f"test_{name}.py" for name in ("products", "convolutions", "attention")]
    # Each way to mask or to lay out attention takes lavapipe long to compile.
    skipped = "each_shape or each_width or broadcast_of_a_mask or unaligned_and or 1-256-16"
    convolutions = "channels_last and (stem or same or pointwise_odd)"
    chosen = f"(torch.float16 and not ({skipped})) or ({convolutions})"
    command = [sys.executable, "-m", "pytest", "-q", *files, "-k", chosen]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
