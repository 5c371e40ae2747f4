"""The classic protocol and the admin APIs, request by request."""

import pytest

from harness import wait_for
from harness.groups import OFFSETS_TOPIC, ClassicMember, Group
from harness.protocol import Error

pytestmark = pytest.mark.kafka


def java_hash(text):
    units, value = text.encode("utf-16-be"), 0
    for at in range(0, len(units), 2):
        value = (31 * value + int.from_bytes(units[at : at + 2])) % 2**32
    return abs(value - 2**32 if value >= 2**31 else value) % 2**31


def test_the_coordinator_leads_the_partition_that_java_would_pick(shared, client):
    ids = ["g", "", "orders-v2", "größe", "組", "🌊-tide", "polygenelubricants"]
    coordinators = [Group(client, group_id).coordinator() for group_id in ids]
    leaders = [partition.leader_id for partition in client.partitions(OFFSETS_TOPIC)]
    assert coordinators == [leaders[java_hash(group_id) % len(leaders)] for group_id in ids]
    for version in range(7):
        response = client.call(2, "FindCoordinator", version, key="g", coordinator_keys=ids)
        found = response.coordinators if version >= 4 else [response]
        wanted = [(0, i, shared[i].port) for i in coordinators[: len(found)]]
        assert [(f.error_code, f.node_id, f.port) for f in found] == wanted


def test_another_broker_is_not_the_coordinator(client, group):
    other = 1 + group.coordinator() % 3
    for api, version in ("Heartbeat", 4), ("SyncGroup", 3), ("LeaveGroup", 2), ("OffsetDelete", 0):
        member = {} if api == "OffsetDelete" else {"member_id": "m"}
        answer = client.call(other, api, version, group_id=group.id, **member)
        assert answer.error_code == Error.NOT_COORDINATOR
    (described,) = client.call(other, "DescribeGroups", 5, groups=[group.id]).groups
    (deleted,) = client.call(other, "DeleteGroups", 2, groups_names=[group.id]).results
    assert described.error_code == deleted.error_code == Error.NOT_COORDINATOR


@pytest.mark.threads
def test_every_version_joins_syncs_heartbeats_and_leaves(client, name):
    for version in range(10):
        group = Group(client, f"{name}-{version}")
        member = ClassicMember(group)
        joined = member.join(version)
        assert (joined.error_code, joined.generation_id, joined.protocol_name) == (0, 1, "range")
        assert joined.leader == member.id
        assert member.id.startswith("harness-")
        assert [(m.member_id, m.metadata) for m in joined.members] == [(member.id, b"meta")]
        assert member.sync({member.id: b"mine"}, min(version, 5)).assignment == b"mine"
        assert member.heartbeat(min(version, 4)) == Error.NONE
        fields = {"member_id": member.id, "members": [{"member_id": member.id}]}
        assert group.call("LeaveGroup", min(version, 5), **fields).error_code == Error.NONE
        assert group.describe(min(version, 6)).group_state == "Empty"


@pytest.mark.threads
def test_a_second_member_starts_a_rebalance_and_the_old_generation_is_fenced(group, topic):
    first, second = ClassicMember(group).settle(), ClassicMember(group, b"other")
    second.begin_join()
    first.wait_for_rebalance()
    assert group.describe().group_state == "PreparingRebalance"
    assert first.commit(topic, {0: 1}) == [Error.NONE]

    led, followed = first.join(), second.end_join()
    assert {m.member_id: m.metadata for m in led.members} == {
        first.id: b"meta",
        second.id: b"other",
    }
    assert (followed.generation_id, followed.leader, followed.members) == (2, first.id, [])
    assert first.commit(topic, {0: 2}) == [Error.REBALANCE_IN_PROGRESS]
    assert first.sync({first.id: b"a", second.id: b"b"}).assignment == b"a"
    assert second.sync().assignment == b"b"

    described = group.describe()
    assert (described.group_state, described.protocol_data) == ("Stable", "range")
    assert {m.member_assignment for m in described.members} == {b"a", b"b"}
    assert {(m.client_id, m.client_host) for m in described.members} == {("harness", "/127.0.0.1")}

    first.generation = 1
    assert first.heartbeat() == first.sync().error_code == Error.ILLEGAL_GENERATION
    assert first.commit(topic, {0: 3}) == [Error.ILLEGAL_GENERATION]
    assert group.commit(topic, {0: 4}) == [Error.UNKNOWN_MEMBER_ID]
    assert group.offsets() == {(topic, 0): 1}


