"""A node dies, freezes or is cut off. How soon the cluster recovers is for the benchmarks."""

import time

import pytest

from harness import holds_for, wait_for, wait_until_equal
from harness.batches import build_batch
from harness.client import ALL, LATEST, fetch_answer, fetch_fields, produce_fields
from harness.protocol import Error
from harness.relay import Relay
from harness.scenes import (
    STEADY,
    WATCHFUL,
    finish_produce,
    numbered,
    produce_once,
    start_produce,
    wait_replicated,
    wait_stored,
    wait_successor,
    write_each,
)
from harness.writer import Writer

TWO_IN_SYNC = {"min.insync.replicas": 2}
DEPOSED = (Error.NOT_LEADER_OR_FOLLOWER, -1)


def listed_brokers(client, broker=None):
    return sorted(listed.node_id for listed in client.metadata([], broker).brokers)


@pytest.mark.threads
@pytest.mark.parametrize("fault", ["kill", "freeze"])
@pytest.mark.parametrize("victim", ["controller", "other"])
def test_default_cluster_loses_nothing_when_a_node_fails(new_cluster, victim, fault):
    cluster = new_cluster()
    cluster.client.create_topic("t", partitions=3, settings=TWO_IN_SYNC)
    with Writer(cluster.client, "t") as writer:
        controller = cluster.raft_leader()
        node = controller if victim == "controller" else cluster[controller.id % 3 + 1]
        getattr(node, fault)()
        writer.wait_progress()
        cluster.start(node.id) if fault == "kill" else node.thaw()
        writer.wait_progress()
    wait_replicated(cluster, "t")
    writer.check_nothing_lost()


def test_dead_leader_is_replaced_without_waiting_for_its_session_to_end(new_trio):
    cluster = new_trio()
    client = cluster.client
    write_each(cluster, "t", numbered(0, 3))
    old = client.partition("t")
    cluster.kill(1)
    leader = wait_successor(cluster, "t", 1)
    client.wait_isr("t", [2, 3])
    assert listed_brokers(client) == [2, 3]
    assert client.partition("t").offline_replicas == [1]
    assert client.produce("t", [b"3"]) == 3

    new = client.partition("t")
    assert new.leader_epoch > old.leader_epoch
    ended = client.try_epoch_end(leader, "t", old.leader_epoch, new.leader_epoch)
    assert (ended.leader_epoch, ended.end_offset) == (old.leader_epoch, 3)
    topic_id = client.metadata(["t"]).topics[0].topic_id
    fields = fetch_fields("t", {0: 0}, old.leader_epoch, topic_id=topic_id)
    stale = fetch_answer(client.call(leader, "Fetch", 16, **fields))
    hint = stale.current_leader
    assert stale.error_code == Error.FENCED_LEADER_EPOCH
    assert (hint.leader_id, hint.leader_epoch) == (leader, new.leader_epoch)


def test_frozen_leader_keeps_its_place_for_the_session_timeout_and_no_longer(new_trio):
    cluster = new_trio(settings=WATCHFUL)
    cluster.client.produce("t", [b"old"])
    queued = cluster.client.connect(1)
    queued.call("ApiVersions", 0)
    frozen_at = time.monotonic()
    cluster[1].freeze()
    wait_successor(cluster, "t", 1)
    assert time.monotonic() - frozen_at > 1.5  # Less than 2.5: it may have been silent already.
    assert cluster.client.produce("t", [b"new"]) == 1

    queued.send("Produce", 11, **produce_fields("t", build_batch([b"queued"]), acks=1))
    cluster[1].thaw()
    assert finish_produce(queued) == DEPOSED
    wait_replicated(cluster, "t")
    assert cluster.client.values("t") == [b"old", b"new"]


def test_frozen_follower_is_dropped_long_before_the_lag_time_with_no_error(new_trio):
    cluster = new_trio(settings=WATCHFUL)
    cluster[3].freeze()
    assert produce_once(cluster, 1, "t", b"x", ALL) == (Error.NONE, 0)
    cluster.client.wait_isr("t", [1, 2])
    cluster[3].thaw()
    wait_replicated(cluster, "t")


