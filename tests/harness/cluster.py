"""A cluster of real processes. tidemark and Apache Kafka take the same server.properties."""

import os
import signal
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from harness.client import Client
from harness.node import Node, Settings
from harness.waiting import TIMEOUT_S, wait_for

FIRST_DEDICATED_CONTROLLER = 101
START_TIMEOUT_S = 3 * TIMEOUT_S


@dataclass(frozen=True)
class ClusterSpec:
    """Brokers are numbered from 1 and dedicated controllers from 101; the maps are by node id."""

    brokers: int = 3
    controllers: int = 0  # Dedicated ones. With none, every broker is also a voter.
    settings: Settings = field(default_factory=dict)
    node_settings: Mapping[int, Settings] = field(default_factory=dict)
    racks: Mapping[int, str] = field(default_factory=dict)
    hosts: Mapping[int, str] = field(default_factory=dict)  # The default is 127.0.0.1.
    # Such as `ip netns exec NAME`. It must exec the command, so that signals reach the node.
    prefixes: Mapping[int, Sequence[str]] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)


class Cluster(ABC):
    """As a context manager it starts every node, and kills what is left at the end."""

    def __init__(self, directory: Path, spec: ClusterSpec | None = None) -> None:
        self.directory = directory.resolve()
        self.spec = spec = spec or ClusterSpec()
        broker_roles = ["broker"] if spec.controllers else ["broker", "controller"]
        roles = dict.fromkeys(range(1, spec.brokers + 1), broker_roles)
        roles |= {FIRST_DEDICATED_CONTROLLER + i: ["controller"] for i in range(spec.controllers)}
        self.nodes = {
            i: Node(i, roles[i], spec.hosts.get(i, "127.0.0.1"), self.directory / f"node{i}")
            for i in roles
        }
        for node in self.nodes.values():
            node.settings = self._settings(node)
        self.client = Client(self.nodes)
        self.command_config: Path | None = None  # Kafka's client properties, once it is secured.

    def __getitem__(self, node_id: int) -> Node:
        return self.nodes[node_id]

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException as error:
            error.add_note(self.logs())
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def brokers(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.is_broker]

    @property
    def controllers(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.is_controller]

    @property
    def bootstrap(self) -> str:
        return ",".join(node.address for node in self.brokers)

    @property
    def security_options(self) -> list[str]:
        """What a command needs besides an address."""
        return ["--command-config", str(self.command_config)] if self.command_config else []

    @abstractmethod
    def command(self, node: Node) -> list[str]:
        """What runs the node."""

    @abstractmethod
    def raft_leader(self) -> Node:
        """The active controller, once there is one."""

    def prepare(self, *node_ids: int) -> None:
        """Does what must precede a start, so that a benchmark can leave it out of the time."""
        for node in self._select(node_ids):
            node.write_properties()

    def launch(self, *node_ids: int) -> None:
        """Starts the nodes (default: all) and returns at once."""
        self.prepare(*node_ids)
        for node in self._select(node_ids):
            command = [*self.spec.prefixes.get(node.id, ()), *self.command(node)]
            node.spawn(command, {**os.environ, **self.spec.environment})

    def wait_ready(self, *node_ids: int) -> None:
        """Waits until every running broker lists the brokers among these nodes (default: all)."""
        nodes = self._select(node_ids)
        wanted = {node.id for node in nodes if node.is_broker}

        def ready() -> bool:
            for node in nodes:
                assert node.running, f"{node} exited as it started:\n{node.log(this_run=True)}"
            return all(
                wanted <= {broker.node_id for broker in self.client.metadata([], node.id).brokers}
                for node in self.client.reachable()
            )

        wait_for(ready, f"brokers {sorted(wanted)} to be listed", START_TIMEOUT_S)

    def start(self, *node_ids: int) -> None:
        self.launch(*node_ids)
        self.wait_ready(*node_ids)

    def kill(self, *node_ids: int) -> None:
        """kill -9 of the nodes (default: all that run) at once."""
        self._signal_and_wait(node_ids, signal.SIGKILL)

    def stop(self, *node_ids: int) -> dict[int, int]:
        """SIGTERM to the nodes (default: all that run) at once. Returns their exit statuses."""
        return self._signal_and_wait(node_ids, signal.SIGTERM)

    def logs(self, lines: int = 80) -> str:
        return "\n".join(
            f"--- {node} ({node.log_path})\n" + "\n".join(node.log().splitlines()[-lines:])
            for node in self.nodes.values()
        )

    def problems(self) -> list[str]:
        return [problem for node in self.nodes.values() for problem in node.problems()]

    def close(self) -> None:
        for node in self.nodes.values():
            node.close()

    def _select(self, node_ids: Sequence[int]) -> list[Node]:
        return [self.nodes[i] for i in node_ids or self.nodes]

    def _signal_and_wait(self, node_ids: Sequence[int], number: signal.Signals) -> dict[int, int]:
        nodes = [node for node in self._select(node_ids) if node.running]
        for node in nodes:
            node.send_signal(number)
            if node.frozen:
                node.thaw()
        return {node.id: node.wait_exit() for node in nodes}

    def _settings(self, node: Node) -> dict[str, object]:
        listeners = [f"PLAINTEXT://{node.address}"] if node.is_broker else []
        listeners += [f"CONTROLLER://{node.controller_address}"] if node.is_controller else []
        voters = [f"{voter.id}@{voter.controller_address}" for voter in self.controllers]
        return {
            "node.id": node.id,
            "process.roles": ",".join(node.roles),
            "listeners": ",".join(listeners),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(voters),
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.dirs": node.data_dir,
            "broker.rack": self.spec.racks.get(node.id),
            **self.spec.settings,
            **self.spec.node_settings.get(node.id, {}),
        }
