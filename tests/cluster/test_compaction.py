"""Compacted topics on real processes. tests/unit/log_compaction_test.c holds the rules."""

import random
import time

import pytest
from confluent_kafka import Consumer, KafkaError, TopicPartition

from harness import holds_for, wait_for, wait_until_equal
from harness.batches import CODECS, Record, build_batch, records_of, stored_batches
from harness.client import EARLIEST, fetched_values
from harness.protocol import Error
from harness.scenes import TIDY, wait_successor

HOUR_MS = 3_600_000
COMPACT = {"cleanup.policy": "compact", "segment.bytes": 1024, "min.cleanable.dirty.ratio": 0}
REPLICAS = [[1, 2, 3]]
FILLER = random.Random(0).randbytes(1100)


def put(client, topic, *pairs, timestamp=None, **fields):
    records = [Record(value, key, timestamp=timestamp) for key, value in pairs]
    return client.produce_batch(topic, build_batch(records, **fields))


def roll(client, topic, **fields):
    """Ends the active segment, which compaction leaves alone."""
    return put(client, topic, (b"filler", FILLER), **fields)


def table(records):
    return [(r.offset, r.key, r.value) for r in records if r.key != b"filler"]


def stored(node, topic):
    return table(records_of(stored_batches(node.partition_dir(topic))))


def wait_everywhere(cluster, topic, expected):
    for node in cluster.client.reachable():
        wait_until_equal(lambda n=node: stored(n, topic), expected, f"the records of {node}")
    assert table(cluster.client.consume(topic)) == expected


def stays(cluster, topic, expected):
    holds_for(0.5, lambda: table(cluster.client.consume(topic)) == expected, "the records stay")


def read_with_librdkafka(cluster, topic):
    settings = {"group.id": topic, "enable.partition.eof": True, "check.crcs": True}
    consumer = Consumer({"bootstrap.servers": cluster.bootstrap, **settings})
    consumer.assign([TopicPartition(topic, 0, 0)])
    records = []
    try:
        while not (message := wait_for(lambda: consumer.consume(1, 0.2), "a record")[0]).error():
            records.append(Record(message.value(), message.key(), offset=message.offset()))
    finally:
        consumer.close()
    assert message.error().code() == KafkaError._PARTITION_EOF
    return table(records)


@pytest.mark.threads
@pytest.mark.parametrize("codec", CODECS)
def test_last_record_of_each_key_stays_as_it_was_on_every_replica(tidy, name, codec):
    client = tidy.client
    client.create_topic(name, assignment=REPLICAS, settings=COMPACT)
    kept = Record(b"b1", b"b", (("header", b"value"), ("null", None)), 2000)
    first = [Record(b"a1", b"a", timestamp=1000), kept, Record(b"c1", b"c", timestamp=3000)]
    client.produce_batch(name, build_batch(first, codec=codec))
    put(client, name, (b"a", b"a2"), (b"c", b"c2"), codec=codec)
    roll(client, name)
    put(client, name, (b"c", b"c3"), (b"a", b"a3"), (b"", b"empty"), (b"a", b""), codec=codec)
    roll(client, name)

    expected = [(1, b"b", b"b1"), (6, b"c", b"c3"), (8, b"", b"empty"), (9, b"a", b"")]
    wait_everywhere(tidy, name, expected)
    assert client.consume(name)[0] == Record(b"b1", b"b", kept.headers, 2000, 1)
    batch = stored_batches(tidy[1].partition_dir(name))[0]
    assert (batch.base_offset, batch.end_offset, batch.codec) == (0, 3, codec)
    assert client.offset(name, 1000) == 1
    assert client.offset(name, EARLIEST) == 0
    assert read_with_librdkafka(tidy, name) == expected


def test_fetch_of_a_removed_offset_gets_the_next_record(tidy, name):
    client = tidy.client
    client.create_topic(name, assignment=REPLICAS, settings=COMPACT)
    for value in (b"1", b"2", b"3"):
        put(client, name, (b"key", value))
    roll(client, name)
    wait_everywhere(tidy, name, [(2, b"key", b"3")])
    assert [fetched_values(client.try_fetch(1, name, at))[0] for at in range(3)] == [b"3"] * 3


def test_tombstone_stays_for_delete_retention_ms_and_then_goes_by_itself(tidy, name):
    client = tidy.client
    settings = COMPACT | {"delete.retention.ms": 1500}
    client.create_topic(name, assignment=REPLICAS, settings=settings)
    put(client, name, (b"gone", b"value"), (b"kept", b"value"))
    put(client, name, (b"gone", None), timestamp=1234)
    began = time.monotonic()
    roll(client, name)
    wait_everywhere(tidy, name, [(1, b"kept", b"value")])
    assert time.monotonic() - began >= 1.4
    assert read_with_librdkafka(tidy, name) == [(1, b"kept", b"value")]


