"""Partition directories go from a real Kafka to tidemark, and back. Kafka starts twice in all."""

import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from harness import ClusterSpec, KafkaCluster, TidemarkCluster
from harness.admin import TOPIC, Admin
from harness.batches import CODECS, Record, build_batch, segment_files, stored_batches
from harness.client import EARLIEST, succeeded
from harness.commands import Commands
from harness.protocol import Error
from harness.scenes import STEADY, numbered, wait_replicated, wait_successor
from harness.transactions import new_producer
from harness.waiting import TIMEOUT_S, wait_for, wait_until_equal

SETTINGS = {
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.backoff.ms": 50,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
}
ROLLING = {"segment.ms": 5, "segment.index.bytes": 1024, "index.interval.bytes": 100}
TOPICS = {
    "mixed": ROLLING,
    "compacted": ROLLING | {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": 0},
    "trimmed": {"message.timestamp.type": "LogAppendTime"},
}
LEVELS = ("read_uncommitted", "read_committed")


def consume(cluster, topic, level):
    settings = {"group.id": "none", "isolation.level": level, "enable.partition.eof": True}
    settings |= {"enable.auto.commit": False, "check.crcs": True, "fetch.wait.max.ms": 10}
    consumer = Consumer({"bootstrap.servers": cluster.bootstrap, **settings})
    try:
        consumer.list_topics(topic, TIMEOUT_S)  # Or it looks for the leader only after a pause.
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        seen = []
        while (message := consumer.poll(TIMEOUT_S)) is not None and not message.error():
            record = message.key(), message.value(), message.headers(), message.timestamp()
            seen.append((message.offset(), *record))
        assert message is not None and message.error().code() == KafkaError._PARTITION_EOF
        return seen
    finally:
        consumer.close()


def served(cluster, topic):
    start = cluster.client.offset(topic, EARLIEST)
    return {"start": start} | {level: consume(cluster, topic, level) for level in LEVELS}


def write_every_codec(cluster):
    """The broker compresses them, so the bytes are its own libraries'."""

    def is_stored_as(codec):
        headers = (("codec", codec.encode()), ("none", None))
        values = numbered(0, 20, codec.encode() * 20)
        cluster.client.produce("mixed", [Record(value, b"key", headers) for value in values])
        return stored_batches(cluster[1].partition_dir("mixed"))[-1].codec == codec

    for codec in reversed(CODECS):
        name = "uncompressed" if codec == "none" else codec
        Admin(cluster.client).configure(TOPIC, "mixed", {"compression.type": name})
        wait_for(lambda codec=codec: is_stored_as(codec), f"a batch in {codec}")


def write_transactions(cluster, tag):
    kept, dropped = (new_producer(cluster.client, name) for name in ("kept", "dropped"))
    for turn in range(3):
        dropped.send("mixed", b"aborted %s %d" % (tag, turn))
        kept.send("mixed", b"committed %s %d" % (tag, turn))
    assert (kept.end(commit=True), dropped.end(commit=False)) == (Error.NONE, Error.NONE)
    kept.wait_state("CompleteCommit")
    dropped.wait_state("CompleteAbort")


def write_keys(cluster, tag):
    for turn in range(4):
        records = [Record(b"%s %d" % (tag, turn), key) for key in numbered(turn, turn + 5)]
        cluster.client.produce("compacted", [*records, Record(None, b"gone %d" % turn)])


def compact(cluster):
    """Until no key repeats, after which the cleaner has no record left to remove."""
    turns = iter(range(1 << 20))

    def is_compacted():
        cluster.client.produce("compacted", [Record(b"roll", b"roll %d" % next(turns))])
        keys = [record.key for record in cluster.client.consume("compacted")]
        return len(keys) == len(set(keys))

    wait_for(is_compacted, "compaction")


def fill_first_half(cluster):
    for topic, settings in TOPICS.items():
        cluster.client.create_topic(topic, settings=settings)
    write_every_codec(cluster)
    write_transactions(cluster, b"first")
    write_keys(cluster, b"first")


def fill_second_half(cluster):
    """Returns what it then serves."""
    write_transactions(cluster, b"second")
    new_producer(cluster.client, "open").send("mixed", b"open")
    write_keys(cluster, b"second")
    compact(cluster)
    for start in (0, 10):
        cluster.client.produce_batch(
            "trimmed", build_batch(numbered(start, start + 10), codec="lz4")
        )
    succeeded(cluster.client.try_delete_records(1, "trimmed", 13))
    return {topic: served(cluster, topic) for topic in TOPICS}


def write_on(cluster, topic):
    """Returns what a reader of committed records gains."""
    before = len(consume(cluster, topic, "read_committed"))
    cluster.client.produce(topic, [b"idempotent"])
    producer = new_producer(cluster.client, f"after {topic}")
    for value, commit in ((b"dropped", False), (b"kept", True)):
        producer.send(topic, value)
        assert producer.end(commit) == Error.NONE
    producer.wait_state("CompleteCommit")
    return [value for _, _, value, *_ in consume(cluster, topic, "read_committed")[before:]]


def copy_as_it_is(source, target):
    """But for the topic id, which Kafka checks."""
    for path in target.iterdir():
        if path.name != "partition.metadata":
            path.unlink()
    ignore = shutil.ignore_patterns("partition.metadata")
    shutil.copytree(source, target, ignore=ignore, dirs_exist_ok=True)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Each broker writes the same kinds of log, over a restart. While Kafka is down it is given
    tidemark's, and once it has stopped for good its own are there to import."""
    spec = ClusterSpec(brokers=1, settings=SETTINGS)
    ours = TidemarkCluster(tmp_path_factory.mktemp("source"), spec)
    kafka = KafkaCluster(tmp_path_factory.mktemp("kafka"), spec)
    kafka.jvm_options = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    scene = SimpleNamespace(kafka=kafka[1], ours=ours[1])
    with ExitStack() as running:
        running.enter_context(ours)
        fill_first_half(ours)
        scene.by_ours_at_first = served(ours, "mixed")
        ours.stop()
        first_half = shutil.copytree(ours[1].partition_dir("mixed"), ours.directory / "first")
        for _ in range(4):  # So that its leader epochs pass Kafka's.
            ours.start()
            ours.client.produce("mixed", [b"epoch"])
            ours.stop()
        ours.start()
        scene.by_ours = fill_second_half(ours)
        assert ours.stop() == {1: 0}

        running.enter_context(kafka)
        fill_first_half(kafka)
        for topic in ("as-it-is", *(f"our-{topic}" for topic in TOPICS)):
            kafka.client.create_topic(topic)
        export = "log", "export", "--abort-open"
        target = kafka[1].partition_dir("our-mixed")
        scene.refusal = Commands().failure(*export, ours[1].partition_dir("mixed"), target)
        kafka.stop()
        copy_as_it_is(first_half, kafka[1].partition_dir("as-it-is"))
        for topic in TOPICS:
            target = kafka[1].partition_dir(f"our-{topic}")
            Commands().text(*export, ours[1].partition_dir(topic), target)

        kafka.start()
        scene.as_it_is = served(kafka, "as-it-is")
        scene.exported = {topic: served(kafka, f"our-{topic}") for topic in TOPICS}
        scene.written_on = write_on(kafka, "our-mixed")
        scene.by_kafka = fill_second_half(kafka)
        scene.ends = {topic: kafka.client.offset(topic) for topic in TOPICS}
        kafka.stop()
    return scene


@pytest.fixture(scope="module")
def target(scene, tmp_path_factory):
    with TidemarkCluster(
        tmp_path_factory.mktemp("target"), ClusterSpec(settings=STEADY)
    ) as cluster:
        for topic, settings in TOPICS.items():
            policy = {"cleanup.policy": settings.get("cleanup.policy", "delete")}
            cluster.client.create_topic(topic, assignment=[[1, 2, 3]], settings=policy)
        paths = [scene.kafka.partition_dir(topic) for topic in TOPICS]
        assert "transaction open" in Commands(cluster).failure("log", "import", *paths)
        Commands(cluster).text("log", "import", "--abort-open", *paths)
        yield cluster
        assert set(cluster.stop().values()) == {0} and not cluster.problems(), cluster.logs()
        Commands().text("dump", "--verify", *(node.data_dir for node in cluster.brokers))


@pytest.mark.parametrize("writer", ["kafka", "ours"])
def test_the_directories_hold_every_kind_of_thing(scene, writer):
    node, view = getattr(scene, writer), getattr(scene, f"by_{writer}")
    mixed = node.partition_dir("mixed")
    batches = stored_batches(mixed)
    assert {batch.codec for batch in batches} == set(CODECS)
    assert len({batch.leader_epoch for batch in batches}) > 1 and len(segment_files(mixed)) > 2
    assert {".txnindex", ".snapshot"} <= {path.suffix for path in mixed.iterdir()}
    everything, committed = ({row[2] for row in view["mixed"][level]} for level in LEVELS)
    assert {value.split()[0] for value in everything - committed} == {b"aborted", b"open"}
    offsets = [row[0] for row in view["compacted"]["read_committed"]]
    assert len(offsets) < offsets[-1] - offsets[0]
    assert view["trimmed"]["start"] == 13


@pytest.mark.parametrize("topic", TOPICS)
def test_consumers_read_what_kafka_served(scene, target, topic):
    assert served(target, topic) == scene.by_kafka[topic]
    abort_markers = topic == "mixed"
    assert target.client.offset(topic) == scene.ends[topic] + abort_markers


def test_another_replica_serves_the_same_and_takes_writes(scene, target):
    wait_replicated(target, "mixed")
    target.kill(1)
    for topic in TOPICS:
        wait_successor(target, topic, 1)
        wait_until_equal(lambda t=topic: served(target, t), scene.by_kafka[topic], topic)
    target.start(1)
    assert write_on(target, "mixed") == [b"idempotent", b"kept"]


def test_kafka_serves_our_directory_as_it_is(scene):
    assert scene.as_it_is == scene.by_ours_at_first


@pytest.mark.parametrize("topic", TOPICS)
def test_kafka_serves_what_was_exported(scene, topic):
    assert scene.exported[topic] == scene.by_ours[topic]


def test_kafka_takes_writes_after_an_export(scene):
    assert scene.written_on == [b"idempotent", b"kept"]


def test_export_to_a_running_kafka_is_refused(scene):
    assert "is in use by process" in scene.refusal
