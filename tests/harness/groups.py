"""Exact group requests, sent to a group's coordinator and repeated while there is none."""

import struct
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.client import Client, succeeded
from harness.protocol import Connection, Error, Message, frame
from harness.waiting import NotYetError, wait_for

OFFSETS_TOPIC = "__consumer_offsets"
QUICK_GROUPS = {
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 100,
    "group.consumer.heartbeat.interval.ms": 200,
    "group.consumer.min.heartbeat.interval.ms": 200,
    "group.consumer.assignment.interval.ms": 0,
    "offsets.topic.num.partitions": 3,
}
NO_COORDINATOR = {
    Error.COORDINATOR_LOAD_IN_PROGRESS,
    Error.COORDINATOR_NOT_AVAILABLE,
    Error.NOT_COORDINATOR,
}
CONSUMER_GROUP_HEARTBEAT_KEY = 68

Partitions = Mapping[uuid.UUID, Iterable[int]]


def subscription(topics: Sequence[str]) -> bytes:
    """What a classic consumer offers as a protocol's metadata, in version 0."""
    names = b"".join(struct.pack(">h", len(topic)) + topic.encode() for topic in topics)
    return struct.pack(">hi", 0, len(topics)) + names + struct.pack(">i", -1)


def assignment(topic: str, partitions: Sequence[int]) -> bytes:
    """What a classic leader hands a consumer, in version 0."""
    indexes = struct.pack(f">i{len(partitions)}i", len(partitions), *partitions)
    return struct.pack(">hih", 0, 1, len(topic)) + topic.encode() + indexes + struct.pack(">i", -1)


def commit_fields(topic: str, offsets: Mapping[int, int], **partition: Any) -> dict[str, Any]:
    entries = [
        {"partition_index": index, "committed_offset": offset, **partition}
        for index, offset in offsets.items()
    ]
    return {"topics": [{"name": topic, "partitions": entries}]}


def error_codes(response: Message) -> list[int]:
    """Of each partition."""
    return [partition.error_code for topic in response.topics for partition in topic.partitions]


@dataclass
class Beat:
    """An answer to ConsumerGroupHeartbeat, which kafka-python lacks."""

    error_code: int
    member_id: str | None
    epoch: int
    assignment: dict[uuid.UUID, list[int]] | None = field(default=None)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def compact_text(text: str | None) -> bytes:
    return b"\0" if text is None else _varint(len(text.encode()) + 1) + text.encode()


def compact_array(items: Sequence[bytes] | None) -> bytes:
    return b"\0" if items is None else _varint(len(items) + 1) + b"".join(items)


def _topic_partitions(topic: uuid.UUID, indexes: Iterable[int]) -> bytes:
    return topic.bytes + compact_array([struct.pack(">i", index) for index in indexes]) + b"\0"


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data

    def take(self, size: int) -> bytes:
        taken, self.data = self.data[:size], self.data[size:]
        return taken

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), signed=True)

    def varint(self) -> int:
        (byte,) = self.take(1)
        return byte if byte < 0x80 else byte & 0x7F | self.varint() << 7

    def text(self) -> str | None:
        return self.take(size - 1).decode() if (size := self.varint()) else None


def _read_beat(payload: bytes) -> Beat:
    reader = _Reader(payload)
    reader.take(9)  # The correlation id, the header's tags and the throttle time.
    error_code, _ = reader.integer(2), reader.text()
    beat = Beat(error_code, reader.text(), reader.integer(4))
    reader.take(4)
    if reader.integer(1) > 0:
        beat.assignment = {}
        for _topic in range(reader.varint() - 1):
            topic = uuid.UUID(bytes=reader.take(16))
            beat.assignment[topic] = sorted(reader.integer(4) for _ in range(reader.varint() - 1))
            reader.varint()
    return beat


