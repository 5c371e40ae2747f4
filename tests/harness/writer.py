"""A producer that writes all through a test, and remembers what it was promised."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self

from harness.batches import build_batch
from harness.client import ALL, Client, produce_answer, produce_fields, succeeded
from harness.protocol import Message
from harness.waiting import wait_for, wait_until_equal

# After this it asks again who leads, as a client must when its leader is frozen.
PATIENCE_S = 1.0


class Writer:
    """Writes idempotent batches of one record to each partition in turn, retrying each."""

    def __init__(
        self, client: Client, topic: str, acks: int = ALL, padding: int = 0, pause_s: float = 0.002
    ) -> None:
        self.errors: set[int] = set()
        self._client, self._topic, self._acks = client, topic, acks
        self._padding = bytes(padding)
        self._pause_s = pause_s
        self._producer_id = client.new_producer_id()
        self._leaders = [partition.leader_id for partition in client.partitions(topic)]
        self._rounds = 0
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        self._stopping.clear()
        self._thread = ThreadPoolExecutor(1)
        self._writing = self._thread.submit(self._write)
        self.wait_progress()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._stopping.set()
        self._thread.shutdown()
        if failure is None:
            self._writing.result()

    def wait_progress(self, rounds: int = 5) -> None:
        target = self._rounds + rounds

        def reached() -> bool:
            if self._writing.done():
                self._writing.result()
            return self._rounds >= target

        wait_for(reached, "writes to be acknowledged")

    def check_nothing_lost(self) -> None:
        """Each partition holds just what was acknowledged: once, and in order."""
        expected = [self._value(sequence) for sequence in range(self._rounds)]
        for partition in range(len(self._leaders)):
            high_watermark = partial(self._client.offset, self._topic, partition=partition)
            wait_until_equal(high_watermark, self._rounds, f"the HW of partition {partition}")
            assert self._client.values(self._topic, partition) == expected

    def _value(self, sequence: int) -> bytes:
        return b"%d%s" % (sequence, self._padding)

    def _write(self) -> None:
        while not self._stopping.wait(self._pause_s):
            for partition in range(len(self._leaders)):
                self._write_one(partition, self._rounds)
            self._rounds += 1

    def _write_one(self, partition: int, sequence: int) -> None:
        values, producer = [self._value(sequence)], self._producer_id
        batch = build_batch(values, producer_id=producer, producer_epoch=0, sequence=sequence)
        fields = produce_fields(self._topic, batch, partition, self._acks)
        attempts = 0

        def attempt() -> list[Message]:
            nonlocal attempts
            attempts += 1
            if attempts > 1:
                self._find_leaders(attempts)
            with self._client.connect(self._leaders[partition], PATIENCE_S) as connection:
                answer = produce_answer(connection.call("Produce", 11, **fields))
            self.errors |= {answer.error_code} - {0}
            return succeeded(answer)

        (answer,) = wait_for(attempt, f"partition {partition} to take record {sequence}")
        assert answer.base_offset == sequence, f"record {sequence} is at {answer.base_offset}"

    def _find_leaders(self, turn: int) -> None:
        """Asks the brokers in turn, since one that is cut off has old news."""
        nodes = self._client.reachable()
        broker = nodes[turn % len(nodes)].id if nodes else None
        with self._client.connect(broker, PATIENCE_S) as connection:
            (topic,) = connection.call("Metadata", 12, topics=[{"name": self._topic}]).topics
        for partition in topic.partitions:
            self._leaders[partition.partition_index] = partition.leader_id
