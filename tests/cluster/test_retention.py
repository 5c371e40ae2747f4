"""Retention by time and size, DeleteRecords, and the log start on every replica."""

import socket
import time

import pytest

from harness import holds_for, wait_for, wait_until_equal
from harness.batches import Record, build_batch, parse_batches, segment_files, stored_bytes
from harness.client import EARLIEST, FETCH_VERSION, fetch_answer, fetch_fields, fetched_values
from harness.protocol import Error
from harness.scenes import TIDY, numbered, wait_replicated, wait_stored, wait_successor

HOUR_MS = 3_600_000
# Three of `write`'s batches fill a segment.
SMALL = {"segment.bytes": 3500}
REPLICAS = [[1, 2, 3]]


def hours_ago(hours):
    return int(time.time() * 1000 - hours * HOUR_MS)


def write(client, topic, count, timestamp=None, acks=-1):
    for _ in range(count):
        batch = build_batch([Record(bytes(1000), b"key", timestamp=timestamp)])
        client.produce_batch(topic, batch, acks=acks)


def bases(node, topic):
    return [int(path.stem) for path in segment_files(node.partition_dir(topic))]


def wait_bases(cluster, topic, expected):
    for node in cluster.client.reachable():
        wait_until_equal(lambda n=node: bases(n, topic), expected, f"the segments of {node}")


def wait_start(client, topic, offset):
    wait_until_equal(lambda: client.offset(topic, EARLIEST), offset, "the log start")


def stays_at(client, topic, offset):
    holds_for(0.4, lambda: client.offset(topic, EARLIEST) == offset, f"the log starts at {offset}")


def deletion(client, broker, topic, offset, **fields):
    answer = client.try_delete_records(broker, topic, offset, **fields)
    return Error(answer.error_code), answer.low_watermark


def test_segments_go_by_the_age_of_their_newest_record(tidy, name):
    client = tidy.client
    client.create_topic(name, assignment=REPLICAS, settings=SMALL | {"retention.ms": HOUR_MS})
    old, young = hours_ago(2), hours_ago(0.5)
    batches = [[old, old], [old, young], [old, old]]
    for times in batches:
        client.produce(name, [Record(bytes(1000), timestamp=time) for time in times])
    wait_start(client, name, 2)
    stays_at(client, name, 2)
    wait_bases(tidy, name, [2, 4])
    assert [record.offset for record in client.consume(name)] == [2, 3, 4, 5]
    assert client.try_fetch(1, name, 1).error_code == Error.OFFSET_OUT_OF_RANGE
    assert client.offset(name, old) == 2


def test_a_log_whose_records_have_all_expired_is_empty_and_keeps_its_offsets(tidy, name):
    client = tidy.client
    client.create_topic(name, assignment=REPLICAS, settings={"retention.ms": 200})
    client.produce(name, numbered(0, 5))
    wait_bases(tidy, name, [5])
    assert (client.offset(name, EARLIEST), client.offset(name)) == (5, 5)
    assert client.produce(name, [b"next"]) == 5


def test_segments_go_while_the_rest_hold_retention_bytes(tidy, name):
    client = tidy.client
    client.create_topic(name, assignment=REPLICAS, settings=SMALL | {"retention.bytes": 5000})
    write(client, name, 13)
    wait_bases(tidy, name, [6, 9, 12])
    stays_at(client, name, 6)
    wait_replicated(tidy, name)


@pytest.mark.parametrize("settings", [{"retention.ms": -1}, {"cleanup.policy": "compact"}])
def test_old_records_stay_where_nothing_asks_for_their_deletion(tidy, name, settings):
    tidy.client.create_topic(name, assignment=REPLICAS, settings=SMALL | settings)
    write(tidy.client, name, 7, hours_ago(1000))
    stays_at(tidy.client, name, 0)


@pytest.mark.parametrize(
    "setting", [{"log.retention.hours": 1}, {"log.retention.minutes": 60, "log.retention.hours": 9}]
)
def test_brokers_retention_time_is_the_default(new_cluster, setting):
    cluster = new_cluster(TIDY | setting | {"log.segment.bytes": 3500}, brokers=1)
    client = cluster.client
    client.create_topic("t")
    client.create_topic("own", settings={"retention.ms": 3 * HOUR_MS})
    for topic in ("own", "t"):
        write(client, topic, 3, hours_ago(2))
    wait_start(client, "t", 3)
    write(client, "t", 1, hours_ago(0.5))
    stays_at(client, "t", 3)
    stays_at(client, "own", 0)


