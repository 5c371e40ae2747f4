"""A replica that may have lost records is never trusted as complete."""

import shutil

import pytest

from harness.batches import stored_values
from harness.scenes import (
    cut_log,
    numbered,
    stays_offline,
    wait_leader,
    wait_replicated,
    wait_successor,
    write_each,
)
from harness.writer import Writer

RECORDS = numbered(0, 5)


def lose_tail(cluster, broker):
    cluster.kill(broker)
    cut_log(cluster, broker, "t", 3)


def lose_disk(cluster, broker):
    cluster.stop(broker)
    cluster[broker].wipe()


def lose_partition(cluster, broker):
    cluster.stop(broker)
    shutil.rmtree(cluster[broker].partition_dir("t"))


def lose_tail_after_a_clean_stop(cluster, broker):
    cluster.stop(broker)
    cut_log(cluster, broker, "t", 3)


LOSSES = [lose_tail, lose_disk, lose_partition, lose_tail_after_a_clean_stop]


def assert_all_have_everything(cluster):
    assert cluster.client.produce("t", [b"5"]) == 5
    wait_replicated(cluster, "t")
    assert stored_values(cluster[1].partition_dir("t")) == numbered(0, 6)


@pytest.mark.parametrize("lose", LOSSES)
def test_last_one_standing_waits_for_the_replica_that_left_before_it(new_trio, lose):
    cluster = new_trio()
    write_each(cluster, "t", RECORDS)
    cluster.stop(3)
    cluster.stop(2)
    cluster.client.wait_isr("t", [1])
    lose(cluster, 1)
    cluster.start(1)
    stays_offline(cluster, "t", seconds=0.5)

    cluster.start(2)
    wait_leader(cluster, "t", 2)
    cluster.start(3)
    assert_all_have_everything(cluster)


@pytest.mark.threads
@pytest.mark.parametrize("lose", [lose_tail, lose_disk])
def test_leader_that_restarts_before_anyone_notices_does_not_lead_on(new_trio, lose):
    cluster = new_trio()
    write_each(cluster, "t", RECORDS)
    cluster[101].freeze()
    lose(cluster, 1)
    cluster.launch(1)
    cluster[101].thaw()
    cluster.wait_ready(1)
    wait_successor(cluster, "t", 1)
    assert_all_have_everything(cluster)


def test_after_every_broker_dies_the_partition_waits_for_all_and_the_longest_wins(new_trio):
    cluster = new_trio()
    write_each(cluster, "t", RECORDS)
    cluster[101].freeze()
    cluster.kill()
    cut_log(cluster, 1, "t", 1)
    cut_log(cluster, 2, "t", 3)
    cluster.start(101, 1, 2)
    stays_offline(cluster, "t", seconds=0.5)

    cluster.start(3)
    wait_leader(cluster, "t", 3)
    cluster[101].wait_for_log(r'WARN +recovery election topic="t"')
    assert_all_have_everything(cluster)


@pytest.mark.threads
def test_kill_of_every_node_under_load_loses_nothing(new_cluster):
    cluster = new_cluster()
    cluster.client.create_topic("t", partitions=3, settings={"min.insync.replicas": 2})
    with Writer(cluster.client, "t") as writer:
        for _ in range(2):
            cluster.kill()
            cluster.start()
            writer.wait_progress()
    wait_replicated(cluster, "t")
    writer.check_nothing_lost()


def test_a_broker_that_comes_back_without_one_of_its_directories_is_not_trusted(new_trio):
    def give_two_directories(cluster):
        cluster[1].settings["log.dirs"] = f"{cluster[1].data_dir},{cluster[1].directory / 'other'}"

    cluster = new_trio(before_start=give_two_directories)
    write_each(cluster, "t", RECORDS)
    assert cluster[1].partition_dir("t").is_dir()
    cluster.stop(3)
    cluster.stop(2)
    cluster.client.wait_isr("t", [1])
    cluster.stop(1)
    cluster[1].data_dir = cluster[1].settings["log.dirs"] = cluster[1].directory / "other"
    cluster.start(1)
    stays_offline(cluster, "t", seconds=0.5)

    cluster.start(2)
    wait_leader(cluster, "t", 2)
    cluster.start(3)
    assert_all_have_everything(cluster)
