"""Watches a node's syncs, and can hold them, fail them or crash at them."""

import os
from collections.abc import Iterable
from pathlib import Path

from harness.batches import segment_files
from harness.node import Node
from harness.paths import BUILD
from harness.waiting import wait_for


class SyncProbe:
    """Takes effect when the node next starts. A pattern is a glob for the whole path."""

    def __init__(self, node: Node) -> None:
        library = BUILD / "libsync_probe.so"
        assert library.is_file(), f"{library} is missing: run `ninja -C build sync_probe`"
        self._directory = node.directory / "sync-probe"
        self._directory.mkdir()
        node.environment |= {
            "LD_PRELOAD": str(library),
            "SYNC_PROBE": str(self._directory),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def sizes_synced(self, file: Path) -> list[int]:
        """How long the file was as each of its successful syncs began."""
        return [size for size, path in self._read("synced") if path == file]

    def is_synced(self, file: Path) -> bool:
        return self.sizes_synced(file)[-1:] == [file.stat().st_size]

    def hold(self, pattern: str) -> None:
        (self._directory / "held").unlink(missing_ok=True)
        (self._directory / "hold").symlink_to(pattern)

    def wait_held(self) -> None:
        wait_for(lambda: self._read("held"), "a sync to begin")

    def release(self) -> None:
        (self._directory / "hold").unlink(missing_ok=True)

    def fail_once(self, pattern: str) -> None:
        """As on Linux, where a second sync reports success for data that the first one lost."""
        (self._directory / "fail").symlink_to(pattern)

    def fail_all(self, pattern: str) -> None:
        (self._directory / "fail-all").symlink_to(pattern)

    def stop_failing(self) -> list[Path]:
        """Returns the files whose syncs have failed since the last call."""
        failed = [path for _, path in self._read("failed")]
        for name in ("fail", "fail-all", "failed"):
            (self._directory / name).unlink(missing_ok=True)
        return failed

    def steps(self, file: Path) -> list[int]:
        """Where each write-out of a part of the file began."""
        return [position for position, path in self._read("steps") if path == file]

    def cuts(self, inode: int) -> list[int]:
        """The sizes that the file was truncated to."""
        events = map(str.split, self._lines("durable"))
        return [
            int(size) for event, number, size in events if (event, int(number)) == ("cut", inode)
        ]

    def fail_step(self, pattern: str) -> None:
        (self._directory / "fail-step").symlink_to(pattern)

    def refuse_steps(self, pattern: str) -> None:
        """As a sandbox that lacks the system call."""
        (self._directory / "refuse-steps").symlink_to(pattern)

    def crash_once(self, pattern: str) -> None:
        (self._directory / "crash").symlink_to(pattern)

    def lose_power(self, partition_dir: Path) -> None:
        """Cuts a dead node's segments to what was synced."""
        for segment in segment_files(partition_dir):
            os.truncate(segment, [0, *self.sizes_synced(segment)][-1])

    def durable_sizes(self) -> dict[int, int]:
        """By inode, how much of each file is synced. Needs a file system that reuses none."""
        sizes: dict[int, int] = {}
        for event, number, length in map(str.split, self._lines("durable")):
            inode, size = int(number), int(length)
            sizes[inode] = size if event == "synced" else min(size, sizes.get(inode, 0))
        return sizes

    def note_durable(self, files: Iterable[Path]) -> None:
        """Starts the record afresh: what a dead node has after a power cut is on its disk."""
        lines = [f"synced {stat.st_ino} {stat.st_size}\n" for stat in map(os.stat, files)]
        (self._directory / "durable").write_text("".join(lines))

    def _read(self, name: str) -> list[tuple[int, Path]]:
        pairs = (line.split(" ", 1) for line in self._lines(name))
        return [(int(size), Path(path)) for size, path in pairs]

    def _lines(self, name: str) -> list[str]:
        record = self._directory / name
        return record.read_text().split("\n")[:-1] if record.exists() else []