def test_brokers_retention_size_is_the_default(new_cluster):
    settings = {"log.retention.bytes": 2000, "log.segment.bytes": 3500}
    cluster = new_cluster(TIDY | settings, brokers=1)
    write(cluster.client, cluster.client.create_topic("t"), 8)
    wait_bases(cluster, "t", [6])


def test_file_delete_delay_keeps_the_file_for_that_long(tidy, name):
    client = tidy.client
    client.create_topic(name, assignment=REPLICAS, settings=SMALL | {"file.delete.delay.ms": 1500})
    write(client, name, 4)
    kept = tidy[1].partition_dir(name) / f"{0:020}.log.deleted"
    began = time.monotonic()
    assert deletion(client, 1, name, 3) == (Error.NONE, 3)
    wait_bases(tidy, name, [3])
    wait_for(lambda: not kept.exists(), "the file to go")
    assert time.monotonic() - began >= 1.4


def test_nothing_at_or_above_the_high_watermark_is_deleted(new_trio):
    cluster = new_trio(SMALL | {"retention.bytes": 0}, TIDY)
    client = cluster.client
    write(client, "t", 2)
    wait_bases(cluster, "t", [2])
    cluster[3].freeze()
    write(client, "t", 7, acks=1)
    stays_at(client, "t", 2)
    assert deletion(client, 1, "t", 3) == (Error.OFFSET_OUT_OF_RANGE, -1)
    assert bases(cluster[1], "t") == [2, 5, 8]
    cluster[3].thaw()
    wait_bases(cluster, "t", [9])


def test_delete_records_moves_the_start_into_a_batch(client, topic):
    client.produce(topic, numbered(0, 4))
    client.produce(topic, numbered(4, 8))
    assert deletion(client, 1, topic, 6) == (Error.NONE, 6)
    assert client.values(topic) == numbered(6, 8)
    assert client.offset(topic, 0) == 6
    assert client.try_fetch(1, topic, 5).error_code == Error.OFFSET_OUT_OF_RANGE
    assert client.try_fetch(1, topic, 6).log_start_offset == 6
    assert client.try_produce(1, topic, build_batch([b"8"])).log_start_offset == 6
    assert deletion(client, 1, topic, 2) == (Error.NONE, 6)
    assert deletion(client, 1, topic, -1) == (Error.NONE, 9)
    assert client.values(topic) == []


@pytest.mark.kafka
def test_bad_delete_records_gets_kafkas_error_and_deletes_nothing(client, topic, name):
    compacted = f"{name}-compacted"
    client.create_topic(compacted, assignment=REPLICAS, settings={"cleanup.policy": "compact"})
    for each in (topic, compacted):
        client.produce(each, [Record(b"value", b"key")])
    assert deletion(client, 1, topic, 2) == (Error.OFFSET_OUT_OF_RANGE, -1)
    assert deletion(client, 1, topic, -2) == (Error.OFFSET_OUT_OF_RANGE, -1)
    assert deletion(client, 2, topic, 1) == (Error.NOT_LEADER_OR_FOLLOWER, -1)
    assert deletion(client, 1, topic, 1, partition=1) == (Error.UNKNOWN_TOPIC_OR_PARTITION, -1)
    assert deletion(client, 1, "missing", 1) == (Error.UNKNOWN_TOPIC_OR_PARTITION, -1)
    assert deletion(client, 1, compacted, 1) == (Error.POLICY_VIOLATION, -1)
    assert client.values(topic) == client.values(compacted) == [b"value"]


def test_delete_records_waits_for_the_followers_and_outlives_the_leader(new_trio):
    cluster = new_trio(SMALL)
    client = cluster.client
    write(client, "t", 8)
    cluster[3].freeze()
    assert deletion(client, 1, "t", 4, timeout_ms=300) == (Error.REQUEST_TIMED_OUT, 0)
    cluster[3].thaw()
    assert deletion(client, 1, "t", 4) == (Error.NONE, 4)
    cluster.kill(1)
    wait_successor(cluster, "t", 1)
    assert client.offset("t", EARLIEST) == 4
    wait_bases(cluster, "t", [3, 6])
    cluster.kill()
    cluster.start()
    assert [record.offset for record in client.consume("t")] == [4, 5, 6, 7]


