"""`tidemark status` and `node list`, and the same over HTTP."""

import json

from harness import wait_for, wait_until_equal
from harness.admin import BROKER, EVERY_BROKER, Admin
from harness.batches import build_batch
from harness.commands import Commands, table
from harness.scenes import STEADY
from harness.web import ANY_PORT, Web


def wait_status(cli, exit_status, **expected):
    def seen():
        done = cli.run("status", "--json")
        status = json.loads(done.stdout or "{}")
        return done.returncode, {key: status.get(key) for key in expected}

    wait_until_equal(seen, (exit_status, expected), "the status")


def can_stop(cli, node):
    done = cli.run("status", "--can-stop", node)
    return done.returncode, done.stdout.decode()


def test_status_follows_three_voters_from_health_to_no_quorum_and_back(new_cluster):
    cluster = new_cluster(STEADY | ANY_PORT, racks={1: "ea\x1bst", 2: "west"})
    cli, web = Commands(cluster), Web(cluster[1])
    cluster.client.create_topic("t", assignment=[[1, 2, 3], [1, 3, 2]])
    wait_status(cli, 0, health="healthy", problems=[], safe_to_stop=[1, 2, 3], in_sync=2)
    controller = cluster.raft_leader().id
    text = "Healthy: 3 of 3 nodes up, 2 of 2 partitions in sync, controller {}.\n"
    text += "Safe to stop, one at a time: 1,2,3\n"
    wait_until_equal(lambda: cli.run("status").stdout.decode(), text.format(controller), "the text")
    wait_until_equal(lambda: can_stop(cli, 2), (0, "Node 2 is safe to stop.\n"), "the verdict")
    wait_for(lambda: web.api("status") == json.loads(cli.run("status", "--json").stdout), "a match")
    assert "no node 9" in cli.failure("status", "--can-stop=9")

    cluster.kill(3)
    quorum = "the metadata quorum would have 1 of its 3 voters"
    wait_status(
        cli,
        3,
        health="degraded",
        problems=["node 3 is down", "under-replicated: t-0 and 1 more partition"],
        safe_to_stop=[3],
        unsafe_to_stop={"1": quorum, "2": quorum},
    )
    assert can_stop(cli, 2)[0] == 3
    rows = table(cli.text("node", "list"), "NODE")
    assert [(r["ADDRESS"], r["RACK"], r["STATE"], r["REPLICAS"], r["LEADERS"]) for r in rows] == [
        (cluster[1].address, "ea\\x1bst", "up", "2", "2"),
        (cluster[2].address, "west", "up", "2", "0"),
        (cluster[3].address, "-", "down", "2", "0"),
    ]
    served = [(node["id"], node["state"]) for node in web.api("nodes")["nodes"]]
    assert served == [(1, "up"), (2, "up"), (3, "down")]

    cluster.kill(2)
    wait_status(cli, 4, health="critical", controller=None, safe_to_stop=[])
    wait_until_equal(lambda: web.api("status")["health"], "critical", "the health over HTTP")

    cluster.start(2, 3)
    wait_status(cli, 0, health="healthy", safe_to_stop=[1, 2, 3])
    cluster.kill()
    assert "could not reach the cluster" in cli.failure("status")


def test_a_node_is_not_safe_to_stop_if_a_partition_depends_on_it(new_trio):
    cluster = new_trio()
    cli = Commands(cluster)
    cluster.client.create_topic("alone", assignment=[[1]])
    cluster.client.create_topic("pair", assignment=[[1, 2]], settings={"quorum.required.acks": 2})
    unsafe = {
        "1": "alone-0 would go offline",
        "2": "pair-0 would refuse acks=all",
        "101": "the metadata quorum would have 0 of its 1 voter",
    }
    wait_status(cli, 0, safe_to_stop=[3], unsafe_to_stop=unsafe)
    nodes = cli.json("node", "list")["nodes"]
    assert [node["roles"] for node in nodes] == [["broker"]] * 3 + [["voter", "controller"]]
    assert (nodes[3]["address"], nodes[3]["state"]) == (cluster[101].controller_address, "up")

    cluster.client.try_delete_topic("pair")
    cluster[3].freeze()  # It is still in the ISR, but cannot be counted on.
    unsafe["2"] = "t-0 would refuse acks=all"
    problems = ["node 3 does not answer", "under-replicated: t-0"]
    wait_status(cli, 3, problems=problems, unsafe_to_stop=unsafe)

    cluster.kill(2, 3)
    wait_status(cli, 4, under_min_isr=1, offline=0)
    cluster.start(2, 3)
    cluster.client.wait_isr("t", [1, 2, 3])
    cluster.kill(1)
    wait_status(cli, 4, under_min_isr=0, offline=1, under_replicated=1)


def test_a_replica_that_is_being_added_is_no_fault(new_cluster):
    cluster = new_cluster(STEADY, brokers=2)
    cli = Commands(cluster)
    cluster.client.create_topic("t", assignment=[[1]])
    for _ in range(8):
        cluster.client.produce("t", [bytes(500_000)])
    cli.output("config", "set", "follower.replication.throttled.rate=1")
    cli.output("config", "set", "-tt", "follower.replication.throttled.replicas=*")
    Admin(cluster.client).reassign("t", {0: [2]})
    wait_status(cli, 0, health="healthy", moving=1)


def test_dead_followers_that_no_controller_can_remove_are_not_called_in_sync(new_trio):
    cluster = new_trio()
    cli = Commands(cluster)
    cluster.client.produce("t", [b"x"])
    Admin(cluster.client).configure(BROKER, EVERY_BROKER, {"replica.lag.time.max.ms": 500})
    cluster.client.create_topic("later", assignment=[[1]])
    cluster.client.produce("later", [b"x"])  # So broker 1 has the setting too.
    for node in (101, 2, 3):
        cluster[node].kill()
    assert cluster.client.try_produce(1, "t", build_batch([b"y"]), acks=1).error_code == 0
    waits = "partition 0 waits for a controller to take brokers 2,3 out of its ISR"

    def described():
        topic = json.loads(cli.run("topic", "describe", "t", "--json").stdout or "{}")
        return [(p["status"], p["isr"], p["trouble"]) for p in topic.get("partitions", [])]

    wait_until_equal(described, [("under-replicated", [1, 2, 3], waits)], "the partition")
    wait_for(
        lambda: waits in cli.run("produce", "t", "--timeout-ms", 2000, stdin=b"z").stderr.decode(),
        "produce to name the cause",
    )
