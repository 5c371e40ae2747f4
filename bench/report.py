"""A run's results, as Markdown for people and JSON for programs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.chart import chart
from bench.options import MIB, Options
from bench.results import Figure, Metric, RowResult, advantage, ratio, target_met
from bench.systems import KAFKA, NAMES, TIDEMARK, System
from bench.warm_up import WarmUp

FORMAT_VERSION = 1


@dataclass
class Report:
    started: str
    options: Options
    systems: list[System]
    facts: dict[str, str]
    rows: list[RowResult]
    warm_ups: dict[str, WarmUp] = field(default_factory=dict)
    seconds: float = 0

    def save(self, directory: Path) -> None:
        (directory / "results.json").write_text(json.dumps(self.as_json(), indent=1) + "\n")
        (directory / "results.md").write_text(self.as_markdown())
        (directory / "results.svg").write_text(chart(self.rows))

    def as_json(self) -> dict[str, object]:
        return {
            "version": FORMAT_VERSION,
            "started": self.started,
            "seconds": self.seconds,
            "options": asdict(self.options),
            "settings": {system.name: system.settings for system in self.systems},
            "facts": self.facts,
            "warm_ups": {name: asdict(warm_up) for name, warm_up in self.warm_ups.items()},
            "rows": [_row_json(row) for row in self.rows],
        }

    def as_markdown(self) -> str:
        lines = [f"## Run of {self.started}", ""]
        lines += ["A figure is the median (least to greatest, number of samples).", ""]
        for row in (row for row in self.rows if row.seconds):
            lines += [f"### {row.title}", "", *_row_table(row), ""]
        if {TIDEMARK, KAFKA} <= {system.name for system in self.systems}:
            lines += ["### Where Kafka wins", "", *(_losses(self.rows) or ["In no figure."]), ""]
        lines += ["### Conditions", "", *(f"- {key}: {fact}" for key, fact in self.facts.items())]
        for name, warm_up in self.warm_ups.items():
            lines.append(
                f"- Warm-up of {name}, broker CPU s/GiB in rounds of {warm_up.round_bytes // MIB} "
                f"MiB: {', '.join(map(_number, warm_up.cpu_s_per_gib))}; "
                + ("level" if warm_up.level else "**stopped before it was level**")
            )
        options = ", ".join(f"{key}={value}" for key, value in asdict(self.options).items())
        return "\n".join([*lines, f"- Options: {options}", f"- Took {self.seconds:.0f} s", ""])


def _row_json(row: RowResult) -> dict[str, object]:
    metrics = [
        {
            **asdict(metric),
            "systems": {
                name: {**asdict(figure), "median": figure.median if figure.values else None}
                for name, figure in figures.items()
            },
            "ratio": ratio(figures.get(TIDEMARK), figures.get(KAFKA)),
            "target_met": target_met(metric, figures.get(TIDEMARK), figures.get(KAFKA)),
        }
        for metric, figures in row.figures.items()
    ]
    return {"name": row.name, "seconds": row.seconds, "errors": row.errors, "metrics": metrics}


def _row_table(row: RowResult) -> list[str]:
    systems = [name for name in NAMES if any(name in by for by in row.figures.values())]
    rivals = [name for name in systems if name != TIDEMARK and TIDEMARK in systems]
    table = [["", *systems, *(f"ratio to {name}" for name in rivals), "target"]]
    table.append(["---"] * len(table[0]))
    for metric, figures in row.figures.items():
        ratios = [ratio(figures.get(TIDEMARK), figures.get(name)) for name in rivals]
        table.append(
            [
                metric.name,
                *(_figure(figures.get(name)) for name in systems),
                *("" if value is None else _number(value) for value in ratios),
                _target(metric, figures),
            ]
        )
    lines = [f"| {' | '.join(cells)} |" for cells in table] if row.figures else []
    return lines + [f"\n**Failed on {name}**: {error}" for name, error in row.errors.items()]


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _figure(figure: Figure | None) -> str:
    if figure is None or not figure.values:
        return figure.remark if figure else ""
    values = figure.values
    spread = f"{_number(min(values))} to {_number(max(values))}, " if len(values) > 1 else ""
    return f"{'at least ' * figure.at_least}{_number(figure.median)} ({spread}{len(values)})"


def _target(metric: Metric, figures: dict[str, Figure]) -> str:
    met = target_met(metric, figures.get(TIDEMARK), figures.get(KAFKA))
    verdict = {True: "met", False: "**missed**", None: "not judged"}[met]
    return f"{metric.target}: {verdict}" if metric.target else ""


def _losses(rows: Sequence[RowResult]) -> list[str]:
    return [
        f"- {row.title}: {metric.name}: "
        f"{_figure(figures[KAFKA])} against {_figure(figures[TIDEMARK])}"
        for row in rows
        for metric, figures in row.figures.items()
        if (times := advantage(metric, figures)) is not None and times < 1
    ]
