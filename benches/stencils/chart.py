"""Draw the timings that `run.py --json` wrote, as an SVG bar chart."""

import argparse
import json
from pathlib import Path

COLOURS = {"gt": "#b8bec6", "staged": "#7d8793", "dace": "#4a535e", "reglet": "#d9622b"}
LABELS = {
    "gt": "gt:cpu_ifirst",
    "staged": "gt:cpu_ifirst, staged",
    "dace": "dace:cpu",
    "reglet": "reglet",
}
LEFT, TOP, WIDTH, BAR, GAP = 140, 58, 460, 13, 12


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR - 2}" fill="{colour}"/>'


def draw(times: dict[str, dict[str, float]], size: list[int]) -> str:
    """One group of bars for each workload; a bar's length is its speed over the best peer's."""
    speeds = {
        workload: {
            name: min(ms for peer, ms in row.items() if peer != "reglet") / own
            for name, own in row.items()
        }
        for workload, row in times.items()
    }
    scale = WIDTH / max(speed for row in speeds.values() for speed in row.values())
    title = f"Speed relative to the best peer, {' x '.join(map(str, size))} points"
    shapes = [text(LEFT, 18, title)]
    for index, name in enumerate(COLOURS):
        x = LEFT + 140 * index
        shapes += [box(x - 16, 30, 11, COLOURS[name]), text(x, 40, LABELS[name])]
    y = TOP
    for workload, row in speeds.items():
        shapes.append(text(LEFT - 8, y + BAR * len(row) / 2 + 3, workload, "end"))
        for name, speed in row.items():
            shapes.append(box(LEFT, y, scale * speed, COLOURS[name]))
            shapes.append(text(LEFT + scale * speed + 5, y + 10, f"{speed:.2f}"))
            y += BAR
        y += GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 {y}" width="660"',
            f'  role="img" font-family="sans-serif" font-size="12"><title>{title}</title>',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timings", type=Path)
    parser.add_argument("chart", type=Path)
    args = parser.parse_args()
    report = json.loads(args.timings.read_text())
    times: dict[str, dict[str, float]] = {}
    for result in report["results"]:
        times.setdefault(result["workload"], {})[result["contender"]] = result["run_ms"]
    args.chart.write_text(draw(times, report["size"]))


if __name__ == "__main__":
    main()
