"""A node's disk: a small tmpfs that can fill, with a probe in the node that follows its syncs."""

import errno
import os
import random
from pathlib import Path

from chaos.sandbox import run
from harness import Node
from harness.sync_probe import SyncProbe

SIZE_BYTES = 192 << 20
PAGE_BYTES, SECTOR_BYTES = 4096, 512


class Disk:
    def __init__(self, node: Node) -> None:
        root = node.directory / "disk"
        root.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={SIZE_BYTES}", "tmpfs", root)
        self._filler = root / "filler"
        self._data = node.data_dir = node.settings["log.dirs"] = root / "data"
        self.probe = SyncProbe(node)

    def fill(self) -> None:
        """Takes every free page."""
        with self._filler.open("wb") as filler:
            volume = os.fstatvfs(filler.fileno())
            taken, step = 0, max(volume.f_bavail * volume.f_frsize // 2, PAGE_BYTES)
            while step >= PAGE_BYTES:
                try:
                    os.posix_fallocate(filler.fileno(), taken, step)
                    taken += step
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                    step //= 2

    def free(self) -> None:
        self._filler.unlink()

    def lose_power(self, rng: random.Random) -> int:
        """Tears each of a dead node's files. Returns how many bytes of records that took."""
        durable = self.probe.durable_sizes()
        files = sorted(path for path in self._data.rglob("*") if path.is_file())
        lost = {path: tear(path, durable.get(path.stat().st_ino, 0), rng) for path in files}
        self.probe.note_durable(files)
        return sum(count for path, count in lost.items() if path.suffix == ".log")


def tear(path: Path, durable: int, rng: random.Random) -> int:
    """Keeps the durable bytes and some of the rest. Returns how many are lost."""
    size = path.stat().st_size
    is_raft = path.parent.name == "raft"
    # The Raft library writes its open segments with O_DSYNC, and so never has to sync them.
    if size <= durable or (is_raft and path.name.startswith("open-")):
        return 0
    kept = rng.choice([durable, size, rng.randint(durable, size), rng.randint(durable, size)])
    if is_raft and kept < size:  # It counts on a sector being written whole.
        kept = max(durable, kept - kept % SECTOR_BYTES)
    os.truncate(path, kept)
    if not is_raft and rng.random() < 0.25:  # Some file systems store the size before the data.
        os.truncate(path, size)
    return size - kept
