"""Who leads after a kill, a freeze, a pause, a partition and a graceful stop."""

import os
import random
import signal
import threading
from contextlib import suppress

import pytest

from harness import holds_for, wait_for
from harness.relay import Relay


def leaderships(quorum):
    return [voter.status().leads for voter in quorum.voters]


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_lost_leader_is_replaced_and_returns_as_a_follower(new_quorum, fault):
    quorum = new_quorum()
    old = quorum.leader()
    epoch = old.status().epoch
    getattr(old, fault)()
    new = quorum.leader()
    assert new.status().previous_leader == old.id
    assert new.status().epoch > epoch
    quorum.write(5)
    if fault == "kill":
        old.launch()
    else:
        old.thaw()
    quorum.check()
    assert quorum.leader() is new


def test_pause_of_every_voter_causes_no_election(new_quorum):
    quorum = new_quorum()
    before = leaderships(quorum)
    leader, followers = quorum.leader(), quorum.followers()
    for voter in [*followers, leader]:
        voter.send_signal(signal.SIGSTOP)
    holds_for(1.5, lambda: all(voter.running for voter in quorum.voters), "they are paused")
    for voter in [*followers, leader]:
        voter.thaw()
    holds_for(1, lambda: leaderships(quorum) == before, "nobody is elected")
    assert quorum.try_write(leader) == "committed"


def test_follower_that_was_cut_off_does_not_depose_the_leader(new_quorum):
    quorum = new_quorum(start=False)
    relay = Relay(quorum[2].controller_port)
    try:
        for voter in quorum.voters[:2]:
            voter.voters[2] = ("127.0.0.1", int(relay.address.partition(":")[2]))
        quorum.start()
        quorum.check()
        if quorum.leader() is quorum[2]:
            quorum[2].ask("step aside")
            quorum.leader(among=quorum.voters[:2])
        before = leaderships(quorum)
        relay.cut()
        wait_for(lambda: quorum[2].status().leader == -1, "it to miss the leader")
        holds_for(1, lambda: leaderships(quorum) == before, "nobody is elected")
        relay.heal()
        quorum.check()
        assert leaderships(quorum) == before
    finally:
        relay.close()


def test_leader_without_a_majority_resigns_with_an_unknown_outcome(new_quorum):
    quorum = new_quorum()
    leader, followers = quorum.leader(), quorum.followers()
    for voter in followers:
        voter.freeze()
    assert quorum.try_write(leader) in ("unknown", "not leader")
    assert not leader.status().leading
    for voter in followers:
        voter.thaw()
    quorum.check()


def test_stepping_aside_passes_over_those_that_stop_too(new_quorum):
    quorum = new_quorum()
    leader, (stopping, heir) = quorum.leader(), quorum.followers()
    stopping.ask("step aside")
    leader.ask("step aside")
    wait_for(lambda: heir.status().leading, "the one that stays to lead")
    heir.ask("step aside")
    holds_for(0.5, lambda: quorum.try_write(heir) == "committed", "the last one goes on")
    quorum.check()


@pytest.mark.threads
def test_nothing_acknowledged_is_lost_under_random_faults(new_quorum):
    seed = int(os.environ.get("QUORUM_SEED", "1"))
    rng = random.Random(seed)
    quorum = new_quorum(snapshot_entries=8)
    done = threading.Event()

    def write_on():
        while not done.wait(0.001):
            for voter in quorum.awake():
                with suppress(OSError, AssertionError):
                    quorum.try_write(voter, 5)

    writer = threading.Thread(target=write_on)
    writer.start()
    try:
        for _ in range(int(os.environ.get("QUORUM_FAULTS", "12"))):
            fault = rng.choice(["kill", "kill", "kill all", "wipe", "stop"])
            victim = rng.choice([quorum.leader(), *quorum.voters])
            if fault == "wipe":
                wait_for(lambda: all(v.status().votes for v in quorum.voters), "three votes")
            for voter in quorum.voters if fault == "kill all" else [victim]:
                assert voter.terminate() == 0 if fault == "stop" else voter.kill() is None
            if fault == "wipe":
                victim.wipe()
            if rng.random() < 0.5:
                quorum.start()
            written = len(quorum.acknowledged) + rng.choice([1, 40])
            if len(quorum.awake()) > 1:
                wait_for(lambda n=written: len(quorum.acknowledged) >= n, "more commits")
            quorum.start()
            wait_for(lambda: all(v.status().votes for v in quorum.voters), "three votes")
    finally:
        done.set()
        writer.join()
    quorum.check()