def test_tombstone_keeps_its_own_timestamp_while_it_stays(tidy, name):
    client = tidy.client
    client.create_topic(name, assignment=REPLICAS, settings=COMPACT)
    put(client, name, (b"key", b"value"), (b"key", None), timestamp=1234)
    roll(client, name)
    wait_everywhere(tidy, name, [(1, b"key", None)])
    assert client.consume(name)[0].timestamp == 1234
    stays(tidy, name, [(1, b"key", None)])


def test_tombstone_waits_for_a_replica_that_is_away(new_trio):
    cluster = new_trio(COMPACT | {"delete.retention.ms": 0}, TIDY)
    client = cluster.client
    put(client, "t", (b"key", b"value"))
    cluster.stop(3)
    client.wait_isr("t", [1, 2])
    put(client, "t", (b"key", None))
    roll(client, "t")
    wait_everywhere(cluster, "t", [(1, b"key", None)])
    stays(cluster, "t", [(1, b"key", None)])
    cluster.start(3)
    wait_everywhere(cluster, "t", [])


def test_records_younger_than_the_minimum_lag_are_left_alone(tidy, name):
    client = tidy.client
    settings = COMPACT | {"min.compaction.lag.ms": HOUR_MS}
    client.create_topic(name, assignment=REPLICAS, settings=settings)
    old = int(time.time() * 1000) - 2 * HOUR_MS
    put(client, name, (b"a", b"1"), (b"a", b"2"), timestamp=old)
    roll(client, name, timestamp=old)
    put(client, name, (b"b", b"1"), (b"b", b"2"))
    roll(client, name)
    expected = [(1, b"a", b"2"), (3, b"b", b"1"), (4, b"b", b"2")]
    wait_everywhere(tidy, name, expected)
    stays(tidy, name, expected)


def test_maximum_lag_compacts_a_log_that_nobody_writes_to(tidy, name):
    settings = {"cleanup.policy": "compact", "max.compaction.lag.ms": 200}
    tidy.client.create_topic(name, assignment=REPLICAS, settings=settings)
    put(tidy.client, name, (b"key", b"1"), (b"key", b"2"))
    wait_everywhere(tidy, name, [(1, b"key", b"2")])


def test_log_is_compacted_only_once_it_is_dirtier_than_the_ratio(tidy, name):
    client = tidy.client
    settings = COMPACT | {"min.cleanable.dirty.ratio": 0.5}
    client.create_topic(name, assignment=[[1]], settings=settings)
    put(client, name, (b"key", b"1"), (b"key", b"2"), (b"filler", FILLER * 5))
    put(client, name, (b"key", b"3"))
    wait_until_equal(lambda: stored(tidy[1], name)[0], (1, b"key", b"2"), "the first record")
    roll(client, name)
    stays(tidy, name, [(1, b"key", b"2"), (3, b"key", b"3")])
    for _ in range(6):
        roll(client, name)
    wait_until_equal(lambda: stored(tidy[1], name), [(3, b"key", b"3")], "the records")


def test_compact_with_delete_does_both(tidy, name):
    client = tidy.client
    settings = COMPACT | {"cleanup.policy": "compact,delete", "retention.ms": HOUR_MS}
    client.create_topic(name, assignment=REPLICAS, settings=settings)
    put(client, name, (b"old", FILLER), timestamp=1000)
    put(client, name, (b"key", b"1"), (b"key", b"2"))
    roll(client, name)
    wait_everywhere(tidy, name, [(2, b"key", b"2")])
    assert client.offset(name, EARLIEST) == 1


@pytest.mark.kafka
@pytest.mark.parametrize("codec", ["none", "lz4"])
def test_record_with_no_key_is_refused(client, name, codec):
    client.create_topic(name, assignment=REPLICAS, settings={"cleanup.policy": "compact"})
    batch = build_batch([Record(b"keyed", b"key"), Record(b"keyless")], codec=codec)
    answer = client.try_produce(1, name, batch)
    assert answer.error_code == Error.INVALID_RECORD
    assert [error.batch_index for error in answer.record_errors] == [1]
    assert client.offset(name) == 0


