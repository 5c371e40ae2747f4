"""What a row yields, and how its samples become a figure and a verdict."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bench.systems import KAFKA, TIDEMARK


class BenchError(Exception):
    """A measurement that cannot be trusted, and so is not reported."""


@dataclass(frozen=True)
class Metric:
    label: str
    unit: str
    ratio_max: float | None = None  # A target for tidemark's median over Kafka's.
    value_max: float | None = None  # A target for tidemark's worst sample.
    ratio_min: float | None = None
    value_min: float | None = None
    is_condition: bool = False  # It describes the measurement, and nobody wins it.

    @property
    def name(self) -> str:
        return f"{self.label}, {self.unit}" if self.unit else self.label

    @property
    def more_is_better(self) -> bool:
        return self.unit.endswith("/s")

    @property
    def target(self) -> str:
        bounds = {"ratio ≤": self.ratio_max, "ratio ≥": self.ratio_min}
        bounds |= {"worst ≤": self.value_max, "worst ≥": self.value_min}
        return ", ".join(
            f"{what} {bound:.3g}" for what, bound in bounds.items() if bound is not None
        )


@dataclass(frozen=True)
class Sample:
    metric: Metric
    value: float | str  # Text says why there is no number.
    at_least: bool = False  # The watch ended first.


@dataclass
class Figure:
    """The samples of one metric on one system."""

    values: list[float] = field(default_factory=list)
    at_least: bool = False
    remark: str = ""

    def add(self, sample: Sample) -> None:
        if isinstance(sample.value, str):
            self.remark = sample.value
        else:
            self.values.append(sample.value)
            self.at_least |= sample.at_least

    @property
    def median(self) -> float:
        return statistics.median(self.values)


@dataclass
class RowResult:
    name: str
    title: str
    figures: dict[Metric, dict[str, Figure]] = field(default_factory=dict)  # Then by system.
    errors: dict[str, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    def add(self, system: str, sample: Sample) -> None:
        self.figures.setdefault(sample.metric, {}).setdefault(system, Figure()).add(sample)


def percentile(values: Sequence[float], percent: float) -> float:
    """By nearest rank: always a value that was seen."""
    rank = math.ceil(round(len(values) * percent / 100, 6))
    return sorted(values)[max(rank, 1) - 1]


def ratio(ours: Figure | None, theirs: Figure | None) -> float | None:
    if ours is None or theirs is None or not ours.values or not theirs.values:
        return None
    if ours.at_least or theirs.at_least or theirs.median <= 0:
        return None
    return ours.median / theirs.median


def target_met(metric: Metric, ours: Figure | None, theirs: Figure | None) -> bool | None:
    """None when there is no target, or too little was measured to judge."""
    verdicts: list[bool | None] = []
    measured = ratio(ours, theirs)
    if metric.ratio_max is not None:
        verdicts.append(None if measured is None else measured <= metric.ratio_max)
    if metric.ratio_min is not None:
        verdicts.append(None if measured is None else measured >= metric.ratio_min)
    if ours is not None and ours.values:
        if metric.value_max is not None:
            verdicts.append(not ours.at_least and max(ours.values) <= metric.value_max)
        if metric.value_min is not None:
            verdicts.append(min(ours.values) >= metric.value_min)
    if False in verdicts:
        return False
    return True if verdicts and None not in verdicts else None


def advantage(metric: Metric, figures: Mapping[str, Figure]) -> float | None:
    """How many times better tidemark's median is than Kafka's."""
    measured = ratio(figures.get(TIDEMARK), figures.get(KAFKA))
    if measured is None or measured <= 0 or metric.is_condition:
        return None
    return measured if metric.more_is_better else 1 / measured
