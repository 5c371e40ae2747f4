"""What partitions make of transactions. tests/unit/log_transactions_test.c holds the rules."""

import shutil

import pytest
from confluent_kafka import Consumer, KafkaError, TopicPartition

from harness import holds_for, wait_for, wait_until_equal
from harness.batches import (
    CONTROL,
    TRANSACTIONAL,
    Record,
    build_batch,
    parse_batches,
    stored_batches,
    stored_values,
)
from harness.client import (
    EARLIEST,
    FETCH_VERSION,
    LATEST,
    fetch_answer,
    fetch_fields,
    produce_answer,
    produce_fields,
)
from harness.groups import QUICK_GROUPS
from harness.protocol import Error
from harness.scenes import TIDY, wait_leader, wait_replicated, wait_successor
from harness.transactions import QUICK_TRANSACTIONS, READ_COMMITTED, new_producer, settled

BIG = bytes(1100)


def fetch(client, topic, offset, level=READ_COMMITTED):
    """The batches' offsets, where the aborted transactions start, and the last stable offset."""
    answer = client.try_fetch(client.leader(topic), topic, offset, isolation_level=level)
    assert answer.error_code == Error.NONE
    aborted = answer.aborted_transactions
    return (
        [batch.base_offset for batch in parse_batches(answer.records)],
        aborted and [each.first_offset for each in aborted],
        answer.last_stable_offset,
    )


def stable_offset(client, topic, timestamp=LATEST):
    topics = [{"name": topic, "partitions": [{"partition_index": 0, "timestamp": timestamp}]}]
    fields = {"replica_id": -1, "isolation_level": READ_COMMITTED, "topics": topics}
    return (
        client.call(client.leader(topic), "ListOffsets", 7, **fields).topics[0].partitions[0].offset
    )


def end(producer, topic, commit):
    """Returns once the marker is below the HW."""
    marker = producer.client.offset(topic)
    assert producer.end(commit) == Error.NONE
    wait_until_equal(lambda: producer.client.offset(topic), marker + 1, "the HW")


def committed(cluster, topic):
    """What librdkafka makes of the whole log."""
    settings = {"group.id": topic, "enable.partition.eof": True, "check.crcs": True}
    consumer = Consumer({"bootstrap.servers": cluster.bootstrap, **settings})
    consumer.assign([TopicPartition(topic, 0, cluster.client.offset(topic, EARLIEST))])
    values = []
    try:
        while not (message := wait_for(lambda: consumer.consume(1, 0.2), "a record")[0]).error():
            values.append(message.value())
    finally:
        consumer.close()
    assert message.error().code() == KafkaError._PARTITION_EOF
    return [value for value in values if value != BIG]


def open_transactions(client, broker, topic):
    topics = [{"name": topic, "partition_indexes": [0]}]
    (answer,) = client.call(broker, "DescribeProducers", 0, topics=topics).topics[0].partitions
    starts = {each.producer_id: each.current_txn_start_offset for each in answer.active_producers}
    return {producer: start for producer, start in starts.items() if start >= 0}


@pytest.mark.threads
def test_reads_stop_at_the_oldest_open_transaction(shared, client, topic, name):
    first, second = new_producer(client, f"{name}-1"), new_producer(client, f"{name}-2", 2)
    client.produce(topic, [Record(b"plain", timestamp=1000)])
    first.send(topic, b"first")
    second.send(topic, b"second")
    for broker in (1, 2, 3):
        starts = {first.producer_id: 1, second.producer_id: 2}
        assert open_transactions(client, broker, topic) == starts
    end(second, topic, commit=False)
    assert fetch(client, topic, 0) == ([0], [], 1)
    assert fetch(client, topic, 2) == ([], [], 1)
    assert fetch(client, topic, 0, level=0) == ([0, 1, 2, 3], None, 1)
    assert [stable_offset(client, topic, time) for time in (LATEST, 1000, 1001)] == [1, 0, -1]

    second.send(topic, b"kept")
    end(first, topic, commit=False)
    assert fetch(client, topic, 0) == ([0, 1, 2, 3], [1, 2], 4)
    end(second, topic, commit=True)
    assert fetch(client, topic, 4) == ([4, 5, 6], [1], 7)
    assert fetch(client, topic, 6) == ([6], [], 7)
    assert committed(shared, topic) == [b"plain", b"kept"]


@pytest.mark.threads
def test_a_session_waits_for_the_marker_and_follows_its_isolation_level(client, topic, name):
    producer = new_producer(client, name)
    producer.send(topic, b"open")
    with client.connect(1) as connection:

        def send(epoch, level, offsets, **fields):
            fields = fetch_fields(topic, offsets, isolation_level=level, **fields)
            connection.send("Fetch", FETCH_VERSION, session_epoch=epoch, **fields)

        send(0, READ_COMMITTED, {0: 0})
        session = connection.receive().session_id
        send(1, 0, {}, session_id=session)
        assert len(parse_batches(fetch_answer(connection.receive()).records)) == 1
        send(2, READ_COMMITTED, {}, session_id=session, max_wait_ms=600_000)
        client.produce(topic, [b"behind it"])
        assert producer.end(commit=True) == Error.NONE
        answer = fetch_answer(connection.receive())
    assert (len(parse_batches(answer.records)), answer.last_stable_offset) == (3, 3)


def test_a_producer_cannot_write_beside_its_open_transaction(client, topic, name):
    producer = new_producer(client, name)
    producer.send(topic, b"inside")
    identity = {"producer_id": producer.producer_id, "producer_epoch": producer.epoch}
    batch = build_batch([b"beside"], sequence=1, **identity)
    response = client.call(1, "Produce", 11, **produce_fields(topic, batch))
    assert produce_answer(response).error_code == Error.INVALID_TXN_STATE
    end(producer, topic, commit=True)
    assert client.produce_batch(topic, batch) == 2


