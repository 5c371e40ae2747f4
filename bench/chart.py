"""A bar for each figure that has a target against Kafka: how many times better tidemark is."""

import math
from collections.abc import Sequence
from html import escape

from bench.results import Metric, RowResult, advantage

WIDTH, LABELS_WIDTH, RIGHT_MARGIN, TOP, LINE_HEIGHT = 900, 380, 60, 64, 19
TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100, 200)
STYLE = """
text { font: 12px system-ui, sans-serif; fill: #1f2328 } .title { font-weight: 600 }
.back { fill: #fff } .grid { stroke: #d8dee4 } .mark { stroke: #1f2328; stroke-width: 2 }
.met { fill: #2a7fb8 } .missed { fill: #d9822b }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .back { fill: #0d1117 } .grid { stroke: #30363d } .mark { stroke: #e6edf3 }
}
"""


def _x(times: float) -> int:
    bounded = min(max(times, TICKS[0]), TICKS[-1])
    share = math.log(bounded / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LABELS_WIDTH + share * (WIDTH - LABELS_WIDTH - RIGHT_MARGIN))


def _text(x: int, y: int, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(words)}</text>'


def _wanted(metric: Metric) -> float | None:
    return 1 / metric.ratio_max if metric.ratio_max else metric.ratio_min


def _bar(y: int, label: str, times: float, wanted: float) -> list[str]:
    left, right = sorted((_x(1), _x(times)))
    kind = "met" if times >= wanted else "missed"
    return [
        _text(24, y, label),
        f'<rect class="{kind}" x="{left}" y="{y - 10}" width="{right - left}" height="12"/>',
        f'<path class="mark" d="M{_x(wanted)} {y - 12}v16"/>',
        _text(max(right, _x(wanted)) + 6, y, f"{times:.1f}" if times < 10 else f"{times:.0f}"),
    ]


def chart(rows: Sequence[RowResult]) -> str:
    parts: list[str] = []
    y = TOP
    for row in rows:
        bars = [
            (metric.label, times, wanted)
            for metric, figures in row.figures.items()
            if (times := advantage(metric, figures)) and (wanted := _wanted(metric))
        ]
        if bars:
            parts.append(_text(12, y := y + LINE_HEIGHT, row.title, 'class="title"'))
        for bar in bars:
            parts += _bar(y := y + LINE_HEIGHT, *bar)
    height = y + LINE_HEIGHT
    heading = "How many times better than Apache Kafka. A stroke is the target; orange misses it."
    frame = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>{heading}</title><style>{STYLE}</style>",
        f'<rect class="back" width="{WIDTH}" height="{height}"/>',
        _text(12, 24, heading, 'class="title"'),
    ]
    for tick in TICKS:
        frame.append(_text(_x(tick), TOP - 8, f"{tick:g}", 'text-anchor="middle"'))
        frame.append(f'<path class="grid" d="M{_x(tick)} {TOP}V{height - 8}"/>')
    return "\n".join([*frame, *parts, "</svg>\n"])
