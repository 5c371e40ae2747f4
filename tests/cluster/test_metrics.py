"""Each metric moves when its event happens."""

import re

import pytest

from harness import wait_until_equal
from harness.batches import stored_bytes
from harness.groups import Group
from harness.paths import ROOT
from harness.scenes import numbered, produce_once, wait_replicated, wait_successor
from harness.web import Web


def expect(web, name, value, **labels):
    wait_until_equal(lambda: web.metric(name, **labels), value, name)


@pytest.mark.threads
def test_traffic_is_counted_where_it_happens(shared, topic):
    shared.client.produce(topic, numbered(0, 10))
    assert len(shared.client.try_fetch(1, topic, 0).records) > 0
    wait_replicated(shared, topic)
    size = len(stored_bytes(shared[1].partition_dir(topic)))
    leader, follower = Web(shared[1]), Web(shared[2])
    for direction in ("produced", "consumed"):
        expect(leader, f"{direction}_records_total", 10, topic=topic)
        expect(leader, f"{direction}_bytes_total", size, topic=topic)
        expect(follower, f"{direction}_bytes_total", 0, topic=topic)
    expect(leader, "replication_sent_bytes_total", 2 * size, topic=topic)
    expect(follower, "replication_received_bytes_total", size, topic=topic)
    expect(follower, "log_size_bytes", size, topic=topic)
    assert 0 < leader.metric("disk_free_bytes") <= leader.metric("disk_size_bytes")


def test_requests_fall_into_latency_buckets(shared, topic):
    web = Web(shared[1])
    before = web.metric("request_duration_seconds_count", api="Produce") or 0
    for _ in range(3):
        produce_once(shared, 1, topic, b"x", acks=1)
    expect(web, "request_duration_seconds_count", before + 3, api="Produce")
    expect(web, "request_duration_seconds_bucket", before + 3, api="Produce", le="+Inf")


def test_a_groups_lag_is_reported_by_its_coordinator_whatever_its_name(shared, topic):
    shared.client.produce(topic, numbered(0, 10))
    group = Group(shared.client, f'{topic}"}} 1\\ü')
    assert group.commit(topic, {0: 4}) == [0]
    for node in shared.brokers:
        lag = 6 if node.id == group.coordinator() else None
        expect(Web(node), "group_lag_records", lag, group=group.id, topic=topic)


@pytest.mark.threads
def test_each_step_of_a_partitions_decline_shows(new_trio):
    cluster = new_trio()
    first, controller = Web(cluster[1]), Web(cluster[101])
    expect(controller, "active_controller", 1)
    cluster[3].freeze()
    cluster.client.produce("t", numbered(0, 4), acks=1)
    expect(first, "replica_lag_records", 4, follower="3")
    expect(first, "replica_lag_records", 0, follower="2")

    cluster.kill(3)
    expect(first, "under_replicated_partitions", 1)
    expect(first, "under_min_isr_partitions", 0)
    expect(first, "isr_shrinks_total", 1)
    expect(first, "brokers", 1, state="down")
    expect(controller, "fencings_total", 1)
    cluster.start(3)
    expect(first, "isr_expands_total", 1)
    expect(first, "under_replicated_partitions", 0)

    cluster.kill(1)
    leader = wait_successor(cluster, "t", 1)
    expect(controller, "elections_total", 1, kind="clean")
    cluster.kill(5 - leader)
    web = Web(cluster[leader])
    expect(web, "under_min_isr_partitions", 1)
    produce_once(cluster, leader, "t", b"refused", acks=-1)
    expect(web, "failed_writes_total", 1)
    cluster.kill(leader)
    expect(controller, "offline_partitions", 1)


def test_records_given_up_by_an_unclean_election_are_counted(new_trio):
    cluster = new_trio({"unclean.leader.election.enable": True, "min.insync.replicas": 1})
    cluster.kill(2, 3)
    cluster.client.wait_isr("t", [1])
    cluster.client.produce("t", numbered(0, 3))
    cluster.stop(1)
    cluster.start(2)
    wait_successor(cluster, "t", 1)
    cluster.start(1)
    expect(Web(cluster[101]), "elections_total", 1, kind="unclean")
    expect(Web(cluster[1]), "given_up_records_total", 3)


def test_the_manual_and_the_alerts_name_the_metrics_that_exist(shared):
    served = set(re.findall(r"^# TYPE (\w+)", Web(shared[1]).get("/metrics").text, re.MULTILINE))
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"`(tidemark_\w+)", manual)) == served
    alerts = (ROOT / "examples/prometheus/alerts.yml").read_text()
    assert set(re.findall(r"(tidemark_\w+?)(?:_bucket)?\b", alerts)) <= served
