"""The cluster, and creating, growing, moving and deleting topics."""

from uuid import UUID

from session import batch, script
from test_configs import TOPIC_SETTINGS


def new(name, partitions=1, replication_factor=1, assignment=(), **configs):
    return {
        "name": name,
        "num_partitions": -1 if assignment else partitions,
        "replication_factor": -1 if assignment else replication_factor,
        "assignments": [{"partition_index": i, "broker_ids": ids} for i, ids in assignment],
        "configs": [{"name": k.replace("_", "."), "value": v} for k, v in configs.items()],
    }


def create(s, *topics, version=4, **fields):
    s.call("CreateTopics", version, topics=list(topics), timeout_ms=30000, **fields)


def describe(s, names, version=None, **fields):
    topics = [{"name": name} for name in names]
    s.call("Metadata", version, topics=topics, **{"allow_auto_topic_creation": False} | fields)


@script
def test_api_versions(s):
    software = {"client_software_name": "script", "client_software_version": "1"}
    features = ("supported_features", "finalized_features", "finalized_features_epoch")
    with s.deliberate("The list in ApiVersions", "api_keys", *features):
        for version in s.versions("ApiVersions"):
            s.call("ApiVersions", version, **software)
    s.call("ApiVersions", client_software_name="no spaces", client_software_version="1")


@script
def test_describe_cluster(s):
    for version in s.versions("DescribeCluster"):
        s.call("DescribeCluster", version)
        s.call("DescribeCluster", version, include_cluster_authorized_operations=True)
        s.call("DescribeCluster", version, include_fenced_brokers=True)
        for endpoint_type in (2, 9):
            s.call("DescribeCluster", version, endpoint_type=endpoint_type)


@script
def test_describe_quorum(s):
    def ask(version, *topics):
        listed = [
            {"topic_name": name, "partitions": [{"partition_index": i} for i in indexes]}
            for name, indexes in topics
        ]
        s.call("DescribeQuorum", version, topics=listed)

    log = "__cluster_metadata"
    with s.only(lambda path: not path.endswith(("_offset", "_timestamp", "_epoch", "_watermark"))):
        for version in s.versions("DescribeQuorum"):
            for topics in ([(log, [0])], [(log, [1])], [(log, [0, 1])], [("other", [0])], []):
                ask(version, *topics)


@script
def test_unregister_broker(s):
    s.call("UnregisterBroker", broker_id=77)


@script
def test_metadata(s):
    name, topic_id = s.topic(partitions=2)
    for version in s.versions("Metadata"):
        describe(s, [name, name, "no spaces"], version)
    for version in s.versions("Metadata", 4):
        describe(s, ["absent", ""], version)
        describe(s, [], version, include_cluster_authorized_operations=True)
        describe(s, [name], version, include_topic_authorized_operations=True)
    for each in (topic_id, UUID(int=9)):
        by_id = [{"topic_id": each, "name": None}]
        for version in s.versions("Metadata", 12):
            s.call("Metadata", version, topics=by_id)
        whole = "brokers", "cluster_id", "controller_id", "topics"
        with s.deliberate("Metadata by topic id in versions 10 and 11", *whole):
            s.call("Metadata", 11, topics=by_id)
    made = [{"name": f"{name}-made"}]
    s.until(lambda a: a["topics"][0]["partitions"], "Metadata", topics=made)


@script
def test_create_topics(s):
    with s.deliberate(*TOPIC_SETTINGS):
        for version in s.versions("CreateTopics"):
            for _ in range(2):
                create(s, new(f"{s.name}-{version}", 2, retention_ms="5"), version=version)
            if version < 7:
                create(s, new(f"{s.name}-dry"), version=version, validate_only=True)
            create(s, new(f"{s.name}-default-{version}", -1, -1), version=version)
    dry_run = s.deliberate("CreateTopics with `validate_only`", "topic_id")
    with dry_run, s.only(lambda path: "configs" not in path):
        create(s, new(f"{s.name}-dry"), version=7, validate_only=True)
    describe(s, [f"{s.name}-dry"])


