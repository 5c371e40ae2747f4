"""The admin requests that change settings, replicas and brokers. Each is sent once."""

import struct
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

from harness.client import Client
from harness.node import Settings, setting_text
from harness.protocol import Error, Message, api_key, frame
from harness.waiting import wait_for, wait_until_equal

TOPIC, BROKER = 2, 4
EVERY_BROKER = ""


class Edit(IntEnum):
    SET = 0
    DELETE = 1
    APPEND = 2
    SUBTRACT = 3


class Admin:
    def __init__(self, client: Client, broker: int | None = None) -> None:
        self._client, self._broker = client, broker

    def call(self, api: str, version: int, /, **fields: Any) -> Message:
        return self._client.call(self._broker, api, version, **fields)

    def try_edit(
        self, kind: int, name: object, *edits: tuple[str, int, str | None], **fields: Any
    ) -> Message:
        configs = [{"name": n, "config_operation": int(e), "value": v} for n, e, v in edits]
        resources = [{"resource_type": kind, "resource_name": str(name), "configs": configs}]
        return self.call("IncrementalAlterConfigs", 1, resources=resources, **fields).responses[0]

    def configure(self, kind: int, name: object, settings: Settings) -> None:
        """None deletes a setting."""
        edits = [
            (key, Edit.DELETE, None) if value is None else (key, Edit.SET, setting_text(value))
            for key, value in settings.items()
        ]
        answer = self.try_edit(kind, name, *edits)
        assert answer.error_code == Error.NONE, answer

    def settings(self, kind: int, name: object) -> dict[str, Message]:
        resource = {"resource_type": kind, "resource_name": str(name), "configuration_keys": None}
        (result,) = self.call(
            "DescribeConfigs", 4, resources=[resource], include_synonyms=True
        ).results
        assert result.error_code == Error.NONE, result
        return {config.name: config for config in result.configs}

    def try_grow(
        self,
        topic: str,
        count: int,
        assignment: Sequence[Sequence[int]] | None = None,
        **fields: Any,
    ) -> Message:
        chosen = None if assignment is None else [{"broker_ids": list(ids)} for ids in assignment]
        topics = [{"name": topic, "count": count, "assignments": chosen}]
        return self.call("CreatePartitions", 3, topics=topics, timeout_ms=30_000, **fields).results[
            0
        ]

    def try_reassign(
        self, topic: str, targets: Mapping[int, Sequence[int] | None], **fields: Any
    ) -> list[Message]:
        """`targets` is by partition. None cancels."""
        partitions = [{"partition_index": index, "replicas": ids} for index, ids in targets.items()]
        topics = [{"name": topic, "partitions": partitions}]
        response = self.call("AlterPartitionReassignments", 1, topics=topics, **fields)
        assert response.error_code == Error.NONE, response
        return list(response.responses[0].partitions)

    def reassign(self, topic: str, targets: Mapping[int, Sequence[int] | None]) -> None:
        answers = self.try_reassign(topic, targets)
        assert {answer.error_code for answer in answers} == {Error.NONE}, answers

    def reassignments(self, topic: str) -> dict[int, tuple[list[int], list[int], list[int]]]:
        """By partition: its replicas, those being added, and those being removed."""
        response = self.call("ListPartitionReassignments", 0, topics=None)
        assert response.error_code == Error.NONE, response
        return {
            p.partition_index: (p.replicas, p.adding_replicas, p.removing_replicas)
            for listed in response.topics
            for p in listed.partitions
            if listed.name == topic
        }

    def wait_reassigned(self, topic: str, targets: Mapping[int, Sequence[int]]) -> None:
        """Until it has ended, and every broker that can answer knows the result."""
        wait_for(lambda: not self.reassignments(topic), "the reassignments to end")

        def replicas() -> list[dict[int, Sequence[int]]]:
            views = (self._client.partitions(topic, node.id) for node in self._client.reachable())
            return [{index: view[index].replica_nodes for index in targets} for view in views]

        wait_until_equal(replicas, [dict(targets)] * len(self._client.reachable()), "the replicas")

    def try_unregister(self, broker: int) -> tuple[Error, bytes]:
        """The error, and the rest of the answer. kafka-python has no codec for this one."""
        header = struct.pack(">hhihx", api_key("UnregisterBroker"), 0, 1, -1)
        with self._client.connect(self._broker) as connection:
            connection.socket.sendall(frame(header + struct.pack(">ix", broker)))
            answer = connection.receive_frame()
        return Error(struct.unpack_from(">ixih", answer)[2]), answer[11:]
