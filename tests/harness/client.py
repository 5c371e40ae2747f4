"""Common requests to a cluster.

`try_*` methods send one request and return the answer, whatever its error code. The others find
the leader and retry as a client would.
"""

import ssl
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from typing import Any

from harness.batches import Batch, Record, build_batch, parse_batches, records_of
from harness.node import Node, Settings, setting_text
from harness.protocol import Connection, Error, Message
from harness.waiting import TIMEOUT_S, NotYetError, wait_for, wait_until_equal

ALL = -1
LATEST, EARLIEST, MAX_TIMESTAMP = -1, -2, -3
PRODUCE_VERSION, FETCH_VERSION = 11, 12

RETRIABLE = {
    Error.UNKNOWN_TOPIC_OR_PARTITION,
    Error.LEADER_NOT_AVAILABLE,
    Error.NOT_LEADER_OR_FOLLOWER,
    Error.REQUEST_TIMED_OUT,
    Error.COORDINATOR_LOAD_IN_PROGRESS,
    Error.COORDINATOR_NOT_AVAILABLE,
    Error.NOT_ENOUGH_REPLICAS,
    Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
    Error.NOT_CONTROLLER,
    Error.KAFKA_STORAGE_ERROR,
    Error.OFFSET_NOT_AVAILABLE,
}


def succeeded(answer: Message) -> list[Message]:
    """For `wait_for`: the answer in a list, which is true even where a message is not."""
    if answer.error_code in RETRIABLE:
        raise NotYetError(Error(answer.error_code).name)
    assert answer.error_code == Error.NONE, f"the request failed: {answer}"
    return [answer]


def produce_fields(
    topic: str, batch: bytes | None, partition: int = 0, acks: int = ALL, timeout_ms: int = 30_000
) -> dict[str, Any]:
    data = [{"name": topic, "partition_data": [{"index": partition, "records": batch}]}]
    return {"transactional_id": None, "acks": acks, "timeout_ms": timeout_ms, "topic_data": data}


def fetch_fields(
    topic: str, offsets: Mapping[int, int], leader_epoch: int = -1, **fields: Any
) -> dict[str, Any]:
    """`offsets` is by partition. From version 13, pass `topic_id` too."""
    limit = fields.pop("partition_max_bytes", 1 << 20)
    common = {"current_leader_epoch": leader_epoch, "partition_max_bytes": limit}
    partitions = [{"partition": p, "fetch_offset": at, **common} for p, at in offsets.items()]
    entry = {"topic": topic, "topic_id": fields.pop("topic_id", None), "partitions": partitions}
    return {"max_wait_ms": 0, "min_bytes": 1, "topics": [entry] if offsets else [], **fields}


def produce_answer(response: Message) -> Message:
    return response.responses[0].partition_responses[0]


def fetch_answer(response: Message) -> Message:
    return response.responses[0].partitions[0]


def fetched_values(answer: Message) -> list[bytes | None]:
    return [record.value for record in records_of(parse_batches(answer.records))]


