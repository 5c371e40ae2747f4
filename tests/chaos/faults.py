"""Carries out each kind of fault, and returns the function that mends it."""

import random
import signal
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from chaos.network import CLIENTS
from chaos.rig import Rig
from chaos.schedule import NODES, Fault, Kind
from harness import Node
from harness.batches import CRC_END, parse_batches, segment_files

Mend = Callable[[], None]


def begin(rig: Rig, fault: Fault) -> Mend:
    node, rng = rig.cluster[fault.node], random.Random(fault.draw)
    inward = [(other, node.id) for other in NODES if other != node.id]
    outward = [(node.id, other) for other in NODES if other != node.id]
    cut = rig.network.cut
    match fault.kind:
        case Kind.ISOLATE:
            return cut([*inward, *outward])
        case Kind.UNPLUG:
            return cut([*inward, *outward, (CLIENTS, node.id), (node.id, CLIENTS)])
        case Kind.CUT_PAIR:
            return cut([(node.id, fault.peer), (fault.peer, node.id)])
        case Kind.CUT_ONE_WAY:
            return cut([(node.id, fault.peer)])
        case Kind.DEAFEN:
            return cut(inward)
        case Kind.MUTE:
            return cut(outward)
        case Kind.FREEZE:
            node.freeze()
            return node.thaw
        case Kind.TERMINATE:
            return _terminate(rig, node)
        case Kind.KILL:
            return _kill(rig, [node.id])
        case Kind.KILL_IN_RECOVERY:
            _kill(rig, [node.id])()
            time.sleep(rng.uniform(0, 0.06))
            return _kill(rig, [node.id])
        case Kind.KILL_ALL:
            return _kill(rig, NODES)
        case Kind.FULL_DISK:
            rig.disks[node.id].fill()
            return rig.disks[node.id].free
        case Kind.POWER_LOSS:
            return _cut_power(rig, [node.id], rng)
        case Kind.POWER_LOSS_ALL:
            return _cut_power(rig, NODES, rng)
        case Kind.WIPE:
            restart = _kill(rig, [node.id])
            node.wipe()
            return restart
        case Kind.CORRUPT:
            restart = _kill(rig, [node.id])
            _corrupt(rig, node, rng)
            return restart
        case Kind.FAILED_FSYNC:
            return _fail_syncs(rig, node, rng)


def _kill(rig: Rig, node_ids: Iterable[int]) -> Mend:
    rig.cluster.kill(*node_ids)
    return lambda: rig.cluster.launch(*node_ids)


def _stop_status(node: Node) -> int | None:
    """None for a node that SIGTERM met before it had a handler."""
    status = node.wait_exit()
    return None if status == -signal.SIGTERM and not node.log(this_run=True) else status


def _terminate(rig: Rig, node: Node) -> Mend:
    node.send_signal(signal.SIGTERM)

    def restart() -> None:
        status = _stop_status(node)
        assert status in (0, None), f"{node} answered SIGTERM with exit status {status}"
        rig.cluster.launch(node.id)

    return restart


def _cut_power(rig: Rig, node_ids: Iterable[int], rng: random.Random) -> Mend:
    restart = _kill(rig, node_ids)
    for node_id in node_ids:
        rig.effects["log bytes lost to power cuts"] += rig.disks[node_id].lose_power(rng)
    return restart


def _recovery_point(partition_dir: Path) -> int:
    return max((int(path.stem) for path in partition_dir.glob("*.snapshot")), default=0)


def _corrupt(rig: Rig, node: Node, rng: random.Random) -> None:
    """Flips a bit in a batch that recovery will read: it does not scan what was flushed."""
    directories = [node.partition_dir(*partition) for partition in rig.partitions]
    candidates = [
        (path, batch)
        for directory in directories
        for point in [_recovery_point(directory)]
        for path in segment_files(directory)[-1:]
        for batch in parse_batches(path.read_bytes())
        if batch.base_offset >= point
    ]
    if not candidates:
        return
    path, batch = rng.choice(candidates)
    at = rng.randrange(CRC_END, len(batch.data))
    with path.open("r+b") as segment:
        segment.seek(batch.position + at)
        segment.write(bytes([batch.data[at] ^ 1 << rng.randrange(8)]))
    rig.effects["batches corrupted"] += 1
    rig.note(f"corrupted offset {batch.base_offset} in {path.parent.name}/{path.name}")


def _is_written_afresh(path: Path) -> bool:
    """After a failed sync, the Raft library begins a segment or snapshot again in a new file."""
    return path.parent.name == "raft" and path.name.startswith(("#", "open-"))


def _fail_syncs(rig: Rig, node: Node, rng: random.Random) -> Mend:
    """Fails every sync, or one only, so that a retry would seem to work."""
    disk = rig.disks[node.id]
    if rng.random() < 0.5:
        disk.probe.fail_all("*")
    else:
        disk.probe.fail_once(rng.choice(["*", "*.log"]))

    def replace() -> None:
        rig.effects["nodes that a failed sync stopped"] += not node.running
        node.send_signal(signal.SIGTERM)
        status = _stop_status(node)
        failed = disk.probe.stop_failing()
        allowed = {0, None} if all(map(_is_written_afresh, failed)) else set()
        allowed |= {1} if failed else set()
        assert status in allowed, f"{node} exited with {status}; failed syncs: {failed}"
        rig.effects["log bytes lost to failed syncs"] += disk.lose_power(rng)
        rig.cluster.launch(node.id)

    return replace
