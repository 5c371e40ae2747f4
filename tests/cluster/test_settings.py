"""Settings that change while the cluster runs."""

import pytest

from harness import wait_for, wait_until_equal
from harness.admin import BROKER, EVERY_BROKER, TOPIC, Admin, Edit
from harness.batches import segment_files
from harness.client import ALL
from harness.protocol import Error
from harness.scenes import STEADY, produce_once, wait_leader, wait_offline, write_each

FROM_TOPIC, FROM_BROKER, FROM_CLUSTER, FROM_FILE, FROM_DEFAULT = range(1, 6)


def overrides(admin, topic):
    described = admin.settings(TOPIC, topic).values()
    return {c.name: c.value for c in described if c.config_source == FROM_TOPIC}


def wait_overrides(admin, topic, expected):
    wait_until_equal(lambda: overrides(admin, topic), expected, "the overrides")


@pytest.mark.threads
def test_a_topics_change_is_in_force_when_it_is_answered(shared, topic):
    admin = Admin(shared.client, 1)
    admin.configure(TOPIC, topic, {"max.message.bytes": 500})
    assert produce_once(shared, 1, topic, bytes(1000), ALL)[0] == Error.MESSAGE_TOO_LARGE
    admin.configure(TOPIC, topic, {"max.message.bytes": None, "min.insync.replicas": 4})
    assert produce_once(shared, 1, topic, bytes(1000), ALL)[0] == Error.NOT_ENOUGH_REPLICAS
    admin.configure(TOPIC, topic, {"min.insync.replicas": 2, "segment.bytes": 1024})
    write_each(shared, topic, [bytes(600)] * 3)
    assert len(segment_files(shared[1].partition_dir(topic))) == 3


@pytest.mark.kafka
def test_lists_are_appended_to_and_subtracted_from(admin, topic):
    for edit, value, expected in (
        (Edit.APPEND, "compact", {"delete", "compact"}),
        (Edit.APPEND, "delete", {"delete", "compact"}),
        (Edit.SUBTRACT, "delete", {"compact"}),
    ):
        assert admin.try_edit(TOPIC, topic, ("cleanup.policy", edit, value)).error_code == 0
        wait_until_equal(
            lambda: set(overrides(admin, topic).get("cleanup.policy", "").split(",")),
            expected,
            "cleanup.policy",
        )


@pytest.mark.kafka
@pytest.mark.parametrize("version", range(3))
def test_the_older_api_replaces_every_override(admin, topic, version):
    admin.configure(TOPIC, topic, {"retention.ms": 1000, "segment.ms": 2000})
    configs = [{"name": "segment.ms", "value": "3000"}]
    resources = [{"resource_type": TOPIC, "resource_name": topic, "configs": configs}]
    assert admin.call("AlterConfigs", version, resources=resources).responses[0].error_code == 0
    wait_overrides(admin, topic, {"segment.ms": "3000"})


@pytest.mark.kafka
@pytest.mark.parametrize(
    ("edit", "error", "cause"),
    [
        (("retention.ms", Edit.SET, "soon"), Error.INVALID_CONFIG, "retention.ms"),
        (("retention.m", Edit.SET, "1"), Error.INVALID_CONFIG, "retention.m"),
        (("retention.ms", Edit.APPEND, "1"), Error.INVALID_CONFIG, "retention.ms"),
        (("retention.ms", Edit.SET, None), Error.INVALID_REQUEST, "retention.ms"),
        (("segment.ms", Edit.SET, "2"), Error.INVALID_REQUEST, ""),
        (("leader.replication.throttled.replicas", Edit.SET, "0-1"), Error.INVALID_CONFIG, "0-1"),
    ],
)
def test_one_bad_edit_stops_them_all(admin, topic, edit, error, cause):
    answer = admin.try_edit(TOPIC, topic, ("segment.ms", Edit.SET, "1000"), edit)
    assert answer.error_code == error and cause in answer.error_message
    assert overrides(admin, topic) == {}


