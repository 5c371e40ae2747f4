"""Fetch, ListOffsets, OffsetForLeaderEpoch and DeleteRecords."""

from uuid import UUID

from session import TIME, batch, script, topic

from harness.batches import CODECS


def filled(s, **options):
    name, topic_id = s.topic(**options)
    for i in range(3):
        s.produce(name, batch(b"a", b"b", at=TIME + 100 * i))
    return name, topic_id


def wanted(place, offset, **more):
    partition = {"partition": 0, "fetch_offset": offset, "partition_max_bytes": 1 << 20} | more
    return [{"topic": place[0], "topic_id": place[1], "partitions": [partition]}]


def list_offset(s, name, timestamp, version=None, isolation=0, **more):
    topics = [topic(name, [{"partition_index": 0, "timestamp": timestamp} | more])]
    s.call("ListOffsets", version, replica_id=-1, isolation_level=isolation, topics=topics)


@script
def test_fetch_in_each_version(s):
    place = filled(s)
    for version in s.versions("Fetch"):
        for offset in (0, 3, 6, 7, -1):
            s.call("Fetch", version, topics=wanted(place, offset))
        s.call("Fetch", version, topics=wanted(place, 0, partition=3))
        s.call("Fetch", version, topics=wanted(("absent", UUID(int=9)), 0))
        s.call("Fetch", version, topics=wanted(place, 0, current_leader_epoch=4))
        s.call("Fetch", version, topics=wanted(place, 0), isolation_level=1)


@script
def test_fetch_limits_and_waiting(s):
    place = filled(s, partitions=2)
    s.produce(place[0], batch(b"other"), partition=1)
    for limit in (0, 1, 100, 170):
        s.call("Fetch", topics=wanted(place, 0, partition_max_bytes=limit))
        both = wanted(place, 0)
        both[0]["partitions"] += wanted(place, 0, partition=1)[0]["partitions"]
        s.call("Fetch", topics=both, max_bytes=limit)
    s.call("Fetch", topics=[])
    s.call("Fetch", topics=wanted(place, 0), min_bytes=1 << 20, max_wait_ms=20)
    for offset, epoch in ((6, 0), (9, 0), (2, 3)):
        s.call("Fetch", topics=wanted(place, offset, last_fetched_epoch=epoch))
    parked = s.send("Fetch", topics=wanted(place, 6), min_bytes=1, max_wait_ms=30000)
    s.produce(place[0], batch(b"news"))
    # Kafka may report the HW from before the write that woke it.
    with s.only(lambda path: not path.endswith(("high_watermark", "last_stable_offset"))):
        s.receive(parked)


@script
def test_fetch_sessions(s):
    place = filled(s)
    with s.one_connection():
        session = s.call("Fetch", session_epoch=0, topics=wanted(place, 0))["session_id"]
        s.call("Fetch", session_id=session, session_epoch=1, topics=wanted(place, 6))
        s.produce(place[0], batch(b"news"))
        s.call("Fetch", session_id=session, session_epoch=2)
        s.call("Fetch", session_id=session, session_epoch=9)
        forgotten = [{"topic_id": place[1], "partitions": [0]}]
        s.call("Fetch", session_id=session, session_epoch=3, forgotten_topics_data=forgotten)
        s.call("Fetch", session_id=session, session_epoch=-1, topics=wanted(place, 7))
        s.call("Fetch", session_id=session, session_epoch=4)
    session = s.call("Fetch", session_epoch=0, topics=wanted(place, 7))["session_id"]
    with s.deliberate("A fetch session on another connection", "error_code", "session_id"):
        s.call("Fetch", session_id=session, session_epoch=1)


@script
def test_codecs(s):
    place = s.topic()
    for codec in CODECS:
        s.produce(place[0], batch(b"a", b"b", codec=codec, max_timestamp=-1))
    for version in (9, 10):
        s.call("Fetch", version, topics=wanted(place, 0))
        s.call("Fetch", version, topics=wanted(place, 8))
    for target in ("uncompressed", "zstd"):
        place = s.topic(target, compression_type=target)
        s.produce(place[0], batch(b"a", b"b", codec="gzip"))
        for version in (9, 10):
            s.call("Fetch", version, topics=wanted(place, 0))


@script
def test_list_offsets(s):
    (name, _), (empty, _) = filled(s), s.topic("-empty")
    for version in s.versions("ListOffsets"):
        for timestamp in (-1, -2, -3, -4, -9, 0, TIME + 5, TIME + 110, TIME + 999):
            list_offset(s, name, timestamp, version)
            list_offset(s, empty, timestamp, version)
        list_offset(s, "absent", -1, version)
        list_offset(s, name, -1, version, partition_index=4)
        list_offset(s, name, -1, version, current_leader_epoch=4)
        list_offset(s, name, -1, version, isolation=1)
    twice = [{"partition_index": 0, "timestamp": -1}] * 2
    with s.deliberate("ListOffsets that names a partition twice", "0+"):
        s.call("ListOffsets", replica_id=-1, topics=[topic(name, twice)])


@script
def test_end_of_an_epoch(s):
    (name, _), (empty, _) = filled(s), s.topic("-empty")
    for version in s.versions("OffsetForLeaderEpoch"):
        for target in (name, empty, "absent"):
            for epoch, current in ((0, -1), (0, 0), (5, -1), (-1, -1), (0, 3)):
                asked = {"partition": 0, "leader_epoch": epoch, "current_leader_epoch": current}
                topics = [{"topic": target, "partitions": [asked]}]
                s.call("OffsetForLeaderEpoch", version, replica_id=-1, topics=topics)


@script
def test_delete_records(s):
    def delete(name, offset, version=None, partition=0):
        topics = [topic(name, [{"partition_index": partition, "offset": offset}])]
        s.call("DeleteRecords", version, topics=topics, timeout_ms=30000)

    place = filled(s)
    for version in s.versions("DeleteRecords"):
        for offset in (version + 1, 0, 99, -2):
            delete(place[0], offset, version)
        delete(place[0], 0, version, partition=4)
        delete("absent", 0, version)
    for offset in (2, 3):
        s.call("Fetch", topics=wanted(place, offset))
    for timestamp in (-2, 0):
        list_offset(s, place[0], timestamp)
    delete(place[0], -1)
    s.produce(place[0], batch(b"after"))
    delete(s.topic("-compacted", cleanup_policy="compact")[0], 0)
