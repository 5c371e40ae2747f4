"""Adding and removing bare voters."""

import random

import pytest

from harness import holds_for, wait_for, wait_until_equal


def wait_stands_by(node):
    wait_for(lambda: node.status().stands_by, f"{node} to stand by")
    assert not node.status().votes


@pytest.mark.parametrize("entries", [3, 100], ids=["log", "snapshot"])
def test_one_voter_grows_to_three_and_is_itself_removed(new_quorum, entries):
    quorum = new_quorum(1)
    for _ in range(2):
        quorum.write(entries)
        node = quorum.new_node()
        wait_stands_by(node)
        quorum.change("add", node)
        quorum.check()
    quorum.change("remove", quorum[0])
    wait_stands_by(quorum[0])
    # Node 1 has only the log to tell it where node 2 is, and node 0 still takes itself for a voter.
    for voter in quorum.voters:
        voter.kill()
    quorum.start()
    quorum.check()
    assert quorum.leader().status().voters == [1, 2]
    quorum.change("remove", quorum[2])
    quorum[2].kill()
    quorum.check()
    assert quorum[1].ask("remove 1") == "Node 1 is the only voter."


def test_removed_voter_disturbs_nothing_and_may_return(new_quorum):
    quorum = new_quorum()
    node = quorum.followers()[0]
    quorum.change("remove", node)
    wait_stands_by(node)
    count = node.status().count
    quorum.write(5)
    holds_for(1.5, lambda: node.status().count == count and not node.status().leading, "it is out")
    node.kill()
    node.wipe()
    node.launch()
    wait_stands_by(node)
    assert node.id not in quorum.leader().status().voters
    quorum.change("add", node)
    quorum.check()


def test_added_voter_rejoins_after_a_wipe(new_quorum):
    quorum = new_quorum(2)
    quorum.change("add", node := quorum.new_node())
    quorum.write(100)
    node.kill()
    node.wipe()
    node.launch()
    quorum.check()
    for voter in quorum.voters:
        voter.kill()
    quorum[0].launch()
    node.launch()
    quorum.check()


def test_settings_cannot_make_a_minority_into_a_quorum(new_quorum):
    quorum = new_quorum()
    for voter in quorum.voters:
        voter.kill()
    quorum[0].voters = {0: quorum[0].voters[0]}
    quorum[0].launch()
    quorum[0].wait_for_log("no controller.*absent=.?1,2")
    assert not quorum[0].status().leading
    quorum.start()
    quorum.check()


def test_tenth_voter_is_refused(new_quorum):
    quorum = new_quorum(9)
    limit = "There are 9 voters, which is the limit."
    wait_until_equal(lambda: quorum.leader().ask("add 9"), limit, "the answer")


def test_nothing_acknowledged_is_lost_when_kills_interrupt_changes(new_quorum):
    chance = random.Random(5)
    quorum = new_quorum(snapshot_entries=8)
    for _ in range(5):
        for verb, node in (("add", quorum.new_node()), ("remove", chance.choice(quorum.awake()))):
            quorum.write(chance.randrange(1, 12))
            leader = quorum.leader()
            if verb == "add":
                wait_stands_by(node)
            leader.ask(f"{verb} {node.id}")
            for _ in range(chance.randrange(4)):
                quorum.try_write(leader)
            victim = chance.choice([leader, node])
            victim.kill()
            victim.launch()
            quorum.change(verb, node)
        quorum.check()
    assert quorum.leader().status().voters == [voter.id for voter in quorum.awake()]
