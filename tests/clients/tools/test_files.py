"""kafka-dump-log reads tidemark's files."""

from harness.batches import CODECS, build_batch, segment_files
from harness.groups import (
    OFFSETS_TOPIC,
    QUICK_GROUPS,
    ClassicMember,
    Group,
    assignment,
    subscription,
)
from harness.protocol import Error
from harness.transactions import QUICK_TRANSACTIONS, new_producer


def test_dump_log_segments_reads_our_files(new_cluster, host):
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
    status, dump, errors = host.attempt(
        "dump-log", "--print-data-log", "--files", ",".join(map(str, files))
    )
    assert status == 0
    # The tool expects every segment to begin at offset 0.
    complaints = {line.strip() for line in errors.splitlines() if "Non-consecutive" not in line}
    assert complaints == {f"-1 is followed by {int(s.stem)}" for s in segment_files(directory)[1:]}
    assert dump.count("isvalid: true") == 40 and "isvalid: false" not in dump
    assert all(f"payload: value{i}\n" in dump for i in range(40))
    assert f"producerId: {producer} producerEpoch: 0 coordinatorEpoch: -1" in dump
    assert "mismatch" not in dump.lower()

    indexes = [path for path in files if path.suffix in (".index", ".timeindex")]
    verdicts = host.run("dump-log", "--index-sanity-check", "--files", ",".join(map(str, indexes)))
    assert verdicts.count("passed sanity check") == len(indexes)


def test_dump_log_reads_markers_aborts_and_open_transactions(new_cluster, host):
    cluster = new_cluster(QUICK_TRANSACTIONS, brokers=1)
    cluster.client.create_topic("t")
    producer = new_producer(cluster.client, "writer")
    producer.send("t", b"aborted")
    assert producer.end(commit=False) == Error.NONE
    producer.send("t", b"open")
    cluster.stop()

    files = [path for path in cluster[1].partition_dir("t").iterdir() if path.stem.isdigit()]
    dump = host.run("dump-log", "--print-data-log", "--files", ",".join(map(str, files)))
    who = f"producerId: {producer.producer_id}"
    assert f"version: 0 {who} firstOffset: 0 lastOffset: 1 lastStableOffset: 2" in dump
    assert "endTxnMarker: ABORT coordinatorEpoch: 0" in dump
    assert (
        f"{who} producerEpoch: 0 coordinatorEpoch: 0 currentTxnFirstOffset: OptionalLong[2]" in dump
    )


def test_dump_log_decodes_committed_offsets(new_cluster, host):
    cluster = new_cluster(QUICK_GROUPS | {"offsets.topic.num.partitions": 1}, brokers=1)
    cluster.client.create_topic("t")
    member = ClassicMember(Group(cluster.client, "readers"), subscription(["t"]))
    member.settle(assignment("t", [0]))
    assert member.commit("t", {0: 42}) == [Error.NONE]

    (segment,) = segment_files(cluster[1].partition_dir(OFFSETS_TOPIC))
    dump = host.run("dump-log", "--offsets-decoder", "--files", segment)
    assert '{"group":"readers","topic":"t","partition":0}' in dump and '"offset":42' in dump
    assert '"protocolType":"consumer","generation":1' in dump
