"""A distributed Kafka Connect worker, whose source writes in transactions."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from harness import wait_for, wait_until_equal
from harness.batches import TRANSACTIONAL, stored_batches
from harness.groups import QUICK_GROUPS, Group
from harness.paths import BUILD, java_tool
from harness.ports import Port
from harness.scenes import STEADY
from harness.transactions import QUICK_TRANSACTIONS, Producer
from harness.waiting import TIMEOUT_S, NotYetError

NOT_READY = {404, 409, 503}
TEXT = "org.apache.kafka.connect.storage.StringConverter"


@pytest.fixture
def port():
    claimed = Port()
    yield claimed.number
    claimed.release()


def worker_command(directory, bootstrap, port):
    settings = {
        "bootstrap.servers": bootstrap,
        "group.id": "workers",
        "listeners": f"http://127.0.0.1:{port}",
        "key.converter": TEXT,
        "value.converter": TEXT,
        "config.storage.topic": "configs",
        "offset.storage.topic": "offsets",
        "offset.storage.partitions": 2,
        "status.storage.topic": "statuses",
        "status.storage.partitions": 2,
        "exactly.once.source.support": "enabled",
        "consumer.isolation.level": "read_committed",
        "offset.flush.interval.ms": 200,
        "plugin.discovery": "service_load",
    }
    path = directory / "worker.properties"
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    main_class = "org.apache.kafka.connect.cli.ConnectDistributed"
    return [*java_tool(main_class, jars=BUILD / "connect"), path]


def ask(port, method, path, body=None):
    def attempt():
        with closing(HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_S)) as connection:
            headers = {"Content-Type": "application/json"}
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read()
        assert response.status < 300 or response.status in NOT_READY, text
        if response.status in NOT_READY:
            raise NotYetError(f"{response.status}: {text}")
        return [json.loads(text or "null")]

    return wait_for(attempt, f"the worker to answer {method} {path}", 2 * TIMEOUT_S)[0]


def test_file_is_copied_in_and_out(new_cluster, run, tmp_path, port):
    cluster = new_cluster(STEADY | QUICK_GROUPS | QUICK_TRANSACTIONS | {"min.insync.replicas": 2})
    client = cluster.client
    client.create_topic("lines")
    source, sink = tmp_path / "in.txt", tmp_path / "out.txt"
    source.touch()
    sink.touch()

    def add_lines(start):
        with source.open("a") as file:
            file.write("".join(f"line {i}\n" for i in range(start, start + 500)))
        wait_until_equal(sink.read_text, source.read_text(), "the copy", 2 * TIMEOUT_S)

    run(worker_command(tmp_path, cluster.bootstrap, port))
    reading = {"connector.class": "FileStreamSource", "file": str(source), "topic": "lines"}
    writing = {"connector.class": "FileStreamSink", "file": str(sink), "topics": "lines"}
    ask(port, "PUT", "/connectors/in/config", reading | {"exactly.once.support": "required"})
    ask(port, "PUT", "/connectors/out/config", writing)
    add_lines(0)
    batches = stored_batches(cluster[client.leader("lines")].partition_dir("lines"))
    assert {batch.attributes & TRANSACTIONAL for batch in batches} == {TRANSACTIONAL}
    # The sink repeats what it has not committed.
    sunk = Group(client, "connect-out")
    wait_for(lambda: sunk.offsets().get(("lines", 0), 0) >= batches[-2].end_offset, "its commit")

    source_task = Producer(client, "workers-in-0")
    source_task.wait_state("CompleteCommit")
    cluster.kill(source_task.coordinator())
    # The new task goes on from the position that the old one committed with its records.
    ask(port, "POST", "/connectors/in/tasks/0/restart")
    add_lines(500)
    (position,) = ask(port, "GET", "/connectors/in/offsets")["offsets"]
    assert position["offset"] == {"position": source.stat().st_size}
