"""Debian roots. Whatever runs in one has mount and pid namespaces of its own, so nothing stays
mounted or running, and removing a root cannot reach outside it."""

import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.bare_root import host

SUITE = "bookworm"
HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
PRIVATE = ("unshare", "--mount", "--pid", "--fork", "--kill-child")
ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "LANG": "C.UTF-8"}


@dataclass(frozen=True)
class Root:
    path: Path

    def inside(self, path: str) -> Path:
        return self.path / path.lstrip("/")

    def run(self, script: str, user: str = "root", cwd: str = "/", offline: bool = False) -> None:
        """With `offline` it has a network of its own, in which the default ports are free."""
        print(f"\n[{self.path.name}: {user}] {script}", flush=True)
        command: Sequence[str] = [str(HERE / "enter.sh"), str(self.path)]
        if offline:
            command = [
                "unshare",
                "--net",
                "sh",
                "-c",
                'ip link set lo up && exec "$@"',
                "-",
                *command,
            ]
        name, _, group = user.partition(":")
        login = ["setpriv", f"--reuid={name}", f"--regid={group or name}", "--clear-groups"]
        home = f"export HOME=$(getent passwd {shlex.quote(name)} | cut -d: -f6)"
        shell = ["bash", "-euo", "pipefail", "-c", f"{home}; cd {shlex.quote(cwd)}; {script}"]
        environment = ENVIRONMENT | host.network_environment()
        subprocess.run([*PRIVATE, *command, *login, *shell], env=environment, check=True)


class Roots:
    """A directory of roots, all copied from one that debootstrap made."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.resolve()
        marker = self.directory / "tidemark-bare-roots"
        self.directory.mkdir(parents=True, exist_ok=True)
        if not marker.exists() and any(self.directory.iterdir()):
            raise SystemExit(f"{self.directory} has other files: name a new or empty directory")
        marker.touch()
        self.directory.chmod(0o700)  # The roots hold setuid programs.

    def existing(self, name: str) -> Root:
        if not (self.directory / name).is_dir():
            raise SystemExit(f"{self.directory} has no root named {name} yet")
        return Root(self.directory / name)

    def fresh(self, name: str) -> Root:
        path = self._emptied(name)
        subprocess.run(["cp", "-a", self._base(), path], check=True)
        host.copy_network_settings(path)
        return Root(path)

    def _emptied(self, name: str) -> Path:
        if (path := self.directory / name).exists():
            shutil.rmtree(path)
        return path

    def _base(self) -> Path:
        base = self.directory / "base"
        if not base.exists():
            unfinished = self._emptied("base.tmp")
            command = ["debootstrap", "--variant=minbase", SUITE, str(unfinished)]
            subprocess.run([*PRIVATE, "--mount-proc", *command, host.debian_mirror()], check=True)
            (unfinished / "etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")
            unfinished.rename(base)
        return base
