"""How the time to compact a log grows with the log, and with its keys."""

import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path

from bench.results import BenchError, Metric, Sample
from bench.rows.row import Row
from bench.testbed import RECOVERY_TIMEOUT_S, Testbed
from bench.usage import cpu_now
from harness.batches import HEADER, Record, build_batch, encode_record, parse_batches

FACTOR = 10
KEYS_PER_BATCH = 1000
OWN, NEXT = b"<own>", b"<nxt>"
GROWTH = Metric(f"{FACTOR} times the data: time", "times", value_max=1.5 * FACTOR)
CPU_GROWTH = Metric(f"{FACTOR} times the data: broker CPU", "times", value_max=1.5 * FACTOR)
# Half of a batch's keys come again in the next, so every batch must be written anew.
BODY = b"".join(
    encode_record(Record(bytes(100), prefix + struct.pack(">H", i)), half * KEYS_PER_BATCH + i)
    for half, prefix in enumerate((OWN, NEXT))
    for i in range(KEYS_PER_BATCH)
)
BATCH_BYTES = HEADER.size + len(BODY)


def _batch(number: int, batches: int) -> bytes:
    body = BODY.replace(OWN, b"%05d" % number).replace(NEXT, b"%05d" % ((number + 1) % batches))
    count = 2 * KEYS_PER_BATCH
    return build_batch([], body=body, count=count, last_offset_delta=count - 1)


def _has_shrunk(segment: Path, size: int) -> bool:
    try:
        return segment.stat().st_size < size
    except FileNotFoundError:  # Kafka swaps with two renames.
        return False


def _time_compaction(bed: Testbed, batches: int) -> tuple[float, float]:
    """Fills one segment. Gives time and CPU from the write that ends it until it is replaced."""
    client, size = bed.cluster.client, batches * BATCH_BYTES
    topic = bed.topic(1, {"cleanup.policy": "compact", "segment.bytes": size}, replicas=[1])
    for number in range(batches):
        client.produce_batch(topic.name, _batch(number, batches), acks=1)
    segment = bed.cluster[1].partition_dir(topic.name) / f"{0:020}.log"
    os.sync()
    began, cpu_before = time.monotonic(), cpu_now([bed.cluster[1].pid])
    client.produce_batch(topic.name, build_batch([Record(b"", b"end")]), acks=1)
    while not _has_shrunk(segment, size):
        if time.monotonic() > began + RECOVERY_TIMEOUT_S:
            raise BenchError(f"{topic.name} was not compacted in {RECOVERY_TIMEOUT_S} s")
        time.sleep(0.002)
    seconds = time.monotonic() - began
    cpu_s = (cpu_now([bed.cluster[1].pid]) - cpu_before).brokers_s
    kept = sum(HEADER.unpack_from(batch.data)[-1] for batch in parse_batches(segment.read_bytes()))
    if kept != batches * KEYS_PER_BATCH:
        raise BenchError(f"compaction kept {kept} records of {batches * KEYS_PER_BATCH} keys")
    bed.clear()
    return seconds, cpu_s


def measure(bed: Testbed) -> Iterator[Sample]:
    cluster = bed.replace_cluster()
    for node in cluster.brokers:
        node.settings |= {"log.cleaner.backoff.ms": 10, "min.insync.replicas": 1}
    try:
        cluster.start()
        small = max(5, bed.options.pass_bytes // 16 // BATCH_BYTES)
        sizes = {
            batches: f"{batches * BATCH_BYTES / 1e6:.0f} MB, {batches * KEYS_PER_BATCH:,} keys"
            for batches in (small, FACTOR * small)
        }
        _time_compaction(bed, FACTOR * small)  # Warms a JVM.
        for _ in range(bed.options.repeats):
            costs = [_time_compaction(bed, batches) for batches in sizes]
            for size, (seconds, cpu_s) in zip(sizes.values(), costs, strict=True):
                yield Sample(Metric(f"{size}: time", "s"), seconds)
                yield Sample(Metric(f"{size}: broker CPU", "s"), cpu_s)
            for metric, less, more in zip((GROWTH, CPU_GROWTH), *costs, strict=True):
                yield Sample(metric, more / less)
        bed.end_row()
    finally:
        bed.close()  # No other row wants these settings.


ROWS = [Row("compaction", "Compacting a log in which each key comes twice", measure, warm=False)]
