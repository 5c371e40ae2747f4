"""Moving replicas between brokers while they serve (R32)."""

import time

import pytest

from harness import wait_for, wait_until_equal
from harness.admin import BROKER, EVERY_BROKER, TOPIC, Admin
from harness.batches import stored_bytes
from harness.groups import OFFSETS_TOPIC, QUICK_GROUPS, Group
from harness.protocol import Error
from harness.scenes import STEADY, WATCHFUL, numbered, wait_leader, wait_replicated
from harness.writer import Writer

BATCH_BYTES = 50_000
SIDES = ("leader", "follower")


def fill(client, topic, batches, partition=0):
    for _ in range(batches):
        client.produce(topic, [bytes(BATCH_BYTES)], partition)


def throttle(cluster, topic, rate, sides=SIDES, replicas="*"):
    """Through each broker, which answers once it has applied all that came before."""
    lists = {f"{side}.replication.throttled.replicas": replicas for side in sides}
    Admin(cluster.client).configure(TOPIC, topic, lists)
    for node in cluster.client.reachable():
        rates = {f"{side}.replication.throttled.rate": rate for side in sides}
        Admin(cluster.client, node.id).configure(BROKER, EVERY_BROKER, rates)


def wait_deleted(cluster, broker, topic, partition=0):
    directory = cluster[broker].partition_dir(topic, partition)
    wait_for(lambda: not directory.exists(), f"broker {broker} to delete its replica")


@pytest.mark.threads
@pytest.mark.parametrize("acks", [-1, 1, 2])
def test_replicas_move_round_the_cluster_under_load(shared, client, name, admin, acks):
    """Each step drops the leader or a follower, and the later ones bring a dropped replica back."""
    client.create_topic(name, assignment=[[1, 2], [2, 3]], settings={"min.insync.replicas": 2})
    with Writer(client, name, acks) as writer:
        for first, second in (([2, 3], [2, 1]), ([3, 1], [2, 3]), ([1, 2], [1, 3])):
            admin.reassign(name, {0: first, 1: second})
            admin.wait_reassigned(name, {0: first, 1: second})
            writer.wait_progress()
    writer.check_nothing_lost()
    assert writer.errors <= {Error.NOT_LEADER_OR_FOLLOWER}
    wait_replicated(shared, name)
    wait_deleted(shared, 3, name, 0)
    wait_deleted(shared, 2, name, 1)


@pytest.mark.kafka
def test_the_replication_factor_grows_and_shrinks(shared, client, name, admin):
    client.create_topic(name, assignment=[[1]])
    client.produce(name, numbered(0, 100))
    for replicas in ([1, 2, 3], [3]):
        admin.reassign(name, {0: replicas})
        admin.wait_reassigned(name, {0: replicas})
        client.wait_isr(name, replicas)
    assert client.values(name) == numbered(0, 100)
    wait_deleted(shared, 1, name)


@pytest.mark.kafka
def test_a_new_order_needs_no_copy_and_names_the_preferred_leader(shared, client, topic, admin):
    admin.reassign(topic, {0: [3, 1, 2]})
    assert admin.reassignments(topic) == {}
    assert client.try_elect(topic).error_code == Error.NONE
    wait_leader(shared, topic, 3)


@pytest.mark.kafka
@pytest.mark.parametrize(
    ("targets", "error"),
    [
        ({0: [1, 9]}, Error.INVALID_REPLICA_ASSIGNMENT),
        ({0: [1, 1]}, Error.INVALID_REPLICA_ASSIGNMENT),
        ({0: []}, Error.INVALID_REPLICA_ASSIGNMENT),
        ({1: [1]}, Error.UNKNOWN_TOPIC_OR_PARTITION),
        ({0: None}, Error.NO_REASSIGNMENT_IN_PROGRESS),
        ({0: [1, 2]}, Error.INVALID_REPLICATION_FACTOR),
    ],
)
def test_a_bad_reassignment_changes_nothing(client, topic, admin, targets, error):
    (answer,) = admin.try_reassign(topic, targets, allow_replication_factor_change=False)
    assert answer.error_code == error
    assert admin.reassignments(topic) == {}
    assert client.partition(topic).replica_nodes == [1, 2, 3]


@pytest.mark.parametrize("side", SIDES)
def test_a_throttle_bounds_all_partitions_together_and_spares_the_rest(new_cluster, side):
    cluster = new_cluster(STEADY, brokers=2)
    client, admin = cluster.client, Admin(cluster.client)
    client.create_topic("t", assignment=[[1]] * 5)
    admin.reassign("t", {4: [1, 2]})
    admin.wait_reassigned("t", {4: [1, 2]})
    for partition in range(4):
        fill(client, "t", 10, partition)
    broker, rate = SIDES.index(side) + 1, 5_000
    throttle(cluster, "t", rate, [side], ",".join(f"{p}:{broker}" for p in (0, 1, 2, 4)))

    admin.reassign("t", {p: [1, 2] for p in range(4)})
    wait_until_equal(lambda: set(admin.reassignments("t")), {0, 1, 2}, "the unfinished moves")
    fill(client, "t", 10, partition=4)  # In sync, so never held back.

    def copied():
        return sum(len(stored_bytes(cluster[2].partition_dir("t", p))) for p in range(3))

    rate, started, before = 500_000, time.monotonic(), copied()
    throttle(cluster, "t", rate, [side], "*")
    admin.wait_reassigned("t", {p: [1, 2] for p in range(4)})
    # A slow machine only makes this truer. The slack is the burst, and a batch for each partition.
    assert copied() - before <= rate * (time.monotonic() - started + 0.25) + 3 * BATCH_BYTES
    wait_replicated(cluster, "t")


