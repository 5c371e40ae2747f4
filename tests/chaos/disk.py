"""A node's disk: a real ext4 file system on a loop device, which can fill, fail or lose power."""

import errno
import fcntl
import os
import struct
from pathlib import Path

from chaos.sandbox import run

SIZE_BYTES = 1 << 30
_LOOP_MAJOR = 7
_EXT4_IOC_SHUTDOWN, _SHUTDOWN_WITHOUT_FLUSH = 0x8004587D, 2
_LOOP_SET_STATUS64, _LOOP_GET_STATUS64 = 0x4C04, 0x4C05
_LOOP_INFO_BYTES, _LOOP_SIZE_LIMIT_AT = 232, 32


class Disk:
    def __init__(self, root: Path) -> None:
        """Keeps the image in memory under `root`. The node's files go in `data`."""
        root.mkdir(parents=True)
        run("mount", "-t", "tmpfs", "tmpfs", root)
        self._image, self._mount = root / "image", root / "fs"
        self._ballast = self._mount / "ballast"
        self.data = self._mount / "data"
        self._mount.mkdir()
        with self._image.open("wb") as image:
            image.truncate(SIZE_BYTES)
        run("mkfs.ext4", "-q", "-m", "0", "-E", "lazy_journal_init=1", self._image)
        self._attach()

    def fill(self) -> None:
        """Takes every free block."""
        with self._ballast.open("wb") as ballast:
            taken, step = 0, SIZE_BYTES
            while step >= 4096:
                try:
                    os.posix_fallocate(ballast.fileno(), taken, step)
                    taken += step
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                    step //= 2

    def free(self) -> None:
        self._ballast.unlink()

    def flush(self) -> None:
        """Writes back what is dirty, as the kernel may at any time."""
        run("sync", "--file-system", self._mount)

    def lose_power(self) -> None:
        """Forgets all that was not on the device. No process may have files open."""
        self._device()
        directory = os.open(self._mount, os.O_RDONLY)
        try:
            fcntl.ioctl(directory, _EXT4_IOC_SHUTDOWN, struct.pack("I", _SHUTDOWN_WITHOUT_FLUSH))
        finally:
            os.close(directory)
        self.reattach()

    def fail(self) -> None:
        """Shrinks the device under the file system until `reattach`: write-back and fsync fail."""
        with self._device().open("rb", buffering=0) as device:
            info = bytearray(_LOOP_INFO_BYTES)
            fcntl.ioctl(device, _LOOP_GET_STATUS64, info)
            struct.pack_into("Q", info, _LOOP_SIZE_LIMIT_AT, 4096)
            fcntl.ioctl(device, _LOOP_SET_STATUS64, info)

    def reattach(self) -> None:
        """Replays the journal, as a reboot does."""
        run("umount", self._mount)
        self._attach()

    def _attach(self) -> None:
        run("mount", "-o", "loop,noinit_itable", self._image, self._mount)

    def _device(self) -> Path:
        """Refuses any device but the loop over this disk's own image."""
        number = self._mount.stat().st_dev
        block = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}")
        if os.major(number) != _LOOP_MAJOR or not self._image.samefile(
            (block / "loop/backing_file").read_text().strip()
        ):
            raise RuntimeError(f"{self._mount} is not mounted from {self._image}")
        return Path("/dev") / block.resolve().name
