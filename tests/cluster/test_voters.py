"""`tidemark voter`, on clusters that serve meanwhile."""

import json

import pytest

from harness import wait_for, wait_until_equal
from harness.node import Node
from harness.scenes import STEADY

VOTERS = "controller.quorum.voters"


def voter(cluster, *arguments):
    done = cluster.cli("voter", *map(str, arguments), "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def ids(report):
    assert {each["role"] for each in report["voters"]} <= {"leader", "follower"}
    return [each["id"] for each in report["voters"]]


def refusal(cluster, *arguments, status=1):
    done = cluster.cli("voter", *map(str, arguments))
    assert (done.returncode, done.stdout) == (status, "")
    return done.stderr


def listing(*nodes):
    return ",".join(f"{node.id}@{node.controller_address}" for node in nodes)


def new_controller(cluster, node_id, voters):
    """Starts a dedicated one, which no other node's settings mention."""
    node = Node(node_id, ["controller"], "127.0.0.1", cluster.directory / f"node{node_id}-new")
    node.settings = cluster[101].settings | {
        "node.id": node_id,
        "listeners": f"CONTROLLER://{node.controller_address}",
        "log.dirs": node.data_dir,
        VOTERS: listing(*(cluster[i] for i in voters), node),
    }
    if node_id in cluster.nodes:
        cluster[node_id].close()
    cluster.nodes[node_id] = node
    cluster.launch(node_id)
    return node


@pytest.mark.threads
def test_every_voter_is_replaced_while_brokers_serve(new_cluster):
    cluster = new_cluster(STEADY, brokers=2, controllers=3)
    client, voters = cluster.client, [101, 102, 103]
    client.create_topic("t", assignment=[[1, 2]])
    cluster.kill(101)
    for old, new in ((101, 104), (102, 105), (103, 106)):
        new_controller(cluster, new, voters)
        voters = [*voters[1:], new]
        assert ids(voter(cluster, "replace", old, new)) == voters
        client.produce("t", [b"%d" % new])
        client.create_topic(f"after{new}", assignment=[[2]])
    assert cluster.stop(102, 103) == {102: 0, 103: 0}
    cluster[1].wait_for_log(f"out of date.*{listing(*(cluster[i] for i in voters))}")

    cluster.kill(voter(cluster, "list")["leader"], 1)
    wait_until_equal(lambda: client.leader("t"), 2, "the leader")
    assert client.values("t") == [b"104", b"105", b"106"]
    # One voter that runs is enough for a broker to find the rest.
    survivors = [node for node in cluster.controllers if node.running]
    leader = voter(cluster, "list")["leader"]
    cluster[1].settings[VOTERS] = listing(*(node for node in survivors if node.id != leader))
    cluster.start(1)
    assert {"after104", "after106"} <= {each.name for each in client.metadata(None, 1).topics}


def test_removed_leader_stays_a_broker_and_can_be_added_again(new_cluster):
    cluster = new_cluster(STEADY)
    client = cluster.client
    before = voter(cluster, "list")
    addresses = [node.controller_address for node in cluster.controllers]
    assert [each["address"] for each in before["voters"]] == addresses
    node = cluster[before["leader"]]
    others = [each for each in cluster.controllers if each is not node]
    client.produce(client.create_topic("t", assignment=[[node.id]]), [b"x"])

    done = cluster.cli("voter", "remove", str(node.id))
    assert done.stdout.endswith(f"{VOTERS}={listing(*others)}\n"), done.stderr
    assert voter(cluster, "list")["term"] > before["term"]
    node.wait_for_log("not a voter")
    assert client.values("t") == [b"x"]
    node.kill()
    node.wipe()
    cluster.start(node.id)
    assert ids(voter(cluster, "list")) == [each.id for each in others]

    assert ids(voter(cluster, "add", node.id)) == [1, 2, 3]
    others[0].kill()
    client.create_topic("u", assignment=[[node.id]])


def test_broker_with_data_becomes_the_only_voter(new_cluster):
    cluster = new_cluster(STEADY, brokers=2, controllers=1)
    client, node = cluster.client, cluster[1]
    client.produce(client.create_topic("t", assignment=[[1]]), [b"x"])
    cluster.stop(1)
    node.settings |= {
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://{node.address},CONTROLLER://{node.controller_address}",
        VOTERS: listing(node, cluster[101]),
    }
    cluster.start(1)
    assert client.values("t") == [b"x"]
    assert ids(voter(cluster, "replace", 101, 1)) == [1]
    cluster.kill(101)
    client.produce(client.create_topic("u", assignment=[[2, 1]]), [b"y"])


def test_id_of_a_removed_voter_serves_at_another_address(new_cluster):
    cluster = new_cluster(STEADY, brokers=1, controllers=2)
    voter(cluster, "remove", 102)
    cluster.kill(102)
    node = new_controller(cluster, 102, [101])
    assert voter(cluster, "replace", 101, 102)["voters"][0]["address"] == node.controller_address
    cluster.kill(101)
    cluster.client.create_topic("t", assignment=[[1]])


def test_changes_that_are_refused_change_nothing(new_cluster):
    cluster = new_cluster(STEADY, brokers=1, controllers=3)
    assert "a voter already" in refusal(cluster, "add", 101)
    assert "not a voter" in refusal(cluster, "remove", 1)
    assert "node 7 is not a voter" in refusal(cluster, "replace", 7, 101)
    assert "the same node" in refusal(cluster, "replace", 101, 101, status=2)
    assert "not a node id" in refusal(cluster, "add", "4@host:1", status=2)
    assert "Node 104 has not called" in refusal(cluster, "replace", 101, 104)

    cluster.kill(103)

    def silences():
        return [each["silent_ms"] for each in voter(cluster, "list")["voters"]]

    wait_for(lambda: (seen := silences())[2] is None or max(seen[:2]) < 1000 < seen[2], "silence")
    assert "Only 1 of the 2 other voters" in refusal(cluster, "remove", 102)
    assert ids(voter(cluster, "list")) == [101, 102, 103]
    assert ids(voter(cluster, "remove", 103)) == [101, 102]


def test_describe_quorum_shows_voters_and_brokers(new_cluster):
    cluster = new_cluster(STEADY, brokers=2, controllers=3)
    asked = [{"topic_name": "__cluster_metadata", "partitions": [{"partition_index": 0}]}]

    def describe():
        return cluster.client.call(2, "DescribeQuorum", 2, topics=asked).topics[0].partitions[0]

    def ends(replicas):
        return {each.replica_id: each.log_end_offset for each in replicas}

    def level():
        log = describe()
        offsets = ends(log.current_voters + log.observers).values()
        return log if len(offsets) == 5 and min(offsets) >= log.high_watermark - 2 else None

    before = wait_for(level, "every node to have caught up")
    assert (list(ends(before.current_voters)), list(ends(before.observers))) == (
        [101, 102, 103],
        [1, 2],
    )
    stalled = next(node for node in cluster.controllers if node is not cluster.raft_leader())
    stalled.freeze()
    for i in range(5):
        cluster.client.create_topic(f"t{i}")
    after = describe()
    assert after.leader_id == cluster.raft_leader().id
    assert ends(after.current_voters)[stalled.id] <= after.high_watermark - 5
    assert (
        min(after.current_voters, key=lambda v: v.last_caught_up_timestamp).replica_id == stalled.id
    )
