"""Boots a root under QEMU's emulation, with no network, so that systemd is its first process."""

import shutil
import subprocess
from pathlib import Path

from tools.bare_root.root import Root

GUEST_PACKAGES = "systemd udev linux-image-cloud-amd64"
TIME_LIMIT_S = 1200
UNIT = """[Service]
Type=oneshot
ExecStart=/root/check
ExecStopPost=systemctl --force poweroff
StandardOutput=tty
TTYPath=/dev/ttyS0
"""


def boot_and_run(root: Root, script: Path) -> bool:
    """The root must have GUEST_PACKAGES. True if the script made /root/passed."""
    shutil.copy(script, root.inside("/root/check"))
    root.inside("/etc/systemd/system/check.service").write_text(UNIT)
    disk = root.path.with_suffix(".ext4")
    disk.unlink(missing_ok=True)
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", root.path, disk, "2G"], check=True)
    (kernel,) = root.inside("/boot").glob("vmlinuz-*")
    (initrd,) = root.inside("/boot").glob("initrd.img-*")
    options = "root=/dev/vda rw console=ttyS0 quiet panic=-1 init=/lib/systemd/systemd"
    command = [
        *("qemu-system-x86_64", "-m", "1G", "-nodefaults", "-no-reboot", "-display", "none"),
        *("-serial", "stdio", "-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        *("-kernel", str(kernel), "-initrd", str(initrd)),
        *("-append", f"{options} systemd.unit=check.service"),
    ]
    subprocess.run(command, stdin=subprocess.DEVNULL, timeout=TIME_LIMIT_S, check=True)
    return b"/passed/" in subprocess.check_output(["debugfs", "-R", "ls -p /root", disk])
