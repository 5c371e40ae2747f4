"""Classic groups and their offsets."""

from session import script, topic

# A consumer's subscription to no topic.
SUBSCRIPTION = b"\0\0\0\0\0\0\xff\xff\xff\xff"


def wait_coordinator(s):
    """Kafka makes its offsets topic when it is first asked for a coordinator."""
    s.until(lambda a: a["error_code"] == 0, "FindCoordinator", 0, key=s.name)
    s.until(lambda a: a["groups"][0]["error_code"] == 0, "DescribeGroups", 0, groups=["absent"])


def joining(group, **fields):
    return {
        "group_id": group,
        "session_timeout_ms": 60000,
        "rebalance_timeout_ms": 60000,
        "protocol_type": "consumer",
        "protocols": [{"name": "range", "metadata": SUBSCRIPTION}],
    } | fields


def join(s, group, version=None, **fields):
    """Returns the fields that name the member in later requests."""
    answer = s.call("JoinGroup", version, **joining(group, **fields))
    if answer["error_code"] == 79:
        fields |= {"member_id": answer["member_id"]}
        answer = s.call("JoinGroup", version, **joining(group, **fields))
    return {"group_id": group} | {key: answer[key] for key in ("member_id", "generation_id")}


def sync(s, member, version=None, **fields):
    share = [{"member_id": member["member_id"], "assignment": b"share"}]
    protocol = {"protocol_type": "consumer", "protocol_name": "range"}
    s.call("SyncGroup", version, assignments=share, **protocol | member | fields)


def leave(s, member, version=None):
    who = {"member_id": member["member_id"]}
    s.call("LeaveGroup", version, group_id=member["group_id"], members=[who], **who)


def commit(s, group, name, version=None, member=None, **partition):
    topics = [topic(name, [{"committed_offset": 5, "committed_metadata": "note"} | partition])]
    who = {"member_id": member["member_id"]} if member else {}
    who |= {"generation_id_or_member_epoch": member["generation_id"]} if member else {}
    s.call("OffsetCommit", version, group_id=group, topics=topics, **who)


def fetch_offsets(s, group, topics, version=None, **member):
    asked = {"group_id": group, "topics": topics}
    s.call("OffsetFetch", version, groups=[asked | member], **asked)


@script
def test_find_coordinator(s):
    wait_coordinator(s)
    for version in s.versions("FindCoordinator"):
        s.call("FindCoordinator", version, key="g", coordinator_keys=["g", "h", ""])
        s.call("FindCoordinator", version, key="g", coordinator_keys=["g"], key_type=9)


@script
def test_life_of_a_member_in_each_version(s):
    wait_coordinator(s)
    for step in s.versions("JoinGroup"):
        group = f"{s.name}-{step}"

        def at(api, step=step):
            return min(step, s.newest(api))

        member = join(s, group, step)
        s.call("DescribeGroups", at("DescribeGroups"), groups=[group, "absent"])
        s.call("Heartbeat", at("Heartbeat"), **member)
        sync(s, member, at("SyncGroup"))
        for wrong in ({}, {"generation_id": 9}, {"member_id": "x"}, {"group_id": "absent"}):
            s.call("Heartbeat", at("Heartbeat"), **member | wrong)
            sync(s, member | wrong, at("SyncGroup"))
        s.call("DescribeGroups", groups=[group], include_authorized_operations=True)
        s.call("DeleteGroups", at("DeleteGroups"), groups_names=[group, "absent"])
        for each in (member, member, member | {"group_id": "absent"}):
            leave(s, each, at("LeaveGroup"))
        s.call("DescribeGroups", groups=[group])
        s.call("DeleteGroups", groups_names=[group])


@script
def test_joins_that_are_refused(s):
    wait_coordinator(s)
    member = join(s, s.name)
    for version in (3, None):
        for wrong in [
            {"group_id": ""},
            {"session_timeout_ms": 1},
            {"session_timeout_ms": 2**30},
            {"member_id": "x"},
            {"group_id": "absent", "member_id": "x"},
            {"protocol_type": "connect"},
            {"protocols": []},
            {"protocols": [{"name": "other"}]},
            {"group_id": f"{s.name}-new", "protocol_type": ""},
        ]:
            s.call("JoinGroup", version, **joining(s.name) | wrong)
    sync(s, member, protocol_name="other")
    sync(s, member | {"group_id": ""})
    s.call("Heartbeat", **member | {"group_id": ""})
    leave(s, member | {"group_id": ""})
    s.call("DescribeGroups", groups=[""])
    s.call("DeleteGroups", groups_names=[""])


