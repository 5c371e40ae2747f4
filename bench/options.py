"""How much work a run does."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

MIB, GIB = 1 << 20, 1 << 30


@dataclass(frozen=True)
class Options:
    repeats: int = 3
    slow_repeat_s: float = 8  # A start or a fault is repeated only until it has taken this long.
    pass_bytes: int = 256 * MIB
    pause_s: float = 1  # After deleting data.
    warm_up_bytes: int = 5 * GIB  # For a JVM: at least this much, and then until level...
    warm_up_s: float = 420  # ...but no longer than this.
    tls_warm_up_s: float = 60  # The same for the path through TLS, on a cluster that is warm.
    rate: int = 1000
    busy_rate: int = 20_000  # In place of half of Kafka's peak, in a run without Kafka.
    paced_s: float = 2
    sustained_s: float = 15  # Three of these outlast the 30 s after which Linux writes pages back.
    stored_bytes: int = 10 * GIB
    many_partitions: int = 1000
    consumers: int = 100
    patience_s: float = 2  # How long clients are awaited once the brokers have recovered.
    steady_s: float = 600
    soak_s: float = 1200
    kafka_session_ms: int = 2000
    limit_s: float = 2700  # Rows that the run has no time for are reported as failed.
    row_limit_s: float = 240

    def slow_repeats(self) -> Iterator[int]:
        deadline = time.monotonic() + self.slow_repeat_s
        for repeat in range(self.repeats):
            if repeat > 0 and time.monotonic() > deadline:
                return
            yield repeat


QUICK = Options(
    repeats=1,
    pass_bytes=8 * MIB,
    pause_s=0,
    warm_up_s=0,
    rate=500,
    busy_rate=1000,
    paced_s=1,
    sustained_s=1,
    stored_bytes=80 * MIB,
    many_partitions=60,
    consumers=6,
    steady_s=10,
    soak_s=10,
)
