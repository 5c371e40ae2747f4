"""Transactions while their coordinators and leaders die."""

import copy

import pytest

from harness import wait_until_equal
from harness.groups import QUICK_GROUPS, Group
from harness.protocol import Error
from harness.scenes import STEADY
from harness.transactions import (
    QUICK_TRANSACTIONS,
    STATE_TOPIC,
    new_producer,
    read_committed,
    wait_committed,
)

QUICK = QUICK_GROUPS | QUICK_TRANSACTIONS


@pytest.mark.parametrize("version", [1, 2])
def test_a_commit_outlives_its_coordinator(new_cluster, version):
    """A frozen follower keeps the marker from counting, though two replicas acknowledge data."""
    shape = {"num.partitions": 1, "replication.factor": 2, "min.isr": 1}
    settings = {f"transaction.state.log.{name}": value for name, value in shape.items()}
    cluster = new_cluster(STEADY | QUICK | settings, brokers=4, controllers=1)
    client = cluster.client
    producer = new_producer(client, "p", version)
    coordinator = producer.coordinator()
    replicas = client.partition(STATE_TOPIC).replica_nodes
    leader, frozen = sorted({1, 2, 3, 4} - set(replicas))
    heir = next(broker for broker in replicas if broker != coordinator)
    quorum = {"quorum.required.acks": 2}
    client.create_topic("t", assignment=[[leader, heir, frozen]], settings=quorum)
    producer.send("t", b"decided")
    wait_until_equal(lambda: client.offset("t"), 1, "the HW")
    cluster[frozen].freeze()
    retry = copy.copy(producer)
    assert producer.end(True) == Error.NONE
    assert retry.try_end(True) == Error.CONCURRENT_TRANSACTIONS
    assert read_committed(client, "t") == ([], False)

    cluster.kill(coordinator)
    producer.wait_state("PrepareCommit")
    cluster[frozen].thaw()
    assert (retry.end(True), retry.epoch) == (Error.NONE, producer.epoch)
    producer.send("t", b"next")
    assert producer.end(False) == Error.NONE
    wait_committed(client, "t", [b"decided"])


def test_open_transactions_survive_the_death_of_each_broker(new_trio):
    cluster = new_trio(settings=QUICK)
    client, group = cluster.client, Group(cluster.client, "g")
    winner, loser = new_producer(client, "winner", 2), new_producer(client, "loser")
    for broker in (1, 2, 3):
        for producer in (winner, loser):
            producer.send("t", b"%s %d" % (producer.id.encode(), broker))
        winner.send_offsets(group, "t", {0: broker})
        loser.send_offsets(group, "t", {0: 100})
        cluster.kill(broker)
        assert winner.end(True) == loser.end(False) == Error.NONE
        wait_until_equal(group.offsets, {("t", 0): broker}, "the offsets")
        cluster.start(broker)
        for topic, partitions in [("t", 1), (STATE_TOPIC, 3), ("__consumer_offsets", 3)]:
            for partition in range(partitions):
                client.wait_isr(topic, [1, 2, 3], partition)
    wait_committed(client, "t", [b"winner 1", b"winner 2", b"winner 3"])
    assert group.offsets() == {("t", 0): 3}


def test_a_restart_keeps_time_outs_and_pending_offsets(new_cluster):
    cluster = new_cluster(QUICK, brokers=1)
    client, group = cluster.client, Group(cluster.client, "g")
    client.create_topic("t")
    patient, vanished = new_producer(client, "patient"), new_producer(client, "gone", 2, 3000)
    patient.send("t", b"kept")
    patient.send_offsets(group, "t", {0: 4})
    # On a slow machine, the time may be up before the write.
    assert vanished.write("t", b"dropped") in (Error.NONE, Error.INVALID_PRODUCER_EPOCH)
    cluster.kill()
    cluster.start()
    vanished.wait_state("CompleteAbort")
    assert (group.offsets(), read_committed(client, "t")) == ({}, ([], False))
    assert patient.end(True) == Error.NONE
    wait_committed(client, "t", [b"kept"])
    wait_until_equal(group.offsets, {("t", 0): 4}, "the offsets")


def test_an_idle_id_expires_and_a_busy_one_does_not(new_cluster):
    settings = {"transactional.id.expiration.ms": 1500, "transaction.version": 1}
    cluster = new_cluster(QUICK | settings, brokers=1)
    client = cluster.client
    client.create_topic("t")
    busy = new_producer(client, "busy")
    busy.send("t", b"open")
    idle = new_producer(client, "idle")
    gone = Error.TRANSACTIONAL_ID_NOT_FOUND
    wait_until_equal(lambda: idle.describe().error_code, gone, "the idle id")
    assert idle.add("t") == Error.INVALID_PRODUCER_ID_MAPPING
    assert busy.describe().transaction_state == "Ongoing"
    old_id = idle.producer_id
    assert (idle.init(), idle.epoch) == (Error.NONE, 0)
    assert idle.producer_id != old_id

    software = {"client_software_name": "a", "client_software_version": "1"}
    (feature,) = client.call(1, "ApiVersions", 4, **software).finalized_features
    assert (feature.name, feature.max_version_level) == ("transaction.version", 1)
