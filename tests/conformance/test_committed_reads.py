"""The partition's side of transactions: what it takes, what it shows, and to whom."""

import itertools

from session import TIME, batch, script, topic
from test_fetch import list_offset, wanted
from test_groups import commit, fetch_offsets, join, sync, wait_coordinator
from test_transactions import Producer

from harness.batches import TRANSACTIONAL

NEWEST_IS_UNSTABLE = (
    "`read_committed` ListOffsets for the highest timestamp, which is not yet stable"
)
OLDER, NEWER = (11, 4), (12, 5)  # Each protocol's versions of Produce, and of EndTxn.
READ_COMMITTED = 1
# Kafka would start a segment at a marker, which is years younger, and end each fetch there.
ONE_SEGMENT = {"segment_ms": str(1 << 50)}


def write(producer, name, protocol, sequence=0):
    if protocol == OLDER:
        producer.add(name)
    producer.write(name, protocol[0], sequence)


def end(producer, protocol, committed):
    """Returns once the markers are written."""
    producer.adopt(producer.end(protocol[1], committed))
    producer.describe()


def interleaved(s, protocol):
    """Returns the partition, and the producer whose transaction is still open."""
    place = name, _ = s.topic(f"-{protocol[0]}", **ONE_SEGMENT)
    first, second, third, last = (Producer(s, f"{protocol[0]}-{i}") for i in range(4))
    s.produce(name, batch(b"plain", at=TIME - 100))
    write(first, name, protocol)
    write(second, name, protocol)
    s.produce(name, batch(b"plain", at=TIME + 100))
    write(first, name, protocol, sequence=1)
    end(first, protocol, False)
    end(second, protocol, True)
    write(third, name, protocol)
    write(last, name, protocol)
    end(third, protocol, False)
    return place, last


@script
def test_fetch_of_committed_records(s):
    for protocol in (OLDER, NEWER):
        place, last = interleaved(s, protocol)
        for version, isolation in itertools.product(s.versions("Fetch"), (0, 1)):
            s.call("Fetch", version, topics=wanted(place, 0), isolation_level=isolation)
        for ends in (False, True):
            if ends:
                end(last, protocol, protocol == NEWER)
            for offset in range(13):
                s.call("Fetch", topics=wanted(place, offset), isolation_level=READ_COMMITTED)


@script
def test_fetch_waits_for_a_commit(s):
    place = name, _ = s.topic(**ONE_SEGMENT)
    producer = Producer(s, "p")
    write(producer, name, OLDER)
    waiting = {"topics": wanted(place, 0), "isolation_level": READ_COMMITTED, "min_bytes": 1}
    s.call("Fetch", max_wait_ms=20, **waiting)
    parked = s.send("Fetch", max_wait_ms=30000, **waiting)
    end(producer, OLDER, True)
    # Kafka may report the offsets from before the marker that woke it.
    with s.only(lambda path: not path.endswith(("high_watermark", "last_stable_offset"))):
        s.receive(parked)


@script
def test_offsets_of_committed_records(s):
    name, _ = s.topic()
    s.produce(name, batch(b"plain", at=TIME - 100))
    producer = Producer(s, "p")
    write(producer, name, OLDER)
    s.produce(name, batch(b"plain", at=TIME + 100))
    for version, isolation in itertools.product(s.versions("ListOffsets"), (0, 1)):
        for timestamp in (-1, -2, TIME - 100, TIME, TIME + 100):
            list_offset(s, name, timestamp, version, isolation)
    list_offset(s, name, -3)
    with s.deliberate(NEWEST_IS_UNSTABLE, "timestamp", "offset", "leader_epoch"):
        list_offset(s, name, -3, isolation=READ_COMMITTED)
    end(producer, OLDER, False)
    for timestamp in (-1, TIME, TIME + 100):
        list_offset(s, name, timestamp, isolation=READ_COMMITTED)


