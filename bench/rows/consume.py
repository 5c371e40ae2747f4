"""The cost of reading a topic from the page cache, and at its tail."""

import os
import time
from collections.abc import Iterator, Sequence

from bench.clients import KINDS, LIBRDKAFKA, RECORD_BYTES, Generator, batching, reading
from bench.options import GIB, MIB
from bench.results import Metric, Sample
from bench.rows.row import Row
from bench.testbed import Testbed

CPU_MAX = 2 / 3
TAIL_READERS = 3
CONNECT_S = 0.2  # For readers to reach the tail.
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
            yield Sample(
                Metric(f"{kind}: broker CPU", "s/GiB", CPU_MAX), used.brokers_s * GIB / size
            )
            yield Sample(Metric(f"{kind}: whole-machine CPU", "s/GiB"), used.machine_s * GIB / size)
            yield Sample(Metric(f"{kind}: throughput", "MiB/s"), size / MIB / done.seconds)


def _cost_of_writing(
    bed: Testbed, producer: Generator, readers: Sequence[Generator], records: int
) -> float:
    bed.clear()
    topic = bed.topic()
    total = producer.prime(topic) + records
    for reader in readers:
        reader.begin_reading(topic, total)
    time.sleep(CONNECT_S if readers else 0)
    before = bed.cpu()
    producer.produce(topic, records, round(records / bed.options.paced_s))
    for reader in readers:
        reader.finish_reading(total)
    return (bed.cpu() - before).brokers_s


def measure_tail(bed: Testbed) -> Iterator[Sample]:
    """What readers add to the cost of the same paced writes without them."""
    records = bed.options.pass_bytes // 8 // RECORD_BYTES
    read_gib = TAIL_READERS * records * RECORD_BYTES / GIB
    producer = bed.producer(LIBRDKAFKA, batching(LIBRDKAFKA, 16384))
    readers = [bed.consumer(LIBRDKAFKA, reading(LIBRDKAFKA)) for _ in range(TAIL_READERS)]
    _cost_of_writing(bed, producer, readers, records)  # To warm up.
    for _ in range(bed.options.repeats):
        alone = _cost_of_writing(bed, producer, [], records)
        added = _cost_of_writing(bed, producer, readers, records) - alone
        yield Sample(Metric(f"{LIBRDKAFKA}: broker CPU", "s/GiB", CPU_MAX), added / read_gib)


ROWS = [
    Row("consume", "Consume, catching up", measure),
    Row("consume-tail", "Consume, at the tail", measure_tail),
]
