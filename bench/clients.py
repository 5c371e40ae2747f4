"""Drives the load generators in bench/load, which outlive a pass so that no start-up is measured.

A generator takes `producer|consumer PAYLOAD key=value...`, prints {"version"}, and answers each
line of standard input with one line of JSON:

    produce TOPIC PARTITIONS RECORDS BYTES RATE   a Produced; RATE 0 means as fast as it can
    stop PATIENCE_MS                              ends a paced produce early, which then answers
    transact TOPIC PARTITIONS COUNT BYTES MS      a Produced, with each transaction's latency; one
                                                  has a record for every partition
    consume TOPIC PARTITIONS RECORDS TIMED        a Consumed, from offset 0

Values are slices of the file PAYLOAD. A paced one begins with its due time and its index.
"""

import json
import select
import subprocess
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.payload import payload_file
from bench.results import BenchError
from harness.node import Settings, setting_text
from harness.paths import BUILD, kafka_classpath

LIBRDKAFKA, JAVA = "librdkafka", "Java"
KINDS = (LIBRDKAFKA, JAVA)
# Under nice alone a program would finish its time slice before it gave way.
YIELDING = ("chrt", "--idle", "0")
RECORD_BYTES = 1024
ANSWER_TIMEOUT_S = 90
TRANSACTIONS_MAX = 1_000_000


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int


@dataclass(frozen=True)
class Produced:
    sent: int
    acknowledged: int
    failed: int
    error: str
    seconds: float
    # When paced: from when each record was due until its answer. With none yet, the wait so far,
    # negated. Record i went to partition i modulo their number.
    latencies_us: list[int]

    def longest_wait(self, among: Container[int], partitions: int) -> tuple[float, bool]:
        """In seconds, in some of the partitions, and whether a record there is still waiting."""
        waits = [us for i, us in enumerate(self.latencies_us) if i % partitions in among]
        return max(map(abs, waits)) / 1e6, min(waits) < 0


@dataclass(frozen=True)
class Consumed:
    records: int
    bytes: int
    seconds: float
    latencies_us: list[int]  # When timed: from when each record was due to be sent.


def batching(kind: str, batch_bytes: int) -> Settings:
    """Full batches however fast the broker is, and at most 32 MiB waiting in either client."""
    settings = {"acks": "all", "batch.size": batch_bytes, "linger.ms": 100}
    return settings | ({"queue.buffering.max.kbytes": 32768} if kind == LIBRDKAFKA else {})


def immediate(kind: str, acks: str = "all") -> Settings:
    """Each record leaves as soon as it can."""
    settings = {"acks": acks, "linger.ms": 0}
    return settings | ({"socket.nagle.disable": True} if kind == LIBRDKAFKA else {})


def pipelined(kind: str) -> Settings:
    """Records leave at once, or share a batch while five requests are out, as Java's default is."""
    return {**batching(kind, 16384), **immediate(kind), "enable.idempotence": True}


def reading(kind: str) -> Settings:
    """librdkafka would rest for a second whenever its small default queue is full."""
    if kind == JAVA:
        return {"enable.auto.commit": False}
    return {"queued.min.messages": 10_000_000, "queued.max.messages.kbytes": 2_000_000}


class Generator:
    def __init__(self, kind: str, role: str, settings: Settings, log: Path, yields: bool) -> None:
        self.kind = kind
        self._log = log
        programs = BUILD / "bench" / "load"
        command = [str(programs / "load")]
        if kind == JAVA:
            command = ["java", "-Xms512m", "-Xmx512m", "-XX:+UseSerialGC"]
            command += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
            command += ["-cp", f"{programs}:{kafka_classpath()}", "Load"]
        if yields:
            command = [*YIELDING, *command]
        command = [*command, role, str(payload_file())]
        command += [f"{key}={setting_text(value)}" for key, value in settings.items()]
        with log.open("ab") as errors:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
            )

    def await_version(self) -> str:
        return str(self._answer()["version"])

    def begin(self, topic: Topic, records: int, rate: int = 0) -> None:
        self._send(f"produce {topic.name} {topic.partitions} {records} {RECORD_BYTES} {rate}")

    def stop(self, patience_s: float) -> None:
        self._send(f"stop {round(patience_s * 1000)}")

    def outcome(self) -> Produced:
        return Produced(**self._answer())

    def finish(self) -> Produced:
        """The outcome, provided that every record was acknowledged."""
        done = self.outcome()
        if done.acknowledged != done.sent:
            raise BenchError(
                f"{self.kind} had {done.acknowledged} of {done.sent} records acknowledged: "
                f"{done.error or 'no answer'}"
            )
        return done

    def produce(self, topic: Topic, records: int, rate: int = 0) -> Produced:
        self.begin(topic, records, rate)
        return self.finish()

    def prime(self, topic: Topic) -> int:
        """Learns the leaders and connects to them. Returns how many records that wrote."""
        return self.produce(topic, topic.partitions).acknowledged

    def begin_transactions(self, topic: Topic, seconds: float) -> None:
        limits = f"{TRANSACTIONS_MAX} {RECORD_BYTES} {round(seconds * 1000)}"
        self._send(f"transact {topic.name} {topic.partitions} {limits}")

    def consume(self, topic: Topic, records: int) -> Consumed:
        self.begin_reading(topic, records)
        return self.finish_reading(records)

    def begin_reading(self, topic: Topic, records: int, timed: bool = False) -> None:
        self._send(f"consume {topic.name} {topic.partitions} {records} {timed:d}")

    def finish_reading(self, records: int) -> Consumed:
        done = Consumed(**self._answer())
        if (done.records, done.bytes) != (records, records * RECORD_BYTES):
            raise BenchError(f"{self.kind} was to read {records} records, but got {done.records}")
        return done

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _send(self, line: str) -> None:
        print(line, file=self._process.stdin, flush=True)

    def _answer(self) -> Any:
        output = self._process.stdout
        assert output is not None
        ready, _, _ = select.select([output], [], [], ANSWER_TIMEOUT_S)
        if not ready or not (line := output.readline()):
            raise BenchError(f"the {self.kind} generator gave no answer: see {self._log.name}")
        return json.loads(line)
