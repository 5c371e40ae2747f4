"""Settings like those of Kafka's sample files, and quorums that are named by addresses alone."""

import shutil

import pytest

from harness.commands import Commands
from harness.groups import ClassicMember, Group
from harness.protocol import Error
from harness.scenes import STEADY, wait_successor
from harness.transactions import new_producer, wait_committed
from harness.waiting import holds_for, wait_for, wait_until_equal

VOTERS, BOOTSTRAP = "controller.quorum.voters", "controller.quorum.bootstrap.servers"
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
IN_EVERY_SAMPLE = {
    "controller.listener.names": "CONTROLLER",
    "log.retention.check.interval.ms": 300_000,
    "log.retention.hours": 168,
    "log.segment.bytes": 1 << 30,
    "num.io.threads": 8,
    "num.network.threads": 3,
    "num.partitions": 1,
    "num.recovery.threads.per.data.dir": 2,
    "offsets.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "socket.receive.buffer.bytes": 100 << 10,
    "socket.request.max.bytes": 100 << 20,
    "socket.send.buffer.bytes": 100 << 10,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.replication.factor": 1,
}


def as_in_a_sample(node, controller, naming):
    """The samples listen on every interface, and these on loopback."""
    ports = {"PLAINTEXT": node.port} if node.is_broker else {}
    ports |= {"CONTROLLER": node.controller_port} if node.is_controller else {}
    listeners = ",".join(f"{name}://localhost:{port}" for name, port in ports.items())
    address = f"localhost:{controller.controller_port}"
    settings = IN_EVERY_SAMPLE | {
        "process.roles": ",".join(node.roles),
        "node.id": node.id,
        naming: f"{controller.id}@{address}" if naming == VOTERS else address,
        "listeners": listeners,
        "advertised.listeners": listeners,
        "log.dirs": node.data_dir,
    }
    if node.is_broker:
        pairs = ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in PROTOCOLS)]
        settings["listener.security.protocol.map"] = ",".join(pairs)
        settings["inter.broker.listener.name"] = "PLAINTEXT"
    return settings


def name_by_address(node, controllers):
    node.settings |= {VOTERS: None, BOOTSTRAP: ",".join(c.controller_address for c in controllers)}


@pytest.fixture
def new_seeded(new_cluster):
    def make(**spec):
        cluster = new_cluster(STEADY, start=False, **spec)
        for node in cluster.nodes.values():
            name_by_address(node, cluster.controllers)
        return cluster

    return make


def wait_voters(cluster, ids):
    def voting():
        report = Commands(cluster).run("voter", "list")
        return [int(row.split()[0]) for row in report.stdout.splitlines()[1:] if b"join" not in row]

    wait_until_equal(voting, ids, "the voters")


def stays_unfounded(*nodes):
    holds_for(0.3, lambda: all("founded" not in n.log() for n in nodes), "none founds a cluster")


@pytest.mark.parametrize("naming", [VOTERS, BOOTSTRAP], ids=["voters", "bootstrap"])
@pytest.mark.parametrize("controllers", [0, 1], ids=["combined", "apart"])
def test_samples_serve_groups_and_transactions(new_cluster, naming, controllers):
    cluster = new_cluster(brokers=1, controllers=controllers, start=False)
    for node in cluster.nodes.values():
        node.settings = as_in_a_sample(node, cluster.controllers[0], naming)
    cluster[1].settings["group.initial.rebalance.delay.ms"] = 0  # Only spares the test 3 s.
    cluster.start()
    client = cluster.client
    client.create_topic("t")
    group = Group(client, "readers")
    member = ClassicMember(group).settle()
    assert member.commit("t", {0: 1}) == [Error.NONE]
    producer = new_producer(client, "writer")
    producer.send("t", b"committed")
    assert producer.end(commit=True) == Error.NONE
    cluster.stop()
    cluster.start()
    wait_committed(client, "t", [b"committed"])
    assert group.offsets() == {("t", 0): 1}


