"""acks=0, 1 and all, against each size of ISR, with min.insync.replicas=2."""

import pytest

from harness import holds_for, wait_until_equal
from harness.batches import build_batch, stored_values
from harness.client import ALL
from harness.protocol import Error
from harness.scenes import (
    WATCHFUL,
    finish_produce,
    produce_once,
    start_produce,
    stored_end,
    wait_stored,
)

REFUSED = (Error.NOT_ENOUGH_REPLICAS, -1)


def leave_the_leader_alone(cluster):
    cluster.kill(3)
    cluster.client.wait_isr("t", [1, 2])
    cluster.kill(2)
    cluster.client.wait_isr("t", [1])


@pytest.mark.threads
def test_isr_of_three_waits_for_all_three(new_trio):
    cluster = new_trio()
    cluster[3].freeze()
    waiting = start_produce(cluster, 1, "t", b"all", ALL)
    wait_stored(cluster, 2, "t", 1)
    assert produce_once(cluster, 1, "t", b"leader only", acks=1) == (Error.NONE, 1)
    assert produce_once(cluster, 1, "t", b"late", ALL, 200) == (Error.REQUEST_TIMED_OUT, -1)
    assert not waiting.has_answer()
    cluster[3].thaw()
    assert finish_produce(waiting) == (Error.NONE, 0)
    assert stored_end(cluster, 3, "t") >= 1


def test_isr_of_two_succeeds_once_both_have_the_record(new_trio):
    cluster = new_trio()
    cluster.kill(3)
    cluster.client.wait_isr("t", [1, 2])
    cluster[2].freeze()
    waiting = start_produce(cluster, 1, "t", b"x", ALL)
    assert not waiting.has_answer(within_s=0.3)
    cluster[2].thaw()
    assert finish_produce(waiting) == (Error.NONE, 0)
    assert stored_values(cluster[2].partition_dir("t")) == [b"x"]


@pytest.mark.parametrize("unclean", [False, True], ids=["cp", "ap"])
def test_isr_of_one_refuses_acks_all_but_takes_0_and_1(new_trio, unclean):
    cluster = new_trio({"unclean.leader.election.enable": unclean})
    client = cluster.client
    client.produce("t", [b"old"])
    leave_the_leader_alone(cluster)

    assert produce_once(cluster, 1, "t", b"all", ALL) == REFUSED
    assert produce_once(cluster, 1, "t", b"one", acks=1) == (Error.NONE, 1)
    with start_produce(cluster, 1, "t", b"zero", acks=0):
        wait_stored(cluster, 1, "t", 3)
    everything = [b"old", b"one", b"zero"]
    assert stored_values(cluster[1].partition_dir("t")) == everything
    if unclean:
        assert client.values("t") == everything
    else:
        holds_for(0.2, lambda: client.values("t") == [b"old"], "the new records are hidden")

    cluster.start(2)
    client.wait_isr("t", [1, 2])
    assert client.produce("t", [b"all"]) == 3
    assert client.values("t") == [*everything, b"all"]


def test_by_default_an_isr_of_one_is_enough(new_trio):
    cluster = new_trio()
    cluster.client.create_topic("plain", assignment=[[1, 2, 3]])
    leave_the_leader_alone(cluster)
    assert produce_once(cluster, 1, "plain", b"x", ALL) == (Error.NONE, 0)
    assert cluster.client.values("plain") == [b"x"]


@pytest.mark.threads
def test_waiting_write_succeeds_or_fails_by_its_minimum_when_a_follower_dies(new_trio):
    cluster = new_trio(settings={"min.insync.replicas": 3})
    cluster.client.create_topic("strict", assignment=[[1, 2, 3]])
    cluster[3].freeze()
    needs_two, needs_three = (start_produce(cluster, 1, t, b"x", ALL) for t in ("t", "strict"))
    wait_stored(cluster, 1, "t", 1)
    wait_stored(cluster, 1, "strict", 1)
    cluster[3].kill()
    assert finish_produce(needs_two) == (Error.NONE, 0)
    assert finish_produce(needs_three) == (Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND, -1)


def test_minimum_above_the_replication_factor_is_not_lowered(client, name):
    client.create_topic(name, assignment=[[1, 2]], settings={"min.insync.replicas": 3})
    answer = client.try_produce(1, name, build_batch([b"x"]))
    assert answer.error_code == Error.NOT_ENOUGH_REPLICAS
    assert "min.insync.replicas" in answer.error_message
    assert client.produce(name, [b"x"], acks=1) == 0


def test_with_no_majority_the_hw_stands_and_acks_all_is_refused(new_cluster):
    cluster = new_cluster(WATCHFUL)
    client = cluster.client
    client.create_topic("t", assignment=[[1, 2, 3]], settings={"min.insync.replicas": 2})
    client.produce("t", [b"old"])
    cluster[2].freeze()
    cluster[3].freeze()
    cluster.kill(2, 3)

    wait_until_equal(lambda: produce_once(cluster, 1, "t", b"x", ALL), REFUSED, "the answer")
    end = stored_end(cluster, 1, "t")
    assert produce_once(cluster, 1, "t", b"one", acks=1) == (Error.NONE, end)
    assert client.values("t") == [b"old"]
    assert sorted(client.partition("t").isr_nodes) == [1, 2, 3]

    cluster.start(2)
    client.produce("t", [b"new"])
    assert client.values("t")[-2:] == [b"one", b"new"]
