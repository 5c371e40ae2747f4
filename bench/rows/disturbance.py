"""A producer's p99 while the brokers do other, heavy work."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from bench.clients import LIBRDKAFKA, RECORD_BYTES, YIELDING, Topic, batching, pipelined, reading
from bench.options import MIB
from bench.results import BenchError, Metric, Sample, percentile
from bench.rows.row import Row
from bench.testbed import RECOVERY_TIMEOUT_S, Testbed
from bench.usage import unwritten_bytes, withheld_s
from harness import wait_for
from harness.batches import segment_files

# Times the low rate, for enough records in a short disturbance. At five times a virtual machine's
# cores never sleep, so they use up its CPU quota, and any disk work gets the whole machine stopped.
RATE_FACTOR = 2
STEADY_NODES, LAGGING_NODE = (1, 2), 3
SETTLING_PAUSES = 3
CASE_S = 45  # A case is repeated only until it has taken this long.
CATCH_UP_BYTES_PER_S = 128 * MIB  # The default of catch.up.bytes.per.second.
UNWRITTEN_BYTES_MAX = 64 * MIB  # Well above what the timed writes leave.


@dataclass(frozen=True)
class Timed:
    p99_ms: float
    seconds: float
    withheld_ms: float


def _keep_pace(sizes: Iterable[int]) -> None:
    """Takes the steps as fast as the steady nodes together serve old records."""
    due = time.monotonic()
    for size in sizes:
        due += size / (CATCH_UP_BYTES_PER_S * len(STEADY_NODES))
        time.sleep(max(0, due - time.monotonic()))


class Scene:
    """Each case sets itself up, and times the producer while its disturbance lasts."""

    def __init__(self, bed: Testbed) -> None:
        self._bed = bed
        self._rate = bed.options.rate * RATE_FACTOR
        self._bulk_records = bed.options.pass_bytes // RECORD_BYTES
        self._producer = bed.producer(LIBRDKAFKA, pipelined(LIBRDKAFKA))
        self._filler = bed.producer(LIBRDKAFKA, batching(LIBRDKAFKA, 10**6))
        # It stands for a client on another machine, so it gets only spare CPU.
        self._reader = bed.consumer(LIBRDKAFKA, reading(LIBRDKAFKA), yields=True)

    def settle(self) -> None:
        """A virtual machine hands freed memory back some seconds later, and pauses to do so."""
        self._bed.rest()
        time.sleep(SETTLING_PAUSES * self._bed.options.pause_s)

    def quiet(self, seconds: float) -> Timed:
        """As long as a case: past a few seconds, the producer's own records go to the disk."""
        return self._time_during(lambda: time.sleep(seconds))

    def cold_reader(self) -> Timed:
        topic = self._bulk_topic(STEADY_NODES)  # All of the reading falls on the producer's nodes.
        self._evict(topic)
        return self._time_during(lambda: self._reader.consume(topic, self._bulk_records))

    def outside_reader(self) -> Timed:
        """The floor for a cold reader: the same disk work, with no broker and no client in it."""
        segments = self._evict(self._bulk_topic(STEADY_NODES[:1]))

        def read() -> Iterator[int]:
            for path in segments:
                with path.open("rb") as segment, Path(os.devnull).open("wb") as sink:
                    while size := os.sendfile(sink.fileno(), segment.fileno(), None, MIB):
                        yield size

        return self._time_during(lambda: _keep_pace(read()))

    def outside_writer(self) -> Timed:
        """The floor for a replica with only idle CPU: its appends, with no broker in them."""
        block, blocks = os.urandom(MIB), self._bed.options.pass_bytes // MIB
        beside_the_logs = self._bed.cluster[LAGGING_NODE].data_dir.parent
        with tempfile.TemporaryFile(dir=beside_the_logs, buffering=0) as file:

            def write() -> None:
                os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))  # Of this thread.
                _keep_pace(file.write(block) for _ in range(blocks))

            with ThreadPoolExecutor(1) as thread:
                return self._time_during(lambda: thread.submit(write).result())

    def catching_up_apart(self) -> Timed:
        """The replica stands for another machine, so it gets only spare CPU."""
        cluster = self._bed.cluster
        cluster[LAGGING_NODE].prefix = list(YIELDING)
        timed = self.catching_up()
        cluster[LAGGING_NODE].prefix = []
        cluster.stop(LAGGING_NODE)
        cluster.start(LAGGING_NODE)
        return timed

    def catching_up(self) -> Timed:
        bed = self._bed
        topic = bed.topic()
        bed.cluster.stop(LAGGING_NODE)
        self._filler.produce(topic, self._bulk_records)
        os.sync()

        def return_and_catch_up() -> None:
            bed.cluster.launch(LAGGING_NODE)
            wait_for(lambda: bed.is_in_sync(topic), "the replica to catch up", RECOVERY_TIMEOUT_S)

        return self._time_during(return_and_catch_up)

    def roll(self, on_disk: bool = True) -> Timed:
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

        def is_done() -> bool:
            return len(segment_files(directory)) > 1 and unwritten_bytes() < UNWRITTEN_BYTES_MAX

        return self._time_during(
            lambda: wait_for(is_done, "a roll and its sync", RECOVERY_TIMEOUT_S), topic
        )

    def roll_after_burst(self) -> Timed:
        """Until the brokers have synced the segment, which was written at full speed."""
        return self.roll(on_disk=False)

    def deletion(self) -> Timed:
        topic = self._bulk_topic((*STEADY_NODES, LAGGING_NODE))
        return self._time_during(lambda: self._bed.delete([topic]))

    def _evict(self, topic: Topic) -> list[Path]:
        brokers = self._bed.cluster.brokers
        segments = [
            path for node in brokers for path in node.data_dir.glob(f"{topic.name}-*/*.log")
        ]
        for path in segments:
            with path.open("rb") as segment:
                os.posix_fadvise(segment.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return segments

    def _bulk_topic(self, replicas: Sequence[int]) -> Topic:
        topic = self._bed.topic(replicas=replicas)
        self._filler.produce(topic, self._bulk_records)
        os.sync()
        return topic

    def _time_during(self, disturb: Callable[[], object], topic: Topic | None = None) -> Timed:
        topic = topic or self._bed.topic(len(STEADY_NODES), replicas=STEADY_NODES)
        self._producer.prime(topic)
        began, withheld_before_s = time.monotonic(), withheld_s()
        earliest_end = began + self._bed.options.paced_s / 2
        self._producer.begin(topic, self._rate * RECOVERY_TIMEOUT_S * 2, self._rate)
        disturb()
        time.sleep(max(0, earliest_end - time.monotonic()))
        self._producer.stop(RECOVERY_TIMEOUT_S)
        seconds, withheld_ms = time.monotonic() - began, (withheld_s() - withheld_before_s) * 1000
        p99_ms = percentile(self._producer.finish().latencies_us, 99) / 1000
        return Timed(p99_ms, seconds, withheld_ms)


def measure(bed: Testbed) -> Iterator[Sample]:
    scene = Scene(bed)
    cases: dict[str, Callable[[], Timed]] = {
        "A reader of cold data": scene.cold_reader,
        "Another program reading those files as fast": scene.outside_reader,
        "A segment roll": scene.roll,
        "A roll while the segment is being synced": scene.roll_after_burst,
        "A deletion": scene.deletion,
        "A replica catching up": scene.catching_up,
        "A replica catching up with only idle CPU": scene.catching_up_apart,
        "Another program writing as fast with only idle CPU": scene.outside_writer,
    }
    controls = (scene.outside_reader, scene.outside_writer)
    for label, case in cases.items():
        disturbed, quiet = [], []
        for _ in replace(bed.options, slow_repeat_s=CASE_S).slow_repeats():
            scene.settle()
            disturbed.append(case())
            scene.settle()
            quiet.append(scene.quiet(disturbed[-1].seconds))
        for metric, figures in (
            (Metric(f"{label}: p99", "ms"), [run.p99_ms for run in disturbed]),
            (Metric(f"{label}: p99 undisturbed", "ms"), [run.p99_ms for run in quiet]),
            (
                Metric(f"{label}: duration", "s", is_condition=True),
                [run.seconds for run in disturbed],
            ),
            (
                Metric(f"{label}: CPU withheld by the host", "ms", is_condition=True),
                [run.withheld_ms for run in disturbed],
            ),
        ):
            yield from (Sample(metric, figure) for figure in figures)
        # The least, so that a stray pause cannot flatter the case.
        after, before = statistics.median(r.p99_ms for r in disturbed), min(r.p99_ms for r in quiet)
        limit = None if case in controls else 2
        yield Sample(Metric(f"{label}: over undisturbed", "times", value_max=limit), after / before)


ROWS = [
    Row(
        "disturbance",
        "Produce latency beside other work",
        measure,
        warm=False,
        kafka=False,
        fixed_s=lambda _: 6 * CASE_S,
    )
]
