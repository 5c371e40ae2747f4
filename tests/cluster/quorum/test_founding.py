"""Founding a cluster with no format step, and coming back to it with an empty disk."""

import socket

import pytest

from harness import holds_for, wait_for

CLUSTER_ID = "AAECAwQFBgcICQoLDA0ODw"


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_single_voter_keeps_its_log_and_raises_its_epoch(new_quorum):
    quorum = new_quorum(1)
    quorum.write(50)
    before = quorum[0].status()
    quorum[0].kill()
    quorum.start()
    quorum.check()
    after = quorum[0].status()
    assert after.cluster_id == before.cluster_id != ""
    assert after.epoch > before.epoch
    assert after.restores == 1


@pytest.mark.parametrize("host", ["localhost", "::1"])
def test_voters_are_found_by_name_and_by_ipv6(new_quorum, host):
    if ":" in host and not has_ipv6():
        pytest.skip("this machine has no IPv6 loopback")
    assert len(new_quorum(hosts=[host] * 3).followers()) == 2


@pytest.mark.parametrize("late", [0, 2])
def test_founding_waits_for_every_voter_and_says_for_whom(new_quorum, late):
    quorum = new_quorum(start=False)
    early = [voter for voter in quorum.voters if voter.id != late]
    for voter in early:
        voter.launch()
    for voter in early:
        voter.wait_for_log(f'waiting for a voter.*absent="{late}"')
        assert (voter.status().cluster_id, voter.status().votes) == ("", False)
    quorum.start()
    quorum.check()


@pytest.mark.parametrize(("size", "keeper"), [(1, 0), (3, 0), (3, 2)])
def test_no_cluster_is_founded_over_data_whose_metadata_is_lost(new_quorum, size, keeper):
    quorum = new_quorum(size, start=False)
    quorum[keeper].cluster_id = CLUSTER_ID
    quorum.start()
    assert quorum[keeper].wait_exit() == 1
    assert f"cluster {CLUSTER_ID}, whose metadata log is neither" in quorum[keeper].log()
    for voter in quorum.awake():
        voter.wait_for_log("waiting for a voter")
        assert voter.status().cluster_id == ""


def test_voter_with_another_clusters_data_stops(new_quorum):
    quorum = new_quorum()
    quorum[1].kill()
    quorum[1].wipe()
    quorum[1].cluster_id = CLUSTER_ID
    quorum[1].launch()
    assert quorum[1].wait_exit() == 1
    assert "belongs to another cluster" in quorum[1].log()
    quorum.check()


def test_voter_of_another_cluster_disturbs_nothing(new_quorum):
    ours, theirs = new_quorum(), new_quorum()
    theirs.write(5)
    theirs[1].kill()
    ours[1].kill()
    ours[1].settings["log.dirs"] = theirs[1].data_dir
    ours[1].launch()
    assert ours[1].wait_exit() == 1
    assert "cannot join cluster" in ours[1].log()
    ours.check()


@pytest.mark.threads
@pytest.mark.parametrize("entries", [3, 100], ids=["from_the_log", "from_a_snapshot"])
def test_each_voter_in_turn_rejoins_after_a_wipe(new_quorum, entries):
    quorum = new_quorum(snapshot_entries=64)
    cluster_id = quorum[0].status().cluster_id
    for voter in quorum.voters * 2:
        quorum.write(entries)
        voter.kill()
        voter.wipe()
        voter.cluster_id = cluster_id if voter.id == 0 else "-"
        voter.launch()
        status = wait_for(lambda v=voter: (s := v.status()).votes and s, "it to vote")
        assert (status.restores > 0) == (entries == 100)
        quorum.check()
    assert quorum[0].status().cluster_id == cluster_id


def test_a_leader_that_finds_no_snapshot_to_send_lives_to_send_the_next(new_quorum):
    quorum = new_quorum(snapshot_entries=64)
    behind = quorum.followers()[0]
    behind.kill()
    behind.wipe()
    quorum.write(100)
    running = [voter for voter in quorum.voters if voter is not behind]
    for voter in running:
        for pattern in ("snapshot-*.meta", "snapshot-*[0-9]"):
            wait_for(lambda v=voter, p=pattern: list(v.data_dir.rglob(p)), "a whole snapshot")
        for path in list(voter.data_dir.rglob("snapshot-*")):
            path.unlink()
    behind.launch()
    wait_for(lambda: any("could not read the metadata" in v.log() for v in running), "a warning")
    quorum.write(100)
    wait_for(lambda: behind.status().votes, "it to vote")
    quorum.check()


def test_wiped_voter_does_not_help_a_stale_one_to_lead(new_quorum):
    quorum = new_quorum()
    keeper = quorum.leader()
    stale, wiped = quorum.followers()
    stale.kill()
    quorum.write(3)
    keeper.kill()
    wiped.kill()
    wiped.wipe()
    stale.launch()
    wiped.launch()
    stale.wait_for_log("no controller: waiting")
    assert wiped.status().cluster_id == stale.status().cluster_id
    holds_for(1, lambda: not (stale.status().leads or wiped.status().votes), "nobody leads")
    quorum.start()
    quorum.check()


def test_two_of_five_rejoin_at_once(new_quorum):
    quorum = new_quorum(5)
    for voter in [quorum.leader(), quorum.followers()[0]]:
        voter.kill()
        voter.wipe()
    quorum.start()
    quorum.check()


def test_g3_voter_that_missed_a_rejoining_learns_that_it_is_committed(new_quorum):
    quorum = new_quorum(5, snapshot_entries=64)
    away, wiped = quorum.followers()[:2]
    away.kill()
    quorum.write(2)
    wiped.kill()
    wiped.wipe()
    wiped.launch()
    quorum.check()
    away.launch()
    quorum.check()
    quorum.write(64)
    # No snapshot is taken while a change of voters seems to be open.
    wait_for(lambda: any(away.log_dir.glob("snapshot-*")), "its snapshot")
    assert away.status().restores == 0
