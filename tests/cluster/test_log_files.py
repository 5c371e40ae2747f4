"""What is on disk, and what a node makes of it after a crash."""

import base64
import os
import struct

import pytest

from harness import wait_until_equal
from harness.batches import Record, build_batch, parse_batches, segment_files, stored_bytes
from harness.scenes import T0, cut_log, first_segment, numbered, write_each
from harness.sync_probe import SyncProbe


@pytest.fixture
def single(new_cluster):
    cluster = new_cluster(brokers=1)
    cluster.client.create_topic("t")
    return cluster


def write_segments(cluster, topic="timed"):
    """Sixty batches in several segments. Offset i has the time T0 + 10 i."""
    settings = {"segment.bytes": 16_000, "index.interval.bytes": 2500}
    cluster.client.create_topic(topic, settings=settings)
    for i in range(60):
        cluster.client.produce(topic, [Record(bytes(1000), timestamp=T0 + 10 * i)])
    return cluster[1].partition_dir(topic)


def assert_every_lookup_works(client, topic="timed"):
    client.leader(topic)
    for i in range(60):
        answer = client.try_fetch(1, topic, i, partition_max_bytes=1)
        assert [batch.base_offset for batch in parse_batches(answer.records)] == [i]
        assert client.offset(topic, T0 + 10 * i - 5) == i


def test_files_are_in_kafkas_formats(single):
    directory = write_segments(single)
    topic_id = single.client.metadata(["timed"]).topics[0].topic_id
    epoch = single.client.partition("timed").leader_epoch
    single.stop()

    id_text = base64.urlsafe_b64encode(topic_id.bytes).decode().rstrip("=")
    metadata = (directory / "partition.metadata").read_text()
    assert metadata.splitlines() == ["version: 0", f"topic_id: {id_text}"]
    assert (directory / "leader-epoch-checkpoint").read_text() == f"0\n1\n{epoch} 0\n"
    checkpoint = (single[1].data_dir / "replication-offset-checkpoint").read_text().splitlines()
    assert checkpoint[:2] == ["0", "2"] and sorted(checkpoint[2:]) == ["t 0 0", "timed 0 60"]
    assert (directory / f"{60:020}.snapshot").exists()

    segments = segment_files(directory)
    assert [int(segment.stem) for segment in segments] == [0, 14, 28, 42, 56]
    for segment in segments[:-1]:
        base = int(segment.stem)
        positions = {b.base_offset - base: b.position for b in parse_batches(segment.read_bytes())}
        index = list(struct.iter_unpack(">ii", segment.with_suffix(".index").read_bytes()))
        assert index == [(offset, positions[offset]) for offset in (3, 6, 9, 12)]
        times = list(struct.iter_unpack(">qi", segment.with_suffix(".timeindex").read_bytes()))
        assert len(times) >= 4 and all(time == T0 + 10 * (base + at) for time, at in times)


NEXT = struct.pack(">q", 3) + build_batch([b"torn"], max_timestamp=0)[8:]
TORN_TAILS = {
    "part-of-a-header": NEXT[:10],
    "part-of-a-batch": NEXT[:-2],
    "unwritten-end": NEXT[:-6] + bytes(6),
    "zeros": bytes(5000),
    "huge-length": NEXT[:8] + b"\x7f\xff\xff\xff" + NEXT[12:],
}


@pytest.mark.parametrize("tail", TORN_TAILS)
def test_torn_tail_is_cut(single, tail):
    write_each(single, "t", numbered(0, 3))
    single.kill()
    segment = first_segment(single, 1, "t")
    sound = segment.read_bytes()
    segment.write_bytes(sound + TORN_TAILS[tail])

    single.start()
    assert single.client.values("t") == numbered(0, 3)
    assert segment.read_bytes() == sound
    assert single.client.produce("t", [b"3"]) == 3
    assert segment.name in single[1].log(this_run=True)


def test_lone_node_that_lost_its_unflushed_tail_carries_on(new_cluster):
    cluster = new_cluster({"replica.high.watermark.checkpoint.interval.ms": 50}, brokers=1)
    write_each(cluster, cluster.client.create_topic("t"), numbered(0, 5))
    checkpoint = cluster[1].data_dir / "replication-offset-checkpoint"
    wait_until_equal(lambda: checkpoint.exists() and "t 0 5" in checkpoint.read_text(), True, "HW")
    cluster.kill()
    cut_log(cluster, 1, "t", 2)
    cluster.start()
    assert cluster.client.produce("t", [b"2"]) == 2
    assert cluster.client.values("t") == numbered(0, 3)


SPOILERS = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, max(0, path.stat().st_size - 3)),
    "garbage": lambda path: path.write_bytes(bytes(range(7, 7 + 48))),
    "zero-filled": lambda path: os.truncate(path, 24_000),
}


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_indexes_that_are_missing_or_wrong_are_rebuilt(single, ending):
    directories = {name: write_segments(single, name) for name in SPOILERS}
    getattr(single, ending)()
    for name, directory in directories.items():
        for index in directory.glob("*index"):
            SPOILERS[name](index)
    single.start()
    for name in SPOILERS:
        assert_every_lookup_works(single.client, name)


def test_recovery_scans_only_what_was_not_flushed(single):
    for _ in range(40):
        single.client.produce("t", [bytes(1_000_000)])
    single.stop()
    single.start()
    single.client.produce("t", [b"unflushed"])
    assert single[1].bytes_read() < 15_000_000
    single.kill()
    single.start()
    assert single.client.offset("t") == 41
    assert single[1].bytes_read() < 15_000_000


@pytest.mark.parametrize("synced", ["*.log", "*/timed-0", "*/data", "*checkpoint*"])
def test_crash_during_recovery_does_no_harm(single, synced):
    directory = write_segments(single)
    single.kill()
    sound = stored_bytes(directory)
    with segment_files(directory)[-1].open("ab") as segment:
        segment.write(NEXT[:30])
    for index in directory.glob("*index"):
        index.unlink()

    SyncProbe(single[1]).crash_once(synced)
    single.launch()
    assert single[1].wait_exit() == -9
    single.start()
    assert_every_lookup_works(single.client)
    assert stored_bytes(directory) == sound


def test_more_segments_than_descriptors(new_cluster):
    cluster = new_cluster(brokers=1, prefixes={1: ["prlimit", "--nofile=256"]})
    client = cluster.client
    client.create_topic("t", partitions=300)
    for partition in range(300):
        assert client.try_produce(1, "t", build_batch([b"x"]), partition).error_code == 0
    cluster.kill()
    cluster.start()
    client.wait_leaders("t")
    for partition in range(300):
        assert len(parse_batches(client.try_fetch(1, "t", 0, partition).records)) == 1
