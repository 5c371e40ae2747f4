"""Creating, describing and deleting topics, and what Metadata says."""

import uuid

import pytest

from harness import holds_for, wait_for, wait_until_equal
from harness.batches import build_batch
from harness.client import fetch_answer, fetch_fields
from harness.protocol import Error

TOPIC, BROKER = 2, 4
FROM_TOPIC, FROM_FILE, FROM_DEFAULT = 1, 4, 5


def topic_error(client, name, broker=None, create=False):
    return client.metadata([name], broker, create).topics[0].error_code


def wait_gone(cluster, name):
    for node in cluster.client.reachable():
        wait_until_equal(
            lambda node=node: topic_error(cluster.client, name, node.id),
            Error.UNKNOWN_TOPIC_OR_PARTITION,
            f"{node}'s answer",
        )


def describe_configs(client, kind, name, keys=None, version=4, **fields):
    resource = {"resource_type": kind, "resource_name": name, "configuration_keys": keys}
    return client.call(1, "DescribeConfigs", version, resources=[resource], **fields).results[0]


@pytest.mark.kafka
def test_every_broker_gives_the_same_metadata_in_every_version(shared, client, topic):
    for node in shared.brokers:
        for version in range(14):
            response = client.call(node.id, "Metadata", version, topics=[{"name": topic}])
            brokers = sorted((b.node_id, b.host, b.port) for b in response.brokers)
            assert brokers == [(n.id, n.host, n.port) for n in shared.brokers]
            assert version < 1 or response.controller_id in (1, 2, 3)
            assert version < 2 or response.cluster_id == client.metadata([]).cluster_id
            (partition,) = response.topics[0].partitions
            assert (partition.error_code, partition.leader_id) == (Error.NONE, 1)
            assert partition.replica_nodes == sorted(partition.isr_nodes) == [1, 2, 3]


@pytest.mark.kafka
def test_null_and_empty_topic_lists_differ(client, topic):
    def names(version, topics):
        return [t.name for t in client.call(1, "Metadata", version, topics=topics).topics]

    assert topic in names(0, []) and topic in names(1, None) and topic in names(12, None)
    assert names(1, []) == names(12, []) == []


@pytest.mark.kafka
def test_metadata_by_topic_id(client, topic):
    def ask(topic_id):
        wanted = [{"topic_id": topic_id, "name": None}]
        return client.call(1, "Metadata", 12, topics=wanted).topics[0]

    assert ask(client.metadata([topic]).topics[0].topic_id).name == topic
    assert ask(uuid.uuid4()).error_code == Error.UNKNOWN_TOPIC_ID


@pytest.mark.kafka
@pytest.mark.parametrize("version", [0, 1, 2])
def test_describe_cluster(shared, client, version):
    response = client.call(2, "DescribeCluster", version)
    assert (response.error_code, response.cluster_id) == (0, client.metadata([]).cluster_id)
    assert response.controller_id in (1, 2, 3)
    brokers = sorted((broker.broker_id, broker.port) for broker in response.brokers)
    assert brokers == [(node.id, node.port) for node in shared.brokers]


@pytest.mark.kafka
@pytest.mark.threads
def test_every_version_creates_and_deletes_through_any_broker(shared, client, name):
    for create, delete in zip(range(2, 8), range(1, 7), strict=True):
        topic, broker = f"{name}-{create}", 1 + create % 3
        wanted = [{"name": topic, "num_partitions": 2, "replication_factor": 2}]
        (made,) = client.call(
            broker, "CreateTopics", create, topics=wanted, timeout_ms=30_000
        ).topics
        assert (made.name, made.error_code) == (topic, Error.NONE)
        assert create < 5 or (made.num_partitions, made.replication_factor) == (2, 2)
        assert [len(p.replica_nodes) for p in client.partitions(topic)] == [2, 2]

        fields = {"topic_names": [topic], "topics": [{"name": topic}], "timeout_ms": 30_000}
        (deleted,) = client.call(broker, "DeleteTopics", delete, **fields).responses
        assert (deleted.name, deleted.error_code) == (topic, Error.NONE)
        wait_gone(shared, topic)


