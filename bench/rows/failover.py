"""How long writes stop when a node is killed, frozen or told to stop.

One fault is watched by the prober and by four clients at once.
"""

import itertools
import random
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from bench.clients import JAVA, LIBRDKAFKA, Generator, Topic
from bench.prober import Prober
from bench.results import BenchError, Metric, Sample
from bench.rows.row import Row
from bench.testbed import RECOVERY_TIMEOUT_S, Testbed
from harness import Node, wait_for
from harness.node import Settings

CLIENT_RATE = 100
CLIENT_PARTITIONS_MAX = 30
FREEZE, KILL, TERMINATE = "SIGSTOP", "kill -9", "SIGTERM"
SIGNALS = {  # With the target for the pause at the broker, in seconds.
    FREEZE: (signal.SIGSTOP, 2.0),
    KILL: (signal.SIGKILL, 1.0),
    TERMINATE: (signal.SIGTERM, 0.5),
}
TUNED: dict[str, Settings] = {
    JAVA: {
        "request.timeout.ms": 1000,
        "retry.backoff.ms": 20,
        "retry.backoff.max.ms": 100,
        "reconnect.backoff.ms": 20,
        "reconnect.backoff.max.ms": 500,
        "socket.connection.setup.timeout.ms": 1000,
        "socket.connection.setup.timeout.max.ms": 1000,
    },
    LIBRDKAFKA: {
        "socket.timeout.ms": 1000,
        "request.timeout.ms": 900,
        "retry.backoff.ms": 20,
        "reconnect.backoff.ms": 20,
        "reconnect.backoff.max.ms": 500,
        "socket.connection.setup.timeout.ms": 1000,
        "api.version.request.timeout.ms": 1000,
        "topic.metadata.refresh.fast.interval.ms": 20,
        "topic.metadata.refresh.interval.ms": 500,
        "metadata.max.age.ms": 900_000,
        "enable.sparse.connections": False,
    },
}


def restore_leaders(bed: Testbed, topic: Topic) -> None:
    """Waits until all are in sync and each node leads its share, as every broker sees it."""
    client = bed.cluster.client

    def restored() -> bool:
        partitions = [p for node in bed.cluster.nodes for p in client.partitions(topic.name, node)]
        if any(len(p.isr_nodes) < 3 for p in partitions):
            return False
        moved = {p.partition_index for p in partitions if p.leader_id != p.replica_nodes[0]}
        if moved:
            wanted = [{"topic": topic.name, "partitions": sorted(moved)}]
            client.call(None, "ElectLeaders", 2, election_type=0, topic_partitions=wanted)
        return not moved

    wait_for(restored, f"{topic.name} to have its preferred leaders", RECOVERY_TIMEOUT_S)


def strike(victim: Node, number: signal.Signals, prober: Prober) -> None:
    """Returns once every partition has taken a write without the victim."""
    prober.stalls.restart_clock(time.monotonic())
    if number == signal.SIGSTOP:
        victim.freeze()
    else:
        victim.send_signal(number)
        victim.wait_exit(RECOVERY_TIMEOUT_S)
    gone = time.monotonic()
    wait_for(lambda: prober.stalls.all_written_since(gone), "writes to resume", RECOVERY_TIMEOUT_S)


def _partitions_by_role(
    bed: Testbed, topic: Topic, victim: Node, controller: bool
) -> dict[str, set[int]]:
    """A node leads a third of the partitions and follows the rest, so one fault shows both."""
    every = set(range(topic.partitions))
    if controller:
        return {"the controller": every}
    led = set(bed.cluster.client.wait_leaders(topic.name)[victim.id])
    return {"a leader": led, "a follower": every - led}


def _observe(
    bed: Testbed, topic: Topic, clients: Mapping[str, Generator], fault: str, controller: bool
) -> Iterator[Sample]:
    cluster = bed.cluster
    number, target_s = SIGNALS[fault]
    written = Topic(topic.name, min(topic.partitions, CLIENT_PARTITIONS_MAX))
    for client in clients.values():
        client.begin(written, written.partitions)
    for client in clients.values():
        client.finish()
    stored_before = bed.stored(topic)
    victim = cluster.raft_leader()
    if not controller:
        victim = random.choice([node for node in cluster.brokers if node is not victim])
    roles = _partitions_by_role(bed, topic, victim, controller)

    # Short, so that a write held up by a follower does not hide a new leader for long.
    with Prober(cluster, topic, timeout_ms=200 + topic.partitions) as prober:
        prober.await_first_writes()
        for client in clients.values():
            client.begin(written, CLIENT_RATE * RECOVERY_TIMEOUT_S * 3, CLIENT_RATE)
        time.sleep(random.uniform(0.3, 0.8))  # So that the fault meets no timer at a fixed phase.
        if (cluster.raft_leader() is victim) != controller:
            raise BenchError("the controller changed with no fault")
        strike(victim, number, prober)
        pauses_s = {role: prober.stalls.longest_s(among) for role, among in roles.items()}
        for client in clients.values():
            client.stop(bed.options.patience_s)
        outcomes = {name: client.outcome() for name, client in clients.items()}
        if victim.frozen:
            victim.thaw()
    if not victim.running:
        cluster.launch(victim.id)
    cluster.wait_ready()
    restore_leaders(bed, topic)

    # A retry may store a record twice, and a probe that timed out may be stored too.
    acknowledged = prober.stalls.acknowledged + sum(o.acknowledged for o in outcomes.values())
    if (stored := bed.stored(topic) - stored_before) < acknowledged:
        raise BenchError(f"{acknowledged} records were acknowledged, but {stored} are stored")
    for name, outcome in outcomes.items():
        if outcome.failed:
            raise BenchError(f"{name} gave up on {outcome.failed} records: {outcome.error}")
    for role, among in roles.items():
        case = f"{fault} of {role}"
        yield Sample(Metric(f"{case}: at the broker", "s", value_max=target_s), pauses_s[role])
        for name, outcome in outcomes.items():
            longest_s, unanswered = outcome.longest_wait(among, written.partitions)
            yield Sample(Metric(f"{case}: {name}", "s"), longest_s, at_least=unanswered)


def measure(bed: Testbed, cases: Sequence[tuple[str, bool]], many: bool) -> Iterator[Sample]:
    if not many:
        bed.clear()
    topic = bed.wide_topic() if many else bed.topic(3)
    clients = {}
    for kind, tuned in TUNED.items():
        clients[f"{kind}, defaults"] = bed.producer(kind, {"acks": "all"})
        clients[f"{kind}, tuned"] = bed.producer(kind, {"acks": "all", **tuned})
    restore_leaders(bed, topic)
    for fault, controller in cases:
        for _ in bed.options.slow_repeats():
            yield from _observe(bed, topic, clients, fault, controller)


# Each is a fault, and whether it strikes the controller.
FEW_CASES = [(TERMINATE, False), *itertools.product([FREEZE, KILL], [False, True])]
MANY_CASES = [(FREEZE, True), (KILL, True)]  # The worst case: all three roles at once.

ROWS = [
    Row(
        "failover-many",
        "Longest pause in writes, {many_partitions} partitions",
        partial(measure, cases=MANY_CASES, many=True),
        warm=False,
        tuned_kafka=True,
    ),
    Row(
        "failover",
        "Longest pause in writes, 3 partitions",
        partial(measure, cases=FEW_CASES, many=False),
        warm=False,
        tuned_kafka=True,
    ),
]
