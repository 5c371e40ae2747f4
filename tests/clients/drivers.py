"""Each Kafka client as a program. All but kcat are small drivers with the same commands:

produce BOOTSTRAP TOPIC CODEC          Writes lines of "KEY VALUE" with acks=all, and exits
                                       with 0 only if all were acknowledged.
consume BOOTSTRAP TOPIC                Prints "PARTITION OFFSET KEY VALUE" for each committed
                                       record, from the beginning, until SIGTERM.
group BOOTSTRAP TOPIC GROUP PROTOCOL   The same, as a member of a group that commits offsets.
transact BOOTSTRAP TOPIC ID            Obeys each line in a transaction, and exits at a failure:
                                       "send KEY VALUE", "commit", "abort", or "offset N", which
                                       moves group ID to offset N of TOPIC-in, partition 0.

With DRIVER_CA, DRIVER_MECHANISM, DRIVER_USER and DRIVER_PASSWORD set, a driver uses SASL_SSL.
"""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from harness.batches import CODECS
from harness.logins import Login
from harness.paths import BUILD, java_tool
from harness.waiting import TIMEOUT_S

HERE = Path(__file__).parent
BUILT = BUILD / "clients"
BOTH_PROTOCOLS = ("classic", "consumer")


@dataclass(frozen=True)
class Driver:
    name: str
    program: Sequence[object]
    codecs: Sequence[str] = CODECS
    protocols: Sequence[str] = ("classic",)
    idempotent: bool = True
    transaction_version: int = 1  # The highest that it speaks.

    def __str__(self) -> str:
        return self.name

    def command(self, action: str, bootstrap: str, topic: str, *rest: str) -> list[str]:
        return [*map(str, self.program), action, bootstrap, topic, *rest]

    def secured(self, command: list[str], trusted: Path, login: Login) -> list[str]:
        values = {"CA": str(trusted), "MECHANISM": login.mechanism}
        values |= {"USER": login.user, "PASSWORD": login.password}
        return ["env", *(f"DRIVER_{name}={value}" for name, value in values.items()), *command]


class Kcat(Driver):
    def secured(self, command: list[str], trusted: Path, login: Login) -> list[str]:
        settings = login.librdkafka("SASL_SSL") | {"ssl.ca.location": str(trusted)}
        return [
            command[0],
            *(f"-X{name}={value}" for name, value in settings.items()),
            *command[1:],
        ]

    def command(self, action: str, bootstrap: str, topic: str, *rest: str) -> list[str]:
        common = ["kcat", "-b", bootstrap, "-E"]
        if action == "produce":
            settings = [f"compression.codec={rest[0]}", "enable.idempotence=true"]
            return [*common, "-P", "-t", topic, "-K", " ", *(f"-X{s}" for s in settings)]
        if action == "transact":  # One transaction of "KEY VALUE" lines, which ends with them.
            return [*common, "-P", "-t", topic, "-K", " ", "-m45", f"-Xtransactional.id={rest[0]}"]
        common += ["-u", "-f", r"%p %o %k %s\n", "-X", "auto.offset.reset=earliest"]
        if action == "consume":
            return [*common, "-C", "-t", topic, "-o", "beginning"]
        settings = ["heartbeat.interval.ms=200", "auto.commit.interval.ms=200"]
        return [*common, *(f"-X{s}" for s in settings), "-G", rest[0], topic]


DRIVERS = [
    Driver("java", java_tool("Driver", BUILT), protocols=BOTH_PROTOCOLS, transaction_version=2),
    Kcat("kcat", []),
    Driver(
        "confluent-kafka",
        [sys.executable, HERE / "python/drive_confluent.py"],
        protocols=BOTH_PROTOCOLS,
    ),
    Driver("kafka-python", [sys.executable, HERE / "python/drive_kafka_python.py"]),
    Driver(
        "franz-go",
        [BUILT / "go-driver", "franz-go"],
        protocols=BOTH_PROTOCOLS,
        transaction_version=2,
    ),
    Driver("sarama", [BUILT / "go-driver", "sarama"]),
    Driver("kafkajs", ["node", HERE / "node/driver.js"], codecs=CODECS[:2], idempotent=False),
]

KCAT, CONFLUENT = DRIVERS[1:3]


class Line(NamedTuple):
    partition: int
    offset: int
    key: str
    value: str


class Running:
    """A client's process. What it says on standard error joins the test's own output."""

    def __init__(self, command: Sequence[str], output_path: Path) -> None:
        self._output_path = output_path
        with output_path.open("wb") as output:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def say(self, *lines: str) -> None:
        assert self._process.stdin is not None
        self._process.stdin.write("".join(f"{line}\n" for line in lines).encode())
        self._process.stdin.flush()

    def write(self, records: Sequence[tuple[str, str]]) -> None:
        self.say(*(f"{key} {value}" for key, value in records))

    def finish(self) -> int:
        """Ends the input, and returns the exit status."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._process.stdin = None
        return self._process.wait(TIMEOUT_S)

    def interrupt(self) -> None:
        self._process.terminate()

    def stop(self) -> None:
        self.interrupt()
        self._process.wait(TIMEOUT_S)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait(TIMEOUT_S)

    def lines(self) -> list[Line]:
        rows = (line.split(" ") for line in self._output_path.read_text().split("\n")[:-1])
        return [Line(int(partition), int(offset), *rest) for partition, offset, *rest in rows]
