"""Why a replica is out of sync, and why the log says that things changed."""

import json

from harness import wait_for, wait_until_equal
from harness.scenes import numbered, wait_successor


def causes(cluster):
    return {int(i): why["cause"] for i, why in cluster.describe("t")[0]["out_of_sync"].items()}


def test_a_stalled_follower_is_told_from_one_that_is_down(new_trio):
    cluster = new_trio(settings={"replica.lag.time.max.ms": 2_000})
    cluster[3].freeze()
    cluster.client.produce("t", numbered(0, 3), acks=1)
    wait_until_equal(lambda: causes(cluster), {3: "stalled"}, "the causes")
    cluster.kill(3)
    wait_until_equal(lambda: causes(cluster), {3: "down"}, "the causes")
    assert "on broker 3 is down" in cluster.cli("topic", "describe", "t").stdout
    cluster.start(3)
    wait_until_equal(lambda: causes(cluster), {}, "the causes")


def test_every_line_of_a_json_log_is_an_event_and_changes_say_why(new_trio):
    cluster = new_trio(settings={"logger.format": "json"})
    cluster.kill(1)
    wait_successor(cluster, "t", 1)
    cluster.start(1)
    cluster.client.wait_isr("t", [1, 2, 3])

    def events(node):
        return [json.loads(line) for line in node.log().splitlines()]

    for node in cluster.nodes.values():
        assert all({"time", "level", "message"} <= event.keys() for event in events(node))
    changes = wait_for(
        lambda: [e for e in events(cluster[101]) if "partition" in e], "changes to the partition"
    )
    assert all(change["why"] for change in changes), changes
    assert any("elected" in change["message"] for change in changes), changes
    assert any("ISR" in change["message"] for change in changes), changes
