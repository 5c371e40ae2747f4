"""Requests made and read by hand, where a client's own work would hide the broker's."""

import select
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from bench.clients import Topic
from bench.results import BenchError
from harness import Cluster
from harness.protocol import Connection, frame

_PRODUCE_HEADER = struct.pack(">hhih", 0, 7, 0, -1)  # Version 7, with no client id.
_ANSWER = struct.Struct(">ih24x")  # Partition and error.
_ANSWER_TIMEOUT_S = 30


def produce_request(topic: str, partitions: Sequence[int], batch: bytes, timeout_ms: int) -> bytes:
    """With acks=all."""
    name = topic.encode()
    start = struct.pack(">hhiih", -1, -1, timeout_ms, 1, len(name)) + name
    parts = (struct.pack(">ii", partition, len(batch)) + batch for partition in partitions)
    return frame(_PRODUCE_HEADER + start + struct.pack(">i", len(partitions)) + b"".join(parts))


def produce_errors(topic: str, response: bytes) -> dict[int, int]:
    """By partition. The response is without its length."""
    answers = response[14 + len(topic.encode()) : -4]
    return dict(_ANSWER.iter_unpack(answers))


def leaders(topic: str, response: bytes) -> dict[int, int]:
    """By partition, from an answer to Metadata version 4 about this topic alone."""
    listing = response.partition(topic.encode())[2]
    (count,), at = struct.unpack_from(">i", listing, 1), 5
    found: dict[int, int] = {}
    for _ in range(count):
        _, partition, leader, replicas = struct.unpack_from(">hiii", listing, at)
        at += 14 + 4 * replicas
        at += 4 + 4 * struct.unpack_from(">i", listing, at)[0]
        found[partition] = leader
    return found


@dataclass(frozen=True)
class Writers:
    """Connections that each send one request, await its answer, and send it again."""

    topic: Topic
    requests: dict[Connection, bytes]

    def run(self, seconds: float) -> int:
        """Returns how many requests were answered, all with success."""
        by_descriptor = {c.socket.fileno(): (c, request) for c, request in self.requests.items()}
        deadline = time.monotonic() + seconds
        answered, awaited = 0, len(by_descriptor)
        with select.epoll() as poll:
            for descriptor, (connection, request) in by_descriptor.items():
                poll.register(descriptor, select.EPOLLIN)
                connection.socket.sendall(request)
            while awaited:
                if not (ready := poll.poll(_ANSWER_TIMEOUT_S)):
                    raise BenchError(f"{awaited} requests got no answer")
                goes_on = time.monotonic() < deadline
                for descriptor, _ in ready:
                    connection, request = by_descriptor[descriptor]
                    (error,) = produce_errors(self.topic.name, connection.receive_frame()).values()
                    if error:
                        raise BenchError(f"a write failed with error {error}")
                    answered += 1
                    if goes_on:
                        connection.socket.sendall(request)
                    else:
                        awaited -= 1
        return answered


@contextmanager
def writers(cluster: Cluster, topic: Topic, count: int, batch: bytes) -> Iterator[Writers]:
    """Spread over the partitions."""
    led = cluster.client.wait_leaders(topic.name)
    places = sorted((partition, node) for node in led for partition in led[node])
    with ExitStack() as stack:
        requests = {}
        for index in range(count):
            partition, node = places[index % len(places)]
            connection = stack.enter_context(cluster.client.connect(node))
            connection.socket.setblocking(True)  # A time-out would add a poll to every call.
            requests[connection] = produce_request(topic.name, [partition], batch, 30_000)
        yield Writers(topic, requests)
