"""The settings that sync a log, seen at the system call, and what follows when a sync fails."""

import time
from contextlib import suppress

import pytest

from harness import holds_for, wait_for
from harness.batches import build_batch
from harness.client import ALL, produce_answer, produce_fields, succeeded
from harness.protocol import Error
from harness.scenes import (
    finish_produce,
    first_segment,
    numbered,
    produce_once,
    start_produce,
    wait_replicated,
    wait_stored,
    wait_successor,
    write_each,
)
from harness.sync_probe import SyncProbe

BEFORE_ACK = {"log.flush.before.ack": True}
MIB = 1 << 20
SEGMENTS = "*/t-0/*.log"


@pytest.fixture
def probed_single(new_cluster):
    def make(topic_settings=None, settings=None):
        cluster = new_cluster(settings, brokers=1, start=False)
        probe = SyncProbe(cluster[1])
        cluster.start()
        cluster.client.create_topic("t", settings=topic_settings)
        return cluster, probe

    return make


@pytest.fixture
def probed_trio(new_trio):
    def make(settings):
        probes = {}

        def attach(cluster):
            probes.update({node.id: SyncProbe(node) for node in cluster.brokers})

        return new_trio(settings=settings, before_start=attach), probes

    return make


def test_by_default_a_log_is_synced_at_a_clean_stop_and_not_for_each_write(probed_single):
    cluster, probe = probed_single()
    write_each(cluster, "t", numbered(0, 20))
    segment = first_segment(cluster, 1, "t")
    assert not any(probe.sizes_synced(segment))
    cluster.stop()
    assert probe.is_synced(segment)


