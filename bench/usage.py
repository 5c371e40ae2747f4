"""CPU time and memory, as the kernel accounts for them."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cpu:
    brokers_s: float
    machine_s: float

    def __sub__(self, earlier: "Cpu") -> "Cpu":
        return Cpu(self.brokers_s - earlier.brokers_s, self.machine_s - earlier.machine_s)


def cpu_now(pids: Iterable[int]) -> Cpu:
    user, nice, system, _idle, _iowait, irq, softirq = map(
        int, Path("/proc/stat").read_text().split()[1:8]
    )
    machine_s = (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")
    return Cpu(sum(time.clock_gettime(_cpu_clock(pid)) for pid in pids), machine_s)


def withheld_s() -> float:
    """The time that a virtual machine's host has kept its cores from running, summed over them."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def unwritten_bytes() -> int:
    """In the page cache of the whole machine."""
    fields = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return sum(int(fields[name].split()[0]) * 1024 for name in ("Dirty", "Writeback"))


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _cpu_clock(pid: int) -> int:
    """As clock_getcpuclockid(3), which Python lacks: all threads, to the nanosecond."""
    return (~pid << 3) | 2
