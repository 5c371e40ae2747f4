"""Groups of the newer protocol, group.protocol=consumer."""

from session import script, topic
from test_groups import commit, fetch_offsets, join, sync, wait_coordinator

from harness import wait_for


def beat(s, member, epoch, version=None, **fields):
    fields = {"group_id": s.name, "member_id": member, "member_epoch": epoch} | fields
    return s.call("ConsumerGroupHeartbeat", version, **fields)


def enter(s, member, name, version=None, **fields):
    wishes = {"subscribed_topic_names": [name], "topic_partitions": [], "server_assignor": "range"}
    return beat(s, member, 0, version, **{"rebalance_timeout_ms": 60000} | wishes | fields)


def known_topic(s, partitions=1):
    """Kafka's coordinator learns of a topic a moment after its broker."""
    wait_coordinator(s)
    name, topic_id = s.topic(partitions=partitions)
    probe = {"group_id": f"probe-{topic_id}", "member_id": "a", "rebalance_timeout_ms": 60000}
    probe |= {"subscribed_topic_names": [name], "topic_partitions": []}
    wait_for(
        lambda: s.peek("ConsumerGroupHeartbeat", **probe)["assignment"]["topic_partitions"],
        "the coordinator to know the topic",
    )
    return name, topic_id


@script
def test_one_consumer(s):
    name, topic_id = known_topic(s, partitions=2)
    for version in s.versions("ConsumerGroupHeartbeat"):
        epoch = enter(s, "a", name, version)["member_epoch"]
        beat(
            s, "a", epoch, version, topic_partitions=[{"topic_id": topic_id, "partitions": [0, 1]}]
        )
        s.call("ConsumerGroupDescribe", version, group_ids=[s.name, "absent", ""])
        for claimed in (epoch, epoch - 1, epoch + 1):
            commit(s, s.name, name, member={"member_id": "a", "generation_id": claimed})
            fetch_offsets(s, s.name, None, member_id="a", member_epoch=claimed)
        commit(s, s.name, name, 8, {"member_id": "a", "generation_id": epoch})
        commit(s, s.name, name)
        s.call("OffsetDelete", group_id=s.name, topics=[topic(name, [{"partition_index": 0}])])
        s.call("DeleteGroups", groups_names=[s.name])
        s.call("DescribeGroups", groups=[s.name])
        beat(s, "a", epoch + 5, version)
        beat(s, "a", -1, version)
        beat(s, "a", epoch, version)
    s.call("ConsumerGroupDescribe", group_ids=[s.name], include_authorized_operations=True)


@script
def test_partition_changes_hands(s):
    name, topic_id = known_topic(s, partitions=2)
    first = enter(s, "a", name)["member_epoch"]
    waiting = "A consumer that waits for another to give up partitions"
    with s.deliberate(waiting, "heartbeat_interval_ms"):
        second = enter(s, "b", name)["member_epoch"]
        kept = beat(s, "a", first)["assignment"]["topic_partitions"]
        beat(s, "b", second)
    s.call("ConsumerGroupDescribe", group_ids=[s.name])
    beat(s, "a", first, topic_partitions=kept)
    beat(s, "b", second)
    beat(s, "a", first, topic_partitions=kept)
    s.call("ConsumerGroupDescribe", group_ids=[s.name])
    assert kept[0]["topic_id"] == topic_id


@script
def test_heartbeats_that_are_refused(s):
    wait_coordinator(s)
    for wrong in [
        {"group_id": ""},
        {"member_id": ""},
        {"rebalance_timeout_ms": -1},
        {"topic_partitions": None},
        {"subscribed_topic_names": None},
        {"server_assignor": "other"},
        {"instance_id": ""},
        {"rack_id": ""},
        {"subscribed_topic_regex": "("},
    ]:
        enter(s, "a", "absent", **wrong)
    for epoch in (3, -1, -2, -3):
        beat(s, "a", epoch, group_id="absent")


@script
def test_static_consumer(s):
    name, _ = known_topic(s)
    epoch = enter(s, "a", name, instance_id="one")["member_epoch"]
    enter(s, "b", name, instance_id="one")
    beat(s, "b", epoch, instance_id="one")
    beat(s, "a", -2, instance_id="one")
    enter(s, "b", name, instance_id="one")


@script
def test_classic_group_is_not_described_as_a_consumer_group(s):
    wait_coordinator(s)
    sync(s, join(s, s.name, protocol_type="connect"), protocol_type="connect")
    s.call("ConsumerGroupDescribe", group_ids=[s.name])
    enter(s, "a", "absent")
