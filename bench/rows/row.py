"""A row: one thing to measure, in the same way on every system."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bench.options import Options
from bench.results import Sample
from bench.systems import KAFKA, KAFKA_TUNED, TIDEMARK
from bench.testbed import Testbed
from harness import Cluster


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    measure: Callable[[Testbed], Iterable[Sample]]  # Samples of one metric are its repeats.
    warm: bool = True  # Whether the cluster is warmed up first.
    kafka: bool = True  # Otherwise its targets are tidemark's own.
    tuned_kafka: bool = False  # Whether Kafka's failover timers bear on it.
    default: bool = True
    # Time that the row is told to take, which is added to the time limits.
    fixed_s: Callable[[Options], float] = lambda _: 0
    # Given a system's name and a shared cluster that has yet to start, in a run that has this row.
    prepare: Callable[[str, Cluster], None] | None = None

    def runs_on(self, system: str) -> bool:
        return {TIDEMARK: True, KAFKA: self.kafka, KAFKA_TUNED: self.tuned_kafka}[system]