def test_nothing_is_replaced_by_a_record_above_the_high_watermark(new_trio):
    cluster = new_trio(COMPACT, TIDY)
    client = cluster.client
    put(client, "t", (b"key", b"committed"))
    roll(client, "t")
    cluster[3].freeze()
    for records in ([Record(b"pending", b"key")], [Record(FILLER, b"filler")]):
        client.produce_batch("t", build_batch(records), acks=1)
    stays(cluster, "t", [(0, b"key", b"committed")])
    cluster[3].thaw()
    wait_everywhere(cluster, "t", [(2, b"key", b"pending")])


def test_replica_built_from_a_compacted_log_leads_and_knows_the_producers(new_trio):
    cluster = new_trio(COMPACT | {"min.insync.replicas": 1}, TIDY)
    client = cluster.client
    cluster.stop(3)
    cluster[3].wipe()
    identity = {"producer_id": client.new_producer_id(), "producer_epoch": 0}
    put(client, "t", (b"key", b"1"))
    retried = build_batch([Record(b"2", b"key")], sequence=0, **identity)
    client.produce_batch("t", retried)
    put(client, "t", (b"key", b"3"))
    cluster.stop(1)
    wait_successor(cluster, "t", 1)
    put(client, "t", (b"key", b"4"))
    roll(client, "t")
    wait_everywhere(cluster, "t", [(3, b"key", b"4")])

    cluster.start(3)
    client.wait_isr("t", [2, 3])
    cluster.kill(3)
    cluster.start(3)
    wait_for(lambda: cluster.describe("t")[0]["isr"] == [2, 3], "broker 3 to be in sync")
    put(client, "t", (b"other", b"1"))
    cluster.stop(2)
    assert client.leader("t") == 3
    assert client.produce_batch("t", retried) == 1
    assert put(client, "t", (b"last", b"1"), sequence=1, **identity) == 6
    assert table(client.consume("t"))[0] == (3, b"key", b"4")


def test_more_keys_than_memory_are_compacted_in_one_pass(new_cluster):
    cluster = new_cluster(TIDY | {"log.cleaner.dedupe.buffer.size": 65536}, brokers=1)
    client = cluster.client
    client.create_topic("t", settings=COMPACT)
    keys = [b"%d" % i for i in range(10_000)]
    put(client, "t", *((key, value) for value in (b"old", b"new") for key in keys))
    roll(client, "t")
    report = cluster[1].wait_for_log(r"compacted a log .*removed=(\d+) bytes_spilled=(\d+)")
    assert int(report[1]) == len(keys) and int(report[2]) > 65536
    assert table(client.consume("t")) == [(10_000 + i, key, b"new") for i, key in enumerate(keys)]


def test_kill_9_during_compaction_loses_no_last_value(new_cluster):
    cluster = new_cluster(TIDY | {"log.cleaner.backoff.ms": 0}, brokers=1)
    client = cluster.client
    client.create_topic("t", settings=COMPACT)
    chance, latest = random.Random(1), {}
    for _ in range(4):
        for _ in range(40):
            pairs = [(b"%d" % chance.randrange(60), chance.randbytes(150)) for _ in range(4)]
            put(client, "t", *pairs)
            latest.update(pairs)
        cluster.kill()
        cluster.start()
        assert {record.key: record.value for record in client.consume("t")} == latest
    roll(client, "t")
    wait_until_equal(lambda: len(table(client.consume("t"))), len(latest), "the record count")


def test_node_with_the_cleaner_off_compacts_nothing(new_cluster):
    cluster = new_cluster(TIDY | {"log.cleaner.enable": False}, brokers=1)
    cluster.client.create_topic("t", settings=COMPACT)
    put(cluster.client, "t", (b"key", b"1"), (b"key", b"2"))
    roll(cluster.client, "t")
    stays(cluster, "t", [(0, b"key", b"1"), (1, b"key", b"2")])


def test_topic_that_becomes_compacted_keeps_its_records_with_no_key(tidy, name):
    client = tidy.client
    client.create_topic(name, assignment=REPLICAS, settings=COMPACT | {"cleanup.policy": "delete"})
    put(client, name, (None, b"1"), (b"key", b"2"), (None, b"3"), (b"key", b"4"))
    roll(client, name)
    change = {"name": "cleanup.policy", "config_operation": 0, "value": "compact"}
    resource = {"resource_type": 2, "resource_name": name, "configs": [change]}
    (answer,) = client.call(None, "IncrementalAlterConfigs", 1, resources=[resource]).responses
    assert answer.error_code == Error.NONE
    wait_everywhere(tidy, name, [(0, None, b"1"), (2, None, b"3"), (3, b"key", b"4")])
