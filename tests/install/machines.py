"""Stand-ins for a server or a container: namespaces with a network and mounts of their own."""

import os
import subprocess
from collections.abc import Sequence
from typing import Self

from harness.commands import Running
from harness.waiting import TIMEOUT_S, NotYetError

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
AS_USER = [
    *("setpriv", "--no-new-privs"),
    *([f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if IS_ROOT else []),
]


def output(*command: object, stdin: str = "", timeout_s: float = 3 * TIMEOUT_S) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, input=stdin, capture_output=True, text=True, timeout=timeout_s, check=False
    )
    if done.returncode != 0:
        raise NotYetError(f"{words} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def start(*command: object) -> Running:
    return Running([str(word) for word in command], None, on_terminal=False)


class Machine:
    """Lasts until its `with` block ends. `enter` is what to put before a command."""

    def __init__(self, within: Sequence[str] = ()) -> None:
        mapped = [] if IS_ROOT or within else ["--map-root-user"]
        hold = "sh", "-c", "ip link set lo up && echo up && exec cat"
        self._holder = start(*within, "unshare", "--net", "--mount", *mapped, *hold)
        self._holder.wait_for_text("^up$")
        self.pid = self._holder.process.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--mount"]
        self.enter += [] if IS_ROOT else ["--user", "--preserve-credentials"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._holder.wait()

    def sh(self, script: str) -> str:
        return output(*self.enter, "sh", "-ec", script)

    def mount_data(self, directory: object) -> None:
        """Shows that directory as /var/lib/tidemark."""
        self.sh(f"""mount -t tmpfs tmpfs /var/lib; mkdir /var/lib/tidemark
                    mount --bind '{directory}' /var/lib/tidemark""")

    def get(self, url: str) -> str:
        return output(*self.enter, "curl", "--fail-with-body", "-sS", "--noproxy", "*", url)
