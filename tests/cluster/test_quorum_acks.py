"""acks=n and quorum.required.acks: answered by n replicas, and kept through n-1 failures."""

import pytest

from harness.batches import build_batch, stored_values
from harness.client import ALL
from harness.protocol import Error
from harness.scenes import (
    STEADY,
    cut_log,
    finish_produce,
    outcome,
    produce_once,
    start_produce,
    stays_offline,
    wait_leader,
    wait_replicated,
    wait_stored,
)

# Larger than the sockets' buffers, so that a frozen follower cannot read it after its leader died.
LARGE = bytes(12 << 20)
ROOMY = {"max.message.bytes": 2 * len(LARGE)}


@pytest.mark.threads
@pytest.mark.parametrize(
    ("acks", "settings"), [(2, {}), (ALL, {"quorum.required.acks": 2})], ids=["acks", "setting"]
)
def test_two_replicas_answer_without_the_slow_one_but_not_with_fewer(new_trio, acks, settings):
    cluster = new_trio(settings)
    client = cluster.client
    cluster[3].freeze()
    assert produce_once(cluster, 1, "t", b"0", acks) == (Error.NONE, 0)
    assert stored_values(cluster[2].partition_dir("t")) == [b"0"]
    assert client.values("t") == []

    cluster[2].freeze()
    waiting = start_produce(cluster, 1, "t", b"1", acks)
    assert not waiting.has_answer(within_s=0.3)
    cluster[3].thaw()
    assert finish_produce(waiting) == (Error.NONE, 1)
    assert client.values("t") == [b"0"]


def test_quorum_setting_never_undercuts_the_minimum(new_trio):
    cluster = new_trio({"quorum.required.acks": 2, "min.insync.replicas": 3})
    cluster[3].freeze()
    assert produce_once(cluster, 1, "t", b"x", ALL, 300) == (Error.REQUEST_TIMED_OUT, -1)


def test_n_is_never_lowered(new_trio):
    cluster = new_trio({"min.insync.replicas": 1})
    assert produce_once(cluster, 1, "t", b"0", acks=3) == (Error.NONE, 0)
    cluster[3].freeze()
    waiting = start_produce(cluster, 1, "t", b"1", acks=3)
    wait_stored(cluster, 2, "t", 2)
    cluster[3].kill()
    assert finish_produce(waiting) == (Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND, -1)
    assert produce_once(cluster, 1, "t", b"no", acks=3) == (Error.NOT_ENOUGH_REPLICAS, -1)
    assert produce_once(cluster, 1, "t", b"2", acks=2) == (Error.NONE, 2)


def test_first_acks_2_waits_until_the_controller_knows_of_it(new_trio):
    cluster = new_trio()
    cluster.client.produce("t", [b"0"])
    cluster[101].freeze()
    cluster[3].freeze()
    waiting = start_produce(cluster, 1, "t", b"1", acks=2)
    wait_stored(cluster, 2, "t", 2)
    assert not waiting.has_answer(within_s=0.3)
    cluster[101].thaw()
    assert finish_produce(waiting) == (Error.NONE, 1)


def test_election_waits_for_the_only_follower_with_the_record(new_trio):
    cluster = new_trio(ROOMY)
    cluster[2].freeze()
    assert produce_once(cluster, 1, "t", LARGE, acks=2) == (Error.NONE, 0)
    cluster[3].freeze()
    cluster[1].kill()
    cluster[2].thaw()
    stays_offline(cluster, "t", seconds=0.5)
    assert stored_values(cluster[2].partition_dir("t")) == []

    cluster[3].thaw()
    wait_leader(cluster, "t", 3)
    assert cluster.client.produce("t", [b"next"]) == 1
    assert cluster.client.values("t") == [LARGE, b"next"]


def test_holder_that_lost_its_tail_does_not_let_the_others_forget(new_trio):
    cluster = new_trio(ROOMY)
    cluster[3].freeze()
    assert produce_once(cluster, 1, "t", LARGE, acks=2) == (Error.NONE, 0)
    cluster[101].freeze()
    cluster.kill(1, 2)
    cut_log(cluster, 2, "t", 0)
    cluster[3].thaw()
    cluster[101].thaw()
    cluster.start(2)
    stays_offline(cluster, "t", seconds=0.5)

    cluster.start(1)
    wait_replicated(cluster, "t")
    assert cluster.client.produce("t", [b"next"]) == 1
    assert cluster.client.values("t") == [LARGE, b"next"]


def test_acks_3_of_5_survives_the_death_of_two_of_its_holders(new_cluster):
    cluster = new_cluster(STEADY, brokers=5, controllers=1)
    client = cluster.client
    client.create_topic("t", assignment=[[1, 2, 3, 4, 5]], settings=ROOMY)
    cluster[2].freeze()
    cluster[3].freeze()
    batch = build_batch([LARGE])
    assert outcome(client.try_produce(1, "t", batch, acks=3)) == (Error.NONE, 0)
    cluster.kill(1, 4)
    cluster[2].thaw()
    cluster[3].thaw()
    wait_leader(cluster, "t", 5)
    assert client.produce("t", [b"next"], acks=3) == 1
    assert client.values("t")[0] == LARGE
