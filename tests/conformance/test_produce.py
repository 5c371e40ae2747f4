"""Produce and InitProducerId."""

from session import TIME, batch, script

from harness.batches import CODECS, CONTROL, Record, build_batch

START_IN_REFUSAL = "`log_start_offset` in the answer to a refused batch", "log_start_offset"
OUTCOME = "error_code", "base_offset", "log_start_offset"


@script
def test_produce_in_each_version(s):
    name, _ = s.topic()
    for version in s.versions("Produce"):
        for acks in (1, -1):
            s.produce(name, batch(b"a", b"b"), version, acks=acks)
    for version in s.versions("Produce", 3):
        s.produce(name, batch(b"a", codec="zstd"), version)
        s.produce(name, batch(b"a"), version, partition=7)
        s.produce("absent", batch(b"a"), version)


@script
def test_produce_to_odd_places(s):
    name, _ = s.topic(partitions=2)
    for target in ("", "no spaces", "__consumer_offsets"):
        s.produce(target, batch(b"a"))
    s.produce(name, batch(b"a"), partition=-1)
    s.produce(name, batch(b"a"), acks=-2)
    with s.deliberate(*START_IN_REFUSAL):
        s.produce(name, batch(b"a"), acks=2)
    parts = [{"index": i, "records": batch(b"a")} for i in (1, 5, 0)]
    s.call("Produce", acks=1, timeout_ms=9000, topic_data=[{"name": name, "partition_data": parts}])
    s.produce("absent", batch(b"a"), acks=0)


@script
def test_bad_batches(s):
    name, _ = s.topic(max_message_bytes="2000")
    for codec in CODECS:
        good = batch(b"a", b"b", codec=codec)
        for records in [
            good,
            good[:-1],
            good + good,
            good[:17] + b"\0\0\0\1" + good[21:],
            (5).to_bytes(8) + good[8:],
            batch(b"a", codec=codec, magic=1),
            batch(b"a", codec=codec, flags=CONTROL),
            batch(b"a", b"b", codec=codec, last_offset_delta=5),
            batch(b"a", b"b", codec=codec, count=1, last_offset_delta=0),
            batch(b"a", codec=codec, count=0, last_offset_delta=-1),
            batch(bytes(3000), codec=codec),
            batch(b"a", codec=codec, producer_id=5, producer_epoch=0, sequence=-1),
        ]:
            with s.deliberate(*START_IN_REFUSAL):
                s.produce(name, records)
    with s.deliberate(*START_IN_REFUSAL):
        s.produce(name, b"")
    with s.deliberate(
        "A batch with fewer records than it counts", "record_errors", "log_start_offset"
    ):
        s.produce(name, batch(b"a", count=2, last_offset_delta=1))
    with s.deliberate("A batch that cannot be decompressed", *OUTCOME):
        s.produce(name, batch(b"a", codec="gzip", body=b"no gzip"))


@script
def test_rules_of_a_topic(s):
    compacted, _ = s.topic("-compacted", cleanup_policy="compact")
    keyed, keyless = Record(b"v", b"k", timestamp=TIME), Record(b"v", timestamp=TIME)
    recent, _ = s.topic("-recent", message_timestamp_before_max_ms="1000")
    s.produce(compacted, build_batch([keyed]))
    with s.deliberate(*START_IN_REFUSAL):
        s.produce(compacted, build_batch([keyed, keyless]))
        s.produce(recent, batch(b"old"))
        s.produce(compacted, build_batch([Record(b"v", b"k", timestamp=TIME * 2)]))
    with s.deliberate("A batch with several bad records", "record_errors", "log_start_offset"):
        s.produce(compacted, build_batch([keyless, keyed, keyless]))
    small, _ = s.topic("-small", segment_bytes=str(1 << 20), max_message_bytes=str(4 << 20))
    with s.deliberate("A batch larger than `segment.bytes`", *OUTCOME):
        s.produce(small, batch(bytes(2 << 20)))
    strict, _ = s.topic("-strict", min_insync_replicas="2")
    s.produce(strict, batch(b"a"), acks=1)
    with s.deliberate(
        "`acks=all` with `min.insync.replicas` above the replication factor", *OUTCOME
    ):
        s.produce(strict, batch(b"a"))


def new_producer(s, version=None, **fields):
    fields = {"transactional_id": None, "transaction_timeout_ms": 1000} | fields
    return s.until(lambda a: a["error_code"] != 14, "InitProducerId", version, **fields)


@script
def test_producer_ids(s):
    for version in s.versions("InitProducerId"):
        first = new_producer(s, version)
        new_producer(s, version, transactional_id="")
    new_producer(s, producer_id=first["producer_id"], producer_epoch=0)
    new_producer(s, producer_id=first["producer_id"], producer_epoch=-1)


@script
def test_idempotence(s):
    name, _ = s.topic()
    producer = new_producer(s)["producer_id"]

    def send(epoch, sequence, count=1):
        values = [b"v"] * count
        s.produce(
            name, batch(*values, producer_id=producer, producer_epoch=epoch, sequence=sequence)
        )

    with s.deliberate("A repeated batch of an idempotent producer", "log_append_time_ms"):
        for sequence in (0, 0, 1, 3, 2, 3, 4, 5, 6, 2, 1):
            send(0, sequence)
        send(0, 6, count=2)
        for epoch, sequence in ((1, 7), (1, 0), (0, 7), (1, 0), (1, 1)):
            send(epoch, sequence)
    producer = new_producer(s)["producer_id"]
    send(0, 40)
    send(0, 41)