def test_a_brokers_value_beats_the_clusters_which_beats_the_files_and_all_last(new_cluster):
    name = "message.max.bytes"
    cluster = new_cluster({name: 4000, "metadata.log.max.entries.between.snapshots": 1}, brokers=1)
    client, admin = cluster.client, Admin(cluster.client)
    client.create_topic("t")

    def largest_accepted():
        client.leader("t")
        sizes = (500, 1500, 2500, 3500, 4500)
        return max(n for n in sizes if produce_once(cluster, 1, "t", bytes(n), 1)[0] == Error.NONE)

    admin.configure(BROKER, EVERY_BROKER, {name: 1000})
    assert largest_accepted() == 500
    admin.configure(BROKER, 1, {name: 2000})
    assert largest_accepted() == 1500
    admin.configure(TOPIC, "t", {"max.message.bytes": 3000})
    assert largest_accepted() == 2500

    cluster.kill()
    cluster.start()
    synonyms = admin.settings(TOPIC, "t")["max.message.bytes"].synonyms
    assert [s.source for s in synonyms] == list(range(FROM_TOPIC, FROM_DEFAULT + 1))
    assert [s.value for s in synonyms] == ["3000", "2000", "1000", "4000", "1048588"]
    described = admin.settings(BROKER, 1)
    assert (described[name].value, described[name].read_only) == ("2000", False)
    assert described["node.id"].read_only
    assert {n: c.value for n, c in admin.settings(BROKER, EVERY_BROKER).items()} == {name: "1000"}

    admin.configure(TOPIC, "t", {"max.message.bytes": None})
    assert largest_accepted() == 1500
    admin.configure(BROKER, 1, {name: None})
    admin.configure(BROKER, EVERY_BROKER, {name: None})
    assert largest_accepted() == 3500


def test_a_nodes_own_settings_change_too(new_cluster):
    cluster = new_cluster({"num.network.threads": 1}, brokers=1)
    client, admin = cluster.client, Admin(cluster.client)
    admin.configure(BROKER, 1, {"num.partitions": 4, "auto.create.topics.enable": False})
    refused = client.metadata(["t"], create=True).topics[0]
    assert refused.error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    assert client.try_create_topic("t", partitions=-1).num_partitions == 4

    admin.configure(BROKER, 1, {"logger.level": "warn"})
    client.create_topic("quiet")
    admin.configure(BROKER, 1, {"logger.level": None})
    client.create_topic("loud")
    cluster[1].wait_for_log("created topic .*loud")
    assert "quiet" not in cluster[1].log()

    def turned_away():
        with client.connect(1) as connection:
            connection.send("Metadata", 12, topics=[])
            return connection.closes_without_answer()

    with client.connect(1) as only:
        only.call("ApiVersions", 0)
        admin.configure(BROKER, 1, {"max.connections": 1})
        wait_for(turned_away, "a connection to be refused")


def test_a_shorter_lag_limit_evicts_a_follower_that_is_behind_already(new_trio):
    cluster = new_trio()
    cluster[3].freeze()
    cluster.client.produce("t", [b"x"], acks=1)
    Admin(cluster.client).configure(BROKER, EVERY_BROKER, {"replica.lag.time.max.ms": 2000})
    cluster.client.wait_isr("t", [1, 2])


@pytest.mark.parametrize(("kind", "name"), [(TOPIC, "t"), (BROKER, EVERY_BROKER)])
def test_allowing_unclean_elections_revives_an_offline_partition(new_cluster, kind, name):
    cluster = new_cluster(STEADY, controllers=1, brokers=2)
    cluster.client.create_topic("t", assignment=[[1, 2]])
    cluster.stop(2)
    cluster.client.wait_isr("t", [1])
    cluster.kill(1)
    cluster.start(2)
    wait_offline(cluster, "t")
    Admin(cluster.client).configure(kind, name, {"unclean.leader.election.enable": True})
    wait_leader(cluster, "t", 2)
