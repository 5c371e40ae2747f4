"""With no safe replica, a CP partition waits and an AP one serves and says what it gave up."""

import re

from harness.batches import stored_values
from harness.client import ALL
from harness.protocol import Error
from harness.scenes import (
    numbered,
    produce_once,
    stays_offline,
    wait_leader,
    wait_offline,
    wait_replicated,
    write_each,
)

LONGER_THAN_AP_WAITS_S = 1.5


def lose_the_only_complete_replica(new_trio, unclean):
    """Broker 1 dies with five records. Broker 2 then starts with two, and 3 with three."""
    cluster = new_trio({"min.insync.replicas": 1, "unclean.leader.election.enable": unclean})
    write_each(cluster, "t", numbered(0, 2))
    cluster.stop(2)
    write_each(cluster, "t", numbered(2, 3))
    cluster.stop(3)
    write_each(cluster, "t", numbered(3, 5))
    cluster.stop(1)
    cluster.start(3)
    return cluster


def assert_tail_is_given_up(cluster):
    wait_leader(cluster, "t", 3)
    cluster[101].wait_for_log(r'WARN +unclean election topic="t"')
    assert cluster.client.produce("t", [b"new"]) == 3
    cluster.start(1, 2)
    wait_replicated(cluster, "t")
    assert stored_values(cluster[1].partition_dir("t")) == [*numbered(0, 3), b"new"]
    assert re.search(r"WARN +gave up committed .* from_offset=3 records=2", cluster[1].log())


def test_cp_partition_waits_for_the_complete_replica(new_trio):
    cluster = lose_the_only_complete_replica(new_trio, unclean=False)
    cluster.start(2)
    stays_offline(cluster, "t", LONGER_THAN_AP_WAITS_S)
    assert cluster.client.partition("t").error_code == Error.LEADER_NOT_AVAILABLE
    for acks in (1, ALL):
        assert produce_once(cluster, 3, "t", b"x", acks) == (Error.NOT_LEADER_OR_FOLLOWER, -1)

    cluster.start(1)
    wait_replicated(cluster, "t")
    assert cluster.client.values("t") == numbered(0, 5)


def test_ap_partition_serves_and_logs_what_it_gave_up(new_trio):
    assert_tail_is_given_up(lose_the_only_complete_replica(new_trio, unclean=True))


def test_operator_can_force_an_election_and_the_longest_log_wins(new_trio):
    cluster = lose_the_only_complete_replica(new_trio, unclean=False)
    cluster.start(2)
    stays_offline(cluster, "t", 0.3)
    assert cluster.client.try_elect("t", unclean=True).error_code == Error.NONE
    assert cluster.client.try_elect("t", unclean=True).error_code == Error.ELECTION_NOT_NEEDED
    cluster.stop(2)
    assert_tail_is_given_up(cluster)


def test_forced_election_fails_when_no_replica_runs(new_trio):
    cluster = new_trio()
    cluster.client.create_topic("lone", assignment=[[3]])
    cluster.kill(3)
    wait_offline(cluster, "lone")
    answer = cluster.client.try_elect("lone", unclean=True)
    assert answer.error_code == Error.ELIGIBLE_LEADERS_NOT_AVAILABLE
