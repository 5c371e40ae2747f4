"""Builds record batches, sound or not, and reads them from fetch answers and segment files."""

import struct
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from crc32c import crc32c
from kafka import codec as codecs
from kafka.record.default_records import DefaultRecordBatch

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
HEADER = struct.Struct(">qiibIhiqqqhii")
LENGTH_END = 12  # A batch's length counts the bytes from here.
CRC_END = 21  # Its CRC covers the bytes from here.
LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 0x08, 0x10, 0x20


@dataclass(frozen=True)
class Record:
    value: bytes | None
    key: bytes | None = None
    headers: tuple[tuple[str, bytes | None], ...] = ()
    timestamp: int | None = None  # The default is now.
    offset: int | None = None  # When building, the delta; the default is its place in the batch.


@dataclass(frozen=True)
class Batch:
    data: bytes
    position: int
    base_offset: int
    leader_epoch: int
    attributes: int
    end_offset: int
    max_timestamp: int
    producer_id: int
    crc_matches: bool

    @property
    def codec(self) -> str:
        return CODECS[self.attributes & 7]

    def records(self) -> list[Record]:
        assert self.crc_matches, f"the batch at offset {self.base_offset} fails its CRC"
        return [
            Record(r.value, r.key, tuple(r.headers), r.timestamp, r.offset)
            for r in DefaultRecordBatch(self.data)
        ]


def varint(number: int) -> bytes:
    rest = (number << 1) ^ (number >> 63)
    data = bytearray()
    while rest > 0x7F:
        data.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*data, rest])


def _sized(data: bytes | None) -> bytes:
    return varint(-1) if data is None else varint(len(data)) + data


def encode_record(record: Record, offset_delta: int, timestamp_delta: int = 0) -> bytes:
    parts = [b"\0", varint(timestamp_delta), varint(offset_delta)]
    parts += [_sized(record.key), _sized(record.value), varint(len(record.headers))]
    parts += [_sized(name.encode()) + _sized(value) for name, value in record.headers]
    return _sized(b"".join(parts))


def compress(codec: str, data: bytes) -> bytes:
    return data if codec == "none" else bytes(getattr(codecs, f"{codec}_encode")(data))


def build_batch(
    values: Iterable[Record | bytes],
    *,
    codec: str = "none",
    producer_id: int = -1,
    producer_epoch: int = -1,
    sequence: int = -1,
    flags: int = 0,
    magic: int = 2,
    count: int | None = None,
    last_offset_delta: int | None = None,
    max_timestamp: int | None = None,
    body: bytes | None = None,
) -> bytes:
    """The CRC is always right. `magic` and the arguments after it replace the true values."""
    records = [item if isinstance(item, Record) else Record(item) for item in values]
    now = int(time.time() * 1000)
    times = [now if r.timestamp is None else r.timestamp for r in records] or [now]
    if body is None:
        encoded = (
            encode_record(r, i if r.offset is None else r.offset, times[i] - times[0])
            for i, r in enumerate(records)
        )
        body = compress(codec, b"".join(encoded))
    header = HEADER.pack(
        *(0, HEADER.size - LENGTH_END + len(body), -1, magic, 0, CODECS.index(codec) | flags),
        len(records) - 1 if last_offset_delta is None else last_offset_delta,
        *(times[0], max(times) if max_timestamp is None else max_timestamp),
        *(producer_id, producer_epoch, sequence, len(records) if count is None else count),
    )
    covered = header[CRC_END:] + body
    return header[: CRC_END - 4] + struct.pack(">I", crc32c(covered)) + covered


def parse_batches(data: bytes) -> list[Batch]:
    """The whole batches at the start of `data`. A fetch answer may end with part of one."""
    batches = []
    position = 0
    while len(data) - position >= HEADER.size:
        fields = HEADER.unpack_from(data, position)
        base, length, epoch, _, crc, attributes, last_delta, _, max_time, producer = fields[:10]
        end = position + LENGTH_END + length
        if not position + HEADER.size <= end <= len(data):
            break
        whole, end_offset = bytes(data[position:end]), base + last_delta + 1
        sound = crc == crc32c(whole[CRC_END:])
        batches.append(
            Batch(whole, position, base, epoch, attributes, end_offset, max_time, producer, sound)
        )
        position = end
    return batches


def records_of(batches: Sequence[Batch]) -> list[Record]:
    return [record for batch in batches for record in batch.records()]


def segment_files(partition_dir: Path) -> list[Path]:
    return sorted(partition_dir.glob("*.log"))


def stored_bytes(partition_dir: Path) -> bytes:
    """A replica's segments, end to end: the same for replicas that roll at different offsets."""
    parts = []
    for path in segment_files(partition_dir):
        try:
            parts.append(path.read_bytes())
        except FileNotFoundError:
            break  # The broker is cutting its log.
    return b"".join(parts)


def stored_batches(partition_dir: Path) -> list[Batch]:
    return parse_batches(stored_bytes(partition_dir))


def stored_values(partition_dir: Path) -> list[bytes | None]:
    return [record.value for record in records_of(stored_batches(partition_dir))]
