"""Draws how near each family comes to memory speed, from the JSON of `python -m strew bench`."""

import argparse
from collections.abc import Iterator
from html import escape
from pathlib import Path

from runs import Run, read_json

from strew._bench.results import MAIN_FAMILIES, Times, family_of, mean

WIDTH, HEIGHT, MARGIN = 816, 300, 16
ZERO, PIXELS_A_PERCENT = 240, 1.7  # Room for 110%, since a job that only writes can beat the floor.
GREYS = ("#c4c9d0", "#7d8590")


def title_of(family: str) -> str:
    return "deterministic scatter" if family == "ordered" else family


def draw(run: Run) -> str:
    """As SVG, written directly so that the same figures always give the same file."""
    head = f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {head}>', *shapes(run), "</svg>\n"])


def shapes(run: Run) -> Iterator[str]:
    bars = [(*rival, grey) for rival, grey in zip(run.rivals.items(), GREYS, strict=False)]
    bars.append(("strew", lambda _times: 1, "#0969da"))
    families = [family for family in MAIN_FAMILIES if family in map(family_of, run.rows)]
    if not families:
        raise ValueError(f"the run has no workload of {', '.join(MAIN_FAMILIES)}")
    hardware, torch = run.brief("Hardware"), run.brief("Software")
    yield box(0, 0, WIDTH, HEIGHT, "white")
    yield text(MARGIN, 24, f"Percent of memory speed on {hardware}, with {torch}", "start")
    pitch = (WIDTH - 2 * MARGIN) / len(families)
    width = pitch / (len(bars) + 0.7)
    for place, family in enumerate(families):
        centre = MARGIN + (place + 0.5) * pitch
        yield text(centre, ZERO + 18, title_of(family))
        for n, (_, ratio, colour) in enumerate(bars):
            share = 100 / mean(Times.over_floor, run.rows, [family])
            share /= mean(ratio, run.rows, [family])
            left, height = centre + (n - len(bars) / 2) * width, min(share, 110) * PIXELS_A_PERCENT
            label = text(left + width / 2, ZERO - height - 4, f"{share:.0f}")
            yield box(left, ZERO - height, width, height, colour) + label
    left = 10 * MARGIN
    for label, _, colour in bars:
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
        arguments.svg.write_text(draw(read_json(arguments.json)))
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
