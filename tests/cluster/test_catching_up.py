"""While producers write, old records go at a pace, and all of them still arrive."""

import re
import subprocess

import pytest

from harness import wait_for
from harness.admin import BROKER, Admin
from harness.client import fetch_answer, fetch_fields, fetched_values
from harness.paths import ROOT
from harness.protocol import Error
from harness.scenes import wait_replicated

PACE = 8 << 20
VALUE = bytes(range(256)) * 2000


def rate_limit(connection):
    """The kernel's limit on the broker's end in bytes a second, if it has one."""
    _, port = connection.socket.getsockname()
    shown = subprocess.run(
        ["ss", "-Htin", f"src :{connection.socket.getpeername()[1]} and dst :{port}"],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert "cwnd" in shown
    limit = re.search(r"pacing_rate \d+bps/(\d+)bps", shown)
    return int(limit[1]) // 8 if limit else None


@pytest.mark.threads
def test_old_records_are_paced_and_all_arrive(new_trio):
    cluster = new_trio(settings={"catch.up.bytes.per.second": PACE})
    client = cluster.client
    client.create_topic("live", assignment=[[1, 2, 3]])
    cluster.stop(3)
    for _ in range(20):  # Those over 4 MiB from the end are old.
        client.produce("t", [VALUE])

    with client.connect(1) as consumer:

        def limit_after_fetch():
            consumer.send("Fetch", 12, **fetch_fields("t", {0: 0}))
            assert fetched_values(fetch_answer(consumer.receive())) == [VALUE] * 2
            return rate_limit(consumer)

        def is_paced_beside_a_write():
            client.produce("live", [b"."])
            return (limit_after_fetch() or 0) >= PACE

        wait_for(is_paced_beside_a_write, "a pace")
        wait_for(lambda: limit_after_fetch() is None, "the pace to be lifted")

    def is_copying_beside_a_write():
        client.produce("live", [b"."])
        return any(f.stat().st_size > 3 << 20 for f in cluster[3].partition_dir("t").glob("*.log"))

    cluster.launch(3)
    wait_for(is_copying_beside_a_write, "the follower to copy")
    wait_replicated(cluster, "t")  # No write wakes the leader now.
    wait_replicated(cluster, "live")


def test_the_highest_pace_is_the_one_in_the_manual(client):
    name, manual = "catch.up.bytes.per.second", (ROOT / "docs/configuration.md").read_text()
    highest = int(re.search(rf"`{name}` .* to (\S+) \|", manual)[1])
    answers = [
        Admin(client).try_edit(BROKER, 1, (name, 0, str(pace)), validate_only=True).error_code
        for pace in (highest, highest + 1)
    ]
    assert answers == [Error.NONE, Error.INVALID_REQUEST]
