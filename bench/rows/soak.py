"""Whether memory, latency and disk use stay flat under a long, steady load with retention."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bench.clients import LIBRDKAFKA, RECORD_BYTES, pipelined
from bench.options import MIB
from bench.results import BenchError, Metric, Sample, percentile
from bench.rows.row import Row
from bench.testbed import PARTITIONS, Testbed
from bench.usage import resident_bytes
from harness import Node
from harness.client import EARLIEST

# Without either, librdkafka spins at this rate once it falls behind, and takes the brokers' cores.
CLIENT_DEFAULTS = {"linger.ms": 5, "enable.idempotence": False}
PARTS, WINDOWS_IN_PART = 5, 8
CLEANER_LAG_S = (
    5  # For a check on the leader, the news to a follower, and two turns of its cleaner.
)
FREEING_S = 30  # The most that a node takes to free a deleted file.


@dataclass(frozen=True)
class Window:
    p99_ms: float
    resident_mib: float  # These two are of the largest node.
    stored_mib: float
    seconds: float


def _stored_bytes(node: Node) -> int:
    total = node.deleted_bytes_held()
    for path in node.data_dir.glob("bench-*/*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def verdicts(windows: Sequence[Window], planned_s: float, allowed_mib: float) -> Iterator[Sample]:
    first, last = windows[:WINDOWS_IN_PART], windows[-WINDOWS_IN_PART:]

    def rise(field: str) -> float:
        before, after = ([float(getattr(w, field)) for w in part] for part in (first, last))
        return statistics.median(after) / statistics.median(before)

    for label, limit, value in (
        ("Memory, last fifth over first", 1.1, rise("resident_mib")),
        ("p99, last fifth over first", 1.5, rise("p99_ms")),
        # Brokers that never kept up would be flat too.
        ("Time taken over time planned", 1.1, sum(w.seconds for w in windows) / planned_s),
        (
            "Most on disk over what retention allows",
            1,
            max(w.stored_mib for w in windows) / allowed_mib,
        ),
    ):
        yield Sample(Metric(label, "times", value_max=limit), value)


def measure(bed: Testbed) -> Iterator[Sample]:
    options = bed.options
    records = round(options.busy_rate * options.soak_s / PARTS / WINDOWS_IN_PART)
    segment_bytes = max(options.pass_bytes // 8, MIB)
    kept_ms = round(options.soak_s * 1000 / 60)
    windows: list[Window] = []
    with bed.reconfigured({"log.retention.check.interval.ms": 1000}):
        topic = bed.topic(
            settings={
                "segment.bytes": segment_bytes,
                "retention.ms": kept_ms,
                "file.delete.delay.ms": kept_ms,
            }
        )
        producer = bed.producer(LIBRDKAFKA, {**pipelined(LIBRDKAFKA), **CLIENT_DEFAULTS})
        written = producer.prime(topic)
        nodes = bed.cluster.brokers
        for part in range(1, PARTS + 1):
            for _ in range(WINDOWS_IN_PART):
                done = producer.produce(topic, records, options.busy_rate)
                written += done.acknowledged
                window = Window(
                    percentile(done.latencies_us, 99) / 1000,
                    max(resident_bytes(node.pid) for node in nodes) / MIB,
                    max(_stored_bytes(node) for node in nodes) / MIB,
                    done.seconds,
                )
                windows.append(window)
                yield Sample(Metric(f"Fifth {part}: p99", "ms"), window.p99_ms)
                yield Sample(Metric(f"Fifth {part}: largest node", "MiB"), window.resident_mib)
        bed.verify(topic, written)
        if bed.cluster.client.offset(topic.name, EARLIEST) == 0:
            raise BenchError("retention deleted nothing")
    yield Sample(Metric("Written", "MiB", is_condition=True), written * RECORD_BYTES / MIB)
    waiting_s = 2 * kept_ms / 1000 + CLEANER_LAG_S + FREEING_S
    waiting_bytes = options.busy_rate * RECORD_BYTES * waiting_s
    # Each partition also has a segment that is partly expired, and a margin of one more.
    yield from verdicts(
        windows, options.soak_s, (waiting_bytes + 2 * PARTITIONS * segment_bytes) / MIB
    )


ROWS = [
    Row(
        "soak",
        "Soak: {busy_rate} records/s for {soak_s:g} s",
        measure,
        warm=False,
        kafka=False,
        default=False,
        fixed_s=lambda options: options.soak_s,
    )
]
