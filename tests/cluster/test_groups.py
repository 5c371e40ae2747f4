"""Groups through the failures of their coordinator."""

import itertools
import threading

import pytest
from confluent_kafka import Consumer
from confluent_kafka.admin import AdminClient

from harness import holds_for, wait_for, wait_until_equal
from harness.batches import segment_files
from harness.groups import (
    NO_COORDINATOR,
    OFFSETS_TOPIC,
    QUICK_GROUPS,
    ClassicMember,
    Group,
    commit_fields,
    error_codes,
)
from harness.protocol import Error
from harness.scenes import STEADY, WATCHFUL

ONE_SHARD = QUICK_GROUPS | {"offsets.topic.num.partitions": 1}


def followers(group):
    return sorted({1, 2, 3} - {group.coordinator()})


def test_one_node_needs_no_settings_even_under_a_high_minimum_isr(new_cluster):
    client = new_cluster({"min.insync.replicas": 2}, brokers=1).client
    group = Group(client, "g")
    assert group.commit(client.create_topic("t"), {0: 7}) == [Error.NONE]
    assert group.offsets() == {("t", 0): 7}

    (topic,) = client.metadata([OFFSETS_TOPIC]).topics
    assert topic.is_internal
    assert [partition.replica_nodes for partition in topic.partitions] == [[1]] * 50
    wanted = [{"resource_type": 2, "resource_name": OFFSETS_TOPIC, "configuration_keys": None}]
    (result,) = client.call(1, "DescribeConfigs", 4, resources=wanted).results
    assert {config.name: config.value for config in result.configs}["cleanup.policy"] == "compact"


def test_a_commit_waits_for_the_whole_isr_and_so_does_a_read_of_it(new_trio):
    cluster = new_trio(
        settings=ONE_SHARD | {"quorum.required.acks": 2, "offsets.commit.timeout.ms": 60_000}
    )
    group = Group(cluster.client, "g")
    slow = cluster[followers(group)[0]]
    leader = cluster[group.coordinator()]
    with group.connect() as writer, group.connect() as reader:
        slow.freeze()
        writer.send("OffsetCommit", 9, group_id="g", **commit_fields("t", {0: 5}))
        (log,) = segment_files(leader.partition_dir(OFFSETS_TOPIC))
        wait_for(lambda: log.stat().st_size, "the commit to be appended")
        reader.send("OffsetFetch", 7, group_id="g", topics=None)
        holds_for(0.5, lambda: not (writer.has_answer() or reader.has_answer()), "both wait")
        slow.thaw()
        assert error_codes(writer.receive()) == [Error.NONE]
        assert reader.receive().topics[0].partitions[0].committed_offset == 5


def test_a_commit_that_cannot_be_replicated_fails_and_the_group_recovers(new_trio):
    cluster = new_trio(
        settings=ONE_SHARD | {"min.insync.replicas": 2, "offsets.commit.timeout.ms": 1500}
    )
    group = Group(cluster.client, "g")
    member = ClassicMember(group).settle()
    others = followers(group)
    with group.connect() as connection:
        cluster.kill(*others)
        fields = {"member_id": member.id, "generation_id_or_member_epoch": 1}
        response = connection.call(
            "OffsetCommit", 9, group_id="g", **fields, **commit_fields("t", {0: 5})
        )
        assert error_codes(response) == [Error.COORDINATOR_NOT_AVAILABLE]
    cluster.start(*others)
    assert member.commit("t", {0: 6}) == [Error.NONE]


@pytest.mark.threads
def test_acknowledged_commits_and_members_survive_each_coordinator(new_cluster):
    cluster = new_cluster(STEADY | ONE_SHARD)
    client = cluster.client
    client.create_topic("t", 2)
    counted, classic, newer = (
        Group(client, "counted"),
        Group(client, "classic"),
        Group(client, "new"),
    )
    member = ClassicMember(classic).settle(b"share")
    joined = newer.beat("m", 0, topics=["t"])
    numbers, acknowledged = itertools.count(), []

    def commit_until_cut_off(connection):
        try:
            for number in numbers:
                fields = commit_fields("t", {0: number})
                response = connection.call("OffsetCommit", 9, group_id="counted", **fields)
                if error_codes(response) != [Error.NONE]:
                    return
                acknowledged.append(number)
        except ConnectionError:
            return

    for end in (cluster.kill, cluster.stop, cluster.kill):
        victim, goal = counted.coordinator(), len(acknowledged) + 20
        with counted.connect() as connection:
            thread = threading.Thread(target=commit_until_cut_off, args=[connection])
            thread.start()
            wait_for(lambda goal=goal: len(acknowledged) > goal, "commits")
            end(victim)
            thread.join()
        assert counted.offsets()["t", 0] - acknowledged[-1] in (0, 1)
        assert (member.heartbeat(), member.sync().assignment) == (Error.NONE, b"share")
        assert newer.beat("m", joined.epoch).epoch == joined.epoch
        assert newer.commit("t", {1: goal}, "m", joined.epoch) == [Error.NONE]
        cluster.start(victim)
        client.wait_isr(OFFSETS_TOPIC, [1, 2, 3])

    before = counted.offsets(), newer.offsets()
    cluster.kill()
    cluster.start()
    assert (counted.offsets(), newer.offsets()) == before
    assert member.heartbeat() == Error.NONE


