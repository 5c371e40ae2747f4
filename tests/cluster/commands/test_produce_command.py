"""`tidemark produce`, judged by what reaches the log."""

import random

import pytest
from kafka.partitioner.default import murmur2

from harness import wait_for
from harness.batches import stored_batches
from harness.commands import Commands
from harness.scenes import WATCHFUL, numbered, wait_stored


def lines(values):
    return b"".join(value + b"\n" for value in values)


def batches(shared, topic):
    return stored_batches(shared[1].partition_dir(topic))


@pytest.mark.parametrize("acks", ["0", "1", "2", "3", "all"])
def test_a_file_arrives_in_order_with_any_acks(cli, client, topic, tmp_path, acks):
    values = numbered(0, 25_000)
    (tmp_path / "in").write_bytes(lines(values))
    assert cli.output("produce", topic, tmp_path / "in", "--acks", acks) == b""
    wait_for(lambda: client.offset(topic) == len(values), "every record to be committed")
    assert client.values(topic) == values


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        (b"", [], []),
        (b"a\n\nb", [], [b"a", b"", b"b"]),
        (b"\xef\xbb\xbfa\r\nb\r\n", [], [b"a", b"b"]),
        (b"a\rb\rc\r", [], [b"a", b"b", b"c"]),
        (b"10%\r20%\nend\n", [], [b"10%\r20%", b"end"]),
        ("é\r\n\U0001f600\r\n".encode("utf-16"), [], ["é".encode(), "\U0001f600".encode()]),
        ("\ufeff日本\nb".encode("utf-16-be"), [], ["日本".encode(), b"b"]),
        (b"caf\xe9\n", [], [b"caf\xe9"]),
        (b"\0\r\n", [], [b"\0\r"]),
        (b"\xef\xbb\xbfa\r\n", ["--delimiter", r"\n"], [b"\xef\xbb\xbfa\r"]),
        (b"a\nb\0c", ["--delimiter", r"\0"], [b"a\nb", b"c"]),
        (b"k:a\n\n \t\nk:b\r\n\r\n", ["-K:"], [b"a", b"b"]),
        (b"a\r\nb\n", ["--whole"], [b"a\r\nb\n"]),
    ],
    ids=range(13),
)
def test_input_is_cut_into_records(cli, client, topic, content, options, values):
    cli.output("produce", topic, *options, stdin=content)
    assert client.values(topic) == values


def test_utf16_is_converted_across_reads(cli, client, topic):
    values = [f"{i}\U0001f600é" for i in range(40_000)]
    cli.output("produce", topic, stdin="\r\n".join(values).encode("utf-16"))
    assert client.values(topic) == [value.encode() for value in values]


def test_broken_utf16_is_refused_and_not_mended(cli, client, topic):
    message = cli.failure("produce", topic, stdin="a\n".encode("utf-16") + b"\x00\xdcb\x00")
    assert "not valid UTF-16" in message
    assert client.values(topic) in ([], [b"a"])


def test_keys_nulls_and_headers(cli, client, topic):
    cli.output("produce", topic, r"-K\t", "--null=-", "-Ha=b=c", stdin=b"k\tv\tw\n-\tv\nk\t-\n\t\n")
    cli.output("produce", topic, "--key=same", stdin=b"x\n")
    records = client.consume(topic)
    assert [(record.key, record.value) for record in records] == [
        *((b"k", b"v\tw"), (None, b"v"), (b"k", None), (b"", b""), (b"same", b"x"))
    ]
    assert records[0].headers == (("a", b"b=c"),)


def test_keys_go_where_the_java_client_puts_them(cli, client, name):
    client.create_topic(name, partitions=7)
    keys = numbered(0, 200, b"user-")
    reports = cli.text("produce", name, "-K:", "--report", stdin=lines(k + b":v" for k in keys))
    placed = {int(line): int(to) for line, to, _ in map(str.split, reports.splitlines())}
    assert placed == {i + 1: (murmur2(key) & 0x7FFFFFFF) % 7 for i, key in enumerate(keys)}


