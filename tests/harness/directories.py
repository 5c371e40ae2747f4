"""Whether anything in a data directory has changed, and why a node would not start on one."""

import hashlib
from pathlib import Path

from harness.cluster import Cluster


def fingerprint(directory: Path) -> dict[str, tuple[int, str]]:
    """Every file's and folder's time of change, and every byte."""
    return {
        str(path.relative_to(directory)): (
            path.stat().st_mtime_ns,
            "" if path.is_dir() else hashlib.sha1(path.read_bytes()).hexdigest(),
        )
        for path in [directory, *directory.rglob("*")]
    }


def refusal(cluster: Cluster, node_id: int) -> str:
    cluster.launch(node_id)
    assert cluster[node_id].wait_exit() == 1
    return cluster[node_id].log(this_run=True)
