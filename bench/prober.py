"""Writes to every partition over raw sockets, to see a failover as the brokers make it.

Each broker has its own thread, which asks that broker what it leads and writes there. So a frozen
broker holds up nothing else, and no client time-out or back-off is in the figure.
"""

import threading
import time
from collections.abc import Iterable
from typing import Self

from bench import raw
from bench.clients import Topic
from bench.results import BenchError
from harness import Cluster, Node
from harness.batches import build_batch
from harness.protocol import Connection, encode_request, frame

_SOCKET_TIMEOUT_S, _TIMEOUT_MS_MAX, _DOUBLINGS_MAX = 10, 8000, 5


class Stalls:
    """For each partition, the longest time without an acknowledged write."""

    def __init__(self, partitions: int) -> None:
        self.acknowledged = 0
        self._last_sent = [0.0] * partitions
        self._last_answered = [0.0] * partitions
        self._longest_s = [0.0] * partitions
        self._lock = threading.Lock()

    def note(self, partitions: list[int], sent_at: float, answered_at: float) -> None:
        with self._lock:
            self.acknowledged += len(partitions)
            for p in partitions:
                self._longest_s[p] = max(self._longest_s[p], answered_at - self._last_answered[p])
                self._last_answered[p] = max(self._last_answered[p], answered_at)
                self._last_sent[p] = max(self._last_sent[p], sent_at)

    def restart_clock(self, now: float) -> None:
        with self._lock:
            self._longest_s = [0.0] * len(self._longest_s)
            self._last_answered = [now] * len(self._last_answered)

    def all_written_since(self, instant: float) -> bool:
        """By requests sent after it: an answer already on its way proves nothing."""
        with self._lock:
            return min(self._last_sent) > instant

    def longest_s(self, partitions: Iterable[int]) -> float:
        with self._lock:
            return max(self._longest_s[p] for p in partitions)


class Prober:
    def __init__(self, cluster: Cluster, topic: Topic, timeout_ms: int) -> None:
        """A write that takes longer than the time-out is not counted, and the next is sent."""
        self._timeout_ms = timeout_ms
        self.stalls = Stalls(topic.partitions)
        self._topic = topic
        # A round over many partitions is real work for the brokers, so those come less often.
        self._interval_s = min(max(0.01, topic.partitions / 10_000), 0.1)
        self._batch = build_batch([b"probe"])
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._probe, args=[node], daemon=True)
            for node in cluster.brokers
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def await_first_writes(self) -> None:
        """Gives writes longer if the brokers need that, as a cold JVM with many partitions may."""
        for _ in range(_DOUBLINGS_MAX):
            deadline = time.monotonic() + 3 * self._timeout_ms / 1000 + 2
            while time.monotonic() < deadline:
                if self.stalls.all_written_since(0):
                    return
                time.sleep(0.01)
            self._timeout_ms = min(2 * self._timeout_ms, _TIMEOUT_MS_MAX)
        raise BenchError("some partitions took no write, even before any fault")

    def _probe(self, node: Node) -> None:
        while not self._stop.is_set():
            try:
                with Connection(node.host, node.port, _SOCKET_TIMEOUT_S) as connection:
                    self._probe_until_stopped(node, connection)
            except OSError:
                self._stop.wait(self._interval_s)

    def _probe_until_stopped(self, node: Node, connection: Connection) -> None:
        name = self._topic.name
        wanted = {"topics": [{"name": name}], "allow_auto_topic_creation": False}
        metadata_request = frame(encode_request("Metadata", 4, **wanted))
        known, produce_request = (b"", 0), b""
        while not self._stop.is_set():
            began = time.monotonic()
            connection.socket.sendall(metadata_request)
            listing = connection.receive_frame()
            if (listing, self._timeout_ms) != known:
                known = listing, self._timeout_ms
                led = [p for p, leader in raw.leaders(name, listing).items() if leader == node.id]
                request = raw.produce_request(name, led, self._batch, self._timeout_ms)
                produce_request = request if led else b""
            if produce_request:
                self._write(connection, produce_request)
            self._stop.wait(began + self._interval_s - time.monotonic())

    def _write(self, connection: Connection, request: bytes) -> None:
        sent_at = time.monotonic()
        connection.socket.sendall(request)
        response = connection.receive_frame()
        answered_at = time.monotonic()
        errors = raw.produce_errors(self._topic.name, response)
        written = [partition for partition, error in errors.items() if error == 0]
        self.stalls.note(written, sent_at, answered_at)
