"""`tidemark bench`: what it counts, how it stops, and what it says. No speed is asserted."""

import json
import re
import signal

import pytest

from harness import wait_for
from harness.commands import Commands
from harness.scenes import STEADY

PROGRESS = r"^ *\d+ s  (\d+) records  \d+ records/s"


def stored(cli, topic):
    return sum(p["high_watermark"] for p in cli.json("topic", "describe", topic)["partitions"])


def check_latency(report, count):
    latency = report["latency_us"]
    assert latency["count"] == count
    ranks = [latency[key] for key in ("p50", "p90", "p99", "p999", "max")]
    assert ranks == sorted(ranks) and 0 < latency["mean"] <= latency["max"]


def test_both_count_exactly_the_records_that_the_topic_holds(cli, client, name):
    client.create_topic(name, partitions=3)
    wrote = cli.json("bench", "produce", name, "--records=2000", "--record-size=50", "-z", "lz4")
    counts = [wrote[key] for key in ("records", "bytes", "warm_up_records", "failed", "unsent")]
    assert counts == [2000, 100_000, 3, 0, 0]
    assert wrote["records_per_second"] == pytest.approx(2000e6 / wrote["elapsed_us"], abs=1)
    check_latency(wrote, 2000)
    values = cli.output("consume", name, "--until-end").splitlines()
    assert len(set(values)) == len(values) == 2003 and {len(value) for value in values} == {50}

    read = cli.json("bench", "consume", name)
    assert (read["records"], read["bytes"], read["latency_us"]) == (2003, 100_150, None)
    assert cli.text("bench", "consume", name, "--records=7").startswith("7 records, 350 B, in ")
    assert cli.json("bench", "consume", name, "--from=-1", "-p", 2)["records"] == 1


def test_a_time_bounds_a_run_with_or_without_a_rate(cli, topic):
    paced = cli.json("bench", "produce", topic, "--seconds=1", "--rate=40", "--record-size=0")
    assert paced["records"] + paced["unsent"] == 40
    done = cli.run("bench", "produce", topic, "--seconds=1", "--buffer-size=4096")
    assert done.returncode == 0, done.stderr
    assert re.search(PROGRESS, done.stderr.decode(), re.MULTILINE)
    summary = re.fullmatch(r"(\d+) record.*\nLatency in ms:  p50 .* max .*\n", done.stdout.decode())
    assert stored(cli, topic) == paced["records"] + int(summary[1]) + 2
    assert cli.json("bench", "consume", topic, "--from=end", "--seconds=1")["records"] == 0


def test_a_record_is_timed_from_when_it_was_due_and_not_from_when_it_was_sent(cli, topic):
    with cli.start("bench", "consume", topic, "--from=end", "--records=101", "--json") as reader:
        reader.wait_for_text(PROGRESS)
        options = ["--records=100", "--rate=100000000", "--buffer-size=1024", "--linger-ms=0"]
        wrote = cli.json("bench", "produce", topic, *options)
        assert reader.wait() == 0
    check_latency(wrote, 100)
    check_latency(json.loads(reader.text), 101)
    due = [int(v[4:20], 16) for v in cli.output("consume", topic, "--until-end").split()[1:]]
    assert len(due) == 100 and max(due) == min(due)
    # All were due at once, and the buffer holds one. Timed from their sending, no two would
    # overlap, and so their latencies could not add up to more than the run.
    assert wrote["latency_us"]["mean"] * 100 > wrote["elapsed_us"]


def test_a_rate_that_cannot_be_kept_is_said(cli, topic):
    options = ["--seconds=1", "--rate=100000000", "--buffer-size=1024", "--json"]
    done = cli.run("bench", "produce", topic, *options)
    report = json.loads(done.stdout)
    assert report["records"] + report["unsent"] == 100_000_000
    assert f"--rate was not kept: {report['unsent']} more" in done.stderr.decode()


def test_ctrl_c_still_reports_what_was_measured(cli, topic):
    with cli.start("bench", "produce", topic, "--rate=50", "--seconds=600", "--json") as writer:
        writer.wait_for_text(PROGRESS + ".* p99 ")
        assert writer.interrupt() == 128 + signal.SIGINT
    report = json.loads(writer.text)
    assert report["interrupted"] and report["records"] + 1 == stored(cli, topic)


def test_a_record_that_is_not_acknowledged_fails_the_run(new_cluster):
    cluster = new_cluster(STEADY, brokers=1)
    cli = Commands(cluster)
    options = ["--rate=50", "--seconds=600", "--timeout-ms=4000", "--json"]
    with cli.start("bench", "produce", "t", *options) as writer:
        writer.wait_for_text(PROGRESS)
        cluster.kill(1)
        wait_for(lambda: writer.text, "the report")
        assert writer.wait() == 1
    assert json.loads(writer.text)["failed"] > 0
    assert "was not acknowledged" in writer.errors


def test_what_cannot_be_measured_is_named(cli, topic):
    assert "above the topic's max.message.bytes" in cli.failure(
        "bench", "produce", topic, "--record-size=5000000"
    )
    assert "only 3 replicas" in cli.failure("bench", "produce", topic, "--acks=4")
    assert "does not exist" in cli.failure("bench", "consume", f"{topic}-absent")
    assert "timed out after 0 records" in cli.failure(
        "bench", "consume", topic, "--from=end", "--records=1", "--timeout-ms=2000"
    )
