"""`tidemark rebalance`, `node drain` and `node remove`."""

import signal
from collections import Counter

import pytest

from harness import wait_until_equal
from harness.admin import Admin
from harness.commands import Commands, table
from harness.scenes import STEADY, wait_offline, wait_replicated
from harness.writer import Writer

RATE = "follower.replication.throttled.rate"


def replicas(cluster, topic="t"):
    return [partition.replica_nodes for partition in cluster.client.partitions(topic)]


def wait_loads(cluster, replica_counts, leader_counts=None):
    def loads():
        partitions = cluster.client.partitions("t")
        leaders = leader_counts and Counter(partition.leader_id for partition in partitions)
        return Counter(i for partition in partitions for i in partition.replica_nodes), leaders

    wait_until_equal(loads, (replica_counts, leader_counts), "the replicas and leaders")


def test_rebalance_evens_brokers_and_racks_under_load_in_the_fewest_moves(new_cluster):
    racks = {1: "a", 2: "a", 3: "b", 4: "b"}
    cluster = new_cluster(STEADY, brokers=4, controllers=1, racks=racks)
    cli = Commands(cluster)
    cluster.client.create_topic("t", assignment=[[1, 2]] * 8)
    shown = cli.text("rebalance")
    assert "copies 8 replicas and changes 6 leaders" in shown and "add --execute" in shown
    after = [(row["REPLICAS-AFTER"], row["LEADERS-AFTER"]) for row in table(shown, "NODE")]
    assert after == [("4", "2")] * 4
    assert {i for m in cli.json("rebalance", "--exclude=4")["moves"] for i in m["to"]} == {1, 2, 3}
    assert replicas(cluster) == [[1, 2]] * 8

    with Writer(cluster.client, "t") as writer:
        done = cli.run("rebalance", "--execute")
        writer.wait_progress()
    assert done.returncode == 0, done.stderr
    assert done.stderr.endswith(b"[########################] 100%  8 of 8 partitions\n")
    wait_loads(cluster, dict.fromkeys(racks, 4), dict.fromkeys(racks, 2))
    assert all({racks[i] for i in brokers} == {"a", "b"} for brokers in replicas(cluster))
    wait_replicated(cluster, "t")
    writer.check_nothing_lost()
    assert "Nothing needs to move." in cli.text("rebalance", "--execute")

    cluster.stop(4)
    assert "node 4 is left out" in cli.failure("rebalance", status=0)
    cluster.start(4)
    wait_replicated(cluster, "t")
    plan = cli.json("rebalance", "--execute")
    assert (plan["executed"], plan["copies"], plan["leader_changes"]) == (True, 0, 2)
    wait_loads(cluster, dict.fromkeys(racks, 4), dict.fromkeys(racks, 2))


@pytest.fixture
def lopsided(new_cluster):
    """Broker 1 has both partitions, which are too large to pass a low throttle."""
    cluster = new_cluster(STEADY, brokers=2, controllers=1)
    cluster.client.create_topic("t", assignment=[[1], [1]])
    for partition in (0, 1) * 8:
        cluster.client.produce("t", [bytes(500_000)], partition)
    return cluster


def throttles(cli):
    (rate,) = cli.json("config", "get", RATE, "--node=2")["settings"]
    return rate["source"], cli.json("topic", "describe", "t")["settings"]


def test_a_throttled_move_outlasts_ctrl_c_and_the_same_command_finishes_it(lopsided):
    cli = Commands(lopsided)
    with cli.start("rebalance", "--execute", "--throttle=1000") as first:
        first.wait_for_text("0 of 1 partitions")
        assert first.interrupt() == 128 + signal.SIGINT
    assert "the moves go on" in first.errors
    (partition,) = Admin(lopsided.client).reassignments("t")
    listed = {"follower.replication.throttled.replicas": f"{partition}:2"}
    assert throttles(cli) == ("cluster", listed)

    plan = cli.json("rebalance", "--execute", "--throttle=1000000000")
    assert [(m["partition"], m["from"], m["to"]) for m in plan["moves"]] == [(partition, [1], [2])]
    wait_loads(lopsided, {1: 1, 2: 1})
    wait_until_equal(lambda: throttles(cli), ("default", {}), "the throttle")


def test_a_replica_that_waits_for_its_own_throttle_is_not_called_stalled(lopsided):
    cli, admin = Commands(lopsided), Admin(lopsided.client, 1)

    def cause():
        return lopsided.describe("t")[0]["out_of_sync"]["2"]["cause"]

    cli.output("config", "set", "--node=2", f"{RATE}=1")
    cli.output("config", "set", "--topic=t", "follower.replication.throttled.replicas=0:2")
    admin.reassign("t", {0: [1, 2]})
    wait_until_equal(lambda: lopsided.describe("t")[0]["log_end_offsets"].get("2"), 1, "the copy")
    # Frozen, it stands just as still without the throttle, until the leader calls that a stall.
    lopsided[2].freeze()
    cli.output("config", "set", "--topic=t", "follower.replication.throttled.replicas=1:2")
    wait_until_equal(cause, "stalled", "the cause")
    cli.output("config", "set", "--topic=t", "follower.replication.throttled.replicas=0:2")
    wait_until_equal(cause, "catching-up", "the cause")


