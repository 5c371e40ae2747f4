"""Offsets that are committed within a transaction."""

import pytest

from harness.protocol import Error
from harness.transactions import new_producer

pytestmark = pytest.mark.kafka
UNSTABLE = (Error.UNSTABLE_OFFSET_COMMIT, -1)


def stable(group, topic):
    wanted = [{"name": topic, "partition_indexes": [0]}]
    answer = group.call("OffsetFetch", 7, topics=wanted, require_stable=True)
    (partition,) = answer.topics[0].partitions
    return partition.error_code, partition.committed_offset


@pytest.mark.threads
@pytest.mark.parametrize("version", [1, 2])
def test_offsets_count_once_their_transaction_commits(client, topic, group, name, version):
    producer = new_producer(client, name, version)
    for offset, commit, before, after in [(5, True, {}, 5), (9, False, {(topic, 0): 5}, 5)]:
        producer.send_offsets(group, topic, {0: offset})
        assert (group.offsets(), stable(group, topic)) == (before, UNSTABLE)
        assert producer.end(commit) == Error.NONE
        producer.wait_state("CompleteCommit" if commit else "CompleteAbort")
        assert stable(group, topic) == (Error.NONE, after)


def test_a_later_plain_commit_outlasts_the_transaction(client, topic, group, name):
    producer = new_producer(client, name)
    producer.send_offsets(group, topic, {0: 5})
    assert group.commit(topic, {0: 7}) == [Error.NONE]
    assert producer.end(True) == Error.NONE
    producer.wait_state("CompleteCommit")
    assert stable(group, topic) == (Error.NONE, 7)


def test_offsets_need_an_open_transaction_that_has_their_group(client, topic, group, name):
    producer = new_producer(client, name)
    assert producer.write_offsets(group, topic, {0: 1}, version=3) == Error.INVALID_TXN_STATE
    assert producer.write_offsets(group, topic, {0: 1}, version=4) == Error.TRANSACTION_ABORTABLE
    producer.send_offsets(group, topic, {0: 2})
    assert producer.write_offsets(group, topic, {1: 1}) == Error.UNKNOWN_TOPIC_OR_PARTITION
    new_producer(client, name)
    assert producer.write_offsets(group, topic, {0: 3}) == Error.INVALID_PRODUCER_EPOCH
    assert stable(group, topic) == (Error.NONE, -1)


def test_a_producer_is_fenced_along_with_its_member(client, topic, group, name):
    producer = new_producer(client, name, 2)
    assert producer.write_offsets(group, topic, {0: 1}, generation_id=1) == Error.ILLEGAL_GENERATION
    beat = group.beat("m", 0, topics=[topic])
    for member, error in [
        ({"member_id": "other", "generation_id": beat.epoch}, Error.UNKNOWN_MEMBER_ID),
        ({"member_id": "m", "generation_id": beat.epoch + 1}, Error.ILLEGAL_GENERATION),
        ({"member_id": "m", "generation_id": beat.epoch}, Error.NONE),
        ({}, Error.NONE),
    ]:
        assert producer.write_offsets(group, topic, {0: 1}, **member) == error
