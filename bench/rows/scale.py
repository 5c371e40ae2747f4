"""What many partitions cost: to create, to keep idle, to fail over and to stop."""

import signal
import time
from collections.abc import Iterator

from bench.clients import Topic
from bench.prober import Prober
from bench.results import BenchError, Metric, Sample
from bench.rows.failover import restore_leaders, strike
from bench.rows.row import Row
from bench.testbed import Testbed
from bench.usage import cpu_now, resident_bytes

OPEN_FILES_MAX = 4096
REMOVAL_S = 240  # Of 200,000 files, on a volume that discards each block as it is freed.
IDLE_WINDOW_S = 5  # The interval of the checkpoints.


def _prober(bed: Testbed, topic: Topic) -> Prober:
    return Prober(bed.cluster, topic, timeout_ms=min(200 + topic.partitions, 1200))


def _idle_percent(bed: Testbed) -> float:
    pids = [node.pid for node in bed.cluster.brokers]
    before = [cpu_now([pid]) for pid in pids]
    time.sleep(IDLE_WINDOW_S)
    used = [cpu_now([pid]) - earlier for pid, earlier in zip(pids, before, strict=True)]
    return 100 * max(each.brokers_s for each in used) / IDLE_WINDOW_S


def _failover_s(bed: Testbed, topic: Topic, number: signal.Signals) -> float:
    """Of the controller, which also leads a third of the partitions and follows the rest."""
    victim = bed.cluster.raft_leader()
    with _prober(bed, topic) as prober:
        prober.await_first_writes()
        strike(victim, number, prober)
        pause_s = prober.stalls.longest_s(range(topic.partitions))
        if victim.frozen:
            victim.thaw()
    if not victim.running:
        bed.cluster.start(victim.id)
    restore_leaders(bed, topic)
    return pause_s


def _measure_size(bed: Testbed, partitions: int, is_largest: bool) -> Iterator[Sample]:
    def metric(label: str, unit: str, limit: float | None = None) -> Metric:
        return Metric(f"{partitions} partitions: {label}", unit, value_max=limit)

    cluster = bed.replace_cluster()
    for node in cluster.brokers:
        node.prefix = ["prlimit", f"--nofile={OPEN_FILES_MAX}"]
    cluster.start()
    empty = {node: resident_bytes(node.pid) for node in cluster.brokers}
    before = bed.cpu()
    topic = bed.topic(partitions)
    with _prober(bed, topic) as prober:
        prober.await_first_writes()
    yield Sample(metric("CPU to create and write to each", "s"), (bed.cpu() - before).brokers_s)

    if is_largest:
        for _ in range(bed.options.repeats):
            yield Sample(metric("busiest idle node", "% of a core", 2), _idle_percent(bed))
        growth = max(resident_bytes(node.pid) - size for node, size in empty.items())
        yield Sample(metric("idle memory for a replica", "KiB", 10), growth / 1024 / partitions)
    for label, number in (("kill -9", signal.SIGKILL), ("SIGSTOP", signal.SIGSTOP)):
        pause = metric(f"pause in writes after {label} of the controller", "s", 2)
        yield Sample(pause, _failover_s(bed, topic, number))

    began = time.monotonic()
    if any(cluster.stop().values()):
        raise BenchError("a node did not stop cleanly")
    stop = metric("SIGTERM to all until they exit", "s", None if is_largest else 2)
    yield Sample(stop, time.monotonic() - began)
    bed.close()


def measure(bed: Testbed) -> Iterator[Sample]:
    yield from _measure_size(bed, bed.options.many_partitions, is_largest=False)
    yield from _measure_size(bed, bed.options.many_partitions * 10, is_largest=True)


ROWS = [
    Row(
        "scale",
        "Ten times the partitions",
        measure,
        warm=False,
        kafka=False,
        default=False,
        fixed_s=lambda _: REMOVAL_S,
    )
]
