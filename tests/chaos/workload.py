"""Real clients (librdkafka), which write and read without pause and record what they are told."""

import itertools
import logging
import random
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from confluent_kafka import Consumer, KafkaError, Message, Producer, TopicPartition

from chaos.history import History, Partition, Read, Write

SEND_INTERVAL_S = 0.008
UNANSWERED_MAX = 200  # For each partition.
FLUSH_TIMEOUT_S = 45

QUICK_RETRIES = {
    "reconnect.backoff.ms": 20,
    "reconnect.backoff.max.ms": 100,
    "retry.backoff.ms": 20,
    "retry.backoff.max.ms": 100,
    "socket.connection.setup.timeout.ms": 1000,
    "topic.metadata.refresh.interval.ms": 300,
    "metadata.max.age.ms": 900_000,
    "socket.nagle.disable": True,
}
# Clients that leave an unreachable broker soon, so that most faults meet records in flight.
IMPATIENT = {**QUICK_RETRIES, "socket.timeout.ms": 1000, "api.version.request.timeout.ms": 1000}
READ_COMMITTED = {
    "enable.auto.commit": False,
    "isolation.level": "read_committed",
    "fetch.wait.max.ms": 100,
    "fetch.error.backoff.ms": 20,
}
_PRODUCER = {"linger.ms": 0, "request.timeout.ms": 900, "message.timeout.ms": 0}
_CONSUMER = {
    "group.id": "chaos",
    "enable.auto.commit": False,
    "auto.offset.reset": "error",
    "check.crcs": True,
    "fetch.wait.max.ms": 100,
    "fetch.error.backoff.ms": 20,
}
_BROKEN_LOG = {
    KafkaError._AUTO_OFFSET_RESET,
    KafkaError._BAD_MSG,
    KafkaError._BAD_COMPRESSION,
    KafkaError._LOG_TRUNCATION,
    KafkaError.OFFSET_OUT_OF_RANGE,
}


class Workload:
    def __init__(self, bootstrap: str, history: History, logger: logging.Logger) -> None:
        self._history = history
        self._common = {**IMPATIENT, "bootstrap.servers": bootstrap, "logger": logger}
        self.sent_at: dict[str, float] = {}
        self._newest_read: dict[Partition, float] = {}  # When that record had been sent.
        self.positions: Counter[Partition] = Counter()
        self._stop_writing, self._stop_reading = threading.Event(), threading.Event()
        self._writers: list[threading.Thread] = []
        self._readers: list[threading.Thread] = []

    def add_producer(
        self, name: str, partitions: Sequence[Partition], settings: Mapping[str, Any]
    ) -> None:
        self._writers.append(self.start(name, partial(self._write, name, partitions, settings)))

    def add_consumer(self, name: str, partitions: Sequence[Partition]) -> None:
        self._readers.append(self.start(name, partial(self._read, name, partitions)))

    def stalled_since(self, instant: float, partitions: Sequence[Partition]) -> list[Partition]:
        """Those in which no record sent after the instant has been read."""
        return [p for p in partitions if self._newest_read.get(p, -1) <= instant]

    def stop_writing(self) -> None:
        """Returns once every record has its answer."""
        self._stop_writing.set()
        for thread in self._writers:
            thread.join()

    def stop_reading(self) -> None:
        self._stop_reading.set()
        for thread in self._readers:
            thread.join()

    def start(self, name: str, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:  # Such as an idempotent producer's fatal error.
                self._history.client_failures.append(f"{name}: {error!r}")

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def _write(
        self, name: str, partitions: Sequence[Partition], settings: Mapping[str, Any]
    ) -> None:
        producer = Producer({**self._common, **_PRODUCER, "client.id": name, **settings})
        idempotent = bool(settings.get("enable.idempotence"))
        rng, numbers = random.Random(name), itertools.count()
        unanswered: Counter[Partition] = Counter()

        def answered(write: Write, error: KafkaError | None, message: Message) -> None:
            unanswered[write.partition] -= 1
            if error is not None:
                write.error = error.name()
                return
            write.acknowledged_at = self._history.now()
            offset = message.offset()
            write.offset = offset if offset is not None and offset >= 0 else None

        while not self._stop_writing.wait(SEND_INTERVAL_S):
            producer.poll(0)
            partition = rng.choice(partitions)
            if unanswered[partition] == UNANSWERED_MAX:
                continue
            unanswered[partition] += 1
            value = f"{name}:{next(numbers)}"
            write = Write(partition, value, name, idempotent, self._history.now())
            self._history.writes.append(write)
            self.sent_at[value] = write.sent_at
            # Now and then a batch spans several disk pages and packets.
            key = rng.randbytes(rng.randrange(10_000)) if rng.random() < 0.01 else None
            topic, index = partition
            producer.produce(topic, value, key, index, on_delivery=partial(answered, write))
        if left := producer.flush(FLUSH_TIMEOUT_S):
            raise TimeoutError(f"{left} records never got an answer")

    def _read(self, name: str, partitions: Sequence[Partition]) -> None:
        consumer = Consumer({**self._common, **_CONSUMER, "client.id": name})
        consumer.assign([TopicPartition(topic, index, 0) for topic, index in partitions])
        while not self._stop_reading.is_set():
            for message in consumer.consume(1000, 0.02):
                if (error := message.error()) is None:
                    self._note_read(name, message)
                elif error.fatal() or error.code() in _BROKEN_LOG:
                    raise RuntimeError(f"{message.topic()}-{message.partition()}: {error}")
        consumer.close()

    def _note_read(self, name: str, message: Message) -> None:
        topic, index, offset = message.topic(), message.partition(), message.offset()
        assert topic is not None and index is not None and offset is not None
        partition, value = (topic, index), (message.value() or b"").decode(errors="replace")
        read = Read(partition, self.positions[partition], offset, value, name, self._history.now())
        self._history.reads.append(read)
        self.positions[partition] = offset + 1
        self._newest_read[partition] = self.sent_at.get(value, -1)
