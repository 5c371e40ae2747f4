"""From launching three empty nodes to the first acknowledged write."""

import time
from collections.abc import Iterator

from bench.results import Metric, Sample
from bench.rows.row import Row
from bench.testbed import RECOVERY_TIMEOUT_S, Testbed
from harness import Cluster
from harness.batches import build_batch
from harness.protocol import Error

FIRST_WRITE = Metric("Launch to first acknowledged write", "s", ratio_max=1 / 20, value_max=1)


def _try_first_write(cluster: Cluster, batch: bytes) -> bool:
    client = cluster.client
    topic = client.metadata(["first"]).topics[0]
    if topic.error_code == Error.UNKNOWN_TOPIC_OR_PARTITION:
        client.try_create_topic("first", replication_factor=3)
    if topic.error_code != Error.NONE:
        return False
    answer = client.try_produce(topic.partitions[0].leader_id, "first", batch)
    return bool(answer.error_code == Error.NONE)


def _time_start(cluster: Cluster) -> float:
    batch = build_batch([b"first"])
    cluster.prepare()  # Kafka's format step is not counted.
    launched = time.monotonic()
    cluster.launch()
    while (elapsed := time.monotonic() - launched) < RECOVERY_TIMEOUT_S:
        try:
            if _try_first_write(cluster, batch):
                return time.monotonic() - launched
        except (ConnectionError, TimeoutError):
            pass
        time.sleep(max(0.005, elapsed / 100))  # Costs 1% in precision, and little CPU.
    raise TimeoutError(f"no write was acknowledged within {RECOVERY_TIMEOUT_S} s of launch")


def measure(bed: Testbed) -> Iterator[Sample]:
    for _ in bed.options.slow_repeats():
        cluster = bed.replace_cluster()
        yield Sample(FIRST_WRITE, _time_start(cluster))
        cluster.wait_ready()
    bed.close()  # It lacks the listeners that later rows add to a cluster before it starts.


ROWS = [Row("start", "Start", measure, warm=False)]
