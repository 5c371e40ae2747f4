"""Planned changes of leader lose nothing, even of acks=1."""

import signal

import pytest

from harness import holds_for, wait_until_equal
from harness.protocol import Error
from harness.scenes import (
    STEADY,
    numbered,
    wait_leader,
    wait_replicated,
    wait_successor,
    write_each,
)
from harness.writer import Writer

GENTLE = {Error.NOT_LEADER_OR_FOLLOWER}


@pytest.mark.threads
def test_rolling_restart_loses_no_acks_1_write(new_cluster):
    cluster = new_cluster(STEADY)
    client = cluster.client
    client.create_topic("t", partitions=3, settings={"min.insync.replicas": 2})
    with Writer(client, "t", acks=1) as writer:
        for node in cluster.brokers:
            assert node.terminate() == 0
            writer.wait_progress()
            cluster.start(node.id)
            for partition in range(3):
                client.wait_isr("t", [1, 2, 3], partition)
    writer.check_nothing_lost()
    assert writer.errors <= GENTLE
    assert "elected leader" not in "".join(node.log() for node in cluster.brokers)


def test_stopping_leader_waits_for_a_follower_to_have_everything(new_trio):
    cluster = new_trio({"max.message.bytes": 20 << 20})
    large = bytes(12 << 20)  # More than the sockets can hold for the frozen followers.
    cluster[2].freeze()
    cluster[3].freeze()
    cluster.client.produce("t", [large], acks=1)
    cluster[1].send_signal(signal.SIGTERM)
    holds_for(1, lambda: cluster[1].running, "the leader waits")
    cluster[2].thaw()
    cluster[3].thaw()
    assert cluster[1].wait_exit() == 0
    assert cluster.client.produce("t", [b"next"]) == 1
    assert cluster.client.values("t") == [large, b"next"]


@pytest.mark.threads
@pytest.mark.parametrize("brokers", [1, 3])
def test_whole_cluster_stops_cleanly_at_once_and_keeps_acks_1_writes(new_cluster, brokers):
    cluster = new_cluster(STEADY, brokers=brokers)
    cluster.client.create_topic("t")
    write_each(cluster, "t", numbered(0, 20), acks=1)
    assert set(cluster.stop().values()) == {0}
    assert "found no new leader" not in cluster.logs()  # Logged after waiting 30 s for one.

    cluster.start()
    wait_until_equal(lambda: cluster.client.values("t"), numbered(0, 20), "the records")
    for node in cluster.brokers:
        assert 'last_stop="clean"' in node.log(this_run=True)


def test_broker_stops_cleanly_with_no_controller(new_trio):
    cluster = new_trio()
    cluster.client.produce("t", [b"x"], acks=1)
    cluster[101].kill()
    assert cluster[1].terminate() == 0
    cluster.start(101)
    assert cluster.client.produce("t", [b"y"]) == 1


def test_node_stops_while_it_still_waits_for_the_others(new_cluster):
    cluster = new_cluster(start=False)
    cluster.launch(1)
    cluster[1].wait_for_log("waiting")
    assert cluster[1].terminate() == 0


@pytest.mark.threads
def test_leadership_returns_to_the_preferred_replica_by_itself(new_trio):
    settings = {"auto.leader.rebalance.enable": True, "leader.imbalance.check.interval.seconds": 1}
    cluster = new_trio(settings=settings)
    cluster.kill(1)
    wait_successor(cluster, "t", 1)
    with Writer(cluster.client, "t", acks=1) as writer:
        cluster.start(1)
        wait_leader(cluster, "t", 1)
        writer.wait_progress()
    writer.check_nothing_lost()
    assert writer.errors <= GENTLE


def test_leadership_returns_on_request(new_trio):
    cluster = new_trio(settings={"leader.imbalance.check.interval.seconds": 1})
    client = cluster.client
    assert client.try_elect("t").error_code == Error.ELECTION_NOT_NEEDED
    assert client.try_elect("t", partition=1).error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert client.try_elect("nothing").error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    cluster.stop(1)
    wait_successor(cluster, "t", 1)
    assert client.try_elect("t").error_code == Error.PREFERRED_LEADER_NOT_AVAILABLE

    with Writer(client, "t", acks=1) as writer:
        cluster.start(1)
        client.wait_isr("t", [1, 2, 3])
        holds_for(1.5, lambda: client.leader("t") != 1, "nothing moves by itself")
        assert client.try_elect("t").error_code == Error.NONE
        wait_leader(cluster, "t", 1)
        writer.wait_progress()
    writer.check_nothing_lost()
    assert writer.errors <= GENTLE


def test_every_elect_leaders_version_can_ask_for_all_partitions(new_trio):
    cluster = new_trio()
    client = cluster.client
    for version in range(3):
        cluster.stop(1)
        cluster.start(1)
        wait_replicated(cluster, "t")
        holds_for(0.6, lambda: client.leader("t") != 1, "the last request is not acted on again")
        response = client.call(3, "ElectLeaders", version, topic_partitions=None, timeout_ms=30_000)
        (result,) = response.replica_election_results
        assert (result.topic, [p.error_code for p in result.partition_result]) == ("t", [0])
        wait_leader(cluster, "t", 1)
