"""Runs `tidemark` commands as a user does: to their end, or in the background."""

import json
import os
import pty
import re
import signal
import subprocess
import threading
import tty
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Self

from harness.cluster import Cluster
from harness.paths import tidemark_binary
from harness.waiting import TIMEOUT_S, NotYetError, wait_for


class Running:
    """A command whose output is gathered as it comes. Leaving its `with` block kills it."""

    def __init__(self, command: Sequence[str], cwd: Path | None, on_terminal: bool) -> None:
        reader, writer = pty.openpty() if on_terminal else os.pipe()
        if on_terminal:
            tty.setraw(writer)
        self.process = subprocess.Popen(
            command, cwd=cwd, stdin=subprocess.PIPE, stdout=writer, stderr=subprocess.PIPE
        )
        os.close(writer)
        self.output, self._errors = bytearray(), bytearray()
        sources = (os.fdopen(reader, "rb"), self.output), (self.process.stderr, self._errors)
        self._readers = [threading.Thread(target=_gather, args=pair) for pair in sources]
        for thread in self._readers:
            thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.wait()

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace")

    @property
    def errors(self) -> str:
        return self._errors.decode(errors="replace")

    def feed(self, data: bytes) -> None:
        assert self.process.stdin is not None
        os.write(self.process.stdin.fileno(), data)

    def wait_for_text(self, pattern: str) -> re.Match[str]:
        """The first match of a regular expression in either stream."""

        def search() -> re.Match[str]:
            is_running = any(thread.is_alive() for thread in self._readers)
            if match := re.search(pattern, seen := self.text + self.errors, re.MULTILINE):
                return match
            assert is_running, f"it ended without printing {pattern!r}:\n{seen}"
            raise NotYetError(seen[-2000:])

        return wait_for(search, f"the command to print {pattern!r}")

    def wait(self) -> int:
        """Ends its input, and returns its exit status."""
        assert self.process.stdin is not None
        self.process.stdin.close()
        status = self.process.wait(TIMEOUT_S)
        for thread in self._readers:
            thread.join(TIMEOUT_S)
        return status

    def interrupt(self) -> int:
        self.process.send_signal(signal.SIGINT)
        return self.wait()


def _gather(source: IO[bytes], into: bytearray) -> None:
    with source:
        try:
            while chunk := os.read(source.fileno(), 1 << 16):
                into += chunk
        except OSError:
            pass  # How a terminal says that its other side is closed.


class Commands:
    """With a cluster, each command is given all its brokers, dead and frozen ones too."""

    def __init__(
        self, cluster: Cluster | None = None, cwd: Path | None = None, prefix: Sequence[str] = ()
    ) -> None:
        self._cluster, self._cwd, self.prefix = cluster, cwd, prefix

    def line(self, *arguments: object) -> list[str]:
        bootstrap = ["--bootstrap-server", self._cluster.bootstrap] if self._cluster else []
        bootstrap += self._cluster.security_options if self._cluster else []
        return [*self.prefix, str(tidemark_binary()), *map(str, arguments), *bootstrap]

    def run(self, *arguments: object, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            self.line(*arguments),
            cwd=self._cwd,
            input=stdin,
            capture_output=True,
            timeout=2 * TIMEOUT_S,
            check=False,
        )

    def output(self, *arguments: object, stdin: bytes = b"") -> bytes:
        done = self.run(*arguments, stdin=stdin)
        assert done.returncode == 0, f"status {done.returncode}: {done.stderr.decode()}"
        return done.stdout

    def text(self, *arguments: object, stdin: bytes = b"") -> str:
        return self.output(*arguments, stdin=stdin).decode()

    def json(self, *arguments: object) -> Any:
        return json.loads(self.output(*arguments, "--json"))

    def failure(self, *arguments: object, stdin: bytes = b"", status: int = 1) -> str:
        """What a command that must end with this status wrote to standard error."""
        done = self.run(*arguments, stdin=stdin)
        assert done.returncode == status, f"{done.returncode}: {done.stdout + done.stderr!r}"
        return done.stderr.decode()

    def start(self, *arguments: object, on_terminal: bool = False) -> Running:
        return Running(self.line(*arguments), self._cwd, on_terminal)


def table(text: str, first_heading: str) -> list[dict[str, str]]:
    """The rows of a printed table, by heading."""
    head, *rows = text[text.index(first_heading) :].split("\n\n")[0].splitlines()
    return [dict(zip(head.split(), re.split("  +", row), strict=True)) for row in rows]
