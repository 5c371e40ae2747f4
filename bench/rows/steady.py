"""Whether a cluster keeps its leaders while every core is saturated and nothing has failed."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench.clients import KINDS, RECORD_BYTES, Topic, batching
from bench.prober import Prober
from bench.results import Metric, Sample
from bench.rows.row import Row
from bench.systems import TIDEMARK
from bench.testbed import Testbed
from harness import wait_for
from harness.tidemark_cluster import BECAME_CONTROLLER

SPIN = "import sys, time\nwhile time.monotonic() < float(sys.argv[1]): pass"


@contextmanager
def _spinning_until(deadline: float) -> Iterator[None]:
    """Takes whatever CPU the load leaves."""
    command = [sys.executable, "-c", SPIN, str(deadline)]
    spinners = [subprocess.Popen(command) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def _leader_epochs(bed: Testbed, topic: Topic) -> list[int]:
    return [partition.leader_epoch for partition in bed.cluster.client.partitions(topic.name)]


def _controller_term(bed: Testbed) -> int:
    """Rises with each election of a controller."""
    if bed.system.name == TIDEMARK:
        return sum(len(BECAME_CONTROLLER.findall(node.log())) for node in bed.cluster.controllers)
    paths = [
        node.data_dir / "__cluster_metadata-0/quorum-state" for node in bed.cluster.controllers
    ]
    return max(int(json.loads(path.read_text())["leaderEpoch"]) for path in paths)


def measure(bed: Testbed) -> Iterator[Sample]:
    bed.clear()
    producers = [bed.producer(kind, batching(kind, 16384)) for kind in KINDS]
    watched = bed.topic()
    with Prober(bed.cluster, watched, timeout_ms=8000) as prober:
        prober.await_first_writes()
        epochs, term = _leader_epochs(bed, watched), _controller_term(bed)
        began, before = time.monotonic(), bed.cpu()
        prober.stalls.restart_clock(began)
        with _spinning_until(began + bed.options.steady_s):
            while time.monotonic() < began + bed.options.steady_s:
                topic = bed.topic()
                for producer in producers:
                    producer.begin(topic, bed.options.pass_bytes // 2 // RECORD_BYTES)
                for producer in producers:
                    producer.finish()
                bed.delete([topic])
        ended, used = time.monotonic(), bed.cpu() - before
        wait_for(lambda: prober.stalls.all_written_since(ended), "the last probes")
    raised = [now - then for now, then in zip(_leader_epochs(bed, watched), epochs, strict=True)]
    yield Sample(Metric("Leader epochs begun, in 6 partitions", "", value_max=0), sum(raised))
    yield Sample(Metric("Controller elections", "", value_max=0), _controller_term(bed) - term)
    yield Sample(
        Metric("Longest pause in writes", "s"), prober.stalls.longest_s(range(watched.partitions))
    )
    yield Sample(Metric("Duration", "s", is_condition=True), ended - began)
    yield Sample(Metric("Cores busy", "", is_condition=True), used.machine_s / (ended - began))


ROWS = [
    Row(
        "steady",
        "Saturated cores",
        measure,
        warm=False,
        tuned_kafka=True,
        default=False,
        fixed_s=lambda options: options.steady_s,
    )
]
