"""Time from when a record is due until it is acknowledged or read, at a fixed rate."""

import statistics
from collections.abc import Iterator

from bench.clients import KINDS, RECORD_BYTES, Generator, immediate, pipelined, reading
from bench.results import Metric, Sample, percentile
from bench.rows.row import Row
from bench.systems import KAFKA
from bench.testbed import Testbed
from bench.usage import withheld_s

RATIO_MAX_BY_PERCENTILE = {50: None, 99: 1.0}
BUSY_RATIO_MAX_BY_PERCENTILE = {50: 1 / 2, 99: 1 / 3, 99.9: 1 / 3}
WARMING_WINDOWS = 2


def measure(bed: Testbed) -> Iterator[Sample]:
    rate = bed.options.rate
    records = round(rate * bed.options.paced_s)
    bed.rest()
    for kind in KINDS:
        producer = bed.producer(kind, immediate(kind))
        topic = bed.topic()
        written = producer.prime(topic)
        written += producer.produce(topic, records * 2, rate).acknowledged  # To warm up.
        for _ in range(bed.options.repeats):
            done = producer.produce(topic, records, rate)
            written += done.acknowledged
            bed.verify(topic, written)
            for percent, ratio_max in RATIO_MAX_BY_PERCENTILE.items():
                metric = Metric(f"{kind}: p{percent} at {rate} records/s", "ms", ratio_max)
                yield Sample(metric, percentile(done.latencies_us, percent) / 1000)
        bed.end_row()


def _busy_rate(bed: Testbed, producer: Generator) -> int:
    """Half of what Kafka takes at most from this producer, with these settings."""
    key = f"{producer.kind} peak"
    records = bed.options.pass_bytes // 4 // RECORD_BYTES
    topic = bed.topic()
    rates = [records / producer.produce(topic, records).seconds for _ in range(4)]
    if bed.system.name == KAFKA:
        bed.kafka_figures.setdefault(key, rates[1:])  # So that every row has one rate.
    peaks = bed.kafka_figures.get(key)
    return round(statistics.median(peaks) / 2) if peaks else bed.options.busy_rate


def measure_busy(bed: Testbed, window_s: float) -> Iterator[Sample]:
    """One unbroken run, cut into windows, so that a backlog is carried into the next."""
    for kind in KINDS:
        producer = bed.producer(kind, pipelined(kind))
        consumer = bed.consumer(kind, reading(kind))
        rate = _busy_rate(bed, producer)
        window = round(rate * window_s)
        warming = round(rate * bed.options.paced_s) * WARMING_WINDOWS
        records = warming + window * bed.options.repeats
        bed.rest()
        topic = bed.topic()
        primed = producer.produce(topic, topic.partitions, rate).acknowledged
        consumer.begin_reading(topic, primed + records, timed=True)
        withheld_before_s = withheld_s()
        latencies_us = {"produce": producer.produce(topic, records, rate).latencies_us}
        withheld_ms = (withheld_s() - withheld_before_s) * 1000
        latencies_us["end to end"] = consumer.finish_reading(primed + records).latencies_us
        bed.verify(topic, primed + records)
        yield Sample(Metric(f"{kind}: rate", "records/s", is_condition=True), rate)
        by_host = Metric(f"{kind}: CPU withheld by the host", "ms", is_condition=True)
        yield Sample(by_host, withheld_ms)
        for span, every in latencies_us.items():
            for start in range(warming, records, window):
                for percent, ratio_max in BUSY_RATIO_MAX_BY_PERCENTILE.items():
                    metric = Metric(f"{kind}: {span} p{percent}", "ms", ratio_max)
                    yield Sample(metric, percentile(every[start : start + window], percent) / 1000)
        bed.end_row()


ROWS = [
    Row("latency", "Produce latency at a low rate", measure),
    Row(
        "latency-busy",
        "Latency at half of Kafka's peak rate, in windows of {paced_s:g} s",
        lambda bed: measure_busy(bed, bed.options.paced_s),
    ),
    Row(
        "latency-sustained",
        "Latency at half of Kafka's peak rate, in windows of {sustained_s:g} s",
        lambda bed: measure_busy(bed, bed.options.sustained_s),
        fixed_s=lambda options: len(KINDS) * options.repeats * options.sustained_s,
    ),
]