@pytest.fixture
def relayed_trio(new_trio):
    """Makes a trio whose broker 1 reaches the controller through a relay, and returns both."""
    relays = []

    def reroute(cluster):
        relays.append(Relay(cluster[101].controller_port))
        cluster[1].settings["controller.quorum.voters"] = f"101@{relays[0].address}"

    yield lambda settings: (new_trio(settings=settings, before_start=reroute), relays[0])
    for relay in relays:
        relay.close()


@pytest.mark.threads
def test_deposed_leader_commits_nothing(relayed_trio):
    cluster, relay = relayed_trio(WATCHFUL)
    client = cluster.client
    assert produce_once(cluster, 1, "t", b"old", acks=2) == (Error.NONE, 0)
    wait_until_equal(lambda: client.offset("t"), 1, "the HW")
    relay.cut()
    leader = wait_successor(cluster, "t", 1)
    assert produce_once(cluster, leader, "t", b"new", ALL) == (Error.NONE, 1)

    for acks in (2, ALL):
        error, _ = produce_once(cluster, 1, "t", b"stale", acks, timeout_ms=300)
        assert error != Error.NONE
    assert client.try_fetch(1, "t", 0).high_watermark in (1, -1)
    relay.heal()
    wait_replicated(cluster, "t")
    assert client.values("t") == [b"old", b"new"]


def test_heartbeat_interval_is_honoured(relayed_trio):
    _, relay = relayed_trio({"broker.heartbeat.interval.ms": 1000})
    start, passed = time.monotonic(), relay.writes_passed
    wait_for(lambda: relay.writes_passed >= passed + 5, "five heartbeats")
    assert time.monotonic() - start > 1  # Some may be late acknowledgements of metadata.


def test_latest_offset_never_falls_at_a_new_leader(new_cluster):
    cluster = new_cluster(STEADY, brokers=4, controllers=1)
    client = cluster.client
    client.create_topic("t", assignment=[[1, 2, 3, 4]])
    client.produce("t", [b"0"])
    cluster[4].freeze()
    waiting = start_produce(cluster, 1, "t", b"1", ALL)
    wait_stored(cluster, 2, "t", 2)
    wait_stored(cluster, 3, "t", 2)
    cluster[1].kill()
    waiting.socket.close()
    leader = wait_successor(cluster, "t", 1)
    assert client.try_list_offset(leader, "t", LATEST).error_code == Error.OFFSET_NOT_AVAILABLE
    cluster[4].thaw()
    assert client.offset("t") == 2


def test_pause_of_the_whole_machine_changes_no_leader(new_cluster):
    cluster = new_cluster(WATCHFUL)
    client = cluster.client
    client.create_topic("t", partitions=3)

    def state():
        return [(p.leader_id, p.leader_epoch, len(p.isr_nodes)) for p in client.partitions("t")]

    before = state()
    for node in cluster.brokers:
        node.freeze()
    time.sleep(3)  # The fault itself: a pause that is longer than the session timeout.
    for node in cluster.brokers:
        node.thaw()
    holds_for(1, lambda: state() == before, "nothing changed")
    assert not any(
        "fenced broker" in node.log().replace("unfenced", "") for node in cluster.brokers
    )


def test_thousand_partitions_fail_over(new_cluster):
    cluster = new_cluster(STEADY)
    client = cluster.client
    client.create_topic("t", partitions=1000, settings=TWO_IN_SYNC)
    victim = cluster.raft_leader()
    moved = client.wait_leaders("t")[victim.id]
    client.produce("t", [b"old"], moved[-1])
    victim.kill()
    led = client.wait_leaders("t")
    assert victim.id not in led and sum(map(len, led.values())) == 1000
    assert client.produce("t", [b"new"], moved[-1]) == 1