def test_cancel_takes_moves_back_and_fails_whoever_waits_for_them(lopsided):
    cli = Commands(lopsided)
    with cli.start("node", "drain", 1, "--throttle=1000") as drain:
        drain.wait_for_text("0 of 2 partitions")
        lopsided.kill(2)
        drain.wait_for_text("replica 2 is down")
        assert cli.text("rebalance", "--cancel") == "Cancelled 2 moves.\n"
        assert drain.wait() == 1
    assert "cancelled or changed 2 of the moves" in drain.errors
    assert replicas(lopsided) == [[1], [1]]
    assert cli.json("topic", "describe", "t")["settings"] == {}


def test_brokers_are_drained_and_removed_alive_or_dead(new_cluster):
    cluster = new_cluster(STEADY, brokers=4, controllers=1)
    cli = Commands(cluster)
    before = [[4, 1], [1, 2], [2, 4], [3, 1]]
    cluster.client.create_topic("t", assignment=before)
    assert "no node 9, only 1,2,3,4,101" in cli.failure("node", "drain", 9)
    assert "is not a broker" in cli.failure("node", "drain", 101)
    assert "is not a node id" in cli.failure("node", "drain", "four", status=2)
    assert "needs 2 replicas, but only 1 broker" in cli.failure("node", "drain", 2, 3, 4)
    assert "still has 2 replicas" in cli.failure("node", "remove", 4)
    plan = cli.json("node", "drain", 4, "--dry-run")
    assert ([move["partition"] for move in plan["moves"]], plan["copies"]) == ([0, 2], 2)
    assert replicas(cluster) == before

    with Writer(cluster.client, "t") as writer:
        assert "Node 4 is empty." in cli.text("node", "drain", 4)
        assert "it is running" in cli.failure("node", "remove", 4)
        assert cluster.stop(4) == {4: 0}
        assert cli.text("node", "remove", 4) == "Removed broker 4.\n"
        cluster.kill(3)
        writer.wait_progress()
        cli.output("node", "drain", 3)
        cli.output("node", "remove", 3)
        writer.wait_progress()
    writer.check_nothing_lost()
    wait_loads(cluster, {1: 4, 2: 4})
    wait_until_equal(lambda: cli.run("status").returncode, 0, "the status")
    assert [node["id"] for node in cli.json("node", "list")["nodes"]] == [1, 2, 101]

    cluster.client.create_topic("alone", assignment=[[2]])
    cluster.client.try_delete_topic("t")
    cluster.kill(2)
    wait_offline(cluster, "alone")
    assert "alone-0 is offline" in cli.failure("node", "drain", 2)


def test_a_drained_broker_gets_nothing_new_until_it_is_uncordoned(new_cluster):
    cluster = new_cluster(STEADY, brokers=3, controllers=1)
    cli = Commands(cluster)

    def cordoned():
        return [node["id"] for node in cli.json("node", "list")["nodes"] if node["cordoned"]]

    def holders(topic):
        return {i for brokers in replicas(cluster, topic) for i in brokers}

    cluster.client.create_topic("t", assignment=[[3, 1], [2, 3]])
    cli.output("node", "drain", 3, "--dry-run")
    cli.failure("node", "drain", 2, 3)
    assert cordoned() == []
    cli.output("node", "drain", 3)
    assert cordoned() == [3]
    assert "up,cordoned" in cli.text("node", "list")

    cluster.stop(3, 101)
    cluster.start(101, 3)
    cli.output("topic", "create", "new", "-p", 6)
    cli.output("topic", "alter", "t", "-p", 6)
    assert holders("new") == holders("t") == {1, 2}
    assert "2 broker(s) are registered and not cordoned" in cli.failure(
        "topic", "create", "wide", "-r", 3
    )
    assert "left out, because it is cordoned" in cli.failure("rebalance", "--execute", status=0)
    assert holders("new") == holders("t") == {1, 2}

    assert "for one broker, not for all" in cli.failure("config", "set", "broker.cordoned=true")
    cli.output("config", "set", "--node=3", "--unset=broker.cordoned")
    cli.output("topic", "create", "wide", "-r", 3)
    assert holders("wide") == {1, 2, 3}


def test_a_cordon_in_a_nodes_own_settings_is_refused(local):
    refusal = local.failure("serve", "--override=broker.cordoned=true", status=2)
    assert "cannot be set at startup" in refusal
