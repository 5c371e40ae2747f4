"""Apache Kafka's own tools work on tidemark's cluster and on its files."""

import subprocess

from harness.batches import CODECS, build_batch, segment_files
from harness.paths import java_tool


def tool(main_class, *arguments):
    command = [*java_tool(f"org.apache.kafka.tools.{main_class}"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def test_kafka_topics_creates_describes_and_deletes(shared, client, name):
    def topics(*arguments):
        return tool("TopicCommand", "--bootstrap-server", shared.bootstrap, *arguments)

    topics("--create", "--topic", name, "--partitions", 2, "--config", "min.insync.replicas=2")
    client.wait_leaders(name)
    description = topics("--describe", "--topic", name)
    assert "PartitionCount: 2\tReplicationFactor: 3" in description
    assert "min.insync.replicas=2" in description
    topics("--delete", "--topic", name)
    assert name not in topics("--list").split()


def test_dump_log_segments_reads_our_files(new_cluster):
    cluster = new_cluster(brokers=1)
    client = cluster.client
    client.create_topic("t", settings={"segment.bytes": 2000, "index.interval.bytes": 200})
    producer = client.new_producer_id()
    for i in range(40):
        identity = {"producer_id": producer, "producer_epoch": 0, "sequence": i}
        client.produce_batch("t", build_batch([b"value%d" % i], codec=CODECS[i % 5], **identity))
    cluster.stop()

    directory = cluster[1].partition_dir("t")
    assert len(segment_files(directory)) > 1
    files = [path for path in directory.iterdir() if path.stem.isdigit()]
    assert {path.suffix for path in files} == {".log", ".index", ".timeindex", ".snapshot"}
    dump = tool("DumpLogSegments", "--print-data-log", "--files", ",".join(map(str, files)))
    assert dump.count("isvalid: true") == 40 and "isvalid: false" not in dump
    assert all(f"payload: value{i}\n" in dump for i in range(40))
    assert f"producerId: {producer} producerEpoch: 0 coordinatorEpoch: -1" in dump
    assert "mismatch" not in dump.lower()


def test_metadata_quorum_describes_the_voters(shared):
    def describe(option):
        return tool(
            "MetadataQuorumCommand", "--bootstrap-server", shared.bootstrap, "describe", option
        )

    status = dict(line.split(":", 1) for line in describe("--status").splitlines())
    assert status["ClusterId"].strip() == shared.client.metadata([]).cluster_id
    assert all(node.controller_address in status["CurrentVoters"] for node in shared.controllers)
    rows = [line.split() for line in describe("--replication").splitlines()[1:]]
    assert sorted(row[0] for row in rows) == ["1", "2", "3"]
    assert [row[-1] for row in rows] == ["Leader", "Follower", "Follower"]
    assert rows[0][0] == status["LeaderId"].strip()
