"""Committing, fetching and deleting offsets."""

import pytest

from harness import wait_until_equal
from harness.groups import ClassicMember, Group, commit_fields, error_codes, subscription
from harness.protocol import Error

pytestmark = pytest.mark.kafka


def fetch(client, broker, version, group_id, topics):
    groups = [{"group_id": group_id, "topics": topics}]
    fields = {"groups": groups} if version >= 8 else groups[0]
    response = client.call(broker, "OffsetFetch", version, **fields)
    return response.groups[0] if version >= 8 else response


@pytest.mark.threads
def test_every_version_commits_and_fetches(client, group, name):
    topic = client.create_topic(name, 2)
    wanted = [{"name": topic, "partition_indexes": [0, 1]}]
    for commit in range(2, 10):
        note = f"é{commit}"
        fields = commit_fields(
            topic, {0: commit}, committed_metadata=note, committed_leader_epoch=7
        )
        assert error_codes(group.call("OffsetCommit", commit, **fields)) == [Error.NONE]
        for version in range(1, 10):
            (answer,) = fetch(client, group.coordinator(), version, group.id, wanted).topics
            epoch = 7 if commit >= 6 and version >= 5 else -1
            assert [
                (p.committed_offset, p.metadata, p.committed_leader_epoch, p.error_code)
                for p in answer.partitions
            ] == [(commit, note, epoch, 0), (-1, "", -1, 0)]
    assert (group.listed().protocol_type, group.listed().group_state) == ("", "Empty")


def test_another_broker_refuses_in_each_layout(client, group, topic):
    other = 1 + group.coordinator() % 3
    wanted = [{"name": topic, "partition_indexes": [0]}]
    assert error_codes(fetch(client, other, 1, group.id, wanted)) == [Error.NOT_COORDINATOR]
    for version in range(2, 10):
        assert fetch(client, other, version, group.id, wanted).error_code == Error.NOT_COORDINATOR
    refused = client.call(
        other, "OffsetCommit", 9, group_id=group.id, **commit_fields(topic, {0: 1})
    )
    assert error_codes(refused) == [Error.NOT_COORDINATOR]


def test_one_request_fetches_groups_of_any_shard(client, name, topic):
    groups = [Group(client, f"{name}-{i}") for i in range(6)]
    for offset, group in enumerate(groups):
        group.commit(topic, {0: offset})
    broker = groups[0].coordinator()
    wanted = [{"group_id": group.id, "topics": None} for group in groups]
    answers = {a.group_id: a for a in client.call(broker, "OffsetFetch", 9, groups=wanted).groups}
    for offset, group in enumerate(groups):
        if group.coordinator() == broker:
            assert answers[group.id].topics[0].partitions[0].committed_offset == offset
        else:
            assert answers[group.id].error_code == Error.NOT_COORDINATOR


def test_a_bad_partition_fails_alone(group, topic):
    assert sorted(group.commit(topic, {0: 1, 1: 1})) == [0, Error.UNKNOWN_TOPIC_OR_PARTITION]
    assert group.commit("no-such-topic", {0: 1}) == [Error.UNKNOWN_TOPIC_OR_PARTITION]
    for size, error in (4096, Error.NONE), (4097, Error.OFFSET_METADATA_TOO_LARGE):
        fields = commit_fields(topic, {0: size}, committed_metadata="x" * size)
        assert error_codes(group.call("OffsetCommit", 9, **fields)) == [error]
    assert group.offsets() == {(topic, 0): 4096}


def test_a_member_of_no_group_cannot_commit(group, topic):
    assert group.commit(topic, {0: 1}, "m", 1, version=8) == [Error.ILLEGAL_GENERATION]
    assert group.commit(topic, {0: 1}, "m", 1, version=9) == [Error.GROUP_ID_NOT_FOUND]


def test_only_offsets_of_unused_topics_can_be_deleted(client, group, topic):
    def delete(name):
        topics = [{"name": name, "partitions": [{"partition_index": 0}]}]
        response = group.call("OffsetDelete", 0, topics=topics)
        return [response.error_code, *error_codes(response)]

    unused = client.create_topic(f"{topic}-unused")
    assert delete(topic) == [Error.GROUP_ID_NOT_FOUND]
    member = ClassicMember(group, subscription([topic])).settle()
    assert member.commit(topic, {0: 1}) == member.commit(unused, {0: 2}) == [Error.NONE]
    assert delete(topic) == [0, Error.GROUP_SUBSCRIBED_TO_TOPIC]
    assert delete("no-such-topic") == [0, Error.UNKNOWN_TOPIC_OR_PARTITION]
    assert delete(unused) == [0, 0]
    assert group.offsets() == {(topic, 0): 1}

    member.leave()
    ClassicMember(group, protocol_type="connect").join()
    assert delete(topic) == [Error.NON_EMPTY_GROUP]


def test_offsets_go_with_their_topic(client, group, topic):
    kept = client.create_topic(f"{topic}-kept")
    assert group.commit(topic, {0: 1}) == group.commit(kept, {0: 2}) == [Error.NONE]
    assert client.try_delete_topic(topic).error_code == Error.NONE
    wait_until_equal(group.offsets, {(kept, 0): 2}, "the offsets")
