"""Settings and steps that many replication tests share. Each concerns partition 0 by default."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.batches import build_batch, segment_files, stored_batches, stored_bytes
from harness.client import ALL, EARLIEST, PRODUCE_VERSION, produce_answer, produce_fields, succeeded
from harness.cluster import Cluster
from harness.protocol import Connection, Error, Message
from harness.tidemark_cluster import TidemarkCluster
from harness.waiting import NotYetError, holds_for, wait_for, wait_until_equal

# Only a test's own steps change a leader or an ISR, however loaded the machine is. A frozen broker
# keeps its place; one that is killed is still fenced at once, since it refuses connections.
STEADY = {
    "broker.session.timeout.ms": 120_000,
    "replica.lag.time.max.ms": 120_000,
    "auto.leader.rebalance.enable": False,
}
# A frozen broker is fenced soon, but a busy one is not.
WATCHFUL = STEADY | {"broker.session.timeout.ms": 2_500}
# A timestamp in the past, but well within the default retention.
T0 = (int(time.time()) - 86_400) * 1000
# Retention and compaction act as soon as they may.
TIDY = {"log.retention.check.interval.ms": 50, "log.cleaner.backoff.ms": 50}


def numbered(start: int, end: int, prefix: bytes = b"") -> list[bytes]:
    return [b"%s%d" % (prefix, i) for i in range(start, end)]


def write_each(cluster: Cluster, topic: str, values: Sequence[bytes], acks: int = ALL) -> None:
    """One batch for each value, so that a log can be cut between any two."""
    for value in values:
        cluster.client.produce(topic, [value], acks=acks)


def start_produce(cluster: Cluster, broker: int, topic: str, value: bytes, acks: int) -> Connection:
    """Sends a record, and leaves the answer to be read from the connection."""
    connection = cluster.client.connect(broker)
    fields = produce_fields(topic, build_batch([value]), acks=acks, timeout_ms=120_000)
    connection.send("Produce", PRODUCE_VERSION, **fields)
    return connection


def outcome(answer: Message) -> tuple[Error, int]:
    return Error(answer.error_code), answer.base_offset


def produce_once(
    cluster: Cluster, broker: int, topic: str, value: bytes, acks: int, timeout_ms: int = 30_000
) -> tuple[Error, int]:
    """The error and the offset, with no retry."""
    batch = build_batch([value])
    return outcome(cluster.client.try_produce(broker, topic, batch, 0, acks, timeout_ms))


def finish_produce(connection: Connection) -> tuple[Error, int]:
    with connection:
        return outcome(produce_answer(connection.receive()))


def first_segment(cluster: Cluster, broker: int, topic: str) -> Path:
    return segment_files(cluster[broker].partition_dir(topic))[0]


def cut_log(cluster: Cluster, broker: int, topic: str, end: int) -> None:
    """Takes the tail off a dead broker's only segment, as a power cut may."""
    position = stored_batches(cluster[broker].partition_dir(topic))[end].position
    os.truncate(first_segment(cluster, broker, topic), position)


def stored_end(cluster: Cluster, broker: int, topic: str) -> int:
    batches = stored_batches(cluster[broker].partition_dir(topic))
    return batches[-1].end_offset if batches else 0


def wait_stored(cluster: Cluster, broker: int, topic: str, end: int) -> None:
    wait_until_equal(lambda: stored_end(cluster, broker, topic), end, f"broker {broker}'s LEO")


def wait_positions(
    cluster: TidemarkCluster, topic: str, ends: Mapping[int, int], high_watermark: int
) -> None:
    """Waits for `topic describe` to show these LEOs, by broker, and this HW."""

    def positions() -> tuple[dict[int, int], int]:
        state = cluster.describe(topic)[0]
        return {int(i): end for i, end in state["log_end_offsets"].items()}, state["high_watermark"]

    wait_until_equal(positions, (dict(ends), high_watermark), "the LEOs and the HW")


def wait_leader(cluster: Cluster, topic: str, broker: int) -> None:
    wait_until_equal(lambda: cluster.client.leader(topic), broker, "the leader")


def wait_successor(cluster: Cluster, topic: str, old_leader: int) -> int:
    """Of replicas with equal logs, any may win: an election does not wait long for a slow one."""

    def successor() -> int | None:
        for node in cluster.client.reachable():
            if cluster.client.partition(topic, 0, node.id).leader_id == node.id != old_leader:
                succeeded(cluster.client.try_list_offset(node.id, topic, EARLIEST))
                return node.id
        return None

    return wait_for(successor, f"a successor to broker {old_leader}")


def stays_offline(cluster: Cluster, topic: str, seconds: float) -> None:
    wait_offline(cluster, topic)
    holds_for(seconds, lambda: cluster.client.partition(topic).leader_id == -1, "nobody leads")


def wait_offline(cluster: Cluster, topic: str) -> None:
    wait_until_equal(lambda: cluster.client.partition(topic).leader_id, -1, "the leader")


def wait_replicated(cluster: Cluster, topic: str) -> None:
    """Waits until every replica of every partition is in sync, and holds the same bytes."""

    def replicated() -> bool:
        for partition in cluster.client.partitions(topic):
            index, replicas = partition.partition_index, partition.replica_nodes
            if sorted(partition.isr_nodes) != sorted(replicas) or partition.leader_id < 0:
                raise NotYetError(str(partition))
            logs = {i: stored_bytes(cluster[i].partition_dir(topic, index)) for i in replicas}
            if len(set(logs.values())) > 1:
                sizes = {i: len(log) for i, log in logs.items()}
                raise NotYetError(f"partition {index} differs, with sizes {sizes}")
        return True

    wait_for(replicated, f"the replicas of {topic} to agree")
