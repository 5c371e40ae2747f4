"""Read-process-write in transactions: each client turns one input topic into its own ledger."""

import itertools
import logging
import random
import subprocess
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)

from chaos.checker import Violation
from chaos.history import Partition
from chaos.ledger import Entry, Place, check_ledger, entries
from chaos.rig import Rig
from chaos.workload import IMPATIENT, QUICK_RETRIES, Workload
from harness.paths import BUILD, java_tool
from harness.waiting import wait_for

CLIENTS = ("java", "librdkafka")
ABORT_SHARE, BATCH_MAX, POLL_S, CALL_TIMEOUT_S = 0.1, 500, 0.05, 20
_READING = {
    "enable.auto.commit": False,
    "isolation.level": "read_committed",
    "fetch.wait.max.ms": 100,
    "fetch.error.backoff.ms": 20,
}


class Ledger:
    """A read_committed consumer's view of one."""

    def __init__(self, partitions: Sequence[Partition], settings: dict[str, Any]) -> None:
        self.entries: dict[Place, Entry] = {}
        self.newest_transfer = ""
        self._ends_met: Counter[int] = Counter()
        own = {"group.id": "auditor", "enable.partition.eof": True}
        self._consumer = Consumer({**settings, **_READING, **own})
        self._consumer.assign([TopicPartition(topic, index, 0) for topic, index in partitions])

    def read(self) -> None:
        for message in self._consumer.consume(10_000, POLL_S):
            partition, offset = message.partition(), message.offset()
            if partition is None or offset is None:
                continue
            if (error := message.error()) is not None:
                if error.code() == KafkaError._PARTITION_EOF:
                    self._ends_met[partition] = offset
            else:
                entry = Entry.parse((message.value() or b"").decode())
                self.entries[partition, offset] = entry
                self.newest_transfer = entry.transfer

    def read_and_reached(self, ends: Sequence[int]) -> bool:
        self.read()
        return all(self._ends_met[index] >= end for index, end in enumerate(ends))

    def close(self) -> None:
        self._consumer.close()


class Transfers:
    def __init__(self, rig: Rig, source: str, workload: Workload, logger: logging.Logger) -> None:
        self._rig, self._source, self._workload, self._logger = rig, source, workload, logger
        self._stop = threading.Event()
        self._reach = {"bootstrap.servers": rig.cluster.bootstrap, "logger": logger}
        self._topics = {name: rig.create_topic(f"ledger-{name}", {}) for name in CLIENTS}
        self._live = {name: self._open_ledger(name) for name in CLIENTS}
        command = java_tool("Transfers", BUILD / "chaos-classes")
        with (rig.cluster.directory / "java.log").open("wb") as log:
            self._java = subprocess.Popen(
                [*command, rig.cluster.bootstrap, source, "ledger-java"], stdout=log, stderr=log
            )
        self._threads = [
            workload.start("librdkafka transfers", self._process),
            workload.start("auditor", self._audit),
        ]

    def stalled_since(self, instant: float) -> list[str]:
        assert self._java.poll() is None, "the Java client ended: see java.log"
        sent_at = self._workload.sent_at
        return [n for n in CLIENTS if sent_at.get(self._live[n].newest_transfer, -1) <= instant]

    def unfinished(self, inputs: Sequence[str]) -> list[str]:
        done = {n: {e.transfer for e in list(self._live[n].entries.values())} for n in CLIENTS}
        return [f"{n}: {len(left)}" for n in CLIENTS if (left := set(inputs) - done[n])]

    def finish(self, inputs: Sequence[str]) -> Iterator[Violation]:
        self._stop.set()
        self._java.kill()
        self._java.wait()
        for thread in self._threads:
            thread.join()
        for name in CLIENTS:
            live, final = self._live[name], self._open_ledger(name)
            for ledger in (live, final):
                self._read_to_end(name, ledger)
            committed = {entry.transaction for entry in final.entries.values()}
            self._rig.effects[f"{name} transactions"] = len(committed)
            for problem in check_ledger(inputs, final.entries, live.entries):
                yield Violation(problem.kind, f"ledger-{name}: {problem.detail}")

    def _open_ledger(self, name: str) -> Ledger:
        return Ledger(self._topics[name], {**IMPATIENT, **self._reach})

    def _read_to_end(self, name: str, ledger: Ledger) -> None:
        """A transaction that hangs would keep it from the end."""
        ends = [
            self._rig.cluster.client.offset(topic, partition=i) for topic, i in self._topics[name]
        ]
        wait_for(lambda: ledger.read_and_reached(ends), f"a reader to finish ledger-{name}")
        ledger.close()

    def _audit(self) -> None:
        while not self._stop.is_set():
            for ledger in self._live.values():
                ledger.read()

    def _process(self) -> None:
        """With the default time-outs. In the older protocol, an EndTxn that a client has given up
        on can arrive late and end the next transaction, and no broker can tell."""
        settings = {**QUICK_RETRIES, **self._reach}
        group = {"group.id": "librdkafka", "auto.offset.reset": "earliest"}
        consumer = Consumer({**settings, **_READING, **group})
        consumer.subscribe([self._source])
        attempts, rng = itertools.count(), random.Random(1)
        while not self._stop.is_set():
            producer = Producer({**settings, "transactional.id": "librdkafka", "linger.ms": 0})
            try:
                producer.init_transactions(CALL_TIMEOUT_S)
                _rewind(consumer)
                while not self._stop.is_set():
                    aborts = rng.random() < ABORT_SHARE
                    _transact(consumer, producer, f"{next(attempts)}{'!' * aborts}")
            except KafkaException as error:
                self._logger.warning("transfers start again after %s", error)
                self._rig.effects["librdkafka producers replaced"] += 1
                producer.purge()
        with suppress(KafkaException):
            consumer.close()


def _rewind(consumer: Consumer) -> None:
    if assigned := consumer.assignment():
        for place in consumer.committed(assigned, CALL_TIMEOUT_S):
            if place.error is not None:
                raise KafkaException(place.error)
            offset = place.offset if place.offset >= 0 else OFFSET_BEGINNING
            consumer.seek(TopicPartition(place.topic, place.partition, offset))


def _transact(consumer: Consumer, producer: Producer, transaction: str) -> None:
    inputs = [message for message in consumer.consume(BATCH_MAX, POLL_S) if not message.error()]
    if not inputs:
        return
    producer.begin_transaction()
    ends = {}
    for message in inputs:
        topic, index, offset = message.topic(), message.partition(), message.offset()
        assert topic is not None and index is not None and offset is not None
        ends[index] = TopicPartition(topic, index, offset + 1)
        for entry in entries((message.value() or b"").decode(), transaction):
            producer.produce("ledger-librdkafka", str(entry), partition=entry.account % 3)
    group = consumer.consumer_group_metadata()
    producer.send_offsets_to_transaction(list(ends.values()), group, CALL_TIMEOUT_S)
    if transaction.endswith("!"):
        producer.flush(CALL_TIMEOUT_S)
        producer.abort_transaction(CALL_TIMEOUT_S)
        _rewind(consumer)
    else:
        producer.commit_transaction(CALL_TIMEOUT_S)