def test_a_deposed_coordinator_answers_nothing_from_its_old_state(new_trio):
    cluster = new_trio(settings=WATCHFUL | ONE_SHARD)
    group = Group(cluster.client, "g")
    stale = ClassicMember(group).settle()
    assert stale.commit("t", {0: 1}) == [Error.NONE]
    old = cluster[group.coordinator()]
    identity = {"group_id": "g", "member_id": stale.id}
    with group.connect() as beating, group.connect() as reading, group.connect() as writing:
        old.freeze()
        assert stale.leave() == Error.NONE
        assert ClassicMember(group).settle().commit("t", {0: 2}) == [Error.NONE]
        beating.send("Heartbeat", 4, generation_id=1, **identity)
        reading.send("OffsetFetch", 7, group_id="g", topics=None)
        fields = commit_fields("t", {0: 0}) | {"generation_id_or_member_epoch": 1}
        writing.send("OffsetCommit", 9, **identity, **fields)
        old.thaw()
        errors = [beating.receive().error_code, reading.receive().error_code]
        assert {*errors, *error_codes(writing.receive())} <= NO_COORDINATOR
    assert stale.commit("t", {0: 0}) == [Error.UNKNOWN_MEMBER_ID]
    assert group.offsets() == {("t", 0): 2}


def test_groups_go_on_without_a_controller(new_trio):
    cluster = new_trio(settings=ONE_SHARD)
    group = Group(cluster.client, "g")
    member = ClassicMember(group).settle()
    cluster.kill(101)
    assert member.commit("t", {0: 3}) == [member.heartbeat()] == [Error.NONE]
    assert group.offsets() == {("t", 0): 3}


def test_a_damaged_commit_is_fetched_again_from_a_follower(new_trio):
    cluster = new_trio(settings=ONE_SHARD)
    group = Group(cluster.client, "g")
    for offset in range(3):
        group.call(
            "OffsetCommit", 9, **commit_fields("t", {0: offset}, committed_metadata=f"note{offset}")
        )
    leader = group.coordinator()
    (partition,) = cluster.client.partitions(OFFSETS_TOPIC)
    successor = next(broker for broker in partition.replica_nodes if broker != leader)
    (log,) = segment_files(cluster[successor].partition_dir(OFFSETS_TOPIC))
    with log.open("r+b") as file:
        file.seek(log.read_bytes().index(b"note2"))
        file.write(b"NOTE")
    cluster.kill(leader)
    (answer,) = group.call("OffsetFetch", 7, topics=None).topics[0].partitions
    assert (answer.committed_offset, answer.metadata) == (2, "note2")
    assert "corrupt batch" in cluster[successor].log()


def test_offsets_expire_and_take_their_group_with_them(new_cluster):
    settings = ONE_SHARD | {"offsets.retention.check.interval.ms": 50}
    client = new_cluster(settings, brokers=1).client
    brief, lasting = Group(client, "brief"), Group(client, "lasting")
    client.create_topic("t")
    assert lasting.commit("t", {0: 1}) == [Error.NONE]
    assert brief.commit("t", {0: 1}, version=2, retention_time_ms=100) == [Error.NONE]
    wait_for(lambda: brief.listed() is None, "the group to expire")
    assert lasting.offsets() == {("t", 0): 1}


@pytest.mark.kafka
def test_real_consumers_of_both_protocols_share_a_group_as_it_migrates(shared, client, name):
    client.create_topic(name, 6)
    group, members = Group(client, name), []

    def start(protocol, **settings):
        common = {"bootstrap.servers": shared.bootstrap, "group.id": name}
        members.append(Consumer(common | {"group.protocol": protocol} | settings))
        members[-1].subscribe([name])

    def shares():
        for member in members:
            member.poll(0.01)
        owned = [[entry.partition for entry in member.assignment()] for member in members]
        everything = sorted(itertools.chain(*owned))
        assert len(everything) == len(set(everything)), f"a partition has two owners: {owned}"
        return [len(share) for share in owned]

    classic = {"partition.assignment.strategy": "range", "heartbeat.interval.ms": 100}
    try:
        start("classic", **classic)
        wait_until_equal(shares, [6], "the shares")
        start("consumer")
        wait_until_equal(shares, [3, 3], "the shares")
        start("classic", **classic, **{"group.instance.id": "static"})
        wait_until_equal(shares, [2, 2, 2], "the shares")

        admin = AdminClient({"bootstrap.servers": shared.bootstrap})
        described = admin.describe_consumer_groups([name])[name].result()
        assert (described.type.name, described.partition_assignor) == ("CONSUMER", "uniform")
        assert [len(m.assignment.topic_partitions) for m in described.members] == [2, 2, 2]

        members.pop(1).close()
        wait_until_equal(shares, [3, 3], "the shares")
        assert group.listed().group_type == "classic"
    finally:
        for member in members:
            member.close()


def test_the_log_says_why_members_come_and_go(new_cluster):
    settings = {"group.min.session.timeout.ms": 1, "group.initial.rebalance.delay.ms": 0}
    cluster = new_cluster(settings, brokers=1)
    group = Group(cluster.client, "g")
    leaver = ClassicMember(group, reason="just\nstarted").settle()
    group.call("LeaveGroup", 5, members=[{"member_id": leaver.id, "reason": "closing"}])
    silent = ClassicMember(group, session_timeout_ms=1, group_instance_id="i")
    assert silent.join().error_code == Error.NONE
    for line in (
        rf'joins a group group="g" member="{leaver.id}" host="/127.* reason="just\\.*started"',
        f'removed a member .* member="{leaver.id}" why="it left" reason="closing"',
        f'removed a member .* member="{silent.id}" why="its session timed out"',
    ):
        cluster[1].wait_for_log(line)

    for epoch in (0, -1):
        Group(cluster.client, "h").beat("m", epoch, topics=["t"])
    cluster[1].wait_for_log('joins a group group="h" member="m"')
    cluster[1].wait_for_log('from a group group="h" member="m" why="it left"')
