"""Each client consumes as a group, through rebalances and its coordinator's death."""

import pytest
from drivers import DRIVERS

from harness import wait_for
from harness.client import succeeded
from harness.groups import QUICK_GROUPS
from harness.scenes import STEADY
from harness.writer import Writer

PARTITIONS = {0, 1, 2, 3}


def ask_coordinator(client, api, version, **fields):
    return client.call(coordinator(client), api, version, **fields)


def coordinator(client):
    (answer,) = wait_for(
        lambda: succeeded(client.call(None, "FindCoordinator", 2, key="g")), "a coordinator"
    )
    return answer.node_id


def committed(client):
    wanted = [{"name": "t", "partition_indexes": sorted(PARTITIONS)}]
    response = ask_coordinator(client, "OffsetFetch", 5, group_id="g", topics=wanted)
    return [p.committed_offset for topic in response.topics for p in topic.partitions] or [-1]


def wait_reading(client, members):
    """Waits until records written from now on reach each member, and come from every partition."""
    ends = {partition: client.offset("t", partition=partition) for partition in PARTITIONS}

    def shared_out():
        shares = [
            {line.partition for line in member.lines() if line.offset >= ends[line.partition]}
            for member in members
        ]
        return all(shares) and set().union(*shares) == PARTITIONS

    wait_for(shared_out, f"{len(members)} members to share the partitions")


def wait_read_everything(client, members):
    stored = {(p, r.offset, r.value.decode()) for p in PARTITIONS for r in client.consume("t", p)}

    def seen():
        return {(line.partition, line.offset, line.value) for m in members for line in m.lines()}

    wait_for(lambda: seen() == stored, "the group to have read every record")


@pytest.mark.kafka
@pytest.mark.parametrize(
    ("driver", "protocol"), [(driver, p) for driver in DRIVERS for p in driver.protocols], ids=str
)
def test_group_misses_nothing(new_cluster, run, driver, protocol):
    cluster = new_cluster(STEADY | QUICK_GROUPS)
    client = cluster.client
    client.create_topic("t", len(PARTITIONS), settings={"min.insync.replicas": 2})
    command = driver.command("group", cluster.bootstrap, "t", "g", protocol)

    with Writer(client, "t", pause_s=0.03) as writer:
        first = run(command)
        wait_for(lambda: min(committed(client)) > 0, "the first member's commits")
        (listed,) = ask_coordinator(client, "ListGroups", 5).groups
        assert listed.group_type.lower() == protocol

        second = run(command)
        wait_reading(client, [first, second])
        cluster.kill(coordinator(client))
        wait_reading(client, [first, second])
        before = committed(client)
        wait_for(lambda: min(committed(client)) > max(before), "commits at the new coordinator")
    writer.check_nothing_lost()

    # Only once all is read: kcat commits, but does not print, a record that comes as it stops.
    wait_read_everything(client, [first, second])
    first.stop()
    with writer:
        wait_reading(client, [second])
    wait_read_everything(client, [first, second])
    assert min(line.offset for line in second.lines()) > 0, "it ignored a committed offset"
