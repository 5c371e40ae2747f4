"""Read-process-write in transactions: each client turns one input topic into its own ledger."""

import logging
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaError, TopicPartition

from chaos.checker import Violation
from chaos.history import Partition
from chaos.ledger import Entry, Place, check_ledger
from chaos.rig import Rig
from chaos.workload import IMPATIENT, READ_COMMITTED, Workload
from harness.paths import BUILD, java_tool
from harness.waiting import wait_for

CLIENTS = ("java", "librdkafka")
POLL_S = 0.05


class Ledger:
    """A read_committed consumer's view of one."""

    def __init__(self, partitions: Sequence[Partition], settings: dict[str, Any]) -> None:
        self.entries: dict[Place, Entry] = {}
        self.newest_transfer = ""
        self._ends_met: Counter[int] = Counter()
        own = {"group.id": "auditor", "enable.partition.eof": True}
        self._consumer = Consumer({**settings, **READ_COMMITTED, **own})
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
        self._rig, self._workload = rig, workload
        self._stop = threading.Event()
        self._reach = {"bootstrap.servers": rig.cluster.bootstrap, "logger": logger}
        self._topics = {name: rig.create_topic(f"ledger-{name}", {}) for name in CLIENTS}
        self._live = {name: self._open_ledger(name) for name in CLIENTS}
        java = java_tool("Transfers", BUILD / "chaos-classes")
        arguments = [rig.cluster.bootstrap, source]
        self._processors = {
            "java": self._launch("java", [*java, *arguments, "ledger-java"]),
            "librdkafka": self._launch(
                "librdkafka", [sys.executable, "-m", "chaos.processor", *arguments]
            ),
        }
        self._auditor = workload.start("auditor", self._audit)

    def stalled_since(self, instant: float) -> list[str]:
        for name, processor in self._processors.items():
            assert processor.poll() is None, f"a processor ended: see {name}.log"
        sent_at = self._workload.sent_at
        return [n for n in CLIENTS if sent_at.get(self._live[n].newest_transfer, -1) <= instant]

    def unfinished(self, inputs: Sequence[str]) -> list[str]:
        done = {n: {e.transfer for e in list(self._live[n].entries.values())} for n in CLIENTS}
        return [f"{n}: {len(left)}" for n in CLIENTS if (left := set(inputs) - done[n])]

    def finish(self, inputs: Sequence[str]) -> Iterator[Violation]:
        self._stop.set()
        self._auditor.join()
        for name in CLIENTS:
            live, final = self._live[name], self._open_ledger(name)
            for ledger in (live, final):
                self._read_to_end(name, ledger)
            committed = {entry.transaction for entry in final.entries.values()}
            self._rig.effects[f"{name} transactions"] = len(committed)
            for problem in check_ledger(inputs, final.entries, live.entries):
                yield Violation(problem.kind, f"ledger-{name}: {problem.detail}")
        for processor in self._processors.values():
            processor.kill()
            processor.wait()

    def _launch(self, name: str, command: list[str]) -> subprocess.Popen[bytes]:
        with (self._rig.cluster.directory / f"{name}.log").open("wb") as log:
            return subprocess.Popen(command, stdout=log, stderr=log)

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