def test_a_silent_member_is_removed_and_fenced(group, topic):
    member = ClassicMember(group, session_timeout_ms=300)
    member.join()
    wait_for(lambda: group.describe().group_state == "Empty", "its session to end")
    assert member.heartbeat() == member.leave() == Error.UNKNOWN_MEMBER_ID
    assert member.commit(topic, {0: 1}) == [Error.UNKNOWN_MEMBER_ID]
    assert member.join().error_code == Error.UNKNOWN_MEMBER_ID


@pytest.mark.threads
def test_a_join_outlives_its_connection(group):
    first, second = ClassicMember(group).settle(), ClassicMember(group)
    second.begin_join()
    first.wait_for_rebalance()
    second._connection.socket.close()
    assert len(first.join().members) == 2
    assert second.join().generation_id == first.generation == 2


def test_a_static_member_returns_without_a_rebalance_and_fences_its_old_self(group, topic):
    old = ClassicMember(group, group_instance_id="i").settle(b"kept")
    new = ClassicMember(group, group_instance_id="i")
    joined = new.join()
    assert (joined.generation_id, joined.leader, joined.skip_assignment) == (1, new.id, True)
    assert new.sync().assignment == b"kept"
    assert old.heartbeat() == old.join().error_code == Error.FENCED_INSTANCE_ID
    assert old.commit(topic, {0: 1}) == [Error.FENCED_INSTANCE_ID]

    members = [{"member_id": "", "group_instance_id": i} for i in ("i", "unknown")]
    left = group.call("LeaveGroup", 5, members=members)
    assert [member.error_code for member in left.members] == [0, Error.UNKNOWN_MEMBER_ID]
    assert group.describe().group_state == "Empty"


def test_bad_joins_are_refused(client, group):
    def refusal(in_group=group, **fields):
        return ClassicMember(in_group, **fields).join(3).error_code

    ClassicMember(group).settle()
    assert refusal(Group(client, "")) == Error.INVALID_GROUP_ID
    assert refusal(session_timeout_ms=99) == Error.INVALID_SESSION_TIMEOUT
    assert refusal(session_timeout_ms=1_800_001) == Error.INVALID_SESSION_TIMEOUT
    assert refusal(protocol_type="connect") == Error.INCONSISTENT_GROUP_PROTOCOL
    assert refusal(protocols=[]) == Error.INCONSISTENT_GROUP_PROTOCOL
    assert refusal(protocols=[{"name": "x", "metadata": b""}]) == Error.INCONSISTENT_GROUP_PROTOCOL
    assert group.describe().group_state == "Stable"


def test_an_unknown_group(group):
    assert (group.describe(5).error_code, group.describe(5).group_state) == (0, "Dead")
    assert group.describe(6).error_code == group.delete() == Error.GROUP_ID_NOT_FOUND
    member = ClassicMember(group)
    member.id = "m"
    assert member.heartbeat() == member.sync().error_code == Error.UNKNOWN_MEMBER_ID
    assert member.leave() == member.join().error_code == Error.UNKNOWN_MEMBER_ID
    assert group.listed() is None


def test_groups_are_listed_by_state_and_type_and_deleted_once_empty(client, group, topic):
    member = ClassicMember(group).settle()
    member.commit(topic, {0: 5})
    listed = group.listed(states_filter=[" sTaBlE", "Empty"], types_filter=["Classic"])
    assert (listed.protocol_type, listed.group_state) == ("consumer", "Stable")
    assert listed.group_type == "classic"
    assert group.listed(states_filter=["Empty"]) is group.listed(types_filter=["consumer"]) is None
    for version in range(6):
        groups = client.call(group.coordinator(), "ListGroups", version).groups
        assert group.id in [entry.group_id for entry in groups]

    assert group.delete() == Error.NON_EMPTY_GROUP
    assert member.leave() == group.delete() == Error.NONE
    assert (group.listed(), group.offsets()) == (None, {})
