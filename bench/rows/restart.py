"""From launching a killed node that stores much until all its partitions take writes again."""

import statistics
import time
from collections.abc import Iterator

from bench.clients import LIBRDKAFKA, RECORD_BYTES, Topic, batching
from bench.options import GIB
from bench.prober import Prober
from bench.results import BenchError, Metric, Sample
from bench.rows.row import Row
from bench.systems import TIDEMARK
from bench.testbed import RECOVERY_TIMEOUT_S, Testbed
from harness import Node, wait_for

STEPS = 10


def _time_restart(bed: Testbed, node: Node, topic: Topic) -> float:
    stored = bed.stored(topic)
    node.kill()
    with Prober(bed.cluster, topic, timeout_ms=1000) as prober:
        launched = time.monotonic()
        prober.stalls.restart_clock(launched)
        bed.cluster.launch(node.id)
        wait_for(lambda: prober.stalls.all_written_since(launched), "writes", RECOVERY_TIMEOUT_S)
    bed.cluster.wait_ready()
    if bed.stored(topic) < stored + prober.stalls.acknowledged:
        raise BenchError("the restart lost records")
    return prober.stalls.longest_s(range(topic.partitions))


def measure(bed: Testbed) -> Iterator[Sample]:
    """The topic has one replica, so that only the restarted node can take the writes."""
    bed.clear()
    node = next(n for n in bed.cluster.brokers if n is not bed.cluster.raft_leader())
    topic = bed.topic(replicas=[node.id])
    records = bed.options.stored_bytes // STEPS // RECORD_BYTES
    producer = bed.producer(LIBRDKAFKA, batching(LIBRDKAFKA, 10**6))
    costs, tenth_s = [], None
    for step in range(STEPS):
        if step == 1 and bed.system.name == TIDEMARK:
            tenth_s = _time_restart(bed, node, topic)
        before = bed.cpu()
        producer.produce(topic, records)
        costs.append((bed.cpu() - before).brokers_s * GIB / (records * RECORD_BYTES))
    whole_s = _time_restart(bed, node, topic)
    stored_gib = STEPS * records * RECORD_BYTES / GIB
    yield Sample(Metric("Stored on the node", "GiB", is_condition=True), stored_gib)
    yield Sample(Metric("Launch to writes in every partition", "s", ratio_max=1 / 5), whole_s)
    if tenth_s is not None:
        yield Sample(Metric("The same with a tenth stored", "s"), tenth_s)
        yield Sample(Metric("Restart, all over a tenth", "times", value_max=12), whole_s / tenth_s)
        growth = statistics.median(costs[-3:]) / statistics.median(costs[:3])
        yield Sample(
            Metric("CPU for an append, last tenths over first", "times", value_max=1.2), growth
        )
    bed.clear()


ROWS = [Row("restart", "Restart after kill -9", measure, warm=False)]
