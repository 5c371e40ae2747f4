"""The tidemark commands that the demo runs."""

import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE_S = 90
# A frozen node would otherwise lose its place within a second, too soon to watch the HW hold.
SETTINGS = ["broker.session.timeout.ms=120000"]


class DemoError(Exception):
    pass


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise DemoError(f"waited {PATIENCE_S} s for {what}")
        time.sleep(0.05)


class Cluster:
    def __init__(self, binary: Path, directory: Path) -> None:
        self.binary = binary
        self.bootstrap = ""
        self.pids: dict[int, int] = {}
        self._errors = directory / "cluster.log"
        command = [str(binary), "cluster", "--json", "--port=0", f"--dir={directory}"]
        with self._errors.open("wb") as errors:
            self._process = subprocess.Popen(
                [*command, *(f"--override={setting}" for setting in SETTINGS)],
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,  # Ctrl-C reaches it once, through `stop`.
            )

    def await_ready(self) -> None:
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            raise DemoError(f"the cluster did not start:\n{self._errors.read_text()}")
        layout = json.loads(line)
        self.bootstrap = layout["bootstrap_server"]
        self.pids = {node["id"]: node["pid"] for node in layout["nodes"]}

    def command(self, *arguments: str) -> list[str]:
        return [str(self.binary), *arguments, "--bootstrap-server", self.bootstrap]

    def run(self, *arguments: str) -> bytes:
        done = subprocess.run(self.command(*arguments), capture_output=True, check=False)
        if done.returncode != 0:
            raise DemoError(done.stderr.decode(errors="replace").strip())
        return done.stdout

    def partition(self, topic: str) -> dict[str, Any]:
        described = json.loads(self.run("topic", "describe", topic, "--json"))
        return dict(described["partitions"][0])

    def signal(self, node: int, number: signal.Signals) -> None:
        os.kill(self.pids[node], number)

    def stop(self) -> None:
        self._process.terminate()
        if self._process.wait() != 0 and self.pids:
            raise DemoError(f"the cluster did not stop cleanly:\n{self._errors.read_text()}")


@dataclass(frozen=True)
class Acknowledgement:
    line: int  # From 0.
    offset: int
    time: float


class Producer:
    """One `tidemark produce` for the whole demo, which is fed the file a part at a time."""

    def __init__(self, cluster: Cluster, topic: str, lines: Sequence[bytes]) -> None:
        self.fed = 0
        self.acknowledged: list[Acknowledgement] = []
        self._lines = lines
        options = ["--acks=all", "--report", r"--delimiter=\n", f"--timeout-ms={PATIENCE_S}000"]
        self._process = subprocess.Popen(
            cluster.command("produce", topic, *options),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._reader = threading.Thread(target=self._read_reports, daemon=True)
        self._reader.start()

    def feed_to(self, end: int) -> None:
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(b"".join(ln + b"\n" for ln in self._lines[self.fed : end]))
            self._process.stdin.flush()
        except BrokenPipeError:
            raise DemoError("the producer failed") from None
        self.fed = min(end, len(self._lines))

    def await_acknowledgements(self) -> None:
        wait_for(
            lambda: len(self.acknowledged) == self.fed or not self._reader.is_alive(),
            "acknowledgements",
        )
        if len(self.acknowledged) < self.fed:
            raise DemoError("the producer failed")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _read_reports(self) -> None:
        assert self._process.stdout is not None
        for report in self._process.stdout:
            number, _partition, offset = map(int, report.split())
            self.acknowledged.append(Acknowledgement(number - 1, offset, time.monotonic()))
