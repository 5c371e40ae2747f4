"""`tidemark consume`, without a group."""

import json
import signal
import subprocess
import time

import pytest

from harness.batches import Record
from harness.commands import Commands
from harness.scenes import wait_offline
from harness.transactions import new_producer, wait_committed
from harness.waiting import TIMEOUT_S


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "a b c d"),
        ("--from 1", "b c d"),
        ("--from -1", "d"),
        ("--from -9", "a b c d"),
        ("--from end", ""),
        ("--from 30m", "d"),
        ("--from 2001-09-09T03:46:40.001+02:00", "b c d"),
        ("--max-messages 2", "a b"),
    ],
)
def test_it_starts_and_stops_where_it_is_told(cli, client, name, options, expected):
    client.create_topic(name, settings={"retention.ms": -1})
    now_ms = int(time.time() * 1000)
    times = {b"a": 10**12, b"b": 10**12 + 1, b"c": now_ms - 3_600_000, b"d": now_ms}
    client.produce(name, [Record(value, timestamp=ms) for value, ms in times.items()])
    assert cli.text("consume", name, "--until-end", *options.split()).split() == expected.split()


def test_it_follows_every_partition_until_ctrl_c(cli, client, name):
    client.create_topic(name, partitions=2)
    with cli.start("consume", name, "--offsets") as consumer:
        for partition in 1, 0:
            client.produce(name, [b"v"], partition)
            consumer.wait_for_text(f"^{partition}\t0\tv$")
        assert consumer.interrupt() == 0
    assert cli.text("consume", name, "-e", "-p1", "--offsets") == "1\t0\tv\n"


def test_formats(cli, client, name):
    client.create_topic(name, settings={"retention.ms": -1})
    client.produce(name, [Record(b"\xff", b"k", (("h", None),), 10**12), Record(None, None, (), 0)])
    assert cli.output("consume", name, "-e", "-K=", "--null=-", "-d;", "--timestamps") == (
        b"2001-09-09T01:46:40.000Z\tk=\xff;1970-01-01T00:00:00.000Z\t-=-;"
    )
    first, second = map(json.loads, cli.text("consume", name, "-e", "--json").splitlines())
    assert first == {
        "partition": 0,
        "offset": 0,
        "timestamp": 10**12,
        "key": "k",
        "value_base64": "/w==",
        "headers": [{"name": "h", "value": None}],
    }
    assert (second["key"], second["value"]) == (None, None)


def test_a_record_cannot_act_on_a_terminal(cli, client, topic):
    client.produce(topic, ["\x1b[2Jé\r".encode()])
    with cli.start("consume", topic, "-e", on_terminal=True) as consumer:
        assert consumer.wait() == 0
    assert consumer.text == "\\x1b[2Jé\\x0d\n"


def test_it_ends_quietly_when_its_reader_leaves(cli, client, topic):
    client.produce(topic, [b"a"])
    pipe = subprocess.PIPE
    with subprocess.Popen(cli.line("consume", topic), stdout=pipe, stderr=pipe) as consumer:
        try:
            assert consumer.stdout.readline() == b"a\n"
            consumer.stdout.close()
            assert consumer.wait(TIMEOUT_S) == 128 + signal.SIGPIPE
            assert consumer.stderr.read() == b""
        finally:
            consumer.kill()


def test_what_is_not_there_is_named(cli, client, topic):
    client.produce(topic, [b"a"])
    assert "does not exist" in cli.failure("consume", f"{topic}-not")
    assert "no partition 1" in cli.failure("consume", topic, "-p1")
    assert "offset 9" in cli.failure("consume", topic, "--from=9")
    assert "no more came" in cli.failure("consume", topic, "-n2", "--timeout-ms=3000")


def test_it_fails_when_its_topic_is_deleted(cli, client, topic):
    client.produce(topic, [b"first"])
    with cli.start("consume", topic) as consumer:
        consumer.wait_for_text("first")
        client.try_delete_topic(topic)
        assert consumer.wait() == 1
    assert "no longer exists" in consumer.errors


def test_an_offline_partition_is_not_taken_for_an_empty_one(new_trio):
    cluster = new_trio()
    cluster.client.create_topic("alone", assignment=[[2], [1]])
    cluster.kill(2)
    wait_offline(cluster, "alone")
    message = Commands(cluster).failure("consume", "alone", "-e", "--timeout-ms=2000")
    assert "partition 0 is offline, and waits for broker 2" in message


def test_the_isolation_level_decides_what_is_read_and_where_the_end_is(cli, client, topic):
    def read(*options):
        return cli.text("consume", topic, "--until-end", *options).split()

    producer = new_producer(client, topic)
    for value, commit in [(b"committed", True), (b"aborted", False)]:
        producer.send(topic, value)
        assert producer.end(commit) == 0
    producer.send(topic, b"open")
    client.produce(topic, [b"plain"])
    assert read() == ["committed"]
    assert read("--isolation-level=read_uncommitted") == ["committed", "aborted", "open", "plain"]
    assert cli.json("bench", "consume", topic)["records"] == 1
    assert cli.json("bench", "consume", topic, "--isolation-level=read_uncommitted")["records"] == 4
    assert "use --isolation-level" in cli.failure(
        "consume", topic, "-X", "isolation.level=read_uncommitted", status=2
    )

    assert producer.end(commit=True) == 0
    wait_committed(client, topic, [b"committed", b"open", b"plain"])
    assert read("--group", topic) == ["committed", "open", "plain"]
    assert cli.json("group", "describe", topic)["lag"] == 0


def test_a_place_that_a_groups_offsets_override_is_warned_of(cli, client, topic):
    client.produce(topic, [b"once"])
    words = "consume", topic, "--until-end", "--group", topic
    first, second = (cli.run(*words, "--from=beginning") for _ in range(2))
    assert (first.stdout, first.stderr) == (b"once\n", b"")
    assert second.stdout == b"" and b"the group resumes at its offsets" in second.stderr
