"""Has `torch.compile` call strew's kernels, while strew is enabled."""

from strew.torch._report import tallies


def add_pass() -> None:
    try:
        from strew.torch._inductor.hook import install

        install()
    except (ImportError, AttributeError):
        tallies["torch.compile", "this PyTorch's hooks are unknown"] += 1
