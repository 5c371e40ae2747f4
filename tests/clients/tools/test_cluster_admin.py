"""The tools that look at brokers and move replicas and leaders."""

import json

import pytest
from tool_host import Tools, table

from harness import wait_for, wait_until_equal
from harness.batches import stored_bytes
from harness.scenes import numbered, wait_leader, wait_replicated

pytestmark = pytest.mark.kafka


def write_plan(path, topic, replicas):
    partitions = [{"topic": topic, "partition": 0, "replicas": replicas}]
    path.write_text(json.dumps({"version": 1, "partitions": partitions}))
    return "reassign-partitions", "--reassignment-json-file", path


def test_cluster_and_api_versions_list_the_brokers(tools, shared, client):
    assert tools("cluster", "cluster-id") == f"Cluster ID: {client.metadata([]).cluster_id}\n"
    endpoints = {row["ID"]: int(row["PORT"]) for row in table(tools("cluster", "list-endpoints"))}
    assert endpoints == {str(node.id): node.port for node in shared.brokers}
    assert tools("broker-api-versions").count("\tProduce(0): 0 to ") == 3


def test_cluster_unregisters_a_stopped_broker(new_cluster, host):
    cluster = new_cluster(controllers=1, brokers=2)
    cluster.stop(2)
    tools = Tools(host, cluster[1].address)

    def states():
        rows = table(tools("cluster", "list-endpoints", "--include-fenced-brokers"))
        return {row["ID"]: row["STATE"] for row in rows}

    wait_until_equal(states, {"1": "unfenced", "2": "fenced"}, "the brokers")
    assert "no longer registered" in tools("cluster", "unregister", "--id", 2)
    wait_until_equal(states, {"1": "unfenced"}, "the brokers")


def test_metadata_quorum(tools, shared, client):
    lines = tools("metadata-quorum", "describe", "--status").splitlines()
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    assert [voter["id"] for voter in json.loads(status["CurrentVoters"])] == [1, 2, 3]
    assert all(node.controller_address in status["CurrentVoters"] for node in shared.controllers)
    assert status["ClusterId"] == client.metadata([]).cluster_id
    assert int(status["LeaderId"]) in (1, 2, 3) and int(status["HighWatermark"]) > 0

    def voters():
        rows = table(tools("metadata-quorum", "describe", "--replication"))
        return sorted((row["Status"], row["Lag"]) for row in rows)

    wait_until_equal(voters, [("Follower", "0"), ("Follower", "0"), ("Leader", "0")], "the voters")


def test_log_dirs(tools, shared, client, topic):
    client.produce(topic, numbered(0, 100))
    report = json.loads(tools("log-dirs", "--describe", "--topic-list", topic).splitlines()[-1])
    sizes = {
        (broker["broker"], directory["logDir"], partition["partition"]): partition["size"]
        for broker in report["brokers"]
        for directory in broker["logDirs"]
        for partition in directory["partitions"]
    }
    assert sizes == {
        (node.id, str(node.data_dir), f"{topic}-0"): len(stored_bytes(node.partition_dir(topic)))
        for node in shared.brokers
    }


def test_leader_election(new_trio, host):
    cluster = new_trio()
    cluster.stop(1)
    cluster.start(1)
    cluster.client.wait_isr("t", [1, 2, 3])
    assert cluster.client.leader("t") != 1
    election = ("leader-election", "--election-type", "preferred", "--all-topic-partitions")
    assert "Successfully completed" in Tools(host, cluster.bootstrap)(*election)
    wait_leader(cluster, "t", 1)


def test_reassign_partitions_proposes_a_plan_and_runs_it(tools, shared, client, name, tmp_path):
    client.create_topic(name, assignment=[[1, 2]])
    client.produce(name, numbered(0, 100))
    topics, plan = tmp_path / "topics.json", tmp_path / "plan.json"
    topics.write_text(json.dumps({"version": 1, "topics": [{"topic": name}]}))
    wish = ("--topics-to-move-json-file", topics, "--broker-list", "2,3")
    plan.write_text(tools("reassign-partitions", "--generate", *wish).splitlines()[-1])

    reassign = ("reassign-partitions", "--reassignment-json-file", plan)
    assert "Successfully started" in tools(*reassign, "--execute")
    wait_for(lambda: f"{name}-0 is completed" in tools(*reassign, "--verify"), "the move")
    client.wait_isr(name, [2, 3])
    wait_replicated(shared, name)
    assert client.values(name) == numbered(0, 100)


def test_reassign_partitions_throttles_lists_and_cancels(new_trio, host, tmp_path):
    cluster = new_trio()
    client, tools = cluster.client, Tools(host, cluster.bootstrap)
    client.create_topic("large", assignment=[[1, 2]])
    for _ in range(20):
        client.produce("large", [bytes(900_000)])
    reassign = write_plan(tmp_path / "plan.json", "large", [1, 3])

    assert "throttle limit was set" in tools(*reassign, "--execute", "--throttle", 1000)
    moving = "large-0: replicas: 1,3,2. adding: 3. removing: 2."
    wait_for(lambda: moving in tools("reassign-partitions", "--list"), "the move to be listed")
    assert "Successfully cancelled" in tools(*reassign, "--cancel")
    wait_for(lambda: "No partition" in tools("reassign-partitions", "--list"), "the move to end")
    wait_until_equal(lambda: client.partition("large").replica_nodes, [1, 2], "the replicas")
    brokers = ("configs", "--describe", "--entity-type", "brokers")
    wait_for(lambda: "throttled" not in tools(*brokers), "the throttle to be lifted")


def test_reassign_partitions_refuses_an_unknown_broker(tools, client, topic, tmp_path):
    reassign = write_plan(tmp_path / "plan.json", topic, [1, 9])
    assert "Unknown broker id 9" in tools.refusal(*reassign, "--execute")
    assert client.partition(topic).replica_nodes == [1, 2, 3]
