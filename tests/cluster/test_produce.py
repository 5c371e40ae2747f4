"""What Produce accepts, and that what it refuses writes nothing."""

import struct
import time

import pytest
from kafka.codec import snappy_encode

from harness import wait_until_equal
from harness.batches import (
    CODECS,
    CONTROL,
    Record,
    build_batch,
    compress,
    encode_record,
    parse_batches,
    stored_batches,
    varint,
)
from harness.client import produce_answer, produce_fields
from harness.protocol import Error
from harness.scenes import T0

RECORDS = [
    Record(b"value", b"key", (("name", b"header"), ("null", None)), T0 + 500, 0),
    Record(None, b"tombstone", (), T0, 1),
    Record(b"", None, (), T0 + 900, 2),
]
ONE = encode_record(Record(b"value"), 0)
GOOD = build_batch([b"one", b"two"], max_timestamp=0)


def replace(data, at, new):
    return data[:at] + new + data[at + len(new) :]


@pytest.mark.kafka
def test_every_produce_version_appends(client, topic):
    for offset, version in enumerate(range(3, 12)):
        fields = produce_fields(topic, build_batch([b"v%d" % version]))
        answer = produce_answer(client.call(1, "Produce", version, **fields))
        assert (answer.error_code, answer.base_offset) == (Error.NONE, offset)
        assert answer.log_append_time_ms == -1
        assert answer.log_start_offset == (0 if version >= 5 else -1)
    assert client.values(topic) == [b"v%d" % version for version in range(3, 12)]


@pytest.mark.kafka
@pytest.mark.parametrize("codec", CODECS)
def test_batch_is_stored_as_sent_on_every_replica(shared, client, topic, codec):
    batch = build_batch(RECORDS, codec=codec)
    assert client.produce_batch(topic, batch) == 0
    assert client.consume(topic) == RECORDS
    for node in shared.brokers:
        (stored,) = stored_batches(node.partition_dir(topic))
        assert stored.data[16:] == batch[16:]
        assert stored.leader_epoch == client.partition(topic).leader_epoch


@pytest.mark.kafka
def test_snappy_without_xerial_framing_is_read(client, topic):
    raw = snappy_encode(ONE, xerial_compatible=False)
    assert client.produce_batch(topic, build_batch([b"value"], codec="snappy", body=raw)) == 0
    assert client.values(topic) == [b"value"]


CORRUPT, INVALID = Error.CORRUPT_MESSAGE, Error.INVALID_RECORD
BAD_BATCHES = {
    "crc": (replace(GOOD, len(GOOD) - 2, b"X"), CORRUPT),
    "length-too-small": (replace(GOOD, 8, struct.pack(">i", 10)), CORRUPT),
    "length-negative": (replace(GOOD, 8, struct.pack(">i", -1)), CORRUPT),
    "length-too-large": (replace(GOOD, 8, struct.pack(">i", 5000)), INVALID),
    "cut-short": (GOOD[:-3], INVALID),
    "no-bytes": (b"", INVALID),
    "two-batches": (GOOD + GOOD, INVALID),
    "old-magic": (build_batch([b"x"], magic=1), INVALID),
    "unknown-magic": (build_batch([b"x"], magic=3), CORRUPT),
    "no-records": (build_batch([]), INVALID),
    "count-too-high": (build_batch([b"x"], count=2, last_offset_delta=1), INVALID),
    "count-too-low": (build_batch([b"x", b"y"], count=1, last_offset_delta=0), INVALID),
    "count-huge": (build_batch([b"x"], count=2**31 - 1, last_offset_delta=2**31 - 2), INVALID),
    "count-negative": (build_batch([b"x"], count=-1), INVALID),
    "last-offset-wrong": (build_batch([b"x"], last_offset_delta=5), INVALID),
    "gzip-count-too-high": (
        build_batch([b"x"], codec="gzip", count=2, last_offset_delta=1),
        INVALID,
    ),
    "record-overruns": (build_batch([b"x"], body=varint(500) + ONE[1:]), INVALID),
    "bytes-after-records": (build_batch([b"x"], body=ONE + b"\0"), INVALID),
    "control-batch": (build_batch([Record(b"\0" * 6, b"\0\0\0\1")], flags=CONTROL), INVALID),
    "no-sequence": (build_batch([b"x"], producer_id=5, producer_epoch=0), INVALID),
    "too-large": (build_batch([bytes(1_100_000)]), Error.MESSAGE_TOO_LARGE),
}


def assert_refused(client, topic, batch, *errors):
    answer = client.try_produce(1, topic, batch)
    assert Error(answer.error_code) in errors
    assert answer.base_offset == -1
    assert client.produce(topic, [b"next"]) == 0


@pytest.mark.kafka
@pytest.mark.parametrize("case", BAD_BATCHES)
def test_bad_batch_gets_kafkas_error_and_writes_nothing(client, topic, case):
    assert_refused(client, topic, *BAD_BATCHES[case])


def gzip_with_unused_codes(data):
    """An empty block whose only code has two bits, which zlib refuses, and then a stored block."""
    blocks = bytes.fromhex("0480810800000080fcad8f00") + struct.pack("<Hh", len(data), ~len(data))
    sound = compress("gzip", data)
    return sound[:10] + blocks + data + sound[-8:]