BAD_TOPICS = {
    "no-partitions": ({"partitions": 0}, Error.INVALID_PARTITIONS),
    "negative-partitions": ({"partitions": -2}, Error.INVALID_PARTITIONS),
    "no-replicas": ({"replication_factor": 0}, Error.INVALID_REPLICATION_FACTOR),
    "too-many-replicas": ({"replication_factor": 4}, Error.INVALID_REPLICATION_FACTOR),
    "unknown-broker": ({"assignment": [[1, 9]]}, Error.INVALID_REPLICA_ASSIGNMENT),
    "broker-twice": ({"assignment": [[1, 1]]}, Error.INVALID_REPLICA_ASSIGNMENT),
    "empty-assignment": ({"assignment": [[]]}, Error.INVALID_REPLICA_ASSIGNMENT),
    "uneven-assignment": ({"assignment": [[1], [1, 2]]}, Error.INVALID_REPLICA_ASSIGNMENT),
    "assignment-and-factor": (
        {"assignment": [[1]], "replication_factor": 1},
        Error.INVALID_REQUEST,
    ),
    "unknown-setting": ({"settings": {"no.such.setting": 1}}, Error.INVALID_CONFIG),
    "bad-value": ({"settings": {"segment.bytes": "big"}}, Error.INVALID_CONFIG),
    "out-of-range": ({"settings": {"min.insync.replicas": 0}}, Error.INVALID_CONFIG),
    "quorum-of-one": ({"settings": {"quorum.required.acks": 1}}, Error.INVALID_CONFIG),
    "quorum-above-factor": ({"settings": {"quorum.required.acks": 4}}, Error.INVALID_CONFIG),
}


@pytest.mark.kafka
@pytest.mark.parametrize("case", BAD_TOPICS)
def test_bad_topic_is_refused_with_a_reason(client, name, case):
    arguments, error = BAD_TOPICS[case]
    answer = client.try_create_topic(name, **arguments)
    assert Error(answer.error_code) == error
    assert answer.error_message
    assert client.try_create_topic(name).error_code == Error.NONE


def test_absurd_partition_count_is_refused(client, name):
    answer = client.try_create_topic(name, partitions=2**31 - 1)
    assert answer.error_code != Error.NONE and "partitions" in answer.error_message


@pytest.mark.kafka
def test_name_in_use_is_refused_and_validate_only_creates_nothing(client, topic):
    assert client.try_create_topic(topic).error_code == Error.TOPIC_ALREADY_EXISTS
    for validate_only in (True, True, False):
        answer = client.try_create_topic(f"{topic}-2", validate_only=validate_only)
        assert answer.error_code == Error.NONE


HOSTILE_NAMES = ["", ".", "..", "../escaped", "a/b", "a\\b", "a\0b", "a b", "a\nb", "é", "x" * 250]


@pytest.mark.kafka
def test_hostile_name_is_refused_and_reaches_no_file_or_log_line(shared, client):
    names = [*HOSTILE_NAMES, f"{shared.directory}/escaped", "\x1b[31mescaped\nforged line"]
    for name in names:
        assert client.try_create_topic(name).error_code == Error.INVALID_TOPIC_EXCEPTION, name
        assert topic_error(client, name, create=True) == Error.INVALID_TOPIC_EXCEPTION, name
        assert client.try_delete_topic(name).error_code != Error.NONE, name
        assert client.try_fetch(1, name, 0).error_code != Error.NONE, name
    for node in shared.brokers:
        assert not [*node.directory.glob("*escaped*"), *node.data_dir.glob("*escaped*")]
        assert "\x1b" not in node.log() and "\nforged line" not in node.log()
    assert not list(shared.directory.glob("*escaped*"))


def test_topic_cannot_take_the_metadata_logs_name(client):
    answer = client.try_create_topic("__cluster_metadata")
    assert answer.error_code in (Error.INVALID_TOPIC_EXCEPTION, Error.INVALID_REQUEST)


def test_awkward_legal_names_survive_a_restart_and_can_be_deleted(new_cluster):
    cluster = new_cluster(brokers=1)
    client = cluster.client
    names = ["x" * 249, "...", "-", "-1", "a-0", "a", "A", ".lock", "a-0.b-delete", "a.tmp"]
    for name in names:
        client.produce(client.create_topic(name), [name.encode()])
    cluster.kill()
    cluster.start()
    for name in names:
        assert client.values(name) == [name.encode()]
        assert client.try_delete_topic(name).error_code == Error.NONE
    wait_until_equal(lambda: cluster[1].segment_count(), 0, "the segments left")


