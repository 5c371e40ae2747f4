"""One run: rounds of faults under load, a check after each recovery, and a verdict."""

import logging
import random
import time
from collections.abc import Callable, Collection
from pathlib import Path

from chaos import faults
from chaos.checker import Violation, check_history, check_replicas
from chaos.history import History, Log, Partition
from chaos.mover import Mover
from chaos.rig import Rig
from chaos.schedule import NODES, Kind, Round
from chaos.transfers import Transfers
from chaos.workload import Workload
from harness.admin import Admin
from harness.batches import parse_batches, segment_files, stored_bytes
from harness.waiting import NotYetError, wait_for

RECOVERY_TIMEOUT_S, START_TIMEOUT_S = 45, 180
MOVING, TRANSFER_SOURCE = "moving", "all"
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
    def __init__(self, rig: Rig, directory: Path, seed: int) -> None:
        self.rig = rig
        self.history = History()
        self.faults_done = 0
        self.slowest_recovery_s = 0.0
        self._seed = seed
        self._plain: list[Partition] = []  # Those that no transaction writes to.
        self._mover: Mover | None = None
        self._transfers: Transfers | None = None
        self._logger = logger = logging.Logger("clients")
        handler = logging.FileHandler(directory / "clients.log")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logger.addHandler(handler)
        self._workload = Workload(rig.cluster.bootstrap, self.history, logger)

    def start(self, acks_1: bool, transfers: bool) -> None:
        rig, workload = self.rig, self._workload
        rig.cluster.start()
        workload.add_producer("all", rig.create_topic("all", {}), _IDEMPOTENT)
        workload.add_producer("two", rig.create_topic("two", {}), {"acks": 1 if acks_1 else 2})
        partitions = rig.create_topic("quorum", {"quorum.required.acks": 2, "flush.ms": 300})
        workload.add_producer("quorum", partitions, {**_IDEMPOTENT, "compression.type": "lz4"})
        moving = rig.create_topic(MOVING, {})
        workload.add_producer(MOVING, moving, _IDEMPOTENT)
        self._plain = list(rig.partitions)
        workload.add_consumer("tail", self._plain)
        if transfers:
            self._transfers = Transfers(rig, TRANSFER_SOURCE, workload, self._logger)
            _wait_for_no("processors yet to start", lambda: self._stalled_since(0), START_TIMEOUT_S)
        self._mover = Mover(rig, moving, self._seed)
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
        assert self._mover is not None
        self._mover.stop()
        self._settle()
        self._workload.stop_writing()
        found = self._finish_transfers()
        _wait_for_no("differences", lambda: self._replica_differences(whole=True))
        _wait_for_no("copies left behind by a move", self._stray_copies)
        _wait_for_no("partitions that the consumer has not finished", self._unread)
        self._workload.stop_reading()
        logs = {partition: self._read_log(partition) for partition in self._plain}
        rig.effects["leader epochs"] = sum(client.partition(*p).leader_epoch for p in logs)
        found += check_history(self.history, logs)
        rig.check_alive()
        problems = [f"node {i} stopped with status {s}" for i, s in rig.cluster.stop().items() if s]
        return found + [Violation("node failed", p) for p in problems + rig.cluster.problems()]

    def _finish_transfers(self) -> list[Violation]:
        if (transfers := self._transfers) is None:
            return []
        sources = [partition for partition in self._plain if partition[0] == TRANSFER_SOURCE]
        inputs = [value for partition in sources for value in self._read_log(partition)]
        _wait_for_no("inputs without an output", lambda: transfers.unfinished(inputs))
        return list(transfers.finish(inputs))

    def _settle(self) -> None:
        assert self._mover is not None
        with self._mover.paused():
            self._await_repair()

    def _await_repair(self) -> None:
        """Waits until every copy is whole again, and compares them before a wipe can hide a flaw.

        The order matters. Once the high watermark has passed a new record, a replica that is still
        in the ISR holds everything, and is not just yet to be removed.
        """
        began = self.history.now()
        _wait_for_no("stalled partitions", lambda: self._stalled_since(began))
        _wait_for_no("nodes that are not ready", self._unready)
        ready = self.history.now()
        _wait_for_no("stalled partitions", lambda: self._stalled_since(ready))
        _wait_for_no("moves", lambda: Admin(self.rig.cluster.client).reassignments(MOVING))
        _wait_for_no("partitions with a short ISR", self._short_of_replicas)
        self.slowest_recovery_s = max(self.slowest_recovery_s, self.history.now() - began)
        self.rig.note(f"settled in {self.history.now() - began:.2f} s")
        _wait_for_no("differences", lambda: self._replica_differences(whole=False), 10)

    def _stalled_since(self, instant: float) -> list[object]:
        self.rig.check_alive()
        assert not self.history.client_failures, "; ".join(self.history.client_failures)
        ledgers = self._transfers.stalled_since(instant) if self._transfers else []
        return [*self._workload.stalled_since(instant, self._plain), *ledgers]

    def _unready(self) -> list[int]:
        self.rig.check_alive()
        return [node for node in NODES if not self.rig.has_been_ready(self.rig.cluster[node])]

    def _short_of_replicas(self) -> set[Partition]:
        self.rig.check_alive()
        short: set[Partition] = set()
        for node in NODES:
            in_sync = {
                (topic.name, partition.partition_index): len(partition.isr_nodes)
                == len(partition.replica_nodes)
                for topic in self.rig.cluster.client.metadata(None, node).topics
                for partition in topic.partitions
            }
            short |= {p for p in {*self.rig.partitions, *in_sync} if not in_sync.get(p)}
        return short

    def _replica_differences(self, whole: bool) -> list[str]:
        """While records arrive, only as much as every replica has can be compared."""
        found: list[Violation] = []
        for partition in self.rig.partitions:
            directories = {
                n: self.rig.cluster[n].partition_dir(*partition)
                for n in self.rig.replicas(partition)
            }
            stored = {node: stored_bytes(directory) for node, directory in directories.items()}
            size = None if whole else min(map(len, stored.values()))
            found += check_replicas(partition, {n: data[:size] for n, data in stored.items()})
        return list(map(str, found))

    def _stray_copies(self) -> list[Path]:
        cluster = self.rig.cluster
        return [
            directory
            for partition in self.rig.partitions
            for node in set(NODES) - set(self.rig.replicas(partition))
            if (directory := cluster[node].partition_dir(*partition)).exists()
        ]

    def _unread(self) -> list[Partition]:
        """Reads up to each replica's last batch, so the high watermark has to get there too."""
        return [p for p in self._plain if self._workload.positions[p] < self._log_end(p)]

    def _log_end(self, partition: Partition) -> int:
        newest = segment_files(
            self.rig.cluster[self.rig.replicas(partition)[0]].partition_dir(*partition)
        )[-1]
        batches = parse_batches(newest.read_bytes())
        return batches[-1].end_offset if batches else int(newest.stem)

    def _read_log(self, partition: Partition) -> Log:
        records = self.rig.cluster.client.consume(*partition)
        offsets = [record.offset for record in records]
        assert offsets == list(range(len(records))), f"{partition} has a gap in its offsets"
        return [(record.value or b"").decode(errors="replace") for record in records]
