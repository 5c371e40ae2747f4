"""One run: rounds of faults under load, a check after each recovery, and a verdict."""

import logging
import random
import time
from collections.abc import Callable, Collection
from pathlib import Path

from chaos import faults
from chaos.checker import Violation, check_history, check_replicas
from chaos.history import History, Log, Partition
from chaos.rig import Rig
from chaos.schedule import NODES, Kind, Round
from chaos.workload import Workload
from harness.batches import parse_batches, segment_files, stored_bytes
from harness.waiting import NotYetError, wait_for

RECOVERY_TIMEOUT_S = 30
_IDEMPOTENT = {"acks": "all", "enable.idempotence": True}
# Mending these waits for the node to stop, which other faults may hold up for 30 s.
_MENDED_LAST = (Kind.TERMINATE, Kind.FAILED_FSYNC)


def _wait_for_no(
    what: str, probe: Callable[[], Collection[object]], timeout_s: float = RECOVERY_TIMEOUT_S
) -> None:
    def none_left() -> bool:
        if left := probe():
            raise NotYetError(str(left))
        return True

    wait_for(none_left, f"there to be no {what}", timeout_s)


class Trial:
    def __init__(self, rig: Rig, directory: Path) -> None:
        self.rig = rig
        self.history = History()
        self.faults_done = 0
        self.slowest_recovery_s = 0.0
        logger = logging.Logger("clients")
        handler = logging.FileHandler(directory / "clients.log")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logger.addHandler(handler)
        self._workload = Workload(rig.cluster.bootstrap, self.history, logger)

    def start(self, acks_1: bool) -> None:
        rig, workload = self.rig, self._workload
        rig.cluster.start()
        workload.add_producer("all", rig.create_topic("all", {}), _IDEMPOTENT)
        workload.add_producer("two", rig.create_topic("two", {}), {"acks": 1 if acks_1 else 2})
        partitions = rig.create_topic("quorum", {"quorum.required.acks": 2, "flush.ms": 300})
        workload.add_producer("quorum", partitions, {**_IDEMPOTENT, "compression.type": "lz4"})
        workload.add_consumer("tail", rig.partitions)
        self._settle()

    def play(self, round_: Round) -> None:
        rig, mends = self.rig, []
        rig.check_alive()
        for fault in round_.faults:
            time.sleep(fault.lead_s)
            rig.note(f"{fault} (at {self.history.now():.3f} s)")
            mends.append((fault, faults.begin(rig, fault)))
            self.faults_done += 1
        time.sleep(round_.hold_s)
        random.Random(round_.faults[0].draw).shuffle(mends)
        for fault, mend in sorted(mends, key=lambda pair: pair[0].kind in _MENDED_LAST):
            mend()
            rig.note(f"mended {fault}")
            time.sleep(fault.lead_s / 3)
        if round_.settles:
            self._settle()

    def finish(self) -> list[Violation]:
        rig, client = self.rig, self.rig.cluster.client
        self._workload.stop_writing()
        _wait_for_no("differences", lambda: self._replica_differences(whole=True))
        _wait_for_no("partitions that the consumer has not finished", self._unread)
        self._workload.stop_reading()
        logs = {partition: self._read_log(partition) for partition in rig.partitions}
        rig.effects["leader epochs"] = sum(client.partition(*p).leader_epoch for p in logs)
        found = check_history(self.history, logs)
        rig.check_alive()
        problems = [f"node {i} stopped with status {s}" for i, s in rig.cluster.stop().items() if s]
        return found + [Violation("node failed", p) for p in problems + rig.cluster.problems()]

    def _settle(self) -> None:
        """Waits until every copy is whole again, and compares them before a wipe can hide a flaw.

        The order matters. Once the high watermark has passed a new record, a replica that is still
        in the ISR holds everything, and is not just yet to be removed.
        """
        began = self.history.now()
        _wait_for_no("stalled partitions", lambda: self._stalled_since(began))
        _wait_for_no("nodes that are not ready", self._unready)
        ready = self.history.now()
        _wait_for_no("stalled partitions", lambda: self._stalled_since(ready))
        _wait_for_no("partitions with a short ISR", self._short_of_replicas)
        self.slowest_recovery_s = max(self.slowest_recovery_s, self.history.now() - began)
        self.rig.note(f"settled in {self.history.now() - began:.2f} s")
        _wait_for_no("differences", lambda: self._replica_differences(whole=False), 10)

    def _stalled_since(self, instant: float) -> list[Partition]:
        self.rig.check_alive()
        assert not self.history.client_failures, "; ".join(self.history.client_failures)
        return self._workload.stalled_since(instant, self.rig.partitions)

    def _unready(self) -> list[int]:
        self.rig.check_alive()
        return [node for node in NODES if not self.rig.has_been_ready(self.rig.cluster[node])]

    def _short_of_replicas(self) -> set[Partition]:
        self.rig.check_alive()
        short: set[Partition] = set()
        for node in NODES:
            whole = {
                (topic.name, partition.partition_index)
                for topic in self.rig.cluster.client.metadata(None, node).topics
                for partition in topic.partitions
                if len(partition.isr_nodes) == len(NODES)
            }
            short |= set(self.rig.partitions) - whole
        return short

    def _replica_differences(self, whole: bool) -> list[str]:
        """While records arrive, only as much as every replica has can be compared."""
        found: list[Violation] = []
        for partition in self.rig.partitions:
            stored = {n: stored_bytes(self.rig.cluster[n].partition_dir(*partition)) for n in NODES}
            size = None if whole else min(map(len, stored.values()))
            found += check_replicas(partition, {n: data[:size] for n, data in stored.items()})
        return list(map(str, found))

    def _unread(self) -> list[Partition]:
        """Reads up to each replica's last batch, so the high watermark has to get there too."""
        return [p for p in self.rig.partitions if self._workload.positions[p] < self._log_end(p)]

    def _log_end(self, partition: Partition) -> int:
        newest = segment_files(self.rig.cluster[NODES[0]].partition_dir(*partition))[-1]
        batches = parse_batches(newest.read_bytes())
        return batches[-1].end_offset if batches else int(newest.stem)

    def _read_log(self, partition: Partition) -> Log:
        records = self.rig.cluster.client.consume(*partition)
        offsets = [record.offset for record in records]
        assert offsets == list(range(len(records))), f"{partition} has a gap in its offsets"
        return [(record.value or b"").decode(errors="replace") for record in records]
