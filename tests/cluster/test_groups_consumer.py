"""The consumer protocol, and groups that move between it and the classic one."""

import pytest

from harness import wait_for
from harness.groups import ClassicMember, assignment, subscription
from harness.protocol import Error

pytestmark = pytest.mark.kafka


@pytest.fixture
def pair(client, name):
    """The id of a topic with two partitions, which has the test's name."""
    return client.metadata([client.create_topic(name, 2)]).topics[0].topic_id


class Member:
    """Heartbeats until it is told something, since Kafka may assign a moment after it answers."""

    def __init__(self, group, member_id, instance_id=None, **subscribed):
        self.group, self.id, self.instance_id = group, member_id, instance_id
        self.epoch, self.given = 0, {}
        assert self.beat(**subscribed).error_code == Error.NONE

    def beat(self, **fields):
        beat = self.group.beat(self.id, self.epoch, instance_id=self.instance_id, **fields)
        if beat.error_code == Error.NONE:
            self.epoch = beat.epoch
            self.given = self.given if beat.assignment is None else beat.assignment
        return beat

    def wait_given(self, count):
        def given():
            assert self.beat().error_code == Error.NONE
            return sum(map(len, self.given.values())) == count

        wait_for(given, f"{self.id} to be given {count} partitions")
        return self

    def acknowledge(self):
        assert self.beat(owned=self.given).error_code == Error.NONE


@pytest.mark.threads
def test_a_partition_moves_only_after_its_owner_has_let_go(group, name, pair):
    first = Member(group, "a", topics=[name]).wait_given(2)
    second = Member(group, "b", topics=[name])
    old_epoch = first.epoch
    first.wait_given(1)
    assert first.epoch == old_epoch
    assert not second.beat().assignment
    assert (second.given, group.listed().group_state) == ({}, "Reconciling")
    assert group.commit(name, {0: 1, 1: 1}, "a", old_epoch) == [0, 0]

    first.acknowledge()
    second.wait_given(1)
    (kept,), (moved,) = first.given[pair], second.given[pair]
    assert (first.epoch, {kept, moved}) == (second.epoch, {0, 1})
    assert (group.listed().group_type, group.listed().group_state) == ("consumer", "Stable")

    assert group.commit(name, {kept: 2}, "a", old_epoch) == [Error.NONE]
    assert group.commit(name, {moved: 2}, "a", old_epoch) == [Error.STALE_MEMBER_EPOCH]
    assert group.commit(name, {kept: 3}, "a", first.epoch + 1) == [Error.STALE_MEMBER_EPOCH]
    assert group.commit(name, {kept: 3}, "a", first.epoch, 8) == [Error.UNSUPPORTED_VERSION]
    assert group.offsets() == {(name, kept): 2, (name, moved): 1}

    assert group.beat("a", old_epoch, owned={pair: [0, 1]}).error_code == Error.FENCED_MEMBER_EPOCH
    assert group.beat("a", first.epoch + 1).error_code == Error.FENCED_MEMBER_EPOCH
    assert group.beat("a", old_epoch, owned={pair: [kept]}).epoch == first.epoch

    assert group.beat("a", -1).epoch == -1
    second.wait_given(2)
    assert first.beat().error_code == Error.UNKNOWN_MEMBER_ID
    assert group.commit(name, {kept: 4}, "a", first.epoch) == [Error.UNKNOWN_MEMBER_ID]


def test_a_static_member_keeps_its_partitions_while_away(group, name, pair):
    old = Member(group, "old", "i", topics=[name]).wait_given(2)
    early = group.beat("new", 0, instance_id="i", topics=[name])
    assert early.error_code == Error.UNRELEASED_INSTANCE_ID
    assert group.beat("old", -2, instance_id="i").epoch == -2
    new = Member(group, "new", "i", topics=[name])
    assert (new.epoch, new.given) == (old.epoch, {pair: [0, 1]})
    assert old.beat().error_code == Error.FENCED_INSTANCE_ID


def test_a_regular_expression_matches_whole_names_as_they_come(client, group, name, pair):
    client.create_topic(f"x{name}")
    member = Member(group, "a", regex=rf"{name}(-\d+)?").wait_given(2)
    later = client.metadata([client.create_topic(f"{name}-7")]).topics[0].topic_id
    assert member.wait_given(3).given == {pair: [0, 1], later: [0]}


def test_the_range_assignor_keeps_equal_indexes_together(client, group, name, pair):
    topics = [name, client.create_topic(f"{name}-2", 2)]
    first = Member(group, "a", topics=topics, assignor="range").wait_given(4)
    second = Member(group, "b", topics=topics, assignor="range")
    first.wait_given(2).acknowledge()
    second.wait_given(2)
    assert sorted([list(first.given.values()), list(second.given.values())]) == [
        [[0], [0]],
        [[1], [1]],
    ]


def test_bad_heartbeats_are_refused(group, name):
    assert group.beat("a", 1).error_code == Error.GROUP_ID_NOT_FOUND
    assert group.beat("", 0, topics=[name]).error_code == Error.INVALID_REQUEST
    assert group.beat("a", 0).error_code == group.beat("a", -2).error_code == Error.INVALID_REQUEST
    assert group.beat("a", 0, topics=[name], assignor="x").error_code == Error.UNSUPPORTED_ASSIGNOR
    assert group.beat("a", 0, regex="(").error_code == Error.INVALID_REGULAR_EXPRESSION


def test_a_classic_group_is_upgraded_and_downgraded_while_it_runs(group, name, pair):
    classic = ClassicMember(group, subscription([name])).settle(assignment(name, [0, 1]))
    assert classic.commit(name, {0: 9}) == [Error.NONE]
    newer = Member(group, "b", topics=[name])
    assert (newer.given, group.listed().group_type) == ({}, "consumer")
    assert group.describe(6).error_code == Error.GROUP_ID_NOT_FOUND

    classic.wait_for_rebalance()
    wait_for(lambda: group.listed().group_state != "Assigning" or not newer.beat(), "a target")
    assert classic.join().leader == ""
    (moved,) = newer.wait_given(1).given[pair]
    assert classic.sync().assignment == assignment(name, [1 - moved])
    assert classic.heartbeat() == Error.NONE

    group.beat("b", -1)
    assert group.listed().group_type == "classic"
    assert classic.heartbeat() == Error.REBALANCE_IN_PROGRESS
    assert classic.join().leader == classic.id
    assert group.offsets() == {(name, 0): 9}


def test_a_group_of_other_clients_is_not_upgraded(group, name):
    member = ClassicMember(group, protocol_type="connect").settle()
    assert group.beat("b", 0, topics=[name]).error_code == Error.GROUP_ID_NOT_FOUND
    assert member.heartbeat() == member.leave() == Error.NONE
    assert group.beat("b", 0, topics=[name]).error_code == Error.NONE


def test_partitions_added_to_a_topic_are_assigned(group, name, pair, admin):
    member = Member(group, "a", topics=[name]).wait_given(2)
    member.acknowledge()
    assert admin.try_grow(name, 3).error_code == Error.NONE
    assert member.wait_given(3).given == {pair: [0, 1, 2]}
