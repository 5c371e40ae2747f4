"""CPU and throughput while one producer writes as fast as it can."""

import os
from collections.abc import Iterator
from functools import partial

from bench.clients import KINDS, RECORD_BYTES, batching
from bench.options import GIB, MIB
from bench.results import Metric, Sample
from bench.rows.row import Row
from bench.testbed import Testbed


def measure(bed: Testbed, batch_bytes: int, ratio_max: float) -> Iterator[Sample]:
    size = bed.options.pass_bytes
    records = size // RECORD_BYTES
    for kind in KINDS:
        broker_cpu = Metric(f"{kind}: broker CPU", "s/GiB", ratio_max=ratio_max)
        machine_cpu = Metric(f"{kind}: whole-machine CPU", "s/GiB")
        throughput = Metric(f"{kind}: throughput", "MiB/s")
        bed.clear()
        producer = bed.producer(kind, batching(kind, batch_bytes))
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
            yield Sample(broker_cpu, used.brokers_s * GIB / size)
            yield Sample(machine_cpu, used.machine_s * GIB / size)
            yield Sample(throughput, size / MIB / done.seconds)
        bed.end_row()


ROWS = [
    Row("produce-1m", "Produce, 1 MB batches", partial(measure, batch_bytes=10**6, ratio_max=1)),
    Row(
        "produce-16k", "Produce, 16 KiB batches", partial(measure, batch_bytes=16384, ratio_max=0.5)
    ),
]
