"""Time from when a record is due until it is acknowledged, at a fixed rate."""

from collections.abc import Iterator

from bench.clients import KINDS, immediate
from bench.results import Metric, Sample, percentile
from bench.rows.row import Row
from bench.testbed import Testbed

RATIO_MAX_BY_PERCENTILE = {50: None, 99: 1.0}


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


ROWS = [Row("latency", "Produce latency", measure)]