@pytest.mark.kafka
def test_topic_is_created_on_first_use_if_the_request_allows(client, name):
    holds_for(0.2, lambda: topic_error(client, name) == 3, "the topic is unknown")

    def created():
        (answer,) = client.metadata([name], create=True).topics
        assert answer.error_code in (0, 3, 5) and (answer.error_code or answer.partitions)
        return answer.partitions

    (partition,) = wait_for(created, "the topic")
    assert sorted(partition.replica_nodes) == [1, 2, 3]
    assert client.produce(name, [b"x"]) == 0


def test_creation_on_first_use_keeps_within_what_one_request_may_create(new_cluster):
    # Only the first is tried. max.partitions refuses it, so that nothing this large is made.
    cluster = new_cluster({"num.partitions": 6000, "max.partitions": 10}, brokers=1)

    def answered():
        codes = [t.error_code for t in cluster.client.metadata(["a", "b"], create=True).topics]
        return codes if codes[0] == Error.POLICY_VIOLATION else None

    assert wait_for(answered, "the controller's answer")[1] == Error.UNKNOWN_TOPIC_OR_PARTITION


def test_creation_on_first_use_and_deletion_can_be_turned_off(new_cluster):
    settings = {"auto.create.topics.enable": False, "delete.topic.enable": False}
    client = new_cluster(brokers=1, settings=settings).client
    assert topic_error(client, "t", create=True) == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert client.try_create_topic("t").error_code == Error.NONE
    assert client.try_delete_topic("t").error_code == Error.TOPIC_DELETION_DISABLED
    assert client.produce("t", [b"x"]) == 0


@pytest.mark.kafka
@pytest.mark.threads
def test_topic_made_again_is_empty_and_has_a_new_id(shared, client, topic):
    client.produce(topic, [b"old"])
    old_id = client.metadata([topic]).topics[0].topic_id
    wanted = [{"name": None, "topic_id": old_id}]
    (deleted,) = client.call(2, "DeleteTopics", 6, topics=wanted, timeout_ms=30_000).responses
    assert (deleted.error_code, deleted.name) == (Error.NONE, topic)
    wait_gone(shared, topic)
    assert client.try_delete_topic(topic).error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    for node in shared.brokers:
        wait_for(lambda node=node: not node.partition_dir(topic).exists(), "the files to go")

    client.create_topic(topic, assignment=[[1, 2, 3]])
    assert client.metadata([topic]).topics[0].topic_id not in (old_id, None)
    assert client.produce(topic, [b"new"]) == 0
    stale = client.call(1, "Fetch", 13, **fetch_fields(topic, {0: 0}, topic_id=old_id))
    assert fetch_answer(stale).error_code == Error.UNKNOWN_TOPIC_ID


@pytest.mark.kafka
@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_describe_configs_gives_each_value_and_its_source(client, name, version):
    client.create_topic(name, settings={"min.insync.replicas": 2})
    result = describe_configs(client, TOPIC, name, version=version)
    settings = {c.name: (c.value, c.config_source, c.synonyms) for c in result.configs}
    assert settings["min.insync.replicas"] == ("2", FROM_TOPIC, [])
    assert settings["segment.bytes"] == ("1073741824", FROM_DEFAULT, [])
    assert settings["unclean.leader.election.enable"] == ("false", FROM_DEFAULT, [])

    result = describe_configs(client, BROKER, "1", ["replica.lag.time.max.ms"], version)
    assert [(c.value, c.config_source) for c in result.configs] == [("120000", FROM_FILE)]
    result = describe_configs(client, TOPIC, f"{name}-not", version=version)
    assert result.error_code == Error.UNKNOWN_TOPIC_OR_PARTITION


@pytest.mark.kafka
def test_topics_take_the_brokers_defaults(new_cluster):
    client = new_cluster(
        brokers=1, settings={"message.max.bytes": 2000, "num.partitions": 4}
    ).client
    client.create_topic("plain", partitions=-1)
    client.create_topic("roomy", settings={"max.message.bytes": 9000})
    assert len(client.partitions("plain")) == 4

    batch = build_batch([bytes(3000)])
    assert client.try_produce(1, "plain", batch).error_code == Error.MESSAGE_TOO_LARGE
    assert client.try_produce(1, "roomy", batch).error_code == Error.NONE
    result = describe_configs(client, TOPIC, "roomy", ["max.message.bytes"], include_synonyms=True)
    assert [(s.name, s.value, s.source) for s in result.configs[0].synonyms] == [
        ("max.message.bytes", "9000", FROM_TOPIC),
        ("message.max.bytes", "2000", FROM_FILE),
        ("message.max.bytes", "1048588", FROM_DEFAULT),
    ]
