"""One broker or controller process: its settings, its files, and what can be done to it."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.ports import Port
from harness.waiting import TIMEOUT_S, wait_for

Settings = Mapping[str, object]

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: ")


def setting_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Node:
    def __init__(self, node_id: int, roles: Sequence[str], host: str, directory: Path) -> None:
        self.id = node_id
        self.roles = tuple(roles)
        self.host = host
        self.directory = directory
        self.data_dir = directory / "data"
        self.properties_path = directory / "server.properties"
        self.log_path = directory / "output.log"
        self.settings: dict[str, object] = {}  # Read at each start; None leaves a setting out.
        self.prefix: list[str] = []  # These two add to the cluster's, at each start.
        self.environment: dict[str, str] = {}
        self.frozen = False
        self._ports = [Port(), Port()]
        self.port, self.controller_port = (port.number for port in self._ports)
        self._process: subprocess.Popen[bytes] | None = None
        self._exit_seen = False
        self._run_log_start = 0
        self._bad_exits: list[str] = []
        directory.mkdir(parents=True, exist_ok=True)
        self.log_path.touch()

    def __repr__(self) -> str:
        return f"node {self.id}"

    @property
    def is_broker(self) -> bool:
        return "broker" in self.roles

    @property
    def is_controller(self) -> bool:
        return "controller" in self.roles

    @property
    def address(self) -> str:
        return join_address(self.host, self.port)

    @property
    def controller_address(self) -> str:
        return join_address(self.host, self.controller_port)

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        return self._started_process().pid

    def claim_port(self) -> int:
        """For one more listener."""
        self._ports.append(Port())
        return self._ports[-1].number

    def partition_dir(self, topic: str, partition: int = 0) -> Path:
        return self.data_dir / f"{topic}-{partition}"

    def segment_count(self) -> int:
        """The segments of all its partitions, deleted ones that are still on disk too."""
        return sum(name.endswith(".log") for *_, names in os.walk(self.data_dir) for name in names)

    def memory_bytes(self, field: str = "VmRSS") -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024

    def thread_cpu_ns(self) -> dict[str, int]:
        """By name; threads that share one are added up."""
        used: dict[str, int] = {}
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                name = (task / "comm").read_text().strip()
                used[name] = used.get(name, 0) + int((task / "schedstat").read_text().split()[0])
        return used

    def bytes_read(self) -> int:
        """From files and sockets, in this run."""
        return int(Path(f"/proc/{self.pid}/io").read_text().split()[1])

    def deleted_bytes_held(self) -> int:
        """In files that have lost their names, and that it has yet to free."""
        sizes = {}
        for descriptor in Path(f"/proc/{self.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if (status := descriptor.stat()).st_nlink == 0:
                    sizes[status.st_dev, status.st_ino] = status.st_size
        return sum(sizes.values())

    def write_properties(self) -> None:
        lines = [f"{k}={setting_text(v)}\n" for k, v in self.settings.items() if v is not None]
        self.properties_path.write_text("".join(lines))

    def spawn(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        assert not self.running, f"{self} is already running"
        self._note_unseen_exit()
        self._run_log_start = self.log_path.stat().st_size
        self._exit_seen = self.frozen = False
        with self.log_path.open("ab") as log:
            self._process = subprocess.Popen(
                [*self.prefix, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env={**environment, **self.environment},
            )

    def send_signal(self, number: signal.Signals) -> None:
        self._started_process().send_signal(number)

    def wait_exit(self, timeout_s: float = TIMEOUT_S) -> int:
        """The exit status, which is then the caller's to judge."""
        status = self._started_process().wait(timeout_s)
        self._exit_seen = True
        self.frozen = False
        return status

    def kill(self) -> None:
        """kill -9, and wait until it is gone."""
        self._note_unseen_exit()
        self.send_signal(signal.SIGKILL)
        self.wait_exit()

    def terminate(self) -> int:
        """SIGTERM, and wait for the exit status."""
        self.send_signal(signal.SIGTERM)
        return self.wait_exit()

    def freeze(self) -> None:
        """SIGSTOP, and wait until every thread has stopped."""
        self.send_signal(signal.SIGSTOP)
        self.frozen = True
        wait_for(lambda: set(self._thread_states()) <= set("TtZX"), f"{self} to stop")

    def thaw(self) -> None:
        self.send_signal(signal.SIGCONT)
        self.frozen = False

    def wipe(self) -> None:
        """Leaves the stopped node with an empty disk."""
        assert not self.running, f"{self} is still running"
        shutil.rmtree(self.data_dir)

    def log(self, this_run: bool = False) -> str:
        start = self._run_log_start if this_run else 0
        return self.log_path.read_bytes()[start:].decode(errors="replace")

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        """The first match of a regular expression in what the current run has logged."""

        def search() -> re.Match[str] | None:
            running = self.running
            match = re.search(pattern, self.log(this_run=True), re.MULTILINE)
            assert match or running, f"{self} exited before it logged {pattern!r}"
            return match

        return wait_for(search, f"{self} to log {pattern!r}")

    def problems(self) -> list[str]:
        """Crashes, exits that nobody waited for, and sanitizer reports, over all its runs."""
        self._note_unseen_exit()
        reports = [line for line in self.log().splitlines() if SANITIZER_REPORT.search(line)]
        return [f"{self}: {problem}" for problem in self._bad_exits + reports]

    def close(self) -> None:
        if self.running:
            self.kill()
        for port in self._ports:
            port.release()

    def _started_process(self) -> subprocess.Popen[bytes]:
        assert self._process is not None, f"{self} was never started"
        return self._process

    def _note_unseen_exit(self) -> None:
        if self._process is None or (status := self._process.poll()) is None:
            return
        crashed = status < 0 and -status not in (signal.SIGKILL, signal.SIGTERM)
        problem = f"process {self.pid} ended by itself with status {status}"
        if (crashed or not self._exit_seen) and problem not in self._bad_exits:
            self._bad_exits.append(problem)

    def _thread_states(self) -> list[str]:
        try:
            stats = [path.read_text() for path in Path(f"/proc/{self.pid}/task").glob("*/stat")]
        except (FileNotFoundError, ProcessLookupError):
            return ["R"]  # A thread ended as we looked: look again.
        return [stat.rpartition(")")[2].split()[0] for stat in stats]
