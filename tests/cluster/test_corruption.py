"""A corrupt batch is named and copied again; with no healthy copy, nothing is silently dropped."""

import re

import pytest

from harness import wait_for
from harness.batches import stored_batches, stored_bytes, stored_values
from harness.protocol import Error
from harness.scenes import (
    first_segment,
    numbered,
    stays_offline,
    wait_replicated,
    write_each,
)

RECORDS = numbered(0, 10, b"record ")
BAD_OFFSET = 4
# Where in the batch the bit flips. The first two lie outside its CRC.
PLACES = {"offset": 7, "length": 9, "record": 68}


def flip_a_bit(cluster, broker, place="record"):
    at = stored_batches(cluster[broker].partition_dir("t"))[BAD_OFFSET].position + PLACES[place]
    with first_segment(cluster, broker, "t").open("r+b") as segment:
        segment.seek(at)
        (byte,) = segment.read(1)
        segment.seek(at)
        segment.write(bytes([byte ^ 0x10]))


def wait_named(cluster, broker):
    line = cluster[broker].wait_for_log(rf"^\S+ (ERROR|WARN) .*t-0/{0:020}\.log.*").group()
    assert re.search(rf"offset[ =]{BAD_OFFSET}\b", line), line


@pytest.mark.parametrize("place", PLACES)
def test_batch_found_bad_in_recovery_is_copied_again(new_trio, place):
    cluster = new_trio()
    write_each(cluster, "t", RECORDS)
    cluster.kill(1)
    flip_a_bit(cluster, 1, place)
    cluster.start(1)
    wait_named(cluster, 1)
    wait_replicated(cluster, "t")
    assert stored_values(cluster[1].partition_dir("t")) == RECORDS


@pytest.mark.threads
@pytest.mark.parametrize("place", PLACES)
def test_batch_found_bad_in_replication_is_replaced_from_the_healthy_follower(new_trio, place):
    cluster = new_trio()
    cluster.stop(3)
    write_each(cluster, "t", RECORDS)
    flip_a_bit(cluster, 1, place)
    cluster.start(3)
    wait_named(cluster, 1)
    wait_replicated(cluster, "t")
    assert stored_values(cluster[1].partition_dir("t")) == RECORDS
    assert cluster.client.values("t") == RECORDS


def test_leader_with_the_only_copy_keeps_it_and_spreads_no_bad_batch(new_trio):
    cluster = new_trio({"min.insync.replicas": 1})
    cluster.stop(2, 3)
    write_each(cluster, "t", RECORDS)
    flip_a_bit(cluster, 1)
    damaged = stored_bytes(cluster[1].partition_dir("t"))
    cluster.start(2)
    wait_named(cluster, 1)
    assert stored_bytes(cluster[1].partition_dir("t")) == damaged
    assert stored_values(cluster[2].partition_dir("t")) == RECORDS[:BAD_OFFSET]
    assert cluster.client.partition("t").isr_nodes == [1]


def test_damaged_only_copy_is_set_aside_and_waits_for_an_operator(new_cluster):
    cluster = new_cluster(brokers=1)
    client = cluster.client
    write_each(cluster, client.create_topic("t"), RECORDS)
    client.produce(client.create_topic("other"), [b"x"])
    cluster.kill()
    flip_a_bit(cluster, 1)
    cluster.start()
    wait_named(cluster, 1)
    assert client.values("other") == [b"x"]
    stays_offline(cluster, "t", seconds=0.3)
    cluster.stop()
    cluster.start()
    stays_offline(cluster, "t", seconds=0.3)

    wait_for(lambda: client.try_elect("t", unclean=True).error_code == Error.NONE, "an election")
    assert client.values("t") == RECORDS[:BAD_OFFSET]
    files = cluster[1].partition_dir("t").glob("*.quarantine")
    assert any(RECORDS[-1] in path.read_bytes() for path in files)
