"""Watches a node's fsync and fdatasync calls, and can hold them, fail them or crash at them."""

import os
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

    def crash_once(self, pattern: str) -> None:
        (self._directory / "crash").symlink_to(pattern)

    def lose_power(self, partition_dir: Path) -> None:
        """Cuts a dead node's segments to what was synced."""
        for segment in segment_files(partition_dir):
            os.truncate(segment, [0, *self.sizes_synced(segment)][-1])

    def _read(self, name: str) -> list[tuple[int, Path]]:
        record = self._directory / name
        lines = record.read_text().split("\n")[:-1] if record.exists() else []
        return [(int(size), Path(path)) for size, path in (line.split(" ", 1) for line in lines)]