def test_a_marker_fences_older_producers_and_coordinators(client, topic):
    def abort(producer_epoch, coordinator_epoch):
        marker = {"producer_id": 77, "transaction_result": False}
        marker |= {"producer_epoch": producer_epoch, "coordinator_epoch": coordinator_epoch}
        marker["topics"] = [{"name": topic, "partition_indexes": [0]}]
        answer = client.call(1, "WriteTxnMarkers", 1, markers=[marker])
        return answer.markers[0].topics[0].partitions[0].error_code

    assert settled(lambda: abort(5, 3), "WriteTxnMarkers") == Error.NONE
    assert abort(5, 2) == Error.TRANSACTION_COORDINATOR_FENCED
    assert abort(4, 3) == Error.INVALID_PRODUCER_EPOCH
    late = build_batch([b"late"], producer_id=77, producer_epoch=4, sequence=0)
    response = client.call(1, "Produce", 11, **produce_fields(topic, late))
    assert produce_answer(response).error_code == Error.INVALID_PRODUCER_EPOCH
    assert client.offset(topic) == 1


def test_each_kind_of_replica_hides_what_was_aborted(new_trio):
    cluster = new_trio({"segment.bytes": 1024}, TIDY | QUICK_GROUPS | QUICK_TRANSACTIONS)
    client = cluster.client
    doomed, lasting = new_producer(client, "doomed"), new_producer(client, "lasting")
    for value in (b"deleted", BIG):
        doomed.send("t", value)
    doomed.send("t", b"aborted")
    end(doomed, "t", commit=False)
    doomed.send("t", b"committed")
    end(doomed, "t", commit=True)
    lasting.send("t", b"open")
    assert client.try_delete_records(1, "t", 2).error_code == Error.NONE

    def check_leader(broker):
        wait_leader(cluster, "t", broker)
        assert committed(cluster, "t") == [b"committed"]
        assert open_transactions(client, broker, "t") == {lasting.producer_id: 6}

    # 2 starts over inside the aborted transaction. 3 recovers from a crash, 1 from a clean stop.
    cluster.stop(2)
    shutil.rmtree(cluster[2].partition_dir("t"))
    cluster.start(2)
    wait_replicated(cluster, "t")
    cluster.kill(3)
    cluster.start(3)
    wait_replicated(cluster, "t")
    cluster.stop(1)
    second = wait_successor(cluster, "t", 1)
    check_leader(second)
    cluster.stop(second)
    check_leader(5 - second)
    cluster.start(1, second)
    wait_replicated(cluster, "t")
    wait_for(lambda: client.try_elect("t").error_code == Error.NONE, "the election of 1")
    check_leader(1)
    end(lasting, "t", commit=True)
    assert committed(cluster, "t") == [b"committed", b"open"]


def test_retention_waits_for_an_open_transaction(tidy, name):
    client = tidy.client
    settings = {"segment.bytes": 1024, "retention.bytes": 1}
    client.create_topic(name, assignment=[[1, 2, 3]], settings=settings)
    producer = new_producer(client, name)
    client.produce(name, [BIG])
    producer.send(name, b"open")
    for _ in range(2):
        client.produce(name, [BIG])
    wait_until_equal(lambda: client.offset(name, EARLIEST), 1, "the log start")
    holds_for(0.3, lambda: client.offset(name, EARLIEST) == 1, "the transaction stays")
    end(producer, name, commit=False)
    wait_until_equal(lambda: client.offset(name, EARLIEST), 4, "the log start")


def put(producer, topic, key, value):
    identity = {"producer_id": producer.producer_id, "producer_epoch": producer.epoch}
    batch = build_batch([Record(value, key)], flags=TRANSACTIONAL, sequence=0, **identity)
    fields = produce_fields(topic, batch) | {"transactional_id": producer.id}

    def attempt():
        return produce_answer(producer.client.call(1, "Produce", 12, **fields)).error_code

    assert settled(attempt, "Produce") == Error.NONE


@pytest.mark.threads
def test_compaction_removes_aborted_records_and_then_their_markers(tidy, name):
    client = tidy.client
    settings = {"cleanup.policy": "compact", "segment.bytes": 1024, "delete.retention.ms": 0}
    client.create_topic(
        name, assignment=[[1, 2, 3]], settings=settings | {"min.cleanable.dirty.ratio": 0}
    )
    producer = new_producer(client, name, version=2)

    def roll():
        for _ in range(2):
            client.produce(name, [Record(BIG, b"filler")])

    def stored(node):
        batches = stored_batches(node.partition_dir(name))
        markers = sum(bool(batch.attributes & CONTROL) for batch in batches)
        values = stored_values(node.partition_dir(name))
        return [value for value in values if value in (b"old", b"aborted", b"new")], markers

    def wait_stored(expected):
        for node in tidy.brokers:
            wait_until_equal(lambda n=node: stored(n), expected, f"the batches of {node}")

    client.produce(name, [Record(b"old", b"key")])
    put(producer, name, b"key", b"aborted")
    roll()
    holds_for(0.3, lambda: stored(tidy[1]) == ([b"old", b"aborted"], 0), "both records stay")
    end(producer, name, commit=False)
    roll()
    wait_stored(([b"old"], 1))
    assert committed(tidy, name) == [b"old"]

    put(producer, name, b"key", b"new")
    end(producer, name, commit=True)
    roll()
    wait_stored(([b"new"], 1))
    assert committed(tidy, name) == [b"new"]
    assert not list(tidy[1].partition_dir(name).glob("*.txnindex"))
