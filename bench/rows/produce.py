"""CPU and throughput while one producer writes as fast as it can."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from bench.clients import JAVA, KINDS, RECORD_BYTES, batching
from bench.options import GIB, MIB
from bench.results import Metric, Sample
from bench.rows.row import Row
from bench.systems import KAFKA, TIDEMARK
from bench.testbed import Testbed
from harness.node import Settings

SMALL, LARGE = 16384, 10**6
# Until then the client's compiler takes much of the machine, and sets the throughput.
JAVA_WARMING_PASSES = 4


@dataclass(frozen=True)
class Pass:
    broker_s_per_gib: float
    machine_s_per_gib: float
    mib_per_s: float


def passes(
    bed: Testbed, kind: str, batch_bytes: int, codec: str = "none", extra: Settings | None = None
) -> Iterator[Pass]:
    # Compressing is the client's work, and slow.
    size = bed.options.pass_bytes // (1 if codec == "none" else 2)
    records = size // RECORD_BYTES
    settings = {**batching(kind, batch_bytes), "compression.type": codec, **(extra or {})}
    producer = bed.producer(kind, settings)
    throughput_has_target = (batch_bytes, codec) == (SMALL, "none")
    for _ in range(JAVA_WARMING_PASSES if kind == JAVA and throughput_has_target else 1):
        bed.clear()
        producer.produce(bed.topic(), records)  # Warms the client, and this path in the broker.
    for _ in range(bed.options.repeats):
        bed.rest()
        topic = bed.topic()
        primed = producer.prime(topic)
        before = bed.cpu()
        done = producer.produce(topic, records)
        os.sync()  # Write-back is part of the cost, however late it would have come.
        used = bed.cpu() - before
        bed.verify(topic, primed + done.acknowledged)
        yield Pass(
            used.brokers_s * GIB / size, used.machine_s * GIB / size, size / MIB / done.seconds
        )
    bed.end_row()


def measure(
    bed: Testbed, batch_bytes: int, codec: str, cpu_max: float, speed_min: float | None
) -> Iterator[Sample]:
    for kind in KINDS:
        measured = list(passes(bed, kind, batch_bytes, codec))
        if bed.system.name == KAFKA and (batch_bytes, codec) == (SMALL, "none"):
            bed.kafka_figures[f"{kind} throughput"] = [done.mib_per_s for done in measured]
        for done in measured:
            yield Sample(Metric(f"{kind}: broker CPU", "s/GiB", cpu_max), done.broker_s_per_gib)
            yield Sample(Metric(f"{kind}: whole-machine CPU", "s/GiB"), done.machine_s_per_gib)
            yield Sample(
                Metric(f"{kind}: throughput", "MiB/s", ratio_min=speed_min), done.mib_per_s
            )


def _throughputs(bed: Testbed) -> Iterator[Sample]:
    for kind in KINDS:
        metric = Metric(f"{kind}: throughput", "MiB/s", ratio_min=1)
        known = bed.kafka_figures.get(f"{kind} throughput") if bed.system.name == KAFKA else None
        for speed in known or [done.mib_per_s for done in passes(bed, kind, SMALL)]:
            yield Sample(metric, speed)


def measure_with_fsync(bed: Testbed) -> Iterator[Sample]:
    if bed.system.name == TIDEMARK:
        with bed.reconfigured({"log.flush.before.ack": True}):
            yield from _throughputs(bed)
    else:
        yield from _throughputs(bed)


def _row(
    name: str,
    title: str,
    batch_bytes: int,
    codec: str,
    cpu_max: float,
    speed_min: float | None = None,
) -> Row:
    return Row(
        name,
        title,
        partial(
            measure, batch_bytes=batch_bytes, codec=codec, cpu_max=cpu_max, speed_min=speed_min
        ),
    )


ROWS = [
    _row("produce-1m", "Produce, 1 MB batches", LARGE, "none", 1 / 2),
    _row("produce-lz4", "Produce, 16 KiB batches, lz4", SMALL, "lz4", 1 / 2),
    _row("produce-zstd", "Produce, 16 KiB batches, zstd", SMALL, "zstd", 1 / 2),
    _row("produce-16k", "Produce, 16 KiB batches", SMALL, "none", 1 / 5, speed_min=3),
    Row(
        "produce-fsync",
        "Produce, 16 KiB batches: tidemark with fsync, Kafka without",
        measure_with_fsync,
    ),
]
