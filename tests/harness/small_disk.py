"""A small, real file system for one node. It needs no root where user namespaces are allowed."""

import errno
import os
import subprocess
from pathlib import Path

from harness.node import Node


class SmallDisk:
    """A tmpfs in a mount namespace that lasts as long as this object, and outlives restarts."""

    def __init__(self, node: Node, size_bytes: int) -> None:
        mount_point = node.directory / "disk"
        mount_point.mkdir()
        is_root = os.geteuid() == 0
        script = 'mount -t tmpfs -o "size=$1" tmpfs "$0" && echo mounted && exec cat'
        command = ["unshare", "--mount", *([] if is_root else ["--map-root-user"])]
        command += ["sh", "-c", script, str(mount_point), str(size_bytes)]
        pipe = subprocess.PIPE
        self._holder = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
        )
        assert self._holder.stdout is not None
        if (answer := self._holder.stdout.readline()) != "mounted\n":
            self.close()
            raise PermissionError(f"could not mount a file system in a namespace: {answer}")

        node.prefix = ["nsenter", f"--target={self._holder.pid}", "--mount"]
        node.prefix += [] if is_root else ["--user", "--preserve-credentials"]
        node.settings["log.dirs"] = mount_point / "data"
        seen_from_here = Path(f"/proc/{self._holder.pid}/root{mount_point}")
        node.data_dir = seen_from_here / "data"
        self._filler = seen_from_here / "filler"

    def fill(self) -> None:
        """Takes every free block, as another program might."""
        with self._filler.open("ab", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free(self) -> None:
        self._filler.unlink()

    def close(self) -> None:
        self._holder.communicate()
