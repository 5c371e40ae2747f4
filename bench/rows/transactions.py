"""Transactions that write one record to each of three partitions, one straight after another."""

from collections.abc import Iterator

from bench.clients import KINDS, Generator, Produced, Topic, immediate, reading
from bench.results import Metric, Sample, percentile
from bench.rows.row import Row
from bench.testbed import Testbed

PARTITIONS = 3
WARMING_WINDOWS = 2


def _transact(producer: Generator, topic: Topic, seconds: float) -> Produced:
    producer.begin_transactions(topic, seconds)
    return producer.finish()


def measure(bed: Testbed) -> Iterator[Sample]:
    seconds = bed.options.paced_s
    for kind in KINDS:
        bed.clear()
        topic = bed.topic(PARTITIONS)
        # Kafka often has a new transaction wait for the last one's markers, by an error.
        settings = {**immediate(kind), "transactional.id": topic.name, "retry.backoff.ms": 1}
        producer = bed.producer(kind, settings)
        written = _transact(producer, topic, seconds * WARMING_WINDOWS).acknowledged
        for _ in range(bed.options.repeats):
            done = _transact(producer, topic, seconds / 2)
            written += done.acknowledged
            rate = len(done.latencies_us) / done.seconds
            yield Sample(Metric(f"{kind}: commits", "1/s", ratio_min=1), rate)
            for percent in (50, 99):
                metric = Metric(f"{kind}: begin to commit p{percent}", "ms", ratio_max=1)
                yield Sample(metric, percentile(done.latencies_us, percent) / 1000)
        reader = bed.consumer(kind, {**reading(kind), "isolation.level": "read_committed"})
        reader.consume(topic, written)
        bed.end_row()


ROWS = [Row("transactions", "Transactions", measure)]
