"""kafka-topics and kafka-configs."""

import pytest
from tool_host import Tools

from harness import wait_for, wait_until_equal
from harness.batches import build_batch
from harness.protocol import Error

pytestmark = pytest.mark.kafka


def wait_write_gets(client, topic, size, error):
    """On broker 1, which must lead the topic."""
    batch = build_batch([bytes(size)])
    wait_until_equal(lambda: client.try_produce(1, topic, batch).error_code, error, "the answer")


def test_topics_creates_describes_and_deletes(tools, client, name):
    creation = ("topics", "--create", "--topic", name, "--partitions", 2)
    tools(*creation, "--config", "min.insync.replicas=2")
    client.wait_leaders(name)
    description = tools("topics", "--describe", "--topic", name)
    assert "PartitionCount: 2\tReplicationFactor: 3" in description
    assert "min.insync.replicas=2" in description
    assert name in tools("topics", "--list").split()
    assert "already exists" in tools.refusal(*creation)

    tools("topics", "--delete", "--topic", name)
    wait_for(lambda: name not in tools("topics", "--list").split(), "the topic to go")


def test_topics_adds_partitions_and_describes_them_in_pages(tools, client, topic):
    tools("topics", "--alter", "--topic", topic, "--partitions", 5)
    for broker in (1, 2, 3):
        wait_until_equal(lambda b=broker: len(client.partitions(topic, b)), 5, "the partitions")
    assert client.produce(topic, [b"x"], partition=4) == 0
    pages = ("--partition-size-limit-per-response", 2)
    description = tools("topics", "--describe", "--topic", topic, *pages)
    assert [description.count(f"\tPartition: {p}\t") for p in range(5)] == [1] * 5
    assert "5" in tools.refusal("topics", "--alter", "--topic", topic, "--partitions", 2)


def test_topics_finds_the_partitions_in_trouble(new_trio, host):
    cluster = new_trio({"min.insync.replicas": 3}, {"broker.session.timeout.ms": 6000})
    cluster.client.create_topic("whole", assignment=[[1, 2]])
    cluster.client.create_topic("lone", assignment=[[3]])
    cluster.kill(3)
    cluster.client.wait_isr("t", [1, 2])
    tools = Tools(host, cluster[1].address)

    def topics(trouble):
        return {line.split()[1] for line in tools("topics", "--describe", trouble).splitlines()}

    assert topics("--under-replicated-partitions") == {"t"}
    assert topics("--under-min-isr-partitions") == {"t", "lone"}
    assert topics("--unavailable-partitions") == {"lone"}


def test_configs_changes_a_topic(tools, client, topic):
    configs = ("configs", "--entity-type", "topics", "--entity-name", topic)
    tools(*configs, "--alter", "--add-config", "max.message.bytes=500,retention.ms=86400000")
    wait_write_gets(client, topic, 1000, Error.MESSAGE_TOO_LARGE)
    wait_for(lambda: "  max.message.bytes=500 " in tools(*configs, "--describe"), "the setting")
    assert "  segment.bytes=1073741824 " in tools(*configs, "--describe", "--all")
    assert "retention.ms" in tools.refusal(*configs, "--alter", "--add-config", "retention.ms=soon")

    tools(*configs, "--alter", "--delete-config", "max.message.bytes")
    wait_write_gets(client, topic, 1000, Error.NONE)
    wait_for(lambda: "max.message.bytes" not in tools(*configs, "--describe"), "the default")
    assert "  retention.ms=86400000 " in tools(*configs, "--describe")


def test_configs_changes_all_brokers_and_one(new_cluster, host):
    cluster = new_cluster(brokers=1)
    client, tools = cluster.client, Tools(host, cluster.bootstrap)
    client.create_topic("t")
    every = ("configs", "--entity-type", "brokers", "--entity-default")
    one = ("configs", "--entity-type", "brokers", "--entity-name", 1)

    tools(*every, "--alter", "--add-config", "message.max.bytes=500")
    wait_write_gets(client, "t", 1000, Error.MESSAGE_TOO_LARGE)
    assert "  message.max.bytes=500 " in tools(*every, "--describe")

    tools(*one, "--alter", "--add-config", "message.max.bytes=5000")
    wait_write_gets(client, "t", 1000, Error.NONE)
    assert "DYNAMIC_BROKER_CONFIG:message.max.bytes=5000, DYNAMIC_DEFAULT" in tools(
        *one, "--describe"
    )
    assert "  node.id=1 " in tools(*one, "--describe", "--all")
    assert "node.id" in tools.refusal(*one, "--alter", "--add-config", "node.id=2")
