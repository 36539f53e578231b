"""Draws how near each family comes to memory speed, from the JSON of `python -m strew bench`.

bench/publish.py also draws the chart of whole programs with it.
"""

import argparse
from collections.abc import Iterator
from html import escape
from pathlib import Path

from runs import Run, read_json
from steps import Steps, speedup_of

from strew._bench.results import MAIN_FAMILIES, Times, family_of, mean

WIDTH, HEIGHT, MARGIN = 816, 300, 16
ZERO, TALLEST = 240, 187
GREYS, BLUES = ("#c4c9d0", "#7d8590"), ("#0969da", "#03357a")


def title_of(family: str) -> str:
    return "deterministic scatter" if family == "ordered" else family


def draw_families(run: Run) -> str:
    families = [family for family in MAIN_FAMILIES if family in map(family_of, run.rows)]
    if not families:
        raise ValueError(f"the run has no workload of {', '.join(MAIN_FAMILIES)}")
    groups = {}
    for family in families:
        share = 100 / mean(Times.over_floor, run.rows, [family])
        rivals = [share / mean(ratio, run.rows, [family]) for ratio in run.rivals.values()]
        groups[title_of(family)] = [*rivals, share]
    title = f"Percent of memory speed on {run.brief('Hardware')}, with {run.brief('Software')}"
    legend = dict(zip(run.rivals, GREYS, strict=False)) | {"strew": BLUES[0]}
    # A job that only writes can beat the floor.
    return svg(bars(title, groups, legend, most=110, digits=0))


def draw_models(steps: Steps, hardware: str) -> str:
    """Those that were compiled too."""
    ways = {"stock": "stock PyTorch", "compiled": "torch.compile", "strew": "strew"}
    ways["both"] = "torch.compile and strew"
    groups = {
        name: [speedup_of(way, sides) for way in ways]
        for name, sides in steps.items()
        if ways.keys() <= sides.keys()
    }
    title = f"Speed of a training step over stock PyTorch's, on {hardware}"
    legend = dict(zip(ways.values(), GREYS + BLUES, strict=True))
    return svg(bars(title, groups, legend, most=max(map(max, groups.values())), digits=1))


def svg(shapes: Iterator[str]) -> str:
    """Written directly, so that the same figures always give the same file."""
    head = f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {head}>', *shapes, "</svg>\n"])


def bars(
    title: str, groups: dict[str, list[float]], legend: dict[str, str], most: float, digits: int
) -> Iterator[str]:
    """Each group has a figure for each colour of the legend."""
    yield box(0, 0, WIDTH, HEIGHT, "white")
    yield text(MARGIN, 24, title, "start")
    pitch = (WIDTH - 2 * MARGIN) / len(groups)
    width = pitch / (len(legend) + 0.7)
    for place, (name, figures) in enumerate(groups.items()):
        centre = MARGIN + (place + 0.5) * pitch
        yield text(centre, ZERO + 18, name)
        for n, (figure, colour) in enumerate(zip(figures, legend.values(), strict=True)):
            left, height = centre + (n - len(legend) / 2) * width, min(figure / most, 1) * TALLEST
            label = text(left + width / 2, ZERO - height - 4, f"{figure:.{digits}f}")
            yield box(left, ZERO - height, width, height, colour) + label
    left = 10 * MARGIN
    for label, colour in legend.items():
        yield box(left, HEIGHT - 24, 18, 11, colour) + text(left + 24, HEIGHT - 14, label, "start")
        left += 50 + 6.3 * len(label)


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour}"/>'


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="what --json wrote")
    parser.add_argument("svg", type=Path, help="the chart to write")
    arguments = parser.parse_args()
    try:
        arguments.svg.write_text(draw_families(read_json(arguments.json)))
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
