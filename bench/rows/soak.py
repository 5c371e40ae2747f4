"""Whether memory and latency stay flat under long, steady load, with retention running."""

import statistics
from collections.abc import Iterator

from bench.clients import LIBRDKAFKA, RECORD_BYTES, pipelined
from bench.options import MIB
from bench.results import BenchError, Metric, Sample, percentile
from bench.rows.row import Row
from bench.testbed import Testbed
from bench.usage import resident_bytes
from harness.client import EARLIEST

PARTS, WINDOWS_IN_PART = 5, 8


def measure(bed: Testbed) -> Iterator[Sample]:
    options = bed.options
    window = round(options.busy_rate * options.soak_s / PARTS / WINDOWS_IN_PART)
    segment_bytes = max(options.pass_bytes // 8, MIB)
    memory: list[float] = []
    latency: list[float] = []
    with bed.reconfigured({"log.retention.check.interval.ms": 1000}):
        topic = bed.topic(
            settings={
                "segment.bytes": segment_bytes,
                "retention.ms": round(options.soak_s * 1000 / 60),
            }
        )
        producer = bed.producer(LIBRDKAFKA, pipelined(LIBRDKAFKA))
        written = producer.prime(topic)
        pids = [node.pid for node in bed.cluster.brokers]
        for part in range(1, PARTS + 1):
            p99s, sizes = [], []
            for _ in range(WINDOWS_IN_PART):
                done = producer.produce(topic, window, options.busy_rate)
                written += done.acknowledged
                p99s.append(percentile(done.latencies_us, 99) / 1000)
                sizes.append(max(map(resident_bytes, pids)) / MIB)
            yield from (Sample(Metric(f"Fifth {part}: p99", "ms"), p99) for p99 in p99s)
            yield from (Sample(Metric(f"Fifth {part}: largest node", "MiB"), s) for s in sizes)
            memory.append(statistics.median(sizes))
            latency.append(statistics.median(p99s))
        bed.verify(topic, written)
        if bed.cluster.client.offset(topic.name, EARLIEST) == 0:
            raise BenchError("retention deleted nothing")
    yield Sample(Metric("Written", "MiB", is_condition=True), written * RECORD_BYTES / MIB)
    yield Sample(
        Metric("Memory, last fifth over first", "times", value_max=1.1), memory[-1] / memory[0]
    )
    yield Sample(
        Metric("p99, last fifth over first", "times", value_max=1.5), latency[-1] / latency[0]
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
