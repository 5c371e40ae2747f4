"""Lookup by offset, time and leader epoch, across segments."""

import pytest

from harness import wait_for
from harness.batches import Record, build_batch, parse_batches, segment_files
from harness.client import EARLIEST, LATEST, MAX_TIMESTAMP
from harness.protocol import Error
from harness.scenes import T0


def found(client, topic, timestamp):
    answer = client.try_list_offset(1, topic, timestamp)
    assert answer.error_code == Error.NONE
    return answer.offset, answer.timestamp


@pytest.mark.kafka
def test_offsets_of_an_empty_log(client, topic):
    answers = [found(client, topic, time) for time in (EARLIEST, LATEST, MAX_TIMESTAMP, T0)]
    assert answers == [(0, -1), (0, -1), (-1, -1), (-1, -1)]


@pytest.mark.kafka
@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_lookup_by_time_finds_the_first_record_at_or_after_it(client, topic, codec):
    for times in ([10, 30, 20], [90, 50, 90], [60]):
        records = [Record(b"x", timestamp=T0 + time) for time in times]
        client.produce_batch(topic, build_batch(records, codec=codec))
    assert found(client, topic, 0) == (0, T0 + 10)
    assert found(client, topic, T0 + 20) == (1, T0 + 30)
    assert found(client, topic, T0 + 31) == (3, T0 + 90)
    assert found(client, topic, T0 + 91) == (-1, -1)
    assert found(client, topic, MAX_TIMESTAMP) == (3, T0 + 90)
    assert found(client, topic, LATEST) == (7, -1)


@pytest.mark.kafka
def test_every_list_offsets_version_answers_on_the_leader_only(client, topic):
    client.produce(topic, [b"a", b"b"])
    wanted = [{"name": topic, "partitions": [{"partition_index": 0, "timestamp": LATEST}]}]
    for version in range(1, 8):
        leader, follower = (
            client.call(i, "ListOffsets", version, replica_id=-1, topics=wanted).topics[0]
            for i in (1, 2)
        )
        assert (leader.partitions[0].error_code, leader.partitions[0].offset) == (Error.NONE, 2)
        assert follower.partitions[0].error_code == Error.NOT_LEADER_OR_FOLLOWER


@pytest.mark.kafka
@pytest.mark.parametrize("version", [2, 3, 4])
def test_current_epoch_ends_at_the_end_of_the_log(client, topic, version):
    client.produce(topic, [b"a", b"b"])
    epoch = client.partition(topic).leader_epoch
    answer = client.try_epoch_end(1, topic, epoch, version=version)
    assert (answer.error_code, answer.leader_epoch, answer.end_offset) == (Error.NONE, epoch, 2)
    answer = client.try_epoch_end(1, topic, epoch + 1, version=version)
    assert (answer.error_code, answer.leader_epoch, answer.end_offset) == (Error.NONE, -1, -1)
    answer = client.try_epoch_end(1, topic, epoch, current_epoch=epoch + 1, version=version)
    assert answer.error_code == Error.UNKNOWN_LEADER_EPOCH
    answer = client.try_epoch_end(2, topic, epoch, version=version)
    assert answer.error_code == Error.NOT_LEADER_OR_FOLLOWER


@pytest.mark.kafka
def test_segments_roll_by_size_and_every_offset_and_time_is_found(shared, client, name):
    settings = {"segment.bytes": 1 << 20, "index.interval.bytes": 100_000}
    client.create_topic(name, assignment=[[1, 2]], settings=settings)
    for i in range(100):
        client.produce_batch(name, build_batch([Record(bytes(40_000), timestamp=T0 + 10 * i)]))

    segments = segment_files(shared[1].partition_dir(name))
    assert [path.name for path in segments] == [f"{base:020}.log" for base in (0, 26, 52, 78)]
    for path in segments:
        assert parse_batches(path.read_bytes())[0].base_offset == int(path.stem)
    for i in range(100):
        answer = client.try_fetch(1, name, i, partition_max_bytes=1)
        assert [batch.base_offset for batch in parse_batches(answer.records)] == [i]
        assert found(client, name, T0 + 10 * i - 5) == (i, T0 + 10 * i)


@pytest.mark.kafka
def test_segments_roll_by_age(shared, client, name):
    client.create_topic(name, assignment=[[1]], settings={"segment.ms": 100})

    def rolled():
        client.produce(name, [b"x"])
        return len(segment_files(shared[1].partition_dir(name))) >= 3

    wait_for(rolled, "two rolls")
    assert client.values(name) == [b"x"] * client.offset(name)


def test_an_unknown_isolation_level_is_refused(client, topic):
    topics = [{"name": topic, "partitions": [{"partition_index": 0, "timestamp": LATEST}]}]
    response = client.call(1, "ListOffsets", 7, replica_id=-1, isolation_level=2, topics=topics)
    assert response.topics[0].partitions[0].error_code == Error.INVALID_REQUEST
