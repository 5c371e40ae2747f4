"""A returning replica cuts what diverges, by leader epoch, and no more."""

import pytest

from harness.batches import build_batch, stored_bytes, stored_values
from harness.scenes import STEADY, numbered, wait_leader, wait_replicated, wait_stored, write_each
from harness.writer import Writer

CUT = "cut the log"


def epochs(cluster, broker):
    return (cluster[broker].partition_dir("t") / "leader-epoch-journal").read_bytes()


def write_alone_and_die(cluster, leader, values):
    """The others stop cleanly first, so the last of them can still be elected."""
    for node in reversed(cluster.client.reachable()):
        if node.id != leader:
            assert node.terminate() == 0
    cluster.client.wait_isr("t", [leader])
    write_each(cluster, "t", values, acks=1)
    cluster.kill(leader)


@pytest.mark.threads
@pytest.mark.parametrize("new_records", [0, 2, 60])
def test_old_leader_cuts_what_only_it_had(new_trio, new_records):
    cluster = new_trio({"segment.bytes": 1024})
    write_each(cluster, "t", numbered(0, 5))
    write_alone_and_die(cluster, 1, numbered(5, 40, b"lost "))
    cluster.start(2, 3)
    write_each(cluster, "t", numbered(5, 5 + new_records))

    cluster.start(1)
    wait_replicated(cluster, "t")
    assert stored_values(cluster[1].partition_dir("t")) == numbered(0, 5 + new_records)
    assert epochs(cluster, 1) == epochs(cluster, 2) == epochs(cluster, 3)
    assert CUT in cluster[1].log() and CUT not in cluster[2].log() + cluster[3].log()


def test_record_that_was_cut_can_be_written_again_by_its_producer(new_trio):
    cluster = new_trio()
    client = cluster.client
    batch = build_batch([b"x"], producer_id=client.new_producer_id(), producer_epoch=0, sequence=0)
    for broker in (3, 2):
        cluster.stop(broker)
    client.produce_batch("t", batch, acks=1)
    cluster.kill(1)
    cluster.start(2, 3)
    client.produce("t", [b"another"])
    cluster.start(1)
    wait_replicated(cluster, "t")

    assert client.try_elect("t").error_code == 0
    wait_leader(cluster, "t", 1)
    assert client.produce_batch("t", batch) == 1
    assert client.values("t") == [b"another", b"x"]


def test_returning_follower_keeps_what_it_has_above_its_hw(new_trio):
    cluster = new_trio()
    write_each(cluster, "t", numbered(0, 3))
    cluster[2].freeze()
    cluster.client.produce("t", [b"3"], acks=1)
    wait_stored(cluster, 3, "t", 4)
    cluster[3].kill()
    cluster[2].thaw()
    write_each(cluster, "t", numbered(4, 6))

    cluster.start(3)
    wait_replicated(cluster, "t")
    assert stored_values(cluster[3].partition_dir("t")) == numbered(0, 6)
    assert CUT not in cluster[3].log()


def test_logs_that_diverged_over_several_epochs_become_one(new_cluster):
    cluster = new_cluster(STEADY, brokers=2, controllers=1)
    settings = {"unclean.leader.election.enable": True}
    cluster.client.create_topic("t", assignment=[[1, 2]], settings=settings)
    cluster.client.produce("t", [b"x"])
    cluster.kill(2)
    turns = [(1, [b"y"]), (2, [b"u", b"v"]), (1, [b"z"]), (2, [b"w"])]
    for broker, values in turns:
        cluster.kill(3 - broker)
        if not cluster[broker].running:
            cluster.start(broker)
        wait_leader(cluster, "t", broker)
        write_each(cluster, "t", values)

    cluster.start(1)
    wait_replicated(cluster, "t")
    assert stored_values(cluster[1].partition_dir("t")) == [b"x", b"u", b"v", b"w"]
    assert epochs(cluster, 1) == epochs(cluster, 2)


@pytest.mark.threads
def test_replicas_are_byte_identical_after_each_broker_has_died_under_load(new_trio):
    cluster = new_trio({"segment.bytes": 50_000})
    with Writer(cluster.client, "t", padding=3000) as writer:
        for broker in (1, 2, 3):
            cluster.kill(broker)
            writer.wait_progress(20)
            cluster.start(broker)
            cluster.client.wait_isr("t", [1, 2, 3])
    wait_replicated(cluster, "t")
    writer.check_nothing_lost()
    assert len(stored_bytes(cluster[1].partition_dir("t"))) > 150_000
