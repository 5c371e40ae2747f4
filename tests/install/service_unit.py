"""What the systemd unit says, and what its filters would let through."""

import re
from functools import cache
from pathlib import Path

from machines import output


def values(unit: Path, name: str) -> list[str]:
    return re.findall(rf"^{name}=(.*)$", unit.read_text(), re.MULTILINE)


@cache
def system_calls(word: str) -> frozenset[str]:
    """The members of one of systemd's groups, or else that one call."""
    if not word.startswith("@"):
        return frozenset([word])
    members = re.findall(r"^ +(@?[\w-]+)$", output("systemd-analyze", "syscall-filter", word), re.M)
    return frozenset().union(*map(system_calls, members))


def allowed_system_calls(unit: Path) -> frozenset[str]:
    allowed: frozenset[str] = frozenset()
    for line in values(unit, "SystemCallFilter"):
        named = frozenset().union(*map(system_calls, line.removeprefix("~").split()))
        allowed = allowed - named if line.startswith("~") else allowed | named
    return allowed


def tracer(trace: Path) -> list[str]:
    """Goes before a command, which stays the process that was started."""
    return ["strace", "--daemonize", "--follow-forks", "--string-limit=0", f"--output={trace}"]


def check_trace(unit: Path, trace: Path) -> None:
    text = trace.read_text()
    calls = set(re.findall(r"^\d+ +(\w+)\(", text, re.MULTILINE))
    assert {"accept4", "fdatasync", "exit_group"} <= calls, "the trace covers a whole life"
    assert calls <= allowed_system_calls(unit), calls - allowed_system_calls(unit)
    families = set(re.findall(r"socket(?:pair)?\((AF_\w+)", text))
    assert families <= set(values(unit, "RestrictAddressFamilies")[0].split()), families
    assert not re.search(r"PROT_WRITE\|PROT_EXEC|mprotect\(.*PROT_EXEC", text)