@pytest.mark.threads
def test_controllers_found_one_cluster_once_all_have_answered(new_seeded):
    cluster = new_seeded(brokers=1, controllers=3)
    cluster.launch(1, 101, 102)
    cluster[101].wait_for_log(f"waiting for a voter.*{cluster[103].controller_address}")
    stays_unfounded(cluster[101], cluster[102])
    cluster.start(103)
    cluster.wait_ready()
    wait_voters(cluster, [101, 102, 103])
    cluster.client.produce(cluster.client.create_topic("t"), [b"kept"])

    cluster.stop()
    cluster.start(1, 102, 103)
    assert cluster.client.values("t") == [b"kept"]
    cluster[101].wipe()
    cluster.start(101)
    cluster[101].wait_for_log("joining the metadata quorum")
    wait_for(lambda: "lost its metadata log" in cluster[102].log() + cluster[103].log(), "a copy")
    wait_voters(cluster, [101, 102, 103])


def test_combined_nodes_fail_over(new_seeded):
    cluster = new_seeded()
    cluster.start()
    leader = cluster.raft_leader().id
    cluster.client.create_topic("t", assignment=[[leader, *{1, 2, 3} - {leader}]])
    cluster.client.produce("t", [b"before"])
    cluster.kill(leader)
    wait_successor(cluster, "t", leader)
    assert cluster.client.produce("t", [b"after"]) == 1


def test_controller_that_its_list_lacks_waits_to_be_added(new_seeded):
    cluster = new_seeded(brokers=1, controllers=2)
    for node in cluster.nodes.values():
        name_by_address(node, [cluster[101]])
    cluster.launch(102)
    cluster[102].wait_for_log("waiting for a voter")
    stays_unfounded(cluster[102])
    cluster.start(1, 101)
    cluster[102].wait_for_log("this node is not a voter")
    Commands(cluster).text("voter", "add", 102)
    wait_voters(cluster, [101, 102])


def test_controllers_whose_lists_differ_found_nothing(new_seeded):
    cluster = new_seeded(brokers=0, controllers=3)
    name_by_address(cluster[101], [cluster[101], cluster[102]])
    cluster.launch()
    cluster[101].wait_for_log("lists other node ids")
    stays_unfounded(*cluster.controllers)


def test_controllers_with_one_node_id_found_nothing(new_seeded):
    cluster = new_seeded(brokers=0, controllers=2)
    cluster[102].settings["node.id"] = 101
    cluster.launch()
    for node in cluster.controllers:
        node.wait_for_log("its node.id, 101, is another controller's too")
    stays_unfounded(*cluster.controllers)


def test_name_that_several_controllers_may_share_founds_nothing(new_seeded):
    cluster = new_seeded(brokers=1)
    node = cluster[1]
    shared = f"0x7f000001:{node.controller_port}"  # 127.0.0.1, though it does not look it.
    node.settings[BOOTSTRAP] = shared
    cluster.launch()
    node.wait_for_log("founding no cluster.*advertised.listeners")
    stays_unfounded(node)
    cluster.stop()
    node.settings["advertised.listeners"] = f"PLAINTEXT://{node.address},CONTROLLER://{shared}"
    cluster.start()


def test_wiped_sole_voter_is_noticed_on_both_sides_and_can_be_restored(new_seeded, tmp_path):
    cluster = new_seeded(brokers=1, controllers=1)
    cluster.start()
    cluster.client.produce(cluster.client.create_topic("t"), [b"kept"])
    cluster.stop(101)
    backup = shutil.move(cluster[101].data_dir, tmp_path / "backup")
    cluster.launch(101)
    cluster[101].wait_for_log("ERROR a node of another cluster.*restore its directory")
    assert cluster[1].wait_exit() == 1
    assert "records are intact" in cluster[1].log()
    cluster.stop()
    cluster[101].wipe()
    shutil.move(backup, cluster[101].data_dir)
    cluster.start()
    assert cluster.client.values("t") == [b"kept"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({BOOTSTRAP: "1@localhost:9093"}, "has a node id"),
        ({BOOTSTRAP: "0.0.0.0:9093"}, "no address that others can connect to"),
        ({BOOTSTRAP: ",".join(f"h{i}:1" for i in range(10))}, "more than 9"),
        ({BOOTSTRAP: "a:1,b:1", "node.id": None}, "node.id must say"),
        ({"process.roles": None}, "process.roles must say"),
        ({"listeners": "PLAINTEXT://localhost:9092"}, "must have CONTROLLER"),
    ],
)
def test_mistaken_bootstrap_settings_are_named(new_seeded, changes, cause):
    node = new_seeded(brokers=1)[1]
    node.settings |= changes
    node.write_properties()
    assert cause in Commands().failure("serve", "--check", node.properties_path, status=2)
