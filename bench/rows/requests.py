"""The cost of small requests, of more connections, and what a second event loop gains."""

import statistics
import time
from collections.abc import Iterator

from bench import raw
from bench.clients import RECORD_BYTES
from bench.options import MIB
from bench.payload import payload
from bench.results import Metric, Sample
from bench.rows.row import Row
from bench.testbed import Testbed
from harness.batches import build_batch

SMALL_BYTES = 100
HEAVY_RECORDS, HEAVY_CONNECTIONS = 256, 8
PAIRS_PER_REPEAT = 3


def _costs(bed: Testbed, connections: int) -> Iterator[tuple[float, float]]:
    """Broker CPU in microseconds for a request, and requests a second."""
    bed.clear()
    topic = bed.topic()
    batch = build_batch([payload()[:SMALL_BYTES]])
    with raw.writers(bed.cluster, topic, connections, batch) as writers:
        written = writers.run(bed.options.paced_s)  # To warm up.
        for _ in range(bed.options.repeats):
            before, began = bed.cpu(), time.monotonic()
            count = writers.run(bed.options.paced_s / 2)
            used, seconds = bed.cpu() - before, time.monotonic() - began
            bed.verify(topic, written := written + count)
            yield used.brokers_s * 1e6 / count, count / seconds


def measure(bed: Testbed) -> Iterator[Sample]:
    for connections, label in ((100, "100 connections"), (1, "1 connection")):
        for cpu_us, rate in _costs(bed, connections):
            yield Sample(Metric(f"{label}: broker CPU for a request", "µs", 1 / 3), cpu_us)
            yield Sample(Metric(f"{label}: requests", "1/s"), rate)


def measure_connections(bed: Testbed) -> Iterator[Sample]:
    medians = []
    for connections in (100, 1000):
        costs = [cpu_us for cpu_us, _ in _costs(bed, connections)]
        metric = Metric(f"{connections} connections: broker CPU for a request", "µs")
        yield from (Sample(metric, cost) for cost in costs)
        medians.append(statistics.median(costs))
    growth = Metric("CPU for a request, 1000 over 100", "times", value_max=1.2)
    yield Sample(growth, medians[1] / medians[0])


def _checking_speed(bed: Testbed, loops: int, batch: bytes) -> float:
    """MiB/s, in a pass that ends before the log is written out, which would take the free core."""
    with bed.reconfigured({"num.network.threads": loops}):
        topic = bed.topic(HEAVY_CONNECTIONS, replicas=[1])
        with raw.writers(bed.cluster, topic, HEAVY_CONNECTIONS, batch) as writers:
            began = time.monotonic()
            records = writers.run(bed.options.paced_s / 2) * HEAVY_RECORDS
            seconds = time.monotonic() - began
        bed.verify(topic, records)
    return records * RECORD_BYTES / MIB / seconds


def measure_loops(bed: Testbed) -> Iterator[Sample]:
    """One node checks batches that are compressed already, so the writer leaves the cores free."""
    starts = range(0, HEAVY_RECORDS * RECORD_BYTES, RECORD_BYTES)
    batch = build_batch([payload()[at : at + RECORD_BYTES] for at in starts], codec="zstd")
    # In turn, since a virtual core's speed drifts by more than the gain within seconds.
    pairs = [
        (_checking_speed(bed, 1, batch), _checking_speed(bed, 2, batch))
        for _ in range(PAIRS_PER_REPEAT * bed.options.repeats)
    ]
    for one, two in pairs:
        yield Sample(Metric("One loop: throughput", "MiB/s"), one)
        yield Sample(Metric("Two loops: throughput", "MiB/s"), two)
    gain = statistics.median(two / one for one, two in pairs)
    yield Sample(Metric("Gain", "times", value_min=1.3), gain)


ROWS = [
    Row("requests", "Requests of one 100-byte record", measure),
    Row("connections", "Ten times the connections", measure_connections, warm=False, kafka=False),
    Row("loops", "A second event loop", measure_loops, warm=False, kafka=False),
]