@script
def test_deleting_part_of_an_open_transaction(s):
    place = name, _ = s.topic(**ONE_SEGMENT)
    producer = Producer(s, "p")
    for sequence in range(3):
        write(producer, name, OLDER, sequence)
    doomed = [topic(name, [{"partition_index": 0, "offset": 2}])]
    s.call("DeleteRecords", topics=doomed, timeout_ms=30000)
    for ends in (False, True):
        if ends:
            end(producer, OLDER, False)
        list_offset(s, name, -1, isolation=READ_COMMITTED)
        s.call("Fetch", topics=wanted(place, 2), isolation_level=READ_COMMITTED)


@script
def test_wrong_writes_in_each_version(s):
    for version in s.versions("Produce", 3):
        name, _ = s.topic(f"-{version}")
        protocol = NEWER if version >= NEWER[0] else OLDER
        producer = Producer(s, version)
        producer.adopt(producer.init())
        if protocol == OLDER:
            producer.write(name, version)  # The partition has not joined.
            producer.add(name)
        for sequence in (0, 0, 2, 1):
            producer.write(name, version, sequence)
        outside = {key: producer.me[key] for key in ("producer_id", "producer_epoch")}
        with s.only(lambda path: path.endswith("error_code")):
            s.produce(name, batch(b"v", sequence=2, **outside), version)
            with s.deliberate(
                "A transactional batch with no producer id and no transactional id", "error_code"
            ):
                s.produce(name, batch(b"v", flags=TRANSACTIONAL), version)
        for fields in ({"producer_epoch": 0}, {"producer_epoch": 2}, {"transactional_id": None}):
            producer.write(name, version, **fields)
        end(producer, protocol, True)
        producer.write(name, version, 2, **outside)  # It comes after its transaction.
        producer.write(name, version, 5)
        list_offset(s, name, -1)


@script
def test_stable_offsets_in_each_version(s):
    wait_coordinator(s)
    name, _ = s.topic(partitions=2)
    for partition in (0, 1):
        commit(s, s.name, name, partition_index=partition)
    asked = {"group_id": s.name, "topics": [{"name": name, "partition_indexes": [0, 1]}]}
    producer = Producer(s, "p")
    for protocol, committed in itertools.product((NEWER, OLDER), (False, True)):
        if protocol == OLDER:
            producer.add_offsets()
        producer.commit_offset(name, protocol[1])
        for version, stable in itertools.product(s.versions("OffsetFetch", 6), (False, True)):
            s.call("OffsetFetch", version, groups=[asked], require_stable=stable, **asked)
        end(producer, protocol, committed)
        s.call("OffsetFetch", groups=[asked], require_stable=True)
        commit(s, s.name, name, partition_index=0)


@script
def test_offsets_from_a_member_in_each_version(s):
    wait_coordinator(s)
    name, _ = s.topic()
    member = join(s, s.name, group_instance_id="one")
    sync(s, member)
    producer = Producer(s, "p")
    producer.add_offsets()
    epoch = "generation_id_or_member_epoch"
    member[epoch] = member.pop("generation_id")
    wrongs = [{epoch: 9}, {"member_id": "stranger"}, {"group_instance_id": "other"}]
    wrongs += [{"member_id": "stranger", "group_instance_id": "one"}, {epoch: -1}]
    wrongs += [{"member_id": "", epoch: -1}]
    for version, fields in itertools.product(s.versions("TxnOffsetCommit"), [*wrongs, {}]):
        producer.commit_offset(name, version, **member | fields)
    end(producer, OLDER, True)
    fetch_offsets(s, s.name, [{"name": name, "partition_indexes": [0]}])


@script
def test_time_outs_in_each_version(s):
    producer = Producer(s, "p")
    for version in s.versions("InitProducerId"):
        for timeout_ms in (-1, 0, 900001, 900000):
            producer.adopt(producer.init(version, transaction_timeout_ms=timeout_ms))
    producer.describe()


@script
def test_wrong_ends_in_each_version(s):
    name, _ = s.topic()
    for version in s.versions("EndTxn"):
        producer = Producer(s, version)
        producer.end(version, True)  # Nothing has begun.
        producer.add(name)
        producer.end(version, True)
        producer.describe()
        for committed in (True, False):
            producer.end(version, committed)
