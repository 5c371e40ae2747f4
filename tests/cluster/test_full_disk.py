"""A full disk refuses records, damages nothing, and recovers when space returns."""

import pytest

from harness import wait_for
from harness.batches import build_batch, stored_values
from harness.client import produce_answer, produce_fields
from harness.protocol import Error
from harness.scenes import produce_once, wait_replicated, write_each
from harness.small_disk import SmallDisk
from harness.writer import Writer

DISK_BYTES = 96 << 20
VALUE = bytes(500_000)


@pytest.fixture
def small_disk():
    disks = []

    def give(node):
        try:
            disks.append(SmallDisk(node, DISK_BYTES))
        except PermissionError as error:
            pytest.skip(str(error))
        return disks[-1]

    yield give
    for disk in disks:
        disk.close()


def write_until_refused(cluster, topic):
    """How many records were taken."""
    for count in range(DISK_BYTES // len(VALUE) + 1):
        error, _ = produce_once(cluster, 1, topic, VALUE, acks=1)
        if error != Error.NONE:
            assert error == Error.KAFKA_STORAGE_ERROR
            return count
    raise AssertionError("more was written than the disk can hold")


@pytest.fixture
def single(small_disk, new_cluster):
    """One node, and its disk, half full."""
    cluster = new_cluster(brokers=1, start=False)
    disk = small_disk(cluster[1])
    cluster.start()
    cluster.client.produce(cluster.client.create_topic("kept"), [b"kept"])
    write_each(cluster, cluster.client.create_topic("large"), [VALUE] * 50)
    return cluster, disk


def test_status_names_a_full_disk(single):
    cluster, disk = single
    disk.fill()
    write_until_refused(cluster, "large")
    wait_for(lambda: "node 1 has a full disk" in cluster.cli("status").stdout, "status to say so")


@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("filled", ["by-records", "while-running", "while-down"])
def test_full_node_starts_reads_deletes_and_recovers(single, filled, ending):
    cluster, disk = single
    client = cluster.client
    taken = 50
    if filled == "while-running":
        disk.fill()
    if filled != "while-down":
        taken += write_until_refused(cluster, "large")
        cluster[1].wait_for_log("ERROR the disk is full")
    getattr(cluster, ending)()
    if filled == "while-down":
        disk.fill()

    cluster.start()
    assert client.values("kept") == [b"kept"]
    assert client.offset("large") == taken
    assert stored_values(cluster[1].partition_dir("large")) == [VALUE] * taken
    assert client.try_delete_topic("large").error_code == Error.NONE
    assert client.produce("kept", [VALUE]) == 1


def test_node_whose_reserves_were_taken_too_says_so_and_waits_for_space(single):
    cluster, disk = single
    disk.fill()
    taken = 50 + write_until_refused(cluster, "large")
    cluster.stop()
    disk.fill()
    cluster.launch()
    cluster[1].wait_for_log("ERROR the disk is full")
    disk.free()
    cluster.wait_ready()
    assert cluster.client.produce("large", [b"next"]) == taken


def test_old_clients_get_an_error_that_they_know(single):
    cluster, disk = single
    disk.fill()
    write_until_refused(cluster, "large")
    fields = produce_fields("large", build_batch([VALUE]))
    answer = produce_answer(cluster.client.call(1, "Produce", 3, **fields))
    assert answer.error_code == Error.NOT_LEADER_OR_FOLLOWER


@pytest.mark.threads
@pytest.mark.parametrize("full", [1, 3], ids=["leader", "follower"])
def test_cluster_writes_on_without_the_full_broker_which_then_rejoins(small_disk, new_trio, full):
    disks = []
    cluster = new_trio(before_start=lambda cluster: disks.append(small_disk(cluster[full])))
    others = [broker for broker in (1, 2, 3) if broker != full]
    with Writer(cluster.client, "t", padding=20_000) as writer:
        disks[0].fill()
        cluster.client.wait_isr("t", others)
        writer.wait_progress()
    disks[0].free()
    wait_replicated(cluster, "t")
    writer.check_nothing_lost()
    cluster[full].wait_for_log("the disk has space again")
