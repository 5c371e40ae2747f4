"""Produce latency while one follower is slow but still in sync: acks=all against acks=2."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

from bench.clients import LIBRDKAFKA, Topic, immediate
from bench.results import Metric, Sample, percentile
from bench.rows.row import Row
from bench.testbed import Testbed
from harness import Node
from harness.batches import build_batch
from harness.node import Settings
from harness.protocol import Error

RATE = 500
STOPPED_S, RUNNING_S = 0.05, 0.02  # Far below either system's time-outs.


@dataclass(frozen=True)
class Case:
    label: str
    slow: bool = True
    acks: str = "all"
    topic_settings: Settings = field(default_factory=dict)


CASES = [
    Case("No slow follower, acks=all", slow=False),
    Case("acks=all"),
    Case("acks=2", acks="2"),
    Case("acks=all, quorum.required.acks=2", topic_settings={"quorum.required.acks": 2}),
]


@contextmanager
def _slowed(node: Node) -> Iterator[None]:
    done = threading.Event()

    def stutter() -> None:
        while not done.wait(RUNNING_S):
            node.send_signal(signal.SIGSTOP)
            time.sleep(STOPPED_S)
            node.send_signal(signal.SIGCONT)

    thread = threading.Thread(target=stutter, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _topic_or_refusal(bed: Testbed, case: Case, replicas: list[int]) -> Topic | str:
    """Asks the broker, so that the table holds its own answer."""
    client = bed.cluster.client
    answer = client.try_create_topic("dry-run", settings=case.topic_settings, validate_only=True)
    if answer.error_code == Error.INVALID_CONFIG:
        return f"refused: {Error.INVALID_CONFIG.name}"
    topic = bed.topic(1, case.topic_settings, replicas)
    acks = -1 if case.acks == "all" else int(case.acks)
    answer = client.try_produce(replicas[0], topic.name, build_batch([b"first"]), acks=acks)
    if answer.error_code == Error.INVALID_REQUIRED_ACKS:
        return f"refused: {Error.INVALID_REQUIRED_ACKS.name}"
    return topic


def measure(bed: Testbed) -> Iterator[Sample]:
    bed.clear()
    controller = bed.cluster.raft_leader().id
    replicas = [controller, *(node for node in bed.cluster.nodes if node != controller)]
    records = round(RATE * bed.options.paced_s / 3)
    for case in CASES:
        metrics = {percent: Metric(f"{case.label}: p{percent}", "ms") for percent in (50, 99)}
        topic = _topic_or_refusal(bed, case, replicas)
        if isinstance(topic, str):
            yield from (Sample(metric, topic) for metric in metrics.values())
            continue
        producer = bed.producer(LIBRDKAFKA, immediate(LIBRDKAFKA, case.acks))
        written = 1 + producer.produce(topic, RATE // 5, RATE).acknowledged
        for _ in range(bed.options.repeats):
            slowness: AbstractContextManager[None] = (
                _slowed(bed.cluster[replicas[-1]]) if case.slow else nullcontext()
            )
            with slowness:
                done = producer.produce(topic, records, RATE)
            written += done.acknowledged
            bed.verify(topic, written)
            for percent, metric in metrics.items():
                yield Sample(metric, percentile(done.latencies_us, percent) / 1000)


ROWS = [Row("slow-follower", "Produce latency with a slow follower", measure)]
