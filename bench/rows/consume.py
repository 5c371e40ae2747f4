"""CPU and throughput while one consumer reads a topic that is in the page cache."""

import os
from collections.abc import Iterator

from bench.clients import KINDS, LIBRDKAFKA, RECORD_BYTES, batching, reading
from bench.options import GIB, MIB
from bench.results import Metric, Sample
from bench.rows.row import Row
from bench.testbed import Testbed

WARMING_READS = 4  # Serving is cheap, so it takes more bytes to get compiled.


def measure(bed: Testbed) -> Iterator[Sample]:
    size = bed.options.pass_bytes
    records = size // RECORD_BYTES
    bed.clear()
    topic = bed.topic()
    bed.producer(LIBRDKAFKA, batching(LIBRDKAFKA, 16384)).produce(topic, records)
    bed.verify(topic, records)
    os.sync()
    for kind in KINDS:
        consumer = bed.consumer(kind, reading(kind))
        for _ in range(WARMING_READS):
            consumer.consume(topic, records)
        for _ in range(bed.options.repeats):
            before = bed.cpu()
            done = consumer.consume(topic, records)
            used = bed.cpu() - before
            yield Sample(Metric(f"{kind}: broker CPU", "s/GiB"), used.brokers_s * GIB / size)
            yield Sample(Metric(f"{kind}: whole-machine CPU", "s/GiB"), used.machine_s * GIB / size)
            yield Sample(Metric(f"{kind}: throughput", "MiB/s"), size / MIB / done.seconds)


ROWS = [Row("consume", "Consume, 16 KiB batches", measure)]
