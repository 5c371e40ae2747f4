"""Where replicas go, and how many there are by default."""

from collections import Counter

import pytest

from harness import wait_for
from harness.scenes import STEADY, wait_replicated


def assignment(client, topic):
    return [partition.replica_nodes for partition in client.partitions(topic)]


def test_leaders_and_replicas_are_even_within_a_topic_and_across_topics(new_cluster):
    client = new_cluster(STEADY, brokers=4, controllers=1).client
    wide = assignment(client, client.create_topic("wide", partitions=12))
    narrow = [assignment(client, client.create_topic(f"t{i}"))[0] for i in range(8)]
    for rows in (wide, narrow):
        assert all(len(set(row)) == 3 for row in rows)
        assert Counter(row[0] for row in rows) == dict.fromkeys([1, 2, 3, 4], len(rows) // 4)
        replicas = Counter(broker for row in rows for broker in row).values()
        assert max(replicas) - min(replicas) <= 2


def test_replicas_are_spread_over_racks(new_cluster):
    racks = {1: "a", 2: "a", 3: "b", 4: "b", 5: "c"}
    client = new_cluster(STEADY, brokers=5, controllers=1, racks=racks).client
    assert {broker.node_id: broker.rack for broker in client.metadata([]).brokers} == racks
    for factor in (2, 3, 4):
        rows = assignment(client, client.create_topic(f"t{factor}", 10, factor))
        assert {len({racks[broker] for broker in row}) for row in rows} == {min(factor, 3)}
        assert {broker for row in rows for broker in row} == set(racks)


@pytest.mark.parametrize(("brokers", "factor"), [(1, 1), (2, 2), (4, 3)])
def test_default_replication_factor_fits_the_cluster(new_cluster, brokers, factor):
    client = new_cluster(STEADY, brokers=brokers).client
    assert len(client.partition(client.create_topic("t")).replica_nodes) == factor


def test_default_replication_factor_can_be_set(new_cluster):
    client = new_cluster(STEADY | {"default.replication.factor": 2}).client
    assert len(client.partition(client.create_topic("t")).replica_nodes) == 2


@pytest.mark.parametrize("controllers", [0, 1])
def test_default_factor_is_not_lower_while_a_node_is_still_starting(new_cluster, controllers):
    cluster = new_cluster(STEADY, controllers=controllers, start=False)
    client = cluster.client
    cluster[3].prefix = ["sh", "-c", 'sleep 0.3; exec "$@"', "late"]
    cluster.launch()
    partitions = wait_for(
        lambda: client.metadata(["t"], broker=1, create=True).topics[0].partitions, "the topic"
    )
    assert sorted(partitions[0].replica_nodes) == [1, 2, 3]
    cluster.wait_ready()


def test_topic_made_while_a_broker_is_down_still_gets_three_replicas(new_trio):
    cluster = new_trio()
    cluster.kill(3)
    cluster.client.wait_isr("t", [1, 2])
    cluster.client.produce(cluster.client.create_topic("u", partitions=3), [b"x"])
    assert [sorted(row) for row in assignment(cluster.client, "u")] == [[1, 2, 3]] * 3
    cluster.start(3)
    wait_replicated(cluster, "u")


def test_nodes_replicate_over_ipv6_and_host_names(new_cluster):
    cluster = new_cluster(STEADY, hosts={1: "::1", 2: "localhost"})
    hosts = {broker.node_id: broker.host for broker in cluster.client.metadata([]).brokers}
    assert hosts == {1: "::1", 2: "localhost", 3: "127.0.0.1"}
    cluster.client.create_topic("t", partitions=3)
    for partition in range(3):
        cluster.client.produce("t", [b"x"], partition)
    wait_replicated(cluster, "t")
