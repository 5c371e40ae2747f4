"""Releases that speak different versions of the nodes' protocol, rolled through one cluster."""

import pytest

from harness.commands import Commands, table
from harness.directories import fingerprint, refusal
from harness.paths import tidemark_binary
from harness.scenes import STEADY
from harness.waiting import holds_for, wait_until_equal
from harness.writer import Writer

THIS, NEXT, AFTER_NEXT = "0-0", "0-1", "1-2"


@pytest.fixture
def new_mixed(new_cluster):
    """A cluster in which `install` chooses the release of each node."""

    def make(**spec):
        settings = STEADY | {"log.disk.reserve.bytes": 0}
        cluster = new_cluster(settings, start=False, **spec)

        def command(node):
            is_later = node.environment.get("SPOKEN_PROTOCOL", THIS) != THIS
            program = tidemark_binary().with_name("tidemark_later" if is_later else "tidemark")
            return [str(program), "serve", str(node.properties_path)]

        cluster.command = command
        return cluster

    return make


def install(cluster, release, *node_ids):
    for node_id in node_ids:
        cluster[node_id].environment["SPOKEN_PROTOCOL"] = release


def roll(cluster, release, *node_ids):
    for node_id in node_ids:
        assert cluster.stop(node_id) == {node_id: 0}
        install(cluster, release, node_id)
        cluster.start(node_id)
        cluster.client.wait_isr("t", [node.id for node in cluster.brokers])


def versions(cluster):
    report = Commands(cluster).json("node", "list")
    ranges = [f"{node['protocol_min']}-{node['protocol_max']}" for node in report["nodes"]]
    return report["protocol_version"], ranges


def wait_versions(cluster, version, ranges):
    wait_until_equal(lambda: versions(cluster), (version, ranges), "the protocol versions")


@pytest.mark.threads
def test_release_rolls_in_and_back_and_then_for_good(new_mixed):
    cluster = new_mixed()
    cluster.start()
    commands = Commands(cluster)
    cluster.client.create_topic("t", assignment=[[1, 2, 3]], settings={"min.insync.replicas": 2})
    with Writer(cluster.client, "t", pause_s=0.01) as writer:
        roll(cluster, NEXT, 1, 2)
        wait_versions(cluster, 0, [NEXT, NEXT, THIS])
        wait_until_equal(
            lambda: [row["PROTOCOL"] for row in table(commands.text("node", "list"), "NODE")],
            ["0/0-1", "0/0-1", "0"],
            "the table",
        )

        commands.text("config", "set", "protocol.version.max=0")
        roll(cluster, NEXT, 3)
        wait_versions(cluster, 0, [NEXT] * 3)
        cluster.client.create_topic("made-by-the-next")
        roll(cluster, THIS, 1, 2, 3)
        wait_versions(cluster, 0, [THIS] * 3)
        cluster.client.wait_leaders("made-by-the-next")

        roll(cluster, NEXT, 3, 2, 1)
        commands.text("config", "set", "--unset", "protocol.version.max")
        wait_versions(cluster, 1, [NEXT] * 3)
        roll(cluster, AFTER_NEXT, 1)
        wait_versions(cluster, 1, [AFTER_NEXT, NEXT, NEXT])
        writer.wait_progress()
    writer.check_nothing_lost()

    cluster.stop(2)
    install(cluster, THIS, 2)
    before = fingerprint(cluster[2].data_dir)
    assert "protocol version 1, and this build reads up to 0" in refusal(cluster, 2)
    assert fingerprint(cluster[2].data_dir) == before


def test_version_waits_for_a_broker_that_is_down_and_then_shuts_out_older_ones(new_mixed):
    cluster = new_mixed(brokers=2, controllers=1)
    install(cluster, NEXT, 1)
    cluster.start()
    cluster.stop(2)
    cluster.stop(101)
    install(cluster, NEXT, 101)
    cluster.start(101)
    wait_versions(cluster, 0, [NEXT, "None-None", NEXT])
    holds_for(0.3, lambda: "raising" not in cluster[101].log(), "the version stays")
    Commands(cluster).text("node", "remove", 2)
    wait_versions(cluster, 1, [NEXT, NEXT])

    cause = "node 2 speaks protocol version 0, but the cluster uses 1"
    assert cause in refusal(cluster, 2) and cause in cluster[101].log()


def test_nodes_that_skip_a_release_are_refused_on_both_sides(new_mixed):
    cluster = new_mixed()
    cluster.start()
    cluster.stop(3)
    install(cluster, AFTER_NEXT, 3)
    assert "speaks protocol version 1-2" in refusal(cluster, 3)
    causes = 'its_protocol="1-2"', "node 3 speaks protocol version 1-2"
    assert any(cause in cluster[node].log() for node in (1, 2) for cause in causes)
    install(cluster, THIS, 3)
    cluster.start(3)
    wait_versions(cluster, 0, [THIS] * 3)


def test_new_cluster_of_a_later_release_uses_its_highest_version(new_mixed):
    cluster = new_mixed(brokers=1)
    install(cluster, AFTER_NEXT, 1)
    cluster.start()
    wait_versions(cluster, 2, [AFTER_NEXT])