# Kafka answers these with UNKNOWN_SERVER_ERROR, or repairs them.
UNREADABLE = {
    **{f"{c}-garbage": build_batch([b"x"], codec=c, body=b"not compressed") for c in CODECS[1:]},
    **{f"{c}-cut": build_batch([b"x"], codec=c, body=compress(c, ONE)[:-5]) for c in CODECS[1:]},
    "gzip-unused-codes": build_batch([b"value"], codec="gzip", body=gzip_with_unused_codes(ONE)),
    "unknown-codec": build_batch([b"x"], flags=7),
    "offsets-out-of-order": build_batch([Record(b"x", offset=1), Record(b"y", offset=0)]),
    "null": None,
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_unreadable_batch_is_refused_and_writes_nothing(client, topic, case):
    errors = CORRUPT, INVALID, Error.UNSUPPORTED_COMPRESSION_TYPE
    assert_refused(client, topic, UNREADABLE[case], *errors)


@pytest.mark.kafka
def test_zstd_needs_produce_version_7(client, topic):
    fields = produce_fields(topic, build_batch([b"x"], codec="zstd"))
    refused = produce_answer(client.call(1, "Produce", 6, **fields))
    assert refused.error_code == Error.UNSUPPORTED_COMPRESSION_TYPE
    assert produce_answer(client.call(1, "Produce", 7, **fields)).base_offset == 0


@pytest.mark.kafka
def test_max_message_bytes_is_exact(client, name):
    fits = build_batch([bytes(1000)])
    client.create_topic(name, assignment=[[1]], settings={"max.message.bytes": len(fits)})
    assert_refused(client, name, build_batch([bytes(1001)]), Error.MESSAGE_TOO_LARGE)
    assert client.produce_batch(name, fits) == 1


@pytest.mark.kafka
def test_each_partition_of_a_request_has_its_own_outcome(client, name):
    client.create_topic(name, assignment=[[1], [1], [2]])
    batches = {0: BAD_BATCHES["crc"][0], 1: GOOD, 2: GOOD, 9: GOOD}
    data = [{"index": index, "records": batch} for index, batch in batches.items()]
    fields = produce_fields(name, None) | {"topic_data": [{"name": name, "partition_data": data}]}
    answers = client.call(1, "Produce", 11, **fields).responses[0].partition_responses
    assert {answer.index: answer.error_code for answer in answers} == {
        0: CORRUPT,
        1: Error.NONE,
        2: Error.NOT_LEADER_OR_FOLLOWER,
        9: Error.UNKNOWN_TOPIC_OR_PARTITION,
    }
    assert [client.offset(name, partition=p) for p in range(3)] == [0, 2, 0]


@pytest.mark.kafka
def test_produce_creates_no_topic(client, name):
    assert client.try_produce(1, name, GOOD).error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert client.metadata([name]).topics[0].error_code == Error.UNKNOWN_TOPIC_OR_PARTITION


@pytest.mark.kafka
def test_follower_refuses_produce_and_names_the_leader(shared, client, topic):
    response = client.call(2, "Produce", 10, **produce_fields(topic, GOOD))
    answer = produce_answer(response)
    assert answer.error_code == Error.NOT_LEADER_OR_FOLLOWER
    assert answer.current_leader.leader_id == 1
    assert answer.current_leader.leader_epoch == client.partition(topic).leader_epoch
    endpoints = [(e.node_id, e.host, e.port) for e in response.node_endpoints]
    assert endpoints == [(1, shared[1].host, shared[1].port)]


@pytest.mark.kafka
def test_acks_0_gets_no_answer(client, topic):
    with client.connect(1) as connection:
        connection.send("Produce", 9, **produce_fields(topic, GOOD, acks=0))
        assert connection.call("ApiVersions", 0).error_code == Error.NONE
    wait_until_equal(lambda: client.values(topic), [b"one", b"two"], "the records")


@pytest.mark.kafka
def test_failed_acks_0_closes_the_connection(client, topic):
    with client.connect(2) as connection:
        connection.send("Produce", 9, **produce_fields(topic, GOOD, acks=0))
        assert connection.closes_without_answer()


@pytest.mark.kafka
@pytest.mark.parametrize("acks", [-2, 4, 32767])
def test_impossible_acks_is_refused(client, topic, acks):
    answer = client.try_produce(1, topic, GOOD, acks=acks)
    assert (answer.error_code, answer.base_offset) == (Error.INVALID_REQUIRED_ACKS, -1)
    assert client.produce(topic, [b"next"]) == 0


@pytest.mark.kafka
@pytest.mark.parametrize("codec", ["none", "lz4"])
def test_wrong_max_timestamp_is_repaired(client, topic, codec):
    client.produce_batch(topic, build_batch(RECORDS, codec=codec, max_timestamp=-1))
    (batch,) = parse_batches(client.try_fetch(1, topic, 0).records)
    assert batch.max_timestamp == RECORDS[2].timestamp
    assert batch.records() == RECORDS


@pytest.mark.kafka
def test_log_append_time_replaces_the_producers(client, name):
    settings = {"message.timestamp.type": "LogAppendTime"}
    client.create_topic(name, assignment=[[1, 2]], settings=settings)
    before = int(time.time() * 1000)
    answer = client.try_produce(1, name, build_batch(RECORDS, codec="gzip"))
    assert before - 1000 <= answer.log_append_time_ms <= time.time() * 1000 + 1000
    assert [r.timestamp for r in client.consume(name)] == [answer.log_append_time_ms] * 3
