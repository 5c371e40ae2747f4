"""The topic settings that change or bound a batch: its codec and its timestamps."""

import time

import pytest

from harness.batches import CODECS, LOG_APPEND_TIME, Record, build_batch, parse_batches
from harness.client import fetch_answer, fetch_fields
from harness.protocol import Error

pytestmark = pytest.mark.kafka

MINUTE_MS = 60_000


def create(client, name, settings):
    return client.create_topic(name, assignment=[[1, 2, 3]], settings=settings)


def now_ms():
    return int(time.time() * 1000)


@pytest.mark.parametrize("stored", CODECS)
def test_batches_of_every_codec_are_stored_in_the_topics(client, name, stored):
    create(client, name, {"compression.type": "uncompressed" if stored == "none" else stored})
    now = now_ms()
    records = [Record(b"v" * 70_000, b"key", (("h", b"1"),), now), Record(None, None, (), now - 5)]
    identity = {"producer_id": client.new_producer_id(), "producer_epoch": 0}
    for i, codec in enumerate(CODECS):
        batch = build_batch(records, codec=codec, sequence=2 * i, **identity)
        assert client.produce_batch(name, batch) == client.produce_batch(name, batch) == 2 * i
    batches = parse_batches(client.try_fetch(1, name, 0).records)
    assert [batch.codec for batch in batches] == [stored] * len(CODECS)
    for batch in batches:
        assert (batch.producer_id, batch.max_timestamp) == (identity["producer_id"], now)
        assert batch.records() == [
            Record(r.value, r.key, r.headers, r.timestamp, batch.base_offset + i)
            for i, r in enumerate(records)
        ]


def test_batch_that_outgrows_max_message_bytes_in_the_topics_codec_is_refused(client, name):
    create(client, name, {"compression.type": "uncompressed", "max.message.bytes": 2000})
    answer = client.try_produce(1, name, build_batch([bytes(5000)], codec="gzip"))
    assert answer.error_code == Error.MESSAGE_TOO_LARGE
    assert client.produce_batch(name, build_batch([bytes(1500)], codec="gzip")) == 0


def test_zstd_topic_is_served_to_a_fetch_of_any_version(client, name):
    create(client, name, {"compression.type": "zstd"})
    client.produce(name, [b"value"])
    errors = [
        fetch_answer(client.call(1, "Fetch", version, **fetch_fields(name, {0: 0}))).error_code
        for version in (9, 10)
    ]
    assert errors == [Error.NONE, Error.NONE]


def test_log_append_time_survives_a_change_of_codec(client, name):
    create(client, name, {"compression.type": "lz4", "message.timestamp.type": "LogAppendTime"})
    before = now_ms()
    answer = client.try_produce(1, name, build_batch([Record(b"x", timestamp=5)], codec="gzip"))
    (batch,) = parse_batches(client.try_fetch(1, name, 0).records)
    assert batch.codec == "lz4" and batch.attributes & LOG_APPEND_TIME
    assert before <= answer.log_append_time_ms == batch.records()[0].timestamp <= now_ms()


@pytest.mark.parametrize("kind", ["CreateTime", "LogAppendTime"])
def test_timestamp_bounds_hold_a_producers_own_times(client, name, kind):
    bounds = {f"message.timestamp.{side}.max.ms": 10 * MINUTE_MS for side in ("before", "after")}
    create(client, name, bounds | {"message.timestamp.type": kind})
    errors = []
    for minutes in (-15, -5, 5, 15):
        records = [Record(b"now"), Record(b"off", timestamp=now_ms() + minutes * MINUTE_MS)]
        errors.append(client.try_produce(1, name, build_batch(records)).error_code)
    outside = Error.INVALID_TIMESTAMP if kind == "CreateTime" else Error.NONE
    assert errors == [outside, Error.NONE, Error.NONE, outside]
    assert client.offset(name) == 2 * errors.count(Error.NONE)
