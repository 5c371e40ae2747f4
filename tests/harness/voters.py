"""Bare voters of the metadata quorum (tests/quorum/voter.c), as real processes."""

import json
import os
import socket
import struct
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from harness.node import Node
from harness.paths import tidemark_binary
from harness.waiting import TIMEOUT_S, NotYetError, wait_for


def send_frame(connection: socket.socket, frame: bytes) -> None:
    connection.sendall(struct.pack(">i", len(frame)) + frame)


def read_frame(connection: socket.socket) -> bytes:
    def read(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := connection.recv(size - len(data))):
                raise ConnectionResetError("the voter closed the connection")
            data += more
        return data

    return read(int.from_bytes(read(4)))


class Voter(Node):
    def __init__(self, node_id: int, host: str, directory: Path, snapshot_entries: int) -> None:
        super().__init__(node_id, ["controller"], host, directory)
        self.snapshot_entries = snapshot_entries
        self.cluster_id = "-"
        self.voters: dict[int, tuple[str, int]] = {}  # Where this one looks for each.

    @property
    def log_dir(self) -> Path:
        return self.data_dir / "raft"

    def launch(self) -> None:
        directory = self.settings.get("log.dirs", self.data_dir)
        arguments = [directory, self.id, self.snapshot_entries, self.cluster_id]
        arguments += [part for id_, address in self.voters.items() for part in (id_, *address)]
        program = tidemark_binary().with_name("quorum_voter")
        self.spawn([str(part) for part in (program, *arguments)], os.environ)

    def connect(self) -> socket.socket:
        return socket.create_connection((self.host, self.controller_port), TIMEOUT_S)

    def ask(self, command: str) -> Any:
        assert self.running, f"{self} has exited"
        with self.connect() as connection:
            send_frame(connection, command.encode())
            return json.loads(read_frame(connection))

    def status(self) -> SimpleNamespace:
        return SimpleNamespace(**self.ask("status"))


class Quorum:
    def __init__(self, directory: Path, hosts: Sequence[str], snapshot_entries: int) -> None:
        self.voters = [
            Voter(i, host, directory / f"voter{i}", snapshot_entries)
            for i, host in enumerate(hosts)
        ]
        for voter in self.voters:
            voter.voters = {v.id: (v.host, v.controller_port) for v in self.voters}
        self.acknowledged: list[int] = []
        self.outside: set[Voter] = set()  # Removed, or not yet added.
        self._next_value = 1

    def __getitem__(self, node_id: int) -> Voter:
        return self.voters[node_id]

    def awake(self) -> list[Voter]:
        return [v for v in self.voters if v.running and not v.frozen and v not in self.outside]

    def start(self) -> None:
        for voter in self.voters:
            if not voter.running:
                voter.launch()

    def new_node(self) -> Voter:
        """Starts one that knows the present voters. They have not heard of it."""
        node_id, model = len(self.voters), self.voters[0]
        directory = model.directory.with_name(f"voter{node_id}")
        node = Voter(node_id, model.host, directory, model.snapshot_entries)
        self.voters.append(node)
        node.voters = {
            v.id: (v.host, v.controller_port) for v in self.voters if v not in self.outside
        }
        self.outside.add(node)
        node.launch()
        return node

    def change(self, verb: str, node: Voter) -> None:
        """The verb is add or remove."""

        def done() -> bool:
            for voter in self.voters:
                if voter.running and not voter.frozen and (status := voter.status()).leading:
                    if (node.id in status.voters) == (verb == "add"):
                        return True
                    raise NotYetError(voter.ask(f"{verb} {node.id}"))
            return False

        wait_for(done, f"the leader to {verb} {node}")
        self.outside ^= {node}

    def leader(self, among: Sequence[Voter] = ()) -> Voter:
        """Waits until they all name one of themselves, and it has begun to lead."""

        def agreed() -> Voter | None:
            statuses = {voter.id: voter.status() for voter in among or self.awake()}
            (named, *others) = {status.leader for status in statuses.values()}
            if others or named not in statuses or not statuses[named].leading:
                raise NotYetError(statuses)
            return self[named]

        return wait_for(agreed, "a leader")

    def followers(self) -> list[Voter]:
        leader = self.leader()
        return [voter for voter in self.awake() if voter is not leader]

    def try_write(self, voter: Voter, count: int = 1, size: int = 0) -> str:
        first = self._next_value
        self._next_value += count
        outcome = str(voter.ask(f"propose {first} {count} {size}"))
        if outcome == "committed":
            self.acknowledged += range(first, first + count)
        return outcome

    def write(self, count: int = 1, size: int = 0, among: Sequence[Voter] = ()) -> None:
        wait_for(lambda: self.try_write(self.leader(among), count, size) == "committed", "a commit")

    def check(self) -> None:
        """Waits until all that are awake vote and hold the same history, with nothing lost."""
        self.write()

        def alike() -> bool:
            statuses = [voter.status() for voter in self.awake()]
            if len({(s.hash, s.count, s.cluster_id, s.votes) for s in statuses}) > 1:
                raise NotYetError(statuses)
            return True

        wait_for(alike, "the voters to agree")
        assert not [problem for voter in self.voters for problem in voter.problems()]
        values = self.awake()[0].ask("values")
        assert len(values) == len(set(values))
        kept = set(self.acknowledged)
        assert [value for value in values if value in kept] == self.acknowledged

    def logs(self) -> str:
        return "\n".join(f"--- {voter}\n{voter.log()[-6000:]}" for voter in self.voters)

    def close(self) -> list[str]:
        """Stops them gently, and returns what went wrong with any of them."""
        try:
            statuses = {}
            for voter in self.voters:
                if voter.running:
                    voter.thaw()
                    wait_for(voter.status, f"{voter} to have started")
                    statuses[voter] = voter.terminate()
        finally:
            for voter in self.voters:
                voter.close()
        problems = [f"{voter} stopped with {s}" for voter, s in statuses.items() if s != 0]
        return problems + [problem for voter in self.voters for problem in voter.problems()]