class Client:
    """Where a method takes a broker's id, None stands for any broker that can answer."""

    def __init__(self, nodes: Mapping[int, Node]) -> None:
        self._nodes = nodes
        self.tls: ssl.SSLContext | None = None
        self.login: Callable[[Connection], object] | None = None

    def reachable(self) -> list[Node]:
        return [n for n in self._nodes.values() if n.is_broker and n.running and not n.frozen]

    def connect(self, broker: int | None = None, timeout_s: float = TIMEOUT_S) -> Connection:
        nodes = [node for node in self.reachable() if broker in (None, node.id)]
        if not nodes:
            raise ConnectionRefusedError(f"broker {broker} is stopped or frozen")
        with ExitStack() as on_failure:
            connection = Connection(nodes[0].host, nodes[0].port, timeout_s, self.tls)
            on_failure.enter_context(connection)
            if self.login:
                self.login(connection)
            on_failure.pop_all()
        return connection

    def logged_in(self, login: Callable[[Connection], object] | None) -> "Client":
        """The same client as another user."""
        other = copy(self)
        other.login = login
        return other

    def call(self, broker: int | None, api: str, version: int, /, **fields: Any) -> Message:
        with self.connect(broker) as connection:
            return connection.call(api, version, **fields)

    def metadata(
        self, topics: Sequence[str] | None, broker: int | None = None, create: bool = False
    ) -> Message:
        names = None if topics is None else [{"name": name} for name in topics]
        return self.call(broker, "Metadata", 12, topics=names, allow_auto_topic_creation=create)

    def partitions(self, topic: str, broker: int | None = None) -> list[Message]:
        (answer,) = wait_for(
            lambda: succeeded(self.metadata([topic], broker).topics[0]), f"topic {topic}"
        )
        return sorted(answer.partitions, key=lambda partition: partition.partition_index)

    def partition(self, topic: str, partition: int = 0, broker: int | None = None) -> Message:
        return self.partitions(topic, broker)[partition]

    def leader(self, topic: str, partition: int = 0) -> int:
        """Waits for a leader that is running and knows that it leads."""

        def confirmed() -> list[int]:
            leader: int = self.partition(topic, partition).leader_id
            succeeded(self.try_list_offset(leader, topic, EARLIEST, partition))
            return [leader]

        return wait_for(confirmed, f"a leader of {topic}-{partition}")[0]

    def wait_isr(self, topic: str, members: Iterable[int], partition: int = 0) -> None:
        """Waits until every broker that can answer reports this ISR."""
        wait_until_equal(
            lambda: {
                tuple(sorted(self.partition(topic, partition, node.id).isr_nodes))
                for node in self.reachable()
            },
            {tuple(sorted(members))},
            f"the ISR of {topic}-{partition}",
        )

    def try_create_topic(
        self,
        topic: str,
        partitions: int = 1,
        replication_factor: int = -1,
        assignment: Sequence[Sequence[int]] = (),
        settings: Settings | None = None,
        **fields: Any,
    ) -> Message:
        entry = {
            "name": topic,
            "num_partitions": -1 if assignment else partitions,
            "replication_factor": replication_factor,
            "assignments": [
                {"partition_index": i, "broker_ids": list(ids)} for i, ids in enumerate(assignment)
            ],
            "configs": [{"name": k, "value": setting_text(v)} for k, v in (settings or {}).items()],
        }
        fields = {"topics": [entry], "timeout_ms": 30_000, **fields}
        return self.call(None, "CreateTopics", 7, **fields).topics[0]

    def create_topic(
        self,
        topic: str,
        partitions: int = 1,
        replication_factor: int = -1,
        assignment: Sequence[Sequence[int]] = (),
        settings: Settings | None = None,
    ) -> str:
        """Returns the name, once every broker knows the topic and every partition has a leader."""
        attempts = 0

        def created() -> bool:
            nonlocal attempts
            attempts += 1
            answer = self.try_create_topic(
                topic, partitions, replication_factor, assignment, settings
            )
            by_earlier_attempt = attempts > 1 and answer.error_code == Error.TOPIC_ALREADY_EXISTS
            return by_earlier_attempt or bool(succeeded(answer))

        wait_for(created, f"topic {topic} to be created")
        for node in self.reachable():
            self.partitions(topic, node.id)
        self.wait_leaders(topic)
        return topic

    def wait_leaders(self, topic: str) -> dict[int, list[int]]:
        """Waits until every partition is served, and returns the partitions by leader."""

        def served() -> dict[int, list[int]]:
            led: dict[int, list[int]] = {}
            for partition in self.partitions(topic):
                led.setdefault(partition.leader_id, []).append(partition.partition_index)
            for leader, indexes in led.items():
                for answer in self.try_list_offsets(leader, topic, EARLIEST, indexes):
                    succeeded(answer)
            return led

        return wait_for(served, f"leaders for {topic}")

    def try_delete_topic(self, topic: str) -> Message:
        response = self.call(None, "DeleteTopics", 5, topic_names=[topic], timeout_ms=30_000)
        return response.responses[0]

    def try_elect(self, topic: str, partition: int = 0, unclean: bool = False) -> Message:
        wanted = [{"topic": topic, "partitions": [partition]}]
        fields = {"election_type": int(unclean), "topic_partitions": wanted, "timeout_ms": 30_000}
        response = self.call(None, "ElectLeaders", 2, **fields)
        return response.replica_election_results[0].partition_result[0]

    def new_producer_id(self, broker: int | None = None) -> int:
        fields = {"transactional_id": None, "transaction_timeout_ms": 60_000}
        (answer,) = wait_for(
            lambda: succeeded(self.call(broker, "InitProducerId", 4, **fields)), "a producer id"
        )
        return int(answer.producer_id)

    def try_produce(
        self,
        broker: int,
        topic: str,
        batch: bytes | None,
        partition: int = 0,
        acks: int = ALL,
        timeout_ms: int = 30_000,
    ) -> Message:
        fields = produce_fields(topic, batch, partition, acks, timeout_ms)
        return produce_answer(self.call(broker, "Produce", PRODUCE_VERSION, **fields))

    def produce_batch(self, topic: str, batch: bytes, partition: int = 0, acks: int = ALL) -> int:
        """Returns the base offset. Only an idempotent batch is safe from duplication."""

        def attempt() -> list[Message]:
            leader = self.partition(topic, partition).leader_id
            return succeeded(self.try_produce(leader, topic, batch, partition, acks))

        return int(wait_for(attempt, f"{topic}-{partition} to take a batch")[0].base_offset)

    def produce(
        self, topic: str, values: Iterable[Record | bytes], partition: int = 0, acks: int = ALL
    ) -> int:
        """Writes one batch exactly once, and returns its base offset."""
        batch = build_batch(
            values, producer_id=self.new_producer_id(), producer_epoch=0, sequence=0
        )
        return self.produce_batch(topic, batch, partition, acks)

    def try_fetch(
        self, broker: int, topic: str, offset: int, partition: int = 0, **fields: Any
    ) -> Message:
        fields = fetch_fields(topic, {partition: offset}, **fields)
        return fetch_answer(self.call(broker, "Fetch", FETCH_VERSION, **fields))

    def consume(self, topic: str, partition: int = 0) -> list[Record]:
        """Every record below the high watermark."""
        end = self.offset(topic, LATEST, partition)
        offset = self.offset(topic, EARLIEST, partition)
        records: list[Record] = []

        def fetch_more() -> list[Batch]:
            leader = self.partition(topic, partition).leader_id
            (answer,) = succeeded(self.try_fetch(leader, topic, offset, partition))
            return parse_batches(answer.records)

        while offset < end:
            batches = wait_for(fetch_more, f"offset {offset} of {topic}-{partition}")
            records += [record for record in records_of(batches) if (record.offset or 0) >= offset]
            offset = batches[-1].end_offset
        return records

    def values(self, topic: str, partition: int = 0) -> list[bytes | None]:
        return [record.value for record in self.consume(topic, partition)]

    def try_list_offsets(
        self, broker: int, topic: str, timestamp: int, partitions: Sequence[int]
    ) -> list[Message]:
        wanted = [{"partition_index": index, "timestamp": timestamp} for index in partitions]
        fields = {"replica_id": -1, "topics": [{"name": topic, "partitions": wanted}]}
        return list(self.call(broker, "ListOffsets", 7, **fields).topics[0].partitions)

    def try_list_offset(
        self, broker: int, topic: str, timestamp: int, partition: int = 0
    ) -> Message:
        return self.try_list_offsets(broker, topic, timestamp, [partition])[0]

    def offset(self, topic: str, timestamp: int = LATEST, partition: int = 0) -> int:
        """By default, the high watermark."""

        def attempt() -> list[Message]:
            leader = self.partition(topic, partition).leader_id
            return succeeded(self.try_list_offset(leader, topic, timestamp, partition))

        return int(wait_for(attempt, f"an offset of {topic}-{partition}")[0].offset)

    def try_delete_records(
        self, broker: int, topic: str, offset: int, partition: int = 0, timeout_ms: int = 30_000
    ) -> Message:
        topics = [{"name": topic, "partitions": [{"partition_index": partition, "offset": offset}]}]
        response = self.call(broker, "DeleteRecords", 2, topics=topics, timeout_ms=timeout_ms)
        return response.topics[0].partitions[0]

    def try_epoch_end(
        self, broker: int, topic: str, epoch: int, current_epoch: int = -1, version: int = 4
    ) -> Message:
        wanted = {"partition": 0, "current_leader_epoch": current_epoch, "leader_epoch": epoch}
        fields = {"replica_id": -1, "topics": [{"topic": topic, "partitions": [wanted]}]}
        return self.call(broker, "OffsetForLeaderEpoch", version, **fields).topics[0].partitions[0]