@pytest.mark.parametrize("start", [6, 7, 12], ids=["between-batches", "inside-a-batch", "at-end"])
def test_follower_behind_the_log_start_starts_again_from_there(new_trio, start):
    cluster = new_trio({"segment.bytes": 1024, "min.insync.replicas": 1}, TIDY)
    client = cluster.client
    values = [value.ljust(300) for value in numbered(0, 13)]
    client.produce("t", values[:3])
    cluster.stop(3)
    for first in (3, 6, 9):
        client.produce("t", values[first : first + 3])
    assert deletion(client, 1, "t", start) == (Error.NONE, start)
    cluster.start(3)
    client.produce("t", values[12:])
    wait_replicated(cluster, "t")
    assert bases(cluster[3], "t")[0] == start - start % 3

    assert deletion(client, 1, "t", 0) == (Error.NONE, start)
    cluster.stop(1)
    cluster.stop(2)
    assert client.leader("t") == 3
    assert client.values("t") == values[start:]


def test_producer_is_still_known_once_its_batches_are_deleted(new_cluster):
    cluster = new_cluster(TIDY, brokers=1)
    client = cluster.client
    client.create_topic("t")
    identity = {"producer_id": client.new_producer_id(), "producer_epoch": 0}
    batch = build_batch([b"one", b"two"], sequence=0, **identity)
    client.produce_batch("t", batch)
    assert deletion(client, 1, "t", -1) == (Error.NONE, 2)
    wait_bases(cluster, "t", [2])
    cluster.kill()
    cluster.start()
    assert client.produce_batch("t", batch) == 0
    skipping = client.try_produce(1, "t", build_batch([b"x"], sequence=3, **identity))
    assert skipping.error_code == Error.OUT_OF_ORDER_SEQUENCE_NUMBER
    assert client.offset("t") == 2


@pytest.mark.threads
def test_fetch_in_flight_survives_the_deletion_of_its_segment(tidy, name):
    client = tidy.client
    client.create_topic(name, assignment=[[1]])
    values = [bytes([i]) * 1_000_000 for i in range(20)]
    for value in values:
        client.produce_batch(name, build_batch([value]))
    with client.connect(1) as reader:
        reader.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        limits = {"partition_max_bytes": 1 << 25, "max_bytes": 1 << 25}
        reader.send("Fetch", FETCH_VERSION, **fetch_fields(name, {0: 0}, **limits))
        wait_for(reader.has_answer, "the answer to begin")
        assert deletion(client, 1, name, -1) == (Error.NONE, 20)
        wait_until_equal(lambda: bases(tidy[1], name), [20], "the segments")
        assert fetched_values(fetch_answer(reader.receive())) == values


def test_parked_fetch_is_answered_when_the_start_passes_it(client, topic):
    client.produce(topic, numbered(0, 3))
    with client.connect(1) as reader:
        waits = {"min_bytes": 1 << 20, "max_wait_ms": 120_000}
        reader.send("Fetch", FETCH_VERSION, **fetch_fields(topic, {0: 0}, **waits))
        assert not reader.has_answer(0.1)
        assert deletion(client, 1, topic, 2) == (Error.NONE, 2)
        assert fetch_answer(reader.receive()).error_code == Error.OFFSET_OUT_OF_RANGE


def test_retention_keeps_up_with_a_stream_and_the_replicas_agree(new_trio):
    cluster = new_trio(SMALL | {"retention.bytes": 7000}, TIDY)
    write(cluster.client, "t", 30)
    cluster.kill(2)
    write(cluster.client, "t", 30)
    cluster.start(2)
    write(cluster.client, "t", 30)
    wait_start(cluster.client, "t", 81)
    wait_stored(cluster, 2, "t", 90)
    wait_replicated(cluster, "t")

    def stored():
        batches = parse_batches(stored_bytes(cluster[2].partition_dir("t")))
        return [batch.base_offset for batch in batches]

    wait_until_equal(stored, list(range(81, 90)), "the follower's batches")
