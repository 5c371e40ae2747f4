"""`tidemark cluster`."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import wait_for
from harness.commands import table


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def layout_of(cluster):
    return json.loads(cluster.wait_for_text("^{.*}\n")[0])


def test_three_processes_serve_the_default_port_until_ctrl_c_and_keep_their_data(isolated):
    with isolated.start("cluster", "--override", "num.partitions=2") as cluster:
        cluster.wait_for_text("Ctrl-C stops it")
        assert "bootstrap.servers=127.0.0.1:9092,127.0.0.1:9093,127.0.0.1:9094" in cluster.text
        pids = [int(row["PID"]) for row in table(cluster.text, "NODE")]
        assert len(set(pids)) == 3 and all(map(is_running, pids))
        isolated.output("produce", "t", stdin=b"kept\n")
        (topic,) = isolated.json("topic", "list")["topics"]
        assert (topic["partitions"], topic["replication_factor"]) == (2, 3)
        assert "another `tidemark cluster` is using" in isolated.failure("cluster", "--port=0")
        assert "could not use port 9092" in isolated.failure("cluster", "--dir=other")
        assert cluster.interrupt() == 0
    assert not any(map(is_running, pids))

    assert "cluster of 3 nodes, not 2" in isolated.failure("cluster", "--nodes=2", status=2)
    with isolated.start("cluster", "--json") as cluster:
        layout_of(cluster)
        assert isolated.output("consume", "t", "--until-end") == b"kept\n"
        assert cluster.interrupt() == 0


def test_it_outlives_a_node_and_no_node_outlives_it(local):
    with local.start("cluster", "--port=0", "--dir=a/b", "--json") as cluster:
        layout = layout_of(cluster)
        pids = [node["pid"] for node in layout["nodes"]]
        os.kill(pids[0], signal.SIGKILL)
        cluster.wait_for_text("Node 1 was ended by signal 9. .* serve .*/a/b/node1/server.prop")
        local.output("topic", "create", "t", "-r2", "-b", layout["bootstrap_server"])
    wait_for(lambda: not any(map(is_running, pids)), "the nodes to follow their killed parent")


@pytest.mark.parametrize(
    ("override", "message"),
    [("num.partitions=0", "num.partitions"), ("node.id=4", "sets for each node")],
)
def test_a_bad_override_starts_and_writes_nothing(local, tmp_path, override, message):
    assert message in local.failure("cluster", "--port=0", "--override", override, status=2)
    assert not list(tmp_path.iterdir())
