"""The HW is the least LEO in the ISR, and consumers read only below it."""

import time

import pytest

from harness import holds_for, wait_for
from harness.batches import Record, build_batch
from harness.client import ALL, fetch_answer, fetch_fields, fetched_values
from harness.protocol import Error
from harness.scenes import (
    T0,
    numbered,
    produce_once,
    wait_positions,
    wait_replicated,
    write_each,
)


@pytest.mark.threads
def test_leos_5_5_4_give_4_and_then_5(new_trio):
    cluster = new_trio()
    client = cluster.client
    write_each(cluster, "t", numbered(0, 4))
    cluster[3].freeze()
    client.produce("t", [b"4"], acks=1)
    wait_positions(cluster, "t", {1: 5, 2: 5, 3: 4}, high_watermark=4)
    assert client.values("t") == numbered(0, 4)

    with client.connect(1) as consumer:
        consumer.send("Fetch", 12, **fetch_fields("t", {0: 4}, max_wait_ms=600_000))
        assert not consumer.has_answer(within_s=0.2)
        cluster[3].thaw()
        assert fetched_values(fetch_answer(consumer.receive())) == [b"4"]
    wait_positions(cluster, "t", {1: 5, 2: 5, 3: 5}, high_watermark=5)


def test_leos_7_1_5_give_1(new_trio):
    cluster = new_trio()
    client = cluster.client
    client.produce("t", [b"0"])
    cluster[2].freeze()
    write_each(cluster, "t", numbered(1, 5), acks=1)
    wait_positions(cluster, "t", {1: 5, 2: 1, 3: 5}, high_watermark=1)
    cluster[3].freeze()
    write_each(cluster, "t", numbered(5, 7), acks=1)
    wait_positions(cluster, "t", {1: 7, 2: 1, 3: 5}, high_watermark=1)

    assert fetched_values(client.try_fetch(1, "t", 0)) == [b"0"]
    for offset in (1, 4, 7):
        answer = client.try_fetch(1, "t", offset)
        assert (answer.error_code, answer.high_watermark, answer.records) == (Error.NONE, 1, b"")
    assert client.try_fetch(1, "t", 8).error_code == Error.OFFSET_OUT_OF_RANGE

    cluster[2].thaw()
    wait_positions(cluster, "t", {1: 7, 2: 7, 3: 5}, high_watermark=5)


def test_lookup_by_time_sees_nothing_above_the_hw(new_trio):
    cluster = new_trio()
    client = cluster.client
    client.produce("t", [Record(b"seen", timestamp=T0)])
    cluster[3].freeze()
    client.produce_batch("t", build_batch([Record(b"unseen", timestamp=T0 + 1000)]), acks=1)
    assert [client.offset("t", timestamp) for timestamp in (-1, -3, T0 + 500)] == [1, 0, -1]


@pytest.mark.threads
def test_lagging_follower_leaves_the_isr_after_the_lag_time_and_rejoins(new_trio):
    cluster = new_trio(settings={"replica.lag.time.max.ms": 2500})
    client = cluster.client
    client.produce("t", [b"0"])
    cluster[3].freeze()
    behind_since = time.monotonic()
    assert produce_once(cluster, 1, "t", b"1", ALL) == (Error.NONE, 1)
    assert time.monotonic() - behind_since > 2.4

    client.wait_isr("t", [1, 2])
    (state,) = wait_for(lambda: cluster.describe("t"), "a description")
    assert (state["replicas"], state["isr"], state["osr"]) == ([1, 2, 3], [1, 2], [3])
    assert state["high_watermark"] == 2
    cluster[3].thaw()
    wait_replicated(cluster, "t")


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_committed_records_are_readable_after_a_restart_below_the_minimum(new_trio, ending):
    cluster = new_trio(settings={"replica.high.watermark.checkpoint.interval.ms": 50})
    client = cluster.client
    write_each(cluster, "t", numbered(0, 3))
    cluster.kill(3)
    client.wait_isr("t", [1, 2])
    cluster.kill(2)
    client.wait_isr("t", [1])
    client.produce("t", [b"uncommitted"], acks=1)
    checkpoint = cluster[1].data_dir / "replication-offset-checkpoint"
    wait_for(lambda: checkpoint.exists() and "t 0 3\n" in checkpoint.read_text(), "a checkpoint")

    getattr(cluster, ending)(1)
    cluster.start(1)
    if ending == "kill":  # It might have lost records that broker 2 still has.
        wait_for(lambda: client.try_elect("t", unclean=True).error_code == 0, "an election")
    client.leader("t")
    assert fetched_values(client.try_fetch(1, "t", 0))[:3] == numbered(0, 3)
    if ending == "stop":
        holds_for(0.2, lambda: client.try_fetch(1, "t", 0).high_watermark == 3, "the HW is 3")


def test_every_replica_checkpoints_each_move_of_the_hw_and_of_the_start(new_trio):
    """A node writes a checkpoint only after a change, so each kind of change must ask for one."""
    cluster = new_trio(settings={"replica.high.watermark.checkpoint.interval.ms": 20})

    def wait_checkpoints(file, offset):
        for node in cluster.brokers:
            path = node.data_dir / file
            wait_for(lambda p=path: p.exists() and f"t 0 {offset}\n" in p.read_text(), str(path))

    for offset in range(1, 4):
        cluster.client.produce("t", [b"x"])
        wait_checkpoints("replication-offset-checkpoint", offset)
        assert cluster.client.try_delete_records(1, "t", offset).error_code == Error.NONE
        wait_checkpoints("log-start-offset-checkpoint", offset)