def write_mebibytes(cluster, count):
    batch = build_batch([bytes(MIB // 2)])
    for _ in range(2 * count):
        cluster.client.produce_batch("t", batch)


@pytest.mark.threads
@pytest.mark.parametrize("refused", [False, True], ids=["in-steps", "steps-refused"])
def test_a_busy_log_is_synced_long_before_its_segment_is_full(probed_single, refused):
    cluster, probe = probed_single()
    if refused:
        probe.refuse_steps(SEGMENTS)
    write_mebibytes(cluster, 64)
    segment = first_segment(cluster, 1, "t")
    wait_for(lambda: list(segment.parent.glob("*.snapshot")), "a checkpoint", timeout_s=30)
    steps = probe.steps(segment)
    assert steps[0] == 0 and cluster[1].log().count("ERROR") == 0
    assert (len(steps) < 16) == refused  # Of 2 MiB at most, and one for each attempt if refused.


def write_until(cluster, is_done, what):
    """Slowly, and too little to bring on a checkpoint. The minute's one comes later."""
    batch = build_batch([bytes(MIB // 4)])
    batches_left = iter(range(4 * 60))

    def write_unless_done():
        if next(batches_left, None) is not None:
            with suppress(ConnectionError):
                cluster.client.try_produce(1, "t", batch)
        return is_done()

    wait_for(write_unless_done, what, timeout_s=30)


@pytest.mark.threads
def test_a_lasting_load_goes_to_the_disk_ahead_of_any_checkpoint(probed_trio):
    cluster, probes = probed_trio({})
    segments = {broker: first_segment(cluster, broker, "t") for broker in probes}

    def all_are_written():
        return all(any(probes[i].steps(segments[i])) for i in probes)

    write_until(cluster, all_are_written, "every replica to be written")
    assert all(probes[i].steps(segments[i])[0] == 0 for i in probes)


def test_a_short_burst_is_left_to_the_page_cache(probed_single):
    cluster, probe = probed_single({"max.message.bytes": 16 * MIB})
    cluster.client.produce_batch("t", build_batch([bytes(12 * MIB)]))
    segment = first_segment(cluster, 1, "t")
    holds_for(4.5, lambda: not probe.steps(segment), "nothing is written")


def test_write_that_is_lost_behind_a_lasting_load_ends_the_node_at_once(probed_single):
    cluster, probe = probed_single()
    probe.fail_step(SEGMENTS)
    write_until(cluster, lambda: not cluster[1].running, "the node to end")
    assert cluster[1].wait_exit() == 1
    assert "could not sync" in cluster[1].log() and "Input/output error" in cluster[1].log()


@pytest.mark.threads
@pytest.mark.parametrize("delay_ms", [None, 0, 100], ids=["topic", "segment", "delayed-segment"])
def test_a_large_file_is_freed_in_steps(probed_single, delay_ms):
    cluster, probe = probed_single({"file.delete.delay.ms": delay_ms or 0})
    write_mebibytes(cluster, 40)
    segment = first_segment(cluster, 1, "t")
    inode = segment.stat().st_ino
    if delay_ms is None:
        succeeded(cluster.client.try_delete_topic("t"))
    else:
        succeeded(cluster.client.try_delete_records(1, "t", 80))
    wait_for(lambda: probe.cuts(inode) and cluster[1].deleted_bytes_held() < MIB, "its space")
    cuts = probe.cuts(inode)
    assert len(cuts) >= 2 and all(size % (2 * MIB) == 0 for size in cuts)


def test_write_that_is_lost_before_the_sync_ends_the_node_too(probed_single):
    cluster, probe = probed_single({"segment.bytes": 4 * MIB})
    probe.fail_step(SEGMENTS)
    batch = build_batch([bytes(MIB // 2)])
    with suppress(ConnectionError):
        for _ in range(9):
            cluster.client.try_produce(1, "t", batch)
    assert cluster[1].wait_exit() == 1
    assert "could not sync" in cluster[1].log() and "Input/output error" in cluster[1].log()


@pytest.mark.threads
@pytest.mark.parametrize("slow", [1, 3], ids=["leader", "follower"])
def test_acknowledgement_waits_for_the_sync_of_each_replica_that_counts(probed_trio, slow):
    cluster, probes = probed_trio(BEFORE_ACK)
    cluster.client.produce("t", [b"0"])
    assert all(probe.is_synced(first_segment(cluster, i, "t")) for i, probe in probes.items())

    probes[slow].hold(SEGMENTS)
    everyone = start_produce(cluster, 1, "t", b"1", ALL)
    probes[slow].wait_held()
    wait_stored(cluster, 2, "t", 2)  # A leader feeds its followers while it syncs.
    leader_only = start_produce(cluster, 1, "t", b"2", acks=1)
    assert leader_only.has_answer(within_s=0.3 if slow == 1 else 30) == (slow != 1)
    assert not everyone.has_answer(within_s=0.2)
    assert cluster.client.offset("t") == 1

    probes[slow].release()
    assert finish_produce(everyone) == (Error.NONE, 1)
    assert finish_produce(leader_only) == (Error.NONE, 2)


@pytest.mark.threads
def test_followers_are_fed_while_the_leader_s_disk_hangs(probed_trio):
    cluster, probes = probed_trio(BEFORE_ACK)
    cluster.client.produce("t", [b"first"])
    probes[1].hold(SEGMENTS)
    waiting = []
    for value in numbered(0, 3):
        waiting.append(start_produce(cluster, 1, "t", value, ALL))
        for follower in (2, 3):
            wait_stored(cluster, follower, "t", 1 + len(waiting))
    probes[1].release()
    assert [finish_produce(write) for write in waiting] == [(Error.NONE, i) for i in (1, 2, 3)]


def test_one_sync_serves_all_that_arrived_during_the_last(probed_single):
    cluster, probe = probed_single(settings=BEFORE_ACK)
    cluster.client.produce("t", [b"first"])
    segment = first_segment(cluster, 1, "t")
    before = len(probe.sizes_synced(segment))
    probe.hold(SEGMENTS)
    with cluster.client.connect() as connection:
        for value in numbered(0, 30):
            connection.send("Produce", 9, **produce_fields("t", build_batch([value])))
        wait_stored(cluster, 1, "t", 31)
        probe.release()
        assert [produce_answer(connection.receive()).error_code for _ in range(30)] == [0] * 30
    assert probe.is_synced(segment)
    assert len(probe.sizes_synced(segment)) - before <= 2


def test_with_flush_before_ack_two_of_three_carry_on_after_a_power_cut(probed_trio):
    cluster, probes = probed_trio(BEFORE_ACK)
    write_each(cluster, "t", numbered(0, 10))
    cluster[101].freeze()
    cluster.kill()
    for broker, probe in probes.items():
        probe.lose_power(cluster[broker].partition_dir("t"))
    cluster.start(101, 2, 3)
    assert cluster.client.produce("t", [b"10"]) == 10
    assert cluster.client.values("t") == numbered(0, 11)


def test_flush_messages_syncs_after_that_many_records_and_before_the_answer(probed_single):
    cluster, probe = probed_single({"flush.messages": 3})
    synced = []
    for value in numbered(0, 7):
        cluster.client.produce("t", [value])
        synced.append(probe.is_synced(first_segment(cluster, 1, "t")))
    assert synced == [False, False, True, False, False, True, False]


def test_flush_ms_syncs_a_record_that_has_waited_that_long_and_then_rests(probed_single):
    cluster, probe = probed_single({"flush.ms": 300})
    cluster.client.produce("t", [b"first"])
    segment = first_segment(cluster, 1, "t")
    wait_for(lambda: probe.is_synced(segment), "a sync")

    written_at = time.monotonic()
    cluster.client.produce("t", [b"second"])
    wait_for(lambda: probe.is_synced(segment), "a sync", timeout_s=30)  # A checkpoint takes 60.
    assert time.monotonic() - written_at > 0.25
    syncs = probe.sizes_synced(segment)
    holds_for(0.7, lambda: probe.sizes_synced(segment) == syncs, "an idle log is not synced")


def test_followers_honour_the_flush_settings_too(probed_trio):
    cluster, probes = probed_trio({"log.flush.interval.messages": 1})
    cluster.client.produce("t", [b"x"])
    for broker, probe in probes.items():
        segment = first_segment(cluster, broker, "t")
        wait_for(lambda p=probe, s=segment: p.is_synced(s), "a sync", timeout_s=30)


@pytest.mark.threads
def test_failed_sync_is_never_acknowledged_and_ends_the_node_uncleanly(probed_trio):
    cluster, probes = probed_trio(BEFORE_ACK)
    cluster.client.produce("t", [b"kept"])
    segment = first_segment(cluster, 1, "t")
    syncs = probes[1].sizes_synced(segment)
    probes[1].fail_once(SEGMENTS)
    with suppress(ConnectionError):
        assert produce_once(cluster, 1, "t", b"doubtful", acks=1)[0] != Error.NONE
    assert cluster[1].wait_exit() == 1
    assert segment.name in cluster[1].log() and "Input/output error" in cluster[1].log()
    assert probes[1].sizes_synced(segment) == syncs

    wait_successor(cluster, "t", 1)
    cluster.start(1)
    assert 'last_stop="unclean"' in cluster[1].log(this_run=True)
    wait_replicated(cluster, "t")
    assert cluster.client.values("t")[0] == b"kept"


def test_stop_whose_sync_fails_is_not_called_clean(probed_single):
    cluster, probe = probed_single()
    cluster.client.produce("t", [b"x"])
    probe.fail_once(SEGMENTS)
    assert cluster[1].terminate() == 1
    cluster.start()
    assert 'last_stop="unclean"' in cluster[1].log(this_run=True)


def test_failed_sync_while_deleting_a_topic_ends_the_node(probed_single):
    cluster, probe = probed_single(
        settings={"replica.high.watermark.checkpoint.interval.ms": 10**9}
    )
    cluster.client.produce("t", [b"x"])
    wait_for((cluster[1].data_dir / "replication-offset-checkpoint").exists, "the only checkpoint")
    probe.fail_once("*/data")
    with suppress(ConnectionError):
        cluster.client.try_delete_topic("t")
    assert cluster[1].wait_exit() == 1
    assert "Input/output error" in cluster[1].log()


def test_failed_sync_of_the_metadata_log_is_not_blamed_on_an_old_error(probed_single):
    cluster, probe = probed_single(settings={"metadata.log.max.entries.between.snapshots": 16})
    cluster.kill()
    cluster.start()
    probe.fail_all("*/raft")
    with suppress(ConnectionError):
        for number in range(40):
            cluster.client.try_create_topic(f"t{number}")
    assert cluster[1].wait_exit() == 1
    (last_words,) = [line for line in cluster[1].log().splitlines() if "cannot go on" in line]
    assert "the metadata log" in last_words and "open segment" not in last_words


@pytest.mark.parametrize("synced", ["*/node1", "*/data", "*/__cluster_metadata"])
def test_failed_sync_of_a_directory_ends_a_start(probed_single, synced):
    cluster, probe = probed_single()
    cluster.stop()
    probe.fail_once(synced)
    cluster.launch()
    assert cluster[1].wait_exit() == 1
    assert "Input/output error" in cluster[1].log(this_run=True)
