"""A producer's p99 while the brokers do other, heavy work."""

import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence

from bench.clients import LIBRDKAFKA, RECORD_BYTES, Topic, batching, pipelined, reading
from bench.results import BenchError, Metric, Sample, percentile
from bench.rows.row import Row
from bench.testbed import RECOVERY_TIMEOUT_S, Testbed
from bench.usage import withheld_s
from harness import wait_for
from harness.batches import segment_files

RATE_FACTOR = 5  # Times the low rate, for enough records in a short disturbance.
STEADY_NODES, LAGGING_NODE = (1, 2), 3


class Scene:
    """Each case sets itself up, and returns the p99 in ms while its disturbance lasts."""

    def __init__(self, bed: Testbed) -> None:
        self.withheld_ms = 0.0  # During the last case.
        self._bed = bed
        self._rate = bed.options.rate * RATE_FACTOR
        self._bulk_records = bed.options.pass_bytes // RECORD_BYTES
        self._producer = bed.producer(LIBRDKAFKA, pipelined(LIBRDKAFKA))
        self._filler = bed.producer(LIBRDKAFKA, batching(LIBRDKAFKA, 10**6))
        # It stands for a client on another machine, so it gets only spare CPU.
        self._reader = bed.consumer(LIBRDKAFKA, reading(LIBRDKAFKA), yields=True)

    def quiet(self) -> float:
        return self._p99_during(lambda: None)

    def cold_reader(self) -> float:
        topic = self._bulk_topic(STEADY_NODES)  # All of the reading falls on the producer's nodes.
        for node in self._bed.cluster.brokers:
            for path in node.data_dir.glob(f"{topic.name}-*/*.log"):
                with path.open("rb") as segment:
                    os.posix_fadvise(segment.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return self._p99_during(lambda: self._reader.consume(topic, self._bulk_records))

    def catching_up(self) -> float:
        bed = self._bed
        topic = bed.topic()
        bed.cluster.stop(LAGGING_NODE)
        self._filler.produce(topic, self._bulk_records)
        os.sync()

        def return_and_catch_up() -> None:
            bed.cluster.launch(LAGGING_NODE)
            wait_for(lambda: bed.is_in_sync(topic), "the replica to catch up", RECOVERY_TIMEOUT_S)

        return self._p99_during(return_and_catch_up)

    def roll(self, on_disk: bool = True) -> float:
        """The timed writes themselves fill the last of a segment."""
        bed = self._bed
        size = bed.options.pass_bytes
        topic = bed.topic(1, {"segment.bytes": size}, STEADY_NODES)
        directory = bed.cluster[STEADY_NODES[0]].partition_dir(topic.name)
        room = round(self._rate * bed.options.paced_s / 8)
        self._filler.produce(topic, int(self._bulk_records * 0.985) - room)
        if len(segment_files(directory)) != 1:
            raise BenchError("the segment rolled too soon")
        if on_disk:
            os.sync()
        return self._p99_during(
            lambda: wait_for(lambda: len(segment_files(directory)) > 1, "a roll"), topic
        )

    def roll_after_burst(self) -> float:
        """The brokers are meanwhile syncing the segment, which was written at full speed."""
        return self.roll(on_disk=False)

    def deletion(self) -> float:
        topic = self._bulk_topic((*STEADY_NODES, LAGGING_NODE))
        return self._p99_during(lambda: self._bed.delete([topic]))

    def _bulk_topic(self, replicas: Sequence[int]) -> Topic:
        topic = self._bed.topic(replicas=replicas)
        self._filler.produce(topic, self._bulk_records)
        os.sync()
        return topic

    def _p99_during(self, disturb: Callable[[], object], topic: Topic | None = None) -> float:
        topic = topic or self._bed.topic(len(STEADY_NODES), replicas=STEADY_NODES)
        self._producer.prime(topic)
        earliest_end = time.monotonic() + self._bed.options.paced_s / 2
        withheld_before_s = withheld_s()
        self._producer.begin(topic, self._rate * RECOVERY_TIMEOUT_S * 2, self._rate)
        disturb()
        time.sleep(max(0, earliest_end - time.monotonic()))
        self._producer.stop(RECOVERY_TIMEOUT_S)
        self.withheld_ms = (withheld_s() - withheld_before_s) * 1000
        return percentile(self._producer.finish().latencies_us, 99) / 1000


def measure(bed: Testbed) -> Iterator[Sample]:
    scene = Scene(bed)
    cases: dict[str, Callable[[], float]] = {
        "Undisturbed": scene.quiet,
        "A reader of cold data": scene.cold_reader,
        "A segment roll": scene.roll,
        "A roll while the segment is being synced": scene.roll_after_burst,
        "A deletion": scene.deletion,
        "A replica catching up": scene.catching_up,
    }
    medians: dict[str, float] = {}
    for label, case in cases.items():
        p99s, withheld = [], []
        for _ in range(bed.options.repeats):
            bed.clear()
            os.sync()
            p99s.append(case())
            withheld.append(scene.withheld_ms)
        medians[label] = statistics.median(p99s)
        yield from (Sample(Metric(f"{label}: p99", "ms"), p99) for p99 in p99s)
        by_host = Metric(f"{label}: CPU withheld by the host", "ms", is_condition=True)
        yield from (Sample(by_host, ms) for ms in withheld)
        if case != scene.quiet:
            rise = Metric(f"{label}: over undisturbed", "times", value_max=2)
            yield Sample(rise, medians[label] / medians["Undisturbed"])


ROWS = [Row("disturbance", "Produce latency beside other work", measure, warm=False, kafka=False)]