@script
def test_topics_that_are_refused(s):
    s.topic(".x")
    for name in ("", ".", "..", "a/b", "é", "x" * 250, f"{s.name}_x", "__cluster_metadata"):
        create(s, new(name))
    for wrong in [
        new("t", 0),
        new("t", -2),
        new("t", 10**6),
        new("t", 1, 0),
        new("t", 1, 2),
        new("t", assignment=[(0, [9])]),
        new("t", assignment=[(0, [1, 1])]),
        new("t", assignment=[(0, [])]),
        new("t", assignment=[(1, [1])]),
        new("t", assignment=[(0, [1]), (0, [1])]),
        new("t", assignment=[(0, [1])]) | {"num_partitions": 1},
        new("t", no_such="1"),
        new("t", retention_ms="soon"),
        new("t", retention_ms=None),
        new("t", segment_bytes="1"),
        new("t", cleanup_policy="shred"),
        new("t", min_insync_replicas="0"),
    ]:
        create(s, wrong, validate_only=True)
    create(s, new("t"), new("t"), new(s.name))


@script
def test_delete_topics(s):
    def delete(version=None, **fields):
        s.call("DeleteTopics", version, timeout_ms=30000, **fields)

    for version in s.versions("DeleteTopics"):
        name, _ = s.topic(str(version))
        for names in ([name, name], [name, "absent", "no spaces"], [name]):
            delete(version, topic_names=names, topics=[{"name": each} for each in names])
    name, topic_id = s.topic()
    delete(topics=[{"name": name, "topic_id": topic_id}])
    delete(topics=[{"name": None}])
    with s.deliberate("DeleteTopics that gives one topic by name and again by id", "topic_id"):
        delete(topics=[{"name": name}, {"topic_id": topic_id}])
    delete(topics=[{"topic_id": topic_id}, {"topic_id": UUID(int=9)}])


@script
def test_create_partitions(s):
    def grow(name, count, version=None, brokers=None, **fields):
        assignments = brokers and [{"broker_ids": ids} for ids in brokers]
        topics = [{"name": name, "count": count, "assignments": assignments}]
        s.call("CreatePartitions", version, topics=topics, timeout_ms=30000, **fields)

    name, _ = s.topic()
    for version in s.versions("CreatePartitions"):
        for count in (version + 2, version + 2, 1):
            grow(name, count, version)
        grow("absent", 2, version)
    grow(name, 9, validate_only=True)
    for brokers in ([[9]], [[1, 1]], [[1], [1]], [[]], [[1]]):
        grow(name, 6, brokers=brokers)
    s.wait_served(name, 6)
    describe(s, [name])


@script
def test_elect_leaders(s):
    name, _ = s.topic()
    asked = [{"topic": name, "partitions": [0, 5]}, {"topic": "absent", "partitions": [0]}]
    for version in s.versions("ElectLeaders"):
        for kind in (0, 1):
            s.call("ElectLeaders", version, election_type=kind, topic_partitions=asked)


@script
def test_reassignments(s):
    name, _ = s.topic()
    for version in s.versions("AlterPartitionReassignments"):
        targets = [(name, 0, replicas) for replicas in ([1], None, [], [9], [1, 1], [-1])]
        for target, index, replicas in [*targets, (name, 4, [1]), ("absent", 0, [1])]:
            moves = [{"partition_index": index, "replicas": replicas}]
            topics = [{"name": target, "partitions": moves}]
            s.call("AlterPartitionReassignments", version, topics=topics)
    s.call("ListPartitionReassignments")
    asked = [{"name": each, "partition_indexes": [0, 4]} for each in (name, "absent")]
    s.call("ListPartitionReassignments", topics=asked)


@script
def test_describe_topic_partitions(s):
    def ask(names, **fields):
        s.call("DescribeTopicPartitions", topics=[{"name": each} for each in names], **fields)

    (first, _), (second, _) = s.topic("-a", partitions=3), s.topic("-b", partitions=2)
    ask([second, first, first, "absent", "no spaces"])
    for limit in (0, 1, 3, 4, 5):
        ask([first, second], response_partition_limit=limit)
    for name, index in ((first, 2), (first, 3), (first, 9), (second, 0), (first, -1), ("other", 0)):
        ask([first, second], cursor={"topic_name": name, "partition_index": index})
    ask([], cursor={"topic_name": first, "partition_index": 1}, response_partition_limit=3)


@script
def test_describe_log_dirs(s):
    name, _ = s.topic(partitions=2)
    s.produce(name, batch(b"a", b"b"))
    asked = [{"topic": each, "partitions": [0, 1, 7]} for each in (name, "absent")]

    def is_compared(path):
        is_others = "topics[" in path and f"[{name}]" not in path and "[absent]" not in path
        return not is_others and not path.endswith(("log_dir", "usable_bytes"))

    with s.only(is_compared):
        for version in s.versions("DescribeLogDirs"):
            for topics in (asked, [], None):
                s.call("DescribeLogDirs", version, topics=topics)
