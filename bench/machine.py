"""The hardware and versions that a run's figures belong to."""

import os
import platform
import re
import subprocess
from collections.abc import Collection
from pathlib import Path

from bench.options import GIB
from bench.systems import TIDEMARK
from harness import KafkaCluster
from harness.paths import BUILD, ROOT, tidemark_binary


def _first_line(*command: str | Path) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
    return (done.stdout or done.stderr).partition("\n")[0]


def describe(systems: Collection[str], data: Path) -> dict[str, str]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    facts = {
        "CPU": f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        "Memory": f"{memory / GIB:.0f} GiB",
        "Kernel": platform.release(),
        "File system": _first_line("findmnt", "--noheadings", "-o", "FSTYPE", "--target", data),
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
        "JVM": _first_line("java", "-version"),
    }
    if TIDEMARK in systems:
        commit = _first_line("git", "-C", ROOT, "describe", "--always", "--dirty")
        facts["tidemark"] = f"{_first_line(tidemark_binary(), '--version')}, commit {commit}"
    if set(systems) - {TIDEMARK}:
        jar = next((BUILD / "kafka" / "lib").glob("kafka_2.13-*.jar"))
        facts["Kafka"] = f"{jar.stem.partition('-')[2]}, `{' '.join(KafkaCluster.jvm_options)}`"
    return facts
