"""Each kind of file, as a later release might write it, is refused with every byte left alone."""

import re
import struct

import pytest
from crc32c import crc32c

from harness.batches import Record, build_batch, parse_batches, stored_batches
from harness.directories import fingerprint, refusal
from upgrade.fixture import SETTINGS, archives, unpack

NEWER = 42
RAFT = "__cluster_metadata/raft"
ENVELOPE_BYTES = 24


def put(at, layout):
    return lambda data: (
        data[:at] + struct.pack(layout, NEWER) + data[at + struct.calcsize(layout) :]
    )


def text(before):
    return lambda data: re.sub(rb"(%s)\d+" % before, rb"\g<1>%d" % NEWER, data, count=1)


def with_crc(body):
    return body + struct.pack(">I", crc32c(body))


def offset_file(data):
    return with_crc(put(0, ">I")(data[:-4]))


def appended(layout, size):
    """After records of ours, and longer than they are."""
    return lambda data: data + with_crc(struct.pack(layout, NEWER).ljust(size, b"\1"))


def appended_batch(data):
    body = bytes([0, 0, 0, 0, NEWER]) + b"laid out in another way"
    return data + struct.pack(">qi", parse_batches(data)[-1].end_offset, len(body)) + body


def identity(data):
    body = put(0, ">H")(data[4:])
    return struct.pack(">I", crc32c(body)) + body


def last_entry(change):
    """Changes the envelope of a C-Raft segment's last command."""

    def rewrite(data):
        at, last = 8, None
        while at < len(data):
            (count,) = struct.unpack_from("<Q", data, at + 8)
            headers, at = data[at + 16 : at + 16 + 16 * count], at + 16 + 16 * count
            for kind, size in struct.iter_unpack("<8xB3xI", headers):
                last, at = at if kind == 1 else last, at + size
        return data[:last] + change(data[last:])

    return rewrite


# A pattern, of whose files the last that is not empty is changed.
CHANGES = {
    "directory": ("meta.properties", text(rb"format\.version=")),
    "stop": ("clean-shutdown", text(b"version=")),
    "checkpoint": ("partition-checkpoint", text(b"^")),
    "kafka-checkpoint": ("*-offset-checkpoint", text(b"^")),
    "topic-id": ("*/partition.metadata", text(b"version: ")),
    "epochs": ("*/leader-epoch-checkpoint", text(b"^")),
    "journal": ("*/leader-epoch-journal", appended(">I", 24)),
    "start": ("*/log-start-offset", offset_file),
    "compacted": ("*/compacted-offset", offset_file),
    "tombstones": ("*/tombstones-due", offset_file),
    "producers": ("*/*.snapshot", put(0, ">H")),
    "aborts": ("*/*.txnindex", appended(">H", 40)),
    "batch": ("*/*.log", appended_batch),
    "identity": ("__cluster_metadata/identity", identity),
    "votes": (f"{RAFT}/metadata?", put(0, "<Q")),
    "raft-segment": (f"{RAFT}/[0-9]*", put(0, "<Q")),
    "entry-envelope": (f"{RAFT}/[0-9]*", last_entry(put(0, ">I"))),
    "entry": (f"{RAFT}/[0-9]*", last_entry(put(ENVELOPE_BYTES, ">H"))),
    "raft-snapshot": (f"{RAFT}/snapshot-*.meta", put(0, "<Q")),
    "snapshot-envelope": (f"{RAFT}/snapshot-*[0-9]", put(0, ">I")),
    "snapshot": (f"{RAFT}/snapshot-*[0-9]", put(ENVELOPE_BYTES, ">H")),
}
# meta.properties speaks for these.
UNVERSIONED = ("*/*.index", "*/*.timeindex")


@pytest.fixture
def cluster(new_cluster):
    cluster = new_cluster(SETTINGS, brokers=1, start=False)
    unpack(archives()[-1], cluster[1])
    return cluster


def change(node, pattern, rewrite):
    path = max(path for path in node.data_dir.glob(pattern) if path.stat().st_size > 0)
    path.write_bytes(rewrite(path.read_bytes()))
    return path


@pytest.mark.parametrize("kind", CHANGES)
def test_newer_file_is_refused_and_no_directory_is_touched(cluster, kind):
    node = cluster[1]
    path = change(node, *CHANGES[kind])
    other = node.directory / "first"
    node.settings |= {"log.dirs": f"{other},{node.data_dir}", "metadata.log.dir": node.data_dir}
    before = fingerprint(node.data_dir)
    message = refusal(cluster, 1)
    assert f"version {NEWER}, and this build reads up to" in message
    assert str(node.data_dir if kind == "directory" else path) in message
    assert fingerprint(node.data_dir) == before and not other.exists()


def test_every_file_that_this_build_keeps_is_among_those_kinds(cluster):
    cluster.start()
    cluster.stop()
    directory = cluster[1].data_dir
    patterns = [*UNVERSIONED, *(pattern for pattern, _ in CHANGES.values())]
    known = {path for pattern in patterns for path in directory.glob(pattern)}
    files = {path for path in directory.rglob("*") if path.is_file()}
    assert [path for path in files - known if path.read_bytes().strip(b"\0")] == []


def test_damaged_version_is_still_repaired(cluster):
    node = cluster[1]
    change(node, "orders-0/leader-epoch-journal", put(0, ">I"))
    change(node, "prices-0/tombstones-due", put(0, ">I"))
    change(node, "orders-1/*.log", put(16, "B"))
    cluster.start()
    assert len(cluster.client.values("orders")) == 9
    assert "corrupt log" in node.log()


@pytest.mark.parametrize(
    ("topic", "key"),
    [("__consumer_offsets", b"\0\2\0\1g"), ("__transaction_state", b"\0\0\0\1t")],
    ids=["group", "transaction"],
)
def test_newer_record_keeps_its_coordinator_from_loading(cluster, topic, key):
    node = cluster[1]
    last = stored_batches(node.partition_dir(topic))[-1]
    batch = build_batch([Record(struct.pack(">H", NEWER) + b"new", key)])
    batch = struct.pack(">q", last.end_offset) + batch[8:12] + last.data[12:16] + batch[16:]
    path = change(node, f"{topic}-0/*.log", lambda data: data + batch)
    before = path.read_bytes()
    cluster.start()
    cause = f"offset {last.end_offset}: .* has version {NEWER}"
    node.wait_for_log(f"coordinator is unavailable.*{cause}")
    assert path.read_bytes() == before