@script
def test_rebalance_of_two(s):
    wait_coordinator(s)
    name, _ = s.topic()
    first = join(s, s.name)
    commit(s, s.name, name, member=first)
    sync(s, first)
    newcomer = s.call("JoinGroup", **joining(s.name))["member_id"]
    waiting = s.send("JoinGroup", **joining(s.name, member_id=newcomer))
    s.until(lambda answer: answer["error_code"] != 0, "Heartbeat", **first)
    s.call("DescribeGroups", groups=[s.name])
    commit(s, s.name, name, member=first)
    sync(s, first)
    first = join(s, s.name, member_id=first["member_id"])
    s.receive(waiting)
    second = first | {"member_id": newcomer}
    s.call("DescribeGroups", groups=[s.name])
    s.call("SyncGroup", **second)
    waiting = s.send("SyncGroup", protocol_type="consumer", protocol_name="range", **second)
    sync(s, first)
    s.receive(waiting)
    join(s, s.name, member_id=newcomer)
    for member in (second, second | {"generation_id": 1}, second | {"member_id": "x"}, None):
        commit(s, s.name, name, member=member)
    leave(s, first)
    s.call("Heartbeat", **second)


@script
def test_static_members(s):
    wait_coordinator(s)
    for version in (5, None):
        group, static = f"{s.name}-{version}", {"group_instance_id": "one"}
        old = join(s, group, version, **static)
        sync(s, old, **static)
        new = join(s, group, version, **static)
        for member in (old, new):
            s.call("Heartbeat", **member | static)
            sync(s, member, **static)
        s.call("JoinGroup", version, **joining(group, member_id=old["member_id"], **static))
        for who in ({"member_id": old["member_id"]}, {"group_instance_id": "two"}, {}):
            s.call("LeaveGroup", group_id=group, members=[static | who])


@script
def test_offsets(s):
    wait_coordinator(s)
    name, _ = s.topic(partitions=2)
    for version in s.versions("OffsetCommit"):
        commit(s, s.name, name, version, committed_offset=version, committed_leader_epoch=0)
        commit(s, s.name, name, version, partition_index=7)
        commit(s, s.name, "absent", version)
        commit(s, s.name, name, version, committed_metadata="x" * 5000)
        commit(s, "absent", name, version, {"member_id": "x", "generation_id": 3})
    asked = [{"name": each, "partition_indexes": [0, 1, 7]} for each in (name, "absent")]
    for version in s.versions("OffsetFetch"):
        for group in (s.name, "absent"):
            for topics in [asked, [], None][: 2 if version < 2 else 3]:
                fetch_offsets(s, group, topics, version)
    commit(s, s.name, name, partition_index=1, committed_metadata=None, committed_offset=-1)
    fetch_offsets(s, s.name, None)
    doomed = [topic(each, [{"partition_index": i} for i in (0, 7)]) for each in (name, "absent")]
    for group in (s.name, "absent", ""):
        s.call("OffsetDelete", group_id=group, topics=doomed)
    fetch_offsets(s, s.name, None)
    s.call("DescribeGroups", groups=[s.name])
    s.call("DeleteGroups", groups_names=[s.name])
    fetch_offsets(s, s.name, None)


@script
def test_list_groups(s):
    wait_coordinator(s)
    sync(s, join(s, s.name))
    commit(s, f"{s.name}-simple", s.topic()[0])
    with s.only(lambda path: "groups[" not in path or s.name in path):
        for version in s.versions("ListGroups"):
            s.call("ListGroups", version)
        for states in (["stable"], ["Empty", "Dead"], ["nonsense"]):
            s.call("ListGroups", states_filter=states)
        for types in (["Classic"], ["consumer"], ["nonsense"]):
            s.call("ListGroups", types_filter=types)
