"""How long a new group of many consumers takes to share out many partitions."""

import itertools
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import Consumer, TopicPartition, libversion

from bench.clients import Topic
from bench.results import BenchError, Metric, Sample
from bench.rows.row import Row
from bench.testbed import RECOVERY_TIMEOUT_S, Testbed

PROTOCOLS = ("classic", "consumer")
POLL_INTERVAL_S = 0.02


class _Member:
    def __init__(self, bootstrap: str, group: str, protocol: str) -> None:
        self.owned: set[int] = set()
        self.consumer = Consumer(
            {
                "bootstrap.servers": bootstrap,
                "group.id": group,
                "group.protocol": protocol,
                "enable.auto.commit": False,
                "log_level": 3,
            }
        )

    def subscribe(self, topic: Topic) -> None:
        self.consumer.subscribe([topic.name], on_assign=self._gain, on_revoke=self._lose)

    def _gain(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self.owned |= {entry.partition for entry in partitions}

    def _lose(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self.owned -= {entry.partition for entry in partitions}


def is_settled(shares: Sequence[Collection[int]], partitions: int) -> bool:
    """Every partition has exactly one owner, and the shares are even."""
    sizes = [len(share) for share in shares]
    if sum(sizes) != partitions or max(sizes) - min(sizes) > 1:
        return False
    return set().union(*shares) == set(range(partitions))


def _time_settling(bed: Testbed, topic: Topic, group: str, protocol: str, size: int) -> float:
    members = [_Member(bed.cluster.bootstrap, group, protocol) for _ in range(size)]
    try:
        began = time.monotonic()
        for member in members:
            member.subscribe(topic)
        while not is_settled([member.owned for member in members], topic.partitions):
            if time.monotonic() > began + RECOVERY_TIMEOUT_S:
                raise BenchError(f"a {protocol} group did not settle in {RECOVERY_TIMEOUT_S} s")
            time.sleep(POLL_INTERVAL_S)
            for member in members:
                member.consumer.poll(0)
        return time.monotonic() - began
    finally:
        with ThreadPoolExecutor(size) as pool:
            list(pool.map(lambda member: member.consumer.close(), members))


def measure(bed: Testbed) -> Iterator[Sample]:
    bed.client_versions["librdkafka group"] = libversion()[0]
    topic = bed.wide_topic()
    groups = (f"group-{number}" for number in itertools.count())
    _time_settling(bed, topic, next(groups), "consumer", 1)  # Creates the offsets topic.
    for protocol in PROTOCOLS:
        metric = Metric(f"group.protocol={protocol}: time to settle", "s", ratio_max=1)
        for _ in bed.options.slow_repeats():
            seconds = _time_settling(bed, topic, next(groups), protocol, bed.options.consumers)
            yield Sample(metric, seconds)


ROWS = [Row("groups", "A group of {consumers} consumers on {many_partitions} partitions", measure)]
