"""A cluster of `tidemark serve` processes."""

import json
import re
import subprocess
from typing import Any

from harness.cluster import Cluster
from harness.node import Node
from harness.paths import tidemark_binary
from harness.waiting import TIMEOUT_S, NotYetError, wait_for

BECAME_CONTROLLER = re.compile(r"^(\S+) INFO +became the controller", re.MULTILINE)


class TidemarkCluster(Cluster):
    def command(self, node: Node) -> list[str]:
        return [str(tidemark_binary()), "serve", str(node.properties_path)]

    def raft_leader(self) -> Node:
        def latest_to_take_office() -> Node | None:
            terms = [
                (time, node.id)
                for node in self.controllers
                for time in BECAME_CONTROLLER.findall(node.log(this_run=True))
            ]
            node = self.nodes[max(terms)[1]] if terms else None
            return node if node and node.running and not node.frozen else None

        return wait_for(latest_to_take_office, "a Raft leader")

    def cli(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs a `tidemark` command against the brokers that can answer."""
        bootstrap = ",".join(node.address for node in self.client.reachable())
        command = [str(tidemark_binary()), *arguments, "--bootstrap-server", bootstrap]
        command += self.security_options
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, timeout=TIMEOUT_S, check=False
        )

    def describe(self, topic: str) -> list[dict[str, Any]]:
        """The partitions in `tidemark topic describe --json`."""
        done = self.cli("topic", "describe", topic, "--json")
        if done.returncode != 0:
            raise NotYetError(done.stderr)
        partitions: list[dict[str, Any]] = json.loads(done.stdout)["partitions"]
        return partitions
