"""The tools that write, read, find and delete records."""

import json
import re

import pytest

from harness.batches import Record
from harness.client import EARLIEST
from harness.scenes import numbered

pytestmark = pytest.mark.kafka


def test_console_producer_and_consumer(tools, client, topic):
    lines = "".join(f"key{i}\tvärde {i}\n" for i in range(100))
    tools("console-producer", "--topic", topic, "--reader-property", "parse.key=true", stdin=lines)
    assert client.values(topic) == [f"värde {i}".encode() for i in range(100)]

    reading = ("console-consumer", "--topic", topic, "--formatter-property", "print.key=true")
    assert tools(*reading, "--from-beginning", "--max-messages", 100) == lines
    last = tools(*reading, "--partition", 0, "--offset", 99, "--max-messages", 1)
    assert last == "key99\tvärde 99\n"


def test_perf_tests(tools, client, name):
    client.create_topic(name, 3)
    load = ("--num-records", 5000, "--record-size", 100, "--throughput", -1)
    assert "5000 records sent" in tools("producer-perf-test", "--topic", name, *load)
    assert sum(client.offset(name, partition=p) for p in range(3)) == 5000

    report = tools("consumer-perf-test", "--topic", name, "--num-records", 5000, "--timeout", 45000)
    heading, figures = (re.split(", *", line) for line in report.splitlines()[-2:])
    assert figures[heading.index("data.consumed.in.nMsg")] == "5000"


def test_get_offsets(tools, client, name):
    client.create_topic(name, 2, settings={"retention.ms": -1})
    client.produce(name, [Record(value=b"x", timestamp=time) for time in (1000, 3000, 2000)])

    def offsets(time):
        lines = tools("get-offsets", "--topic", name, "--time", time).split()
        return [line.removeprefix(f"{name}:") for line in lines]

    assert offsets("earliest") == ["0:0", "1:0"]
    assert offsets("latest") == ["0:3", "1:0"]
    assert offsets("max-timestamp") == ["0:1"]
    assert offsets(1001) == ["0:1"]


def test_delete_records(tools, client, topic, tmp_path):
    client.produce(topic, numbered(0, 10))
    plan = tmp_path / "offsets.json"
    wanted = [{"topic": topic, "partition": 0, "offset": 7}]
    plan.write_text(json.dumps({"version": 1, "partitions": wanted}))
    report = tools("delete-records", "--offset-json-file", plan)
    assert f"partition: {topic}-0\tlow_watermark: 7" in report
    assert client.offset(topic, EARLIEST) == 7
    assert (
        tools("console-consumer", "--topic", topic, "--from-beginning", "--max-messages", 1)
        == "7\n"
    )