class Group:
    def __init__(self, client: Client, group_id: str) -> None:
        self.client = client
        self.id = group_id

    def coordinator(self) -> int:
        """Waits for one that runs and has loaded the group."""

        def loaded() -> list[int]:
            (found,) = succeeded(self.client.call(None, "FindCoordinator", 2, key=self.id))
            answer = self.client.call(found.node_id, "OffsetFetch", 7, group_id=self.id, topics=[])
            if answer.error_code in NO_COORDINATOR:
                raise NotYetError(Error(answer.error_code).name)
            return [found.node_id]

        return wait_for(loaded, f"a coordinator for {self.id!r}")[0]

    def connect(self) -> Connection:
        return self.client.connect(self.coordinator())

    def call(self, api: str, version: int, /, **fields: Any) -> Message:
        return self.client.call(self.coordinator(), api, version, group_id=self.id, **fields)

    def describe(self, version: int = 5) -> Message:
        response = self.client.call(self.coordinator(), "DescribeGroups", version, groups=[self.id])
        return response.groups[0]

    def listed(self, **filters: Sequence[str]) -> Message | None:
        groups = self.client.call(self.coordinator(), "ListGroups", 5, **filters).groups
        return next((group for group in groups if group.group_id == self.id), None)

    def delete(self) -> int:
        response = self.client.call(self.coordinator(), "DeleteGroups", 2, groups_names=[self.id])
        return int(response.results[0].error_code)

    def commit(
        self,
        topic: str,
        offsets: Mapping[int, int],
        member_id: str = "",
        epoch: int = -1,
        version: int = 9,
        **fields: Any,
    ) -> list[int]:
        fields |= {"member_id": member_id, "generation_id_or_member_epoch": epoch}
        return error_codes(
            self.call("OffsetCommit", version, **commit_fields(topic, offsets), **fields)
        )

    def offsets(self) -> dict[tuple[str, int], int]:
        return {
            (topic.name, partition.partition_index): partition.committed_offset
            for topic in self.call("OffsetFetch", 7, topics=None).topics
            for partition in topic.partitions
        }

    def beat(
        self,
        member_id: str,
        epoch: int,
        *,
        topics: Sequence[str] | None = None,
        regex: str | None = None,
        owned: Partitions | None = None,
        instance_id: str | None = None,
        assignor: str | None = None,
    ) -> Beat:
        """ConsumerGroupHeartbeat 1. A join, at epoch 0, also says what every join must."""
        owned = {} if epoch == 0 and owned is None else owned
        body = [
            *(
                compact_text(self.id),
                compact_text(member_id),
                struct.pack(">i", epoch),
                compact_text(instance_id),
            ),
            *(compact_text(None), struct.pack(">i", 60_000 if epoch == 0 else -1)),
            compact_array(None if topics is None else [compact_text(topic) for topic in topics]),
            *(compact_text(regex), compact_text(assignor)),
            compact_array(
                None if owned is None else [_topic_partitions(*one) for one in owned.items()]
            ),
        ]
        header = struct.pack(">hhihb", CONSUMER_GROUP_HEARTBEAT_KEY, 1, 0, -1, 0)
        with self.connect() as connection:
            connection.socket.sendall(frame(header + b"".join(body) + b"\0"))
            return _read_beat(connection.receive_frame())


class ClassicMember:
    """It has a connection of its own, so that its join can wait while the test goes on."""

    def __init__(self, group: Group, metadata: bytes = b"meta", **join_fields: Any) -> None:
        self.group = group
        self.id = ""
        self.generation = -1
        self._fields = {
            "session_timeout_ms": 60_000,
            "rebalance_timeout_ms": 60_000,
            "protocol_type": "consumer",
            "protocols": [{"name": "range", "metadata": metadata}],
            **join_fields,
        }
        self._connection: Connection | None = None

    def begin_join(self, version: int = 9) -> None:
        if not self.id and version >= 4 and "group_instance_id" not in self._fields:
            invitation = self.group.call("JoinGroup", version, member_id="", **self._fields)
            assert invitation.error_code == Error.MEMBER_ID_REQUIRED
            self.id = invitation.member_id
        self._connection = self.group.connect()
        self._connection.send(
            "JoinGroup", version, group_id=self.group.id, member_id=self.id, **self._fields
        )

    def end_join(self) -> Message:
        assert self._connection is not None
        with self._connection:
            answer = self._connection.receive()
        if answer.error_code == Error.NONE:
            self.id, self.generation = answer.member_id, answer.generation_id
        return answer

    def join(self, version: int = 9) -> Message:
        self.begin_join(version)
        return self.end_join()

    def sync(self, assignments: Mapping[str, bytes] | None = None, version: int = 3) -> Message:
        entries = [{"member_id": m, "assignment": a} for m, a in (assignments or {}).items()]
        names = {"protocol_type": "consumer", "protocol_name": "range"} if version >= 5 else {}
        return self._call("SyncGroup", version, assignments=entries, **names)

    def settle(self, share: bytes = b"share") -> "ClassicMember":
        """Joins a group that has no other member, and makes it stable."""
        assert self.join().error_code == Error.NONE
        assert self.sync({self.id: share}).assignment == share
        return self

    def heartbeat(self, version: int = 4) -> int:
        return int(self._call("Heartbeat", version).error_code)

    def wait_for_rebalance(self) -> None:
        wait_for(lambda: self.heartbeat() == Error.REBALANCE_IN_PROGRESS, "a rebalance")

    def commit(self, topic: str, offsets: Mapping[int, int]) -> list[int]:
        instance_id = self._fields.get("group_instance_id")
        return self.group.commit(
            topic, offsets, self.id, self.generation, group_instance_id=instance_id
        )

    def leave(self) -> int:
        return int(self.group.call("LeaveGroup", 2, member_id=self.id).error_code)

    def _call(self, api: str, version: int, **fields: Any) -> Message:
        fields |= {"member_id": self.id, "generation_id": self.generation}
        instance_id = self._fields.get("group_instance_id")
        return self.group.call(api, version, group_instance_id=instance_id, **fields)