def test_a_throttled_move_is_cancelled_or_outlives_controllers_and_restarts(new_cluster):
    cluster = new_cluster(STEADY)
    client, admin = cluster.client, Admin(cluster.client)
    client.create_topic("t", assignment=[[2, 1]])
    fill(client, "t", 10)
    throttle(cluster, "t", 100)
    moving = {0: ([3, 1, 2], [3], [2])}

    admin.reassign("t", {0: [3, 1]})
    assert admin.reassignments("t") == moving
    wait_for(cluster[3].partition_dir("t").exists, "the new replica")
    admin.reassign("t", {0: None})
    admin.wait_reassigned("t", {0: [2, 1]})
    wait_deleted(cluster, 3, "t")

    admin.reassign("t", {0: [3, 1]})
    controller = cluster.raft_leader().id
    cluster.kill(controller)
    assert admin.reassignments("t") == moving
    cluster.start(controller)
    cluster.kill()
    cluster.start()
    assert admin.reassignments("t") == moving

    throttle(cluster, "t", None, replicas=None)
    admin.wait_reassigned("t", {0: [3, 1]})
    assert client.values("t") == [bytes(BATCH_BYTES)] * 10
    wait_replicated(cluster, "t")
    wait_deleted(cluster, 2, "t")


def test_old_replicas_stay_until_every_new_one_is_in_sync(new_cluster):
    cluster = new_cluster(STEADY, controllers=1, brokers=4)
    client, admin = cluster.client, Admin(cluster.client)
    client.create_topic("t", assignment=[[1, 2]], settings={"min.insync.replicas": 2})
    cluster.stop(4)
    with Writer(client, "t") as writer:
        admin.reassign("t", {0: [3, 4]})
        client.wait_isr("t", [1, 2, 3])
        writer.wait_progress()
        assert admin.reassignments("t") == {0: ([3, 4, 1, 2], [3, 4], [1, 2])}

        admin.reassign("t", {0: None})  # Broker 3 is a witness by now, so its leader must drop it.
        admin.wait_reassigned("t", {0: [1, 2]})
        admin.reassign("t", {0: [3, 4]})
        cluster.start(4)
        admin.wait_reassigned("t", {0: [3, 4]})
        writer.wait_progress()
    writer.check_nothing_lost()


def test_a_dead_broker_is_replaced_and_unregistered(new_cluster):
    settings = STEADY | QUICK_GROUPS | {"offsets.topic.replication.factor": 2}
    cluster = new_cluster(settings | {"offsets.topic.num.partitions": 1}, controllers=1)
    client, admin = cluster.client, Admin(cluster.client)
    client.create_topic("t")
    group = Group(client, "readers")
    assert group.commit("t", {0: 7}) == [Error.NONE]
    dead, survivor = client.partition(OFFSETS_TOPIC).replica_nodes
    (spare,) = {1, 2, 3} - {dead, survivor}

    error, message = admin.try_unregister(dead)
    assert error == Error.INVALID_REQUEST and b"Stop it first" in message
    cluster.kill(dead)
    client.wait_isr(OFFSETS_TOPIC, [survivor])
    admin.reassign(OFFSETS_TOPIC, {0: [spare]})
    admin.wait_reassigned(OFFSETS_TOPIC, {0: [spare]})
    assert group.offsets() == {("t", 0): 7}

    assert admin.try_unregister(dead)[0] == Error.NONE
    assert admin.try_unregister(dead)[0] == Error.BROKER_ID_NOT_REGISTERED
    assert "not registered" in admin.try_reassign("t", {0: [dead]})[0].error_message
    assert client.partition("t").offline_replicas == [dead]

    cluster.start(dead)
    wait_deleted(cluster, dead, OFFSETS_TOPIC)
    wait_replicated(cluster, "t")


def test_a_broker_that_was_unregistered_while_frozen_registers_again(new_trio):
    cluster = new_trio(settings=WATCHFUL)
    cluster.client.produce("t", [b"before"])
    cluster[3].freeze()
    cluster.client.wait_isr("t", [1, 2])
    assert Admin(cluster.client).try_unregister(3)[0] == Error.NONE
    cluster.client.produce("t", [b"after"])
    cluster[3].thaw()
    cluster[3].wait_for_log("was unregistered")
    wait_replicated(cluster, "t")
