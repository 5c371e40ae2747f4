"""What is known of a fixture without opening it: its files, settings and constants."""

import json
import tarfile
from pathlib import Path
from typing import Any

from harness.logins import SHA_256, SHA_512, Login
from harness.node import Node

ARCHIVES = Path(__file__).parent / "fixtures"
FACTS = "facts.json"  # The ids that the cluster chose.
WRITTEN_MS = 1_700_000_000_000
# One is in the metadata's snapshot, and the other in the entries after it.
EARLY, LATE = Login("early", "first secret", SHA_256), Login("late", "second secret", SHA_512)
LITERAL = READ = ALLOW = 3
SETTINGS = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS;User:admin",
    "group.initial.rebalance.delay.ms": 0,
    "log.disk.reserve.bytes": 0,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
}


def archives() -> list[Path]:
    """The oldest first."""
    found = ARCHIVES.glob("*.tgz")
    return sorted(found, key=lambda path: [int(part) for part in path.stem.split(".")])


def unpack(archive: Path, node: Node) -> dict[str, Any]:
    """Makes it the node's data directory, and returns its facts."""
    with tarfile.open(archive) as files:
        files.extractall(node.directory)
    facts: dict[str, Any] = json.loads((node.directory / FACTS).read_text())
    return facts
