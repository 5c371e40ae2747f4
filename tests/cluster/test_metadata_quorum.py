"""The metadata log: snapshots, wiped voters, and what happens with no majority."""

import pytest

from harness import holds_for, wait_until_equal
from harness.batches import build_batch
from harness.protocol import Error
from harness.scenes import STEADY, wait_replicated

OFTEN = STEADY | {"metadata.log.max.entries.between.snapshots": 8}


def catalogue(client, broker=None):
    """Each topic's id and assignment."""
    return {
        topic.name: (topic.topic_id, [partition.replica_nodes for partition in topic.partitions])
        for topic in client.metadata(None, broker).topics
    }


def snapshots(node):
    return list((node.data_dir / "__cluster_metadata").rglob("snapshot-*"))


def churn(client, count, broker):
    """Two entries for each topic that comes and goes."""
    for i in range(count):
        client.create_topic(f"churn{i}", assignment=[[broker]])
        if i % 10 != 0:
            assert client.try_delete_topic(f"churn{i}").error_code == Error.NONE


def wait_agreed(cluster, expected):
    for node in cluster.client.reachable():
        wait_until_equal(lambda node=node: catalogue(cluster.client, node.id), expected, str(node))


@pytest.mark.threads
@pytest.mark.parametrize("controllers", [0, 1], ids=["voter", "broker"])
def test_node_that_was_away_catches_up_from_a_snapshot(new_cluster, controllers):
    cluster = new_cluster(OFTEN, controllers=controllers)
    client = cluster.client
    client.create_topic("kept", assignment=[[1, 2, 3]], settings={"max.message.bytes": 5000})
    client.produce(client.create_topic("doomed", assignment=[[3, 1]]), [b"x"])
    cluster.kill(3)
    client.produce("kept", [b"x"])
    assert client.try_delete_topic("doomed").error_code == Error.NONE
    churn(client, 41, broker=1)
    expected = catalogue(client, 1)
    assert snapshots(cluster.raft_leader())

    cluster.start(3)
    wait_agreed(cluster, expected)
    wait_replicated(cluster, "kept")
    wait_until_equal(cluster[3].partition_dir("doomed").exists, False, "the deleted log's presence")

    cluster.kill()
    cluster.start()
    wait_agreed(cluster, expected)
    assert client.values("kept") == [b"x"]
    too_large = client.try_produce(client.leader("kept"), "kept", build_batch([bytes(6000)]))
    assert too_large.error_code == Error.MESSAGE_TOO_LARGE


@pytest.mark.threads
def test_each_voter_in_turn_can_be_wiped(new_cluster):
    cluster = new_cluster(OFTEN)
    client = cluster.client
    client.create_topic("t", assignment=[[1, 2, 3]], settings={"min.insync.replicas": 2})
    cluster_id, expected = client.metadata([]).cluster_id, catalogue(client, 1)
    for node in cluster.brokers:
        client.produce("t", [b"%d" % node.id])
        node.kill()
        node.wipe()
        cluster.start(node.id)
        wait_replicated(cluster, "t")
    assert client.metadata([]).cluster_id == cluster_id
    wait_agreed(cluster, expected)
    assert client.values("t") == [b"1", b"2", b"3"]


def test_wiped_voter_makes_no_majority_with_a_stale_one(new_cluster):
    cluster = new_cluster(STEADY)
    client = cluster.client
    cluster.kill(3)
    client.produce(client.create_topic("t", assignment=[[1, 2]]), [b"x"])
    cluster.kill(1, 2)
    cluster[2].wipe()
    cluster.launch(2, 3)

    def nobody_serves():
        logs = "".join(cluster[i].log(this_run=True) for i in (2, 3))
        return "became the controller" not in logs and "INFO  ready" not in logs

    cluster[2].wait_for_log("waiting")
    holds_for(2, nobody_serves, "there is no controller")
    cluster.launch(1)
    cluster.wait_ready()
    wait_replicated(cluster, "t")
    assert client.values("t") == [b"x"]


def test_without_a_controller_records_flow_and_topics_wait(new_trio):
    cluster = new_trio()
    client = cluster.client
    cluster[101].kill()
    assert client.produce_batch("t", build_batch([b"x"])) == 0
    assert client.values("t") == [b"x"]
    answer = client.try_create_topic("u", timeout_ms=300)
    assert answer.error_code in (Error.REQUEST_TIMED_OUT, Error.NOT_CONTROLLER)
    cluster.start(101)
    assert client.produce(client.create_topic("v"), [b"y"]) == 0


def test_producer_ids_stay_unique_across_controllers(new_cluster):
    cluster = new_cluster(STEADY)
    ids = []
    for _ in range(3):
        ids += [cluster.client.new_producer_id(broker) for broker in (1, 2, 3)]
        controller = cluster.raft_leader()
        controller.kill()
        cluster.start(controller.id)
    assert len(set(ids)) == 9
