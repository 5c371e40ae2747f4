"""Apache Kafka's own command-line tools, all in one JVM."""

import json
import re
import subprocess
from typing import NamedTuple, Self

from harness.paths import BUILD, java_tool

# By the name of Kafka's script, less its "kafka-" and ".sh".
MAIN_CLASSES = {
    "acls": "AclCommand",
    "broker-api-versions": "BrokerApiVersionsCommand",
    "cluster": "ClusterTool",
    "configs": "ConfigCommand",
    "console-consumer": "consumer.ConsoleConsumer",
    "console-producer": "ConsoleProducer",
    "consumer-groups": "consumer.group.ConsumerGroupCommand",
    "consumer-perf-test": "ConsumerPerformance",
    "delete-records": "DeleteRecordsCommand",
    "dump-log": "DumpLogSegments",
    "get-offsets": "GetOffsetShell",
    "leader-election": "LeaderElectionCommand",
    "log-dirs": "LogDirsCommand",
    "metadata-quorum": "MetadataQuorumCommand",
    "producer-perf-test": "ProducerPerformance",
    "reassign-partitions": "reassign.ReassignPartitionsCommand",
    "topics": "TopicCommand",
    "transactions": "TransactionsCommand",
}


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str


class ToolHost:
    def __enter__(self) -> Self:
        command = java_tool("ToolHost", BUILD / "clients")
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def attempt(self, tool: str, *arguments: object, stdin: str = "") -> Outcome:
        call = {
            "mainClass": f"org.apache.kafka.tools.{MAIN_CLASSES[tool]}",
            "arguments": list(map(str, arguments)),
            "input": stdin,
        }
        print(json.dumps(call), file=self._process.stdin, flush=True)
        return Outcome(**json.loads(self._process.stdout.readline()))

    def run(self, tool: str, *arguments: object, stdin: str = "") -> str:
        """Its output. Some tools report a failure and still exit with 0."""
        outcome = self.attempt(tool, *arguments, stdin=stdin)
        said = outcome.output + outcome.errors
        assert outcome.status == 0 and not re.search(r"Exception|\bERROR\b|Error:", said), said
        return outcome.output


class Tools:
    """The tools, pointed at one cluster."""

    def __init__(self, host: ToolHost, bootstrap: str) -> None:
        self._host = host
        self._bootstrap = ("--bootstrap-server", bootstrap)

    def __call__(self, tool: str, *arguments: object, stdin: str = "") -> str:
        return self._host.run(tool, *self._aimed(tool, arguments), stdin=stdin)

    def refusal(self, tool: str, *arguments: object) -> str:
        outcome = self._host.attempt(tool, *self._aimed(tool, arguments))
        assert outcome.status != 0, outcome.output
        return outcome.output + outcome.errors

    def _aimed(self, tool: str, arguments: tuple[object, ...]) -> tuple[object, ...]:
        # One takes the option only after its subcommand, and the others that have any, before.
        return arguments + self._bootstrap if tool == "cluster" else self._bootstrap + arguments


def table(output: str) -> list[dict[str, str]]:
    """The rows below a tool's heading, where no cell has a space."""
    heading, *rows = (line.split() for line in output.splitlines() if line.strip())
    return [dict(zip(heading, row, strict=False)) for row in rows]
