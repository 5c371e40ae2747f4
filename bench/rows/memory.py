"""Resident memory while two producers write as fast as they can and a consumer follows."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

from bench.clients import LIBRDKAFKA, RECORD_BYTES, batching, reading
from bench.options import MIB
from bench.results import Metric, Sample
from bench.rows.row import Row
from bench.testbed import Testbed
from bench.usage import resident_bytes

PEAK = Metric("Peak resident memory of the largest node", "MiB", ratio_max=1 / 20)
SAMPLE_INTERVAL_S = 0.02


def measure(bed: Testbed) -> Iterator[Sample]:
    records = bed.options.pass_bytes // 2 // RECORD_BYTES
    producers = [bed.producer(LIBRDKAFKA, batching(LIBRDKAFKA, size)) for size in (16384, 10**6)]
    consumer = bed.consumer(LIBRDKAFKA, reading(LIBRDKAFKA))
    pids = [node.pid for node in bed.cluster.nodes.values()]
    for _ in range(bed.options.repeats):
        bed.clear()
        topic = bed.topic()
        peak = 0
        with ThreadPoolExecutor(3) as pool:
            jobs: list[Future[object]] = [pool.submit(consumer.consume, topic, 2 * records)]
            for producer in producers:
                jobs.append(pool.submit(producer.produce, topic, records))
            while wait(jobs, SAMPLE_INTERVAL_S).not_done or peak == 0:
                peak = max(peak, *map(resident_bytes, pids))
        for job in jobs:
            job.result()
        bed.verify(topic, 2 * records)
        yield Sample(PEAK, peak / MIB)


ROWS = [Row("memory", "Memory under load", measure)]