def test_round_robin_and_a_chosen_partition(cli, client, name):
    client.create_topic(name, partitions=2)
    cli.output("produce", name, "--partitioner=round-robin", stdin=b"a\nb\nc\n")
    cli.output("produce", name, "--partition=1", stdin=b"d\n")
    assert [client.values(name, i) for i in (0, 1)] == [[b"a", b"c"], [b"b", b"d"]]
    assert "no partition 2" in cli.failure("produce", name, "-p2", stdin=b"e\n")


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_batches_are_compressed(cli, shared, topic, codec):
    content = lines([b"again and " * 50] * 20)
    cli.output("produce", topic, "--compression", codec, stdin=content)
    assert {batch.codec for batch in batches(shared, topic)} == {codec}
    assert cli.output("consume", topic, "--until-end") == content


@pytest.mark.parametrize(
    ("options", "records_max"),
    [
        (["--sync"], [1]),
        (["--linger-ms=20000"], [40]),
        (["--linger-ms=200", "--batch-size=1000"], range(2, 10)),
        (["--linger-ms=20", "--buffer-size=1024"], range(1, 11)),
    ],
    ids=["sync", "linger", "batch", "buffer"],
)
def test_options_shape_the_batches(cli, shared, topic, options, records_max):
    cli.output("produce", topic, *options, stdin=lines([b"x" * 100] * 40))
    sizes = [batch.end_offset - batch.base_offset for batch in batches(shared, topic)]
    assert sum(sizes) == 40 and max(sizes) in records_max


def test_any_bytes_come_back_unchanged(cli, topic):
    content = random.Random(1).randbytes(3 << 20) + b"\n"
    cli.output("produce", topic, r"--delimiter=\n", stdin=content)
    assert cli.output("consume", topic, "--until-end") == content


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(b"keyless", 'has no ":"'), (b"k:" + b"x" * 3000, "max.message.bytes")],
    ids="ab",
)
def test_it_stops_at_a_bad_line_and_says_what_was_written(cli, client, name, bad, cause):
    client.create_topic(name, settings={"max.message.bytes": 2000})
    message = cli.failure("produce", name, "-K:", stdin=lines([b"k:1", b"k:2", bad, b"k:4"]))
    assert "line 3 of standard input" in message and cause in message
    assert "Wrote the 2 lines before it" in message
    assert client.values(name) == [b"1", b"2"]


def test_what_cannot_work_is_refused_at_once(cli, topic, tmp_path):
    assert "only 3 replicas" in cli.failure("produce", topic, "--acks=4")
    assert "No such file" in cli.failure("produce", topic, tmp_path / "gone")
    assert "Is a directory" in cli.failure("produce", topic, tmp_path)
    assert "no.such" in cli.failure("produce", topic, "-Xno.such=1", status=2)


def test_acks_2_passes_a_stalled_follower_that_holds_up_acks_all(new_trio):
    cluster = new_trio()
    cli = Commands(cluster)
    cluster[3].freeze()
    assert cli.text("produce", "t", "--acks=2", "--report", stdin=b"a\n") == "1\t0\t0\n"
    wait_stored(cluster, 2, "t", 1)
    message = cli.failure("produce", "t", "--timeout-ms=3000", stdin=b"b\n")
    assert "line 1 was not acknowledged" in message and "waits for broker 3" in message

    cluster.kill(2, 3)
    cluster.client.wait_isr("t", [1])
    message = cli.failure("produce", "t", "--acks=2", "--timeout-ms=3000", stdin=b"c\n")
    assert "1 in-sync replica, and the write needs 2" in message


@pytest.mark.parametrize("acks", ["all", "2"])
def test_produce_and_consume_get_past_a_frozen_leader_by_default(new_trio, acks):
    """With librdkafka's own defaults they would wait a minute, longer than this test does."""
    cluster = new_trio(settings=WATCHFUL)
    cli = Commands(cluster)
    with (
        cli.start("produce", "t", "--acks", acks) as producer,
        cli.start("consume", "t") as consumer,
    ):
        producer.feed(b"before\n")
        consumer.wait_for_text("before")
        cluster[1].freeze()
        producer.feed(b"after\n")
        assert producer.wait() == 0, producer.errors
        consumer.wait_for_text("after")
        assert consumer.interrupt() == 0
    assert consumer.text == "before\nafter\n"


def test_a_default_quorum_above_a_topics_replicas_is_no_obstacle(new_cluster):
    cluster = new_cluster(brokers=1, settings={"quorum.required.acks": 2})
    cli = Commands(cluster)
    cli.output("produce", "t", stdin=b"kept\n")
    assert cli.output("consume", "t", "--until-end") == b"kept\n"
