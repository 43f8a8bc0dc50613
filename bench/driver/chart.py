"""A bar chart as SVG: one panel for each workload, each with its own scale."""

from collections.abc import Mapping
from html import escape

WIDTH, LABELS_END, LONGEST_BAR, LINE = 760, 190, 480, 24
OURS, THEIRS, INK = "#1f6feb", "#a8b1bb", "#1f2328"


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(text)}</text>'


def _bar(y: int, label: str, value: float, largest: float) -> list[str]:
    length = max(1.0, LONGEST_BAR * value / largest)
    colour = OURS if label.startswith("holdfast") else THEIRS
    return [
        _text(LABELS_END - 10, y, label, ' text-anchor="end"'),
        f'<rect x="{LABELS_END}" y="{y - 13}" width="{length:.1f}" height="17" fill="{colour}"/>',
        _text(LABELS_END + length + 8, y, f"{value:,.0f}"),
    ]


def draw(panels: Mapping[str, Mapping[str, float]], footnote: str) -> str:
    shapes, y = [], 30
    for title, bars in panels.items():
        shapes.append(_text(20, y, title, ' font-size="15" font-weight="bold"'))
        for label, value in sorted(bars.items(), key=lambda bar: -bar[1]):
            y += LINE
            shapes += _bar(y, label, value, max(bars.values()))
        y += LINE + 16
    shapes.append(_text(20, y - 6, footnote, ' font-size="11" fill="#59636e"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 10}"'
            f' width="{WIDTH}" role="img" font-family="sans-serif" font-size="13" fill="{INK}">',
            "<title>Operations a second, for holdfast and its peers</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
