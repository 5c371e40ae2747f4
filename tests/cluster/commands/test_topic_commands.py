"""`tidemark topic`."""

import pytest

from harness import wait_for, wait_until_equal
from harness.commands import Commands, table
from harness.scenes import wait_offline


def test_a_topic_is_created_listed_described_and_deleted(cli, client, name):
    created = cli.text("topic", "create", name, "-p4", "-r2", "--config", "retention.ms = 5000000")
    assert created == f"Created topic {name} with 4 partitions and replication factor 2.\n"
    assert [len(partition.replica_nodes) for partition in client.partitions(name)] == [2] * 4
    (row,) = [row for row in table(cli.text("topic", "list"), "TOPIC") if row["TOPIC"] == name]
    assert (row["PARTITIONS"], row["REPLICAS"]) == ("4", "2")
    assert cli.json("topic", "describe", name)["settings"] == {"retention.ms": "5000000"}
    assert "segment.bytes" in cli.json("topic", "describe", name, "--all-settings")["settings"]

    assert "already exists" in cli.failure("topic", "create", name)
    assert "already exists" in cli.text("topic", "create", name, "--if-not-exists")
    assert f"Did you mean {name}?" in cli.failure("topic", "describe", name.replace("a-", "a", 1))

    assert cli.text("topic", "delete", name) == f"Deleted topic {name}.\n"
    wait_for(lambda: name not in cli.text("topic", "list", "-q").split(), "it to leave the list")
    assert "does not exist" in cli.failure("topic", "delete", name)
    assert "does not exist" in cli.text("topic", "delete", name, "--if-exists")


def test_an_assignment_is_followed(cli, client, name):
    cli.output("topic", "create", name, "--replica-assignment", "3:1, 2:3")
    assert [partition.replica_nodes for partition in client.partitions(name)] == [[3, 1], [2, 3]]


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("--dry-run", 0, ""),
        ("-r4", 1, "INVALID_REPLICATION_FACTOR"),
        ("--replica-assignment=1:9", 1, "INVALID_REPLICA_ASSIGNMENT"),
        ("--config=retention.ms=soon", 1, '"soon"'),
        ("--config=retension.ms=1", 1, "retention.ms"),
    ],
)
def test_a_dry_run_or_a_refusal_creates_nothing(cli, name, option, status, message):
    assert message in cli.failure("topic", "create", name, option, status=status)
    assert name not in cli.text("topic", "list", "-q").split()


def test_describe_shows_each_replica_through_a_stall_a_death_and_an_outage(new_trio):
    cluster = new_trio()
    cli = Commands(cluster)

    def described(*keys):
        (partition,) = cli.json("topic", "describe", "t")["partitions"]
        return [partition[key] for key in keys]

    cluster.client.produce("t", [b"a"] * 4)
    cluster[3].freeze()
    cluster.client.produce("t", [b"b"], acks=1)
    keys = "partition", "leader", "leader_epoch", "replicas", "isr", "osr", "high_watermark"
    wait_until_equal(
        lambda: described(*keys, "log_end_offsets"),
        [0, 1, 0, [1, 2, 3], [1, 2, 3], [], 4, {"1": 5, "2": 5, "3": 4}],
        "the description",
    )

    cluster.kill(3)
    wait_until_equal(lambda: described("osr", "high_watermark"), [[3], 5], "the OSR and HW")
    (row,) = table(cli.text("topic", "describe", "t"), "PARTITION")
    assert [row[key] for key in ("LEADER", "AR", "ISR", "OSR", "HW")] == [
        *("1", "1,2,3", "1,2", "3", "5")
    ]
    assert row["LEO"].startswith("1:5 2:5 3:")

    cluster.client.create_topic("alone", assignment=[[2]])
    cluster.kill(2)
    wait_offline(cluster, "alone")
    assert "offline, and waits for broker 2" in cli.text("topic", "describe", "alone")
    assert [topic["offline"] for topic in cli.json("topic", "list")["topics"]] == [1, 0]


def test_an_internal_topic_is_deleted_when_that_is_meant(new_cluster):
    cli = Commands(new_cluster(brokers=1))
    cli.text("topic", "create", "t")
    cli.text("group", "reset", "g", "--topic=t", "--to=end", "--execute")
    assert "Deleted" in cli.text("topic", "delete", "__consumer_offsets", "--internal")
