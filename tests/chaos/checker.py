"""Compares a history with the logs as they ended, and the replicas with each other."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from chaos.history import History, Log, Partition, Read, Write


@dataclass(frozen=True)
class Violation:
    kind: str
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


def check_history(history: History, logs: Mapping[Partition, Log]) -> list[Violation]:
    """`logs` has every partition that the workload is meant to exercise."""
    writes: dict[Partition, list[Write]] = defaultdict(list)
    for write in history.writes:
        writes[write.partition].append(write)
    reads: dict[Partition, list[Read]] = defaultdict(list)
    for read in history.reads:
        reads[read.partition].append(read)

    found = [Violation("client failed", failure) for failure in history.client_failures]
    for partition in sorted({*logs, *writes, *reads}):
        log = logs.get(partition, [])
        offsets: dict[str, list[int]] = defaultdict(list)
        for offset, value in enumerate(log):
            offsets[value].append(offset)
        problems = [
            *_check_exercised(writes[partition], reads[partition]),
            *_check_stored(writes[partition], offsets),
            *_check_send_order(writes[partition], offsets),
            *_check_real_time_order(writes[partition], offsets),
            *_check_reads(reads[partition], log),
        ]
        found += [Violation(p.kind, f"{_name(partition)}: {p.detail}") for p in problems]
    return found


def check_replicas(partition: Partition, replicas: Mapping[int, bytes]) -> list[Violation]:
    """`replicas` has the bytes of each node's segments, joined in order."""
    (first, expected), *others = sorted(replicas.items())
    if not expected:
        return [Violation("replicas differ", f"{_name(partition)}: node {first} stores nothing")]
    return [
        Violation(
            "replicas differ",
            f"{_name(partition)}: nodes {first} ({len(expected)} bytes) and {node} "
            f"({len(stored)} bytes) part at byte {_common_length(expected, stored)}",
        )
        for node, stored in others
        if stored != expected
    ]


def _name(partition: Partition) -> str:
    return f"{partition[0]}-{partition[1]}"


def _common_length(left: bytes, right: bytes) -> int:
    pairs = enumerate(zip(left, right, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(left), len(right)))


def _check_exercised(writes: list[Write], reads: list[Read]) -> Iterator[Violation]:
    if all(write.acknowledged_at is None for write in writes) or not reads:
        yield Violation("not exercised", "nothing was acknowledged, or nothing was read")


def _check_stored(writes: list[Write], offsets: Mapping[str, list[int]]) -> Iterator[Violation]:
    for write in writes:
        stored = offsets.get(write.value, [])
        if write.acknowledged_at is not None:
            promise = f"{write.value}, acknowledged at {write.acknowledged_at:.3f} s"
            if not stored:
                yield Violation("lost", f"{promise} as offset {write.offset}")
            elif write.offset is not None and write.offset not in stored:
                yield Violation("moved", f"{promise} as offset {write.offset}, is at {stored}")
        if write.idempotent and len(stored) > 1:
            yield Violation("duplicated", f"{write.value} is at {stored}")
    for value in sorted(offsets.keys() - {write.value for write in writes}):
        yield Violation("never sent", f"{value!r} is at {offsets[value]}")


def _check_send_order(writes: list[Write], offsets: Mapping[str, list[int]]) -> Iterator[Violation]:
    """An idempotent producer's records are stored in the order sent, acknowledged or not."""
    previous: dict[str, str] = {}
    for write in writes:
        if write.idempotent and write.value in offsets:
            before = previous.get(write.producer)
            if before is not None and offsets[before][0] > offsets[write.value][0]:
                yield Violation("reordered", f"{write.value} was sent after {before}")
            previous[write.producer] = write.value


def _check_real_time_order(
    writes: list[Write], offsets: Mapping[str, list[int]]
) -> Iterator[Violation]:
    """Any record is stored after all that had been acknowledged when it was sent."""
    acknowledged = sorted(
        (w.acknowledged_at, offsets[w.value][0] if w.offset is None else w.offset, w.value)
        for w in writes
        if w.acknowledged_at is not None and w.value in offsets
    )
    times = [time for time, _, _ in acknowledged]
    highest = [(-1, "")]  # highest[n] is the last stored of the first n acknowledged.
    for _, offset, value in acknowledged:
        highest.append(max(highest[-1], (offset, value)))
    for write in writes:
        offset, value = highest[bisect.bisect_left(times, write.sent_at)]
        if write.value in offsets and offsets[write.value][0] < offset:
            yield Violation("reordered", f"{write.value} was sent after {value} was acknowledged")


def _check_reads(reads: list[Read], log: Log) -> Iterator[Violation]:
    for read in reads:
        seen = f"{read.consumer} read {read.value} at offset {read.offset} at {read.read_at:.3f} s"
        if read.offset != read.position:
            yield Violation("read out of order", f"{seen}, in place of offset {read.position}")
        if read.offset >= len(log):
            yield Violation("read and gone", f"{seen}; the log ends at {len(log)}")
        elif log[read.offset] != read.value:
            yield Violation("read and changed", f"{seen}; it now holds {log[read.offset]}")
